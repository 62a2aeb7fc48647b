//! Writes YAML in BOLT 22's schema.
//!
//! The file claims to come from branch records, because BOLT's stale matching reads nothing but
//! the counts of edges. It has no function hashes, which only BOLT can compute.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use indexmap::IndexSet;
use symbols::binary::Binary;
use symbols::probes::{NodeId, Probe, ProbeKind, ProbeTable};

use super::event_word;
use super::names::Names;
use crate::compiler::counts::{Call, CountedBlock, CountedFunction};
use crate::compiler::samples::Samples;

pub(in crate::compiler) fn yaml(
    binary: &Binary,
    samples: &Samples,
    functions: &[CountedFunction<'_>],
    table: Option<&ProbeTable>,
) -> String {
    let no_probes = ProbeTable::default();
    let table = table.unwrap_or(&no_probes);
    let trees: Vec<_> = functions.iter().map(|function| Tree::of(function, table)).collect();
    let guids = trees.iter().flat_map(|tree| &tree.nodes).map(|&id| table.node(id).guid).collect();
    Document { binary, samples, functions, table, trees, guids }.to_string()
}

struct Document<'a> {
    binary: &'a Binary,
    samples: &'a Samples,
    functions: &'a [CountedFunction<'a>],
    table: &'a ProbeTable,
    /// One for each function.
    trees: Vec<Tree<'a>>,
    guids: IndexSet<u64>,
}

/// A function's inline tree, in breadth-first order.
struct Tree<'a> {
    table: &'a ProbeTable,
    nodes: IndexSet<NodeId>,
}

impl Display for Document<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.header(f)?;
        let names = Names::new(self.binary);
        writeln!(f, "functions:")?;
        for (index, (function, tree)) in self.functions.iter().zip(&self.trees).enumerate() {
            entry(f, "  - ", "name", scalar(&names.of(function.symbol)))?;
            entry(f, "    ", "fid", index + 1)?;
            entry(f, "    ", "hash", "0x0")?;
            entry(f, "    ", "exec", function.entries)?;
            entry(f, "    ", "nblocks", function.blocks.len())?;
            writeln!(f, "    blocks:")?;
            for (id, block) in function.blocks.iter().enumerate().filter(|(_, b)| b.runs > 0) {
                entry(f, "      - ", "bid", id)?;
                self.block(f, block, block.code.start.0 - function.symbol.start.0, tree)?;
            }
            list(f, "    ", "inline_tree", tree.entries(&self.guids))?;
        }
        self.descriptors(f)?;
        writeln!(f, "...")
    }
}

impl Document<'_> {
    fn header(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let build_id = self.binary.build_id().map_or("<unknown>".to_owned(), hex::encode);
        writeln!(f, "---\nheader:")?;
        entry(f, "  ", "profile-version", 1)?;
        entry(f, "  ", "binary-name", scalar(&self.samples.object.path))?;
        entry(f, "  ", "binary-build-id", format_args!("'{build_id}'"))?;
        entry(f, "  ", "profile-flags", "[ lbr ]")?;
        entry(f, "  ", "profile-origin", "inlinegrind estimate from samples")?;
        entry(f, "  ", "profile-events", scalar(&event_word(&self.samples.event)))?;
        entry(f, "  ", "dfs-order", false)?;
        entry(f, "  ", "hash-func", "xxh3")
    }

    fn block(
        &self,
        f: &mut Formatter<'_>,
        block: &CountedBlock<'_>,
        offset: u64,
        tree: &Tree<'_>,
    ) -> fmt::Result {
        const INDENT: &str = "        ";
        entry(f, INDENT, "insns", block.code.instructions.len())?;
        // The offset is the only part of BOLT's block hash that we know.
        entry(f, INDENT, "hash", format_args!("{:#X}", offset as u16))?;
        entry(f, INDENT, "exec", block.runs)?;
        if block.samples > 0 {
            entry(f, INDENT, "events", block.samples)?;
        }
        list(f, INDENT, "calls", block.calls.iter().map(|call| self.call(call, block, tree)))?;
        let edges = block.code.successors.iter().zip(&block.edges);
        list(f, INDENT, "succ", edges.map(|(to, n)| format!("{{ bid: {to}, cnt: {n} }}")))?;
        list(f, INDENT, "probes", tree.block_probes(block))
    }

    fn call(&self, call: &Call<'_>, block: &CountedBlock<'_>, tree: &Tree<'_>) -> String {
        let callee = self.functions.binary_search_by_key(&call.callee.start, |f| f.symbol.start);
        let mut probes = tree.probes_in(call.address.0..call.address.0 + 1);
        let probe = probes.find(|(probe, _)| probe.kind != ProbeKind::Block);
        map([
            Some(format!("off: {:#X}", call.address.0 - block.code.start.0)),
            Some(format!("fid: {}", callee.map_or(0, |index| index + 1))),
            Some(format!("cnt: {}", call.count)),
            probe.map(|(probe, _)| format!("pp: {}", probe.id)),
            probe.filter(|&(_, node)| node > 0).map(|(_, node)| format!("ppn: {node}")),
            call.is_indirect.then(|| "ind: true".to_owned()),
        ])
    }

    fn descriptors(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.guids.is_empty() {
            return Ok(());
        }
        let hash = |&guid: &u64| self.table.descriptor(guid).map_or(0, |found| found.hash);
        let mut hashes = IndexSet::new();
        writeln!(f, "pseudo_probe_desc:")?;
        list(f, "  ", "gs", self.guids.iter().map(|guid| format!("{guid:#X}")))?;
        list(f, "  ", "gh", self.guids.iter().map(|guid| hashes.insert_full(hash(guid)).0))?;
        list(f, "  ", "hs", hashes.iter().map(|hash| format!("{hash:#X}")))
    }
}

impl<'a> Tree<'a> {
    fn of(function: &CountedFunction<'_>, table: &'a ProbeTable) -> Self {
        let symbol = function.symbol;
        let first = || table.probes_in(symbol.start.0..symbol.end.0).first();
        let root = table.own_root(symbol).or_else(|| table.path(first()?.node).first().copied());
        Self { table, nodes: root.into_iter().flat_map(|root| table.tree(root)).collect() }
    }

    /// The tree's probes at `addresses`, each with the index of its node.
    fn probes_in(&self, addresses: std::ops::Range<u64>) -> impl Iterator<Item = (&Probe, usize)> {
        let probes = self.table.probes_in(addresses).iter();
        probes.filter_map(|probe| Some((probe, self.nodes.get_index_of(&probe.node)?)))
    }

    /// Each node says only what differs from the one before.
    fn entries(&self, guids: &IndexSet<u64>) -> impl Iterator<Item = String> {
        let (mut last_guid, mut last_parent) = (None, 0);
        self.nodes.iter().map(move |&id| {
            let node = self.table.node(id);
            let guid = guids.get_index_of(&node.guid);
            let parent = node.parent.and_then(|id| self.nodes.get_index_of(&id)).unwrap_or(0);
            let text = map([
                guid.filter(|_| guid != last_guid).map(|index| format!("g: {index}")),
                (parent > last_parent).then(|| format!("p: {}", parent - last_parent)),
                (node.call_site > 0).then(|| format!("cs: {}", node.call_site)),
            ]);
            (last_guid, last_parent) = (guid, parent);
            text
        })
    }

    /// Nodes that have the same probes in the block share an entry.
    fn block_probes(&self, block: &CountedBlock<'_>) -> impl Iterator<Item = String> {
        let mut by_node: BTreeMap<usize, Vec<u32>> = BTreeMap::new();
        let probes = self.probes_in(block.code.start.0..block.code.end.0);
        for (probe, node) in probes.filter(|(probe, _)| probe.kind == ProbeKind::Block) {
            by_node.entry(node).or_default().push(probe.id);
        }
        let mut groups: BTreeMap<Vec<u32>, Vec<usize>> = BTreeMap::new();
        for (node, mut ids) in by_node {
            ids.sort_unstable();
            groups.entry(ids).or_default().push(node);
        }
        groups.into_iter().map(|(ids, nodes)| {
            map([
                (ids != [1]).then(|| format!("blk: [ {} ]", joined(ids))),
                (nodes != [0]).then(|| format!("ids: [ {} ]", joined(nodes))),
            ])
        })
    }
}

fn entry(f: &mut Formatter<'_>, indent: &str, key: &str, value: impl Display) -> fmt::Result {
    writeln!(f, "{indent}{:16} {value}", format!("{key}:"))
}

/// An entry for a list, unless that is empty.
fn list(
    f: &mut Formatter<'_>,
    indent: &str,
    key: &str,
    items: impl Iterator<Item = impl Display>,
) -> fmt::Result {
    let items = joined(items);
    if items.is_empty() { Ok(()) } else { entry(f, indent, key, format_args!("[ {items} ]")) }
}

fn map(entries: impl IntoIterator<Item = Option<String>>) -> String {
    format!("{{ {} }}", joined(entries.into_iter().flatten()))
}

fn joined(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// `text` as a YAML string, in quotes where it needs them.
fn scalar(text: &str) -> String {
    const KEYWORDS: [&str; 9] = ["null", "true", "false", "yes", "no", "on", "off", "y", "n"];
    let is_identifier = text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_identifier && !KEYWORDS.iter().any(|keyword| keyword.eq_ignore_ascii_case(text)) {
        return text.to_owned();
    }
    serde_json::Value::from(text).to_string()
}
