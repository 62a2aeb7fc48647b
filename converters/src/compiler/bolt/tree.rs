//! Brings a function's inline tree and its blocks' probes from any schema into one form.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use rustc_hash::FxHashMap;
use symbols::binary::Symbol;
use symbols::probes::{MAX_INLINE_DEPTH, NodeId, Probe, ProbeTable};

use super::error::Fault;
use super::schema::{Block, Descriptors, Function, ProbeGroup, SingleProbe};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Node {
    pub(super) guid: u64,
    pub(super) hash: Option<u64>,
    /// An earlier node, except in the root.
    parent: Option<usize>,
    /// 0 where the file does not say.
    pub(super) call_site: u32,
}

/// The probes that one node has in one block.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Presence {
    /// The lowest of their ids.
    pub(super) first: u32,
    pub(super) blocks: u64,
    pub(super) calls: u64,
}

/// A function's inline tree. It is empty in a profile without probes.
#[derive(Debug, Default)]
pub(super) struct Tree<'a> {
    nodes: Vec<Node>,
    /// The index of each node by the number that blocks use for it.
    indexes: FxHashMap<usize, usize>,
    /// The nodes after the root that were added for the probes of BOLT 19.
    added: IndexSet<Node>,
    in_binary: Option<InBinary<'a>>,
}

/// The function's probes as the binary has them, by GUID and id.
#[derive(Debug)]
struct InBinary<'a> {
    table: &'a ProbeTable,
    start: u64,
    probes: FxHashMap<(u64, u32), Vec<&'a Probe>>,
}

impl<'a> Tree<'a> {
    pub(super) fn new(
        function: &Function,
        descriptors: &Descriptors,
        binary: Option<(&'a ProbeTable, Symbol<'_>)>,
    ) -> Result<Self, Fault> {
        let mut tree = Self::default();
        if let Some(guid) =
            function.guid.filter(|&guid| guid != 0 && function.inline_tree.is_empty())
        {
            let hash = function.pseudo_probe_desc_hash;
            tree.nodes.push(Node { guid, hash, parent: None, call_site: 0 });
            tree.indexes.insert(0, 0);
            tree.in_binary = binary.map(|(table, symbol)| InBinary::new(table, symbol));
        }
        let (mut last_guid, mut last_parent) = (0, 0_usize);
        for (index, entry) in function.inline_tree.iter().enumerate() {
            let (guid, hash, parent) = match entry.guid {
                Some(guid) => (guid, entry.hash, entry.parent),
                None => {
                    last_guid = entry.g.unwrap_or(last_guid);
                    last_parent = last_parent.saturating_add(entry.p);
                    let (guid, hash) = descriptors.get(last_guid)?;
                    (guid, Some(hash), last_parent)
                }
            };
            let parent = (index > 0).then(|| tree.index_of(parent)).transpose()?;
            // Our own files have a hash of 0 for a GUID without a descriptor.
            let hash = hash.filter(|&hash| hash != 0);
            tree.nodes.push(Node { guid, hash, parent, call_site: entry.cs });
            tree.indexes.insert(entry.id.unwrap_or(index), index);
            if tree.ancestors(index).nth(MAX_INLINE_DEPTH + 1).is_some() {
                return Err(Fault::TooDeep);
            }
        }
        Ok(tree)
    }

    pub(super) fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// The node at `index`, its parent, and so on up to the root.
    pub(super) fn ancestors(&self, index: usize) -> impl Iterator<Item = &Node> {
        std::iter::successors(self.nodes.get(index), |node| self.nodes.get(node.parent?))
    }

    pub(super) fn index_of(&self, id: usize) -> Result<usize, Fault> {
        self.indexes.get(&id).copied().ok_or(Fault::NoSuchNode(id))
    }

    /// The nodes that have probes in `block`, by index.
    pub(super) fn present_in(&mut self, block: &Block) -> Result<BTreeMap<usize, Presence>, Fault> {
        let mut present = BTreeMap::new();
        // BOLT writes the probes of a function that it found no GUID for, too.
        if self.nodes.is_empty() && block.probes.is_empty() {
            return Ok(present);
        }
        let mut add = |node, more: Presence| {
            let sum =
                present.entry(node).or_insert(Presence { first: more.first, blocks: 0, calls: 0 });
            sum.first = sum.first.min(more.first);
            sum.blocks += more.blocks;
            sum.calls += more.calls;
        };
        for group in &block.probes {
            let ids = if group.ids.is_empty() { &[group.id][..] } else { &group.ids };
            let presence = group.presence();
            ids.iter().try_for_each(|&id| self.index_of(id).map(|node| add(node, presence)))?;
        }
        let mut repeats: FxHashMap<_, usize> = FxHashMap::default();
        for probe in &block.pseudo_probes {
            let node = match probe.guid {
                Some(guid) => {
                    let repeat =
                        repeats.entry((guid, probe.id)).and_modify(|n| *n += 1).or_default();
                    self.locate(guid, probe.id, block.hash as u16, *repeat)
                }
                None => self.index_of(probe.inline_tree_id)?,
            };
            add(node, probe.presence());
        }
        Ok(present)
    }

    /// BOLT 19 names only a probe's function. The binary knows which copy of it is in the block.
    /// Without one, the function is taken to be inlined straight into the root.
    fn locate(&mut self, guid: u64, id: u32, offset: u16, repeat: usize) -> usize {
        let path = self.in_binary.as_ref().and_then(|binary| binary.path(guid, id, offset, repeat));
        let path =
            path.unwrap_or_else(|| vec![Node { guid, hash: None, parent: None, call_site: 0 }]);
        let root = self.nodes[0].guid;
        let inlined = path.into_iter().skip_while(|node| node.guid == root && node.call_site == 0);
        inlined.fold(0, |parent, node| {
            let node = Node { parent: Some(parent), ..node };
            let (index, is_new) = self.added.insert_full(node);
            if is_new {
                self.nodes.push(node);
            }
            self.nodes.len() - self.added.len() + index
        })
    }
}

impl<'a> InBinary<'a> {
    fn new(table: &'a ProbeTable, symbol: Symbol<'_>) -> Self {
        let mut probes: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for probe in table.probes_in(symbol.start.0..symbol.end.0) {
            probes.entry((table.node(probe.node).guid, probe.id)).or_default().push(probe);
        }
        Self { table, start: symbol.start.0, probes }
    }

    /// The nodes down to the copy of a probe that comes `repeat` copies after the block's start.
    fn path(&self, guid: u64, id: u32, offset: u16, repeat: usize) -> Option<Vec<Node>> {
        let mut copies = self.probes.get(&(guid, id))?.clone();
        copies.sort_by_key(|probe| ((probe.address - self.start) as u16).wrapping_sub(offset));
        let node = |id: NodeId| {
            let found = self.table.node(id);
            Node { guid: found.guid, hash: None, parent: None, call_site: found.call_site }
        };
        Some(self.table.path(copies.get(repeat)?.node).into_iter().map(node).collect())
    }
}

impl Descriptors {
    fn get(&self, index: usize) -> Result<(u64, u64), Fault> {
        let hash = self.gh.get(index).and_then(|&hash| self.hs.get(hash));
        let (guid, hash) = self.gs.get(index).zip(hash).ok_or(Fault::NoSuchDescriptor(index))?;
        Ok((*guid, *hash))
    }
}

impl ProbeGroup {
    fn presence(&self) -> Presence {
        let lowest_masked = (self.blx != 0).then(|| self.blx.trailing_zeros() + 1);
        let listed = self.blk.iter().chain(&self.call).chain(&self.icall).copied();
        match listed.chain(lowest_masked).min() {
            Some(first) => Presence {
                first,
                blocks: self.blk.len() as u64 + u64::from(self.blx.count_ones()),
                calls: (self.call.len() + self.icall.len()) as u64,
            },
            // BOLT 22 leaves out `blk: [ 1 ]`.
            None => Presence { first: 1, blocks: 1, calls: 0 },
        }
    }
}

impl SingleProbe {
    fn presence(&self) -> Presence {
        Presence { first: self.id, blocks: (self.kind == 0).into(), calls: (self.kind != 0).into() }
    }
}
