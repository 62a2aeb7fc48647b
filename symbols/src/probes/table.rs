//! The decoded probes of one binary, and the questions that they answer.

use std::ops::Range;

use md5::{Digest, Md5};
use rustc_hash::FxHashMap;

use crate::binary::Symbol;
use stacks::{Function, ProbeDescriptor};

/// The GUID of the function whose linkage name is `name`.
pub fn guid_of(name: &str) -> u64 {
    u128::from_le_bytes(Md5::digest(name).into()) as u64
}

/// What `.pseudo_probe_desc` says about a function.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Descriptor {
    /// The linkage name.
    pub name: String,
    /// A checksum of the function's control flow before optimisation.
    pub hash: u64,
}

/// Names a [`Node`] of a [`ProbeTable`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub(super) u32);

/// A function in an inline tree: the root, or a copy inlined into its parent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Node {
    /// Which function this is.
    pub guid: u64,
    /// The node that this one was inlined into.
    pub parent: Option<NodeId>,
    /// The id of the parent's probe for the inlined call, or 0 for a root.
    pub call_site: u32,
    pub(super) depth: u32,
}

/// What a probe marks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProbeKind {
    /// A basic block of the function as it was before optimisation.
    Block,
    /// A call through a pointer.
    IndirectCall,
    /// A call by name.
    DirectCall,
}

/// One place in the machine code that stands for a block or a call of the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Probe {
    /// The ELF address of the instruction that follows the probe.
    pub address: u64,
    /// The function, or inlined copy, that the probe belongs to.
    pub node: NodeId,
    /// The probe's number within that function.
    pub id: u32,
    /// Tells apart copies of the probe under flow-sensitive profiling; otherwise 0.
    pub discriminator: u32,
    /// What the probe marks.
    pub kind: ProbeKind,
}

/// The contents of `.pseudo_probe` and `.pseudo_probe_desc`.
#[derive(Debug, Default)]
pub struct ProbeTable {
    pub(super) descriptors: FxHashMap<u64, Descriptor>,
    /// In file order, so that each node is followed by its descendants.
    pub(super) nodes: Vec<Node>,
    /// By address, and in file order within one address.
    pub(super) probes: Vec<Probe>,
    /// How many probes lay outside the symbol that they count from, or had no such symbol.
    pub(super) strays: usize,
    /// Whether a function with probes has a part in another section, and that part has none.
    pub(super) has_split_sections: bool,
}

impl ProbeTable {
    /// The name and hash of a function. rustc leaves some out.
    pub fn descriptor(&self, guid: u64) -> Option<&Descriptor> {
        self.descriptors.get(&guid)
    }

    /// The function that `guid` stands for. Without a descriptor, it is named after the GUID.
    pub fn function(&self, guid: u64) -> Function {
        let descriptor = self.descriptor(guid);
        let mut function = match descriptor {
            Some(descriptor) => Function::from_symbol(&descriptor.name),
            None => Function::new(format!("{guid:#018x}")),
        };
        function.probe = Some(ProbeDescriptor { guid, hash: descriptor.map(|d| d.hash) });
        function
    }

    /// What makes the probes less than reliable, if anything does.
    pub fn problem(&self) -> Option<String> {
        let strays = self.strays;
        if self.has_split_sections {
            Some(
                "clang misplaces the pseudo probes of functions that it splits into sections; \
                 compile without -fsplit-machine-functions and -fbasic-block-sections"
                    .to_owned(),
            )
        } else {
            (strays > 0).then(|| {
                format!(
                    "{strays} of its pseudo probes lie in no symbol and are ignored; \
                     probes need the symbol table, so strip with --strip-debug only"
                )
            })
        }
    }

    /// The node that `id` names.
    ///
    /// # Panics
    /// If `id` came from another table.
    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id.0 as usize]
    }

    /// The probes at `addresses`, in address order.
    pub fn probes_in(&self, addresses: Range<u64>) -> &[Probe] {
        let rest = &self.probes[self.probes.partition_point(|p| p.address < addresses.start)..];
        &rest[..rest.partition_point(|p| p.address < addresses.end)]
    }

    /// The nodes from the root of the tree down to `node`.
    pub fn path(&self, node: NodeId) -> Vec<NodeId> {
        let mut path: Vec<_> = self.ancestors(node).collect();
        path.reverse();
        path
    }

    /// The nodes of the tree under `root`, in breadth-first order.
    pub fn tree(&self, root: NodeId) -> Vec<NodeId> {
        let ids = (root.0 + 1..self.nodes.len() as u32).map(NodeId);
        let descendants = ids.take_while(|&id| self.node(id).depth > self.node(root).depth);
        let mut tree: Vec<_> = [root].into_iter().chain(descendants).collect();
        tree.sort_by_key(|&id| self.node(id).depth);
        tree
    }

    /// The root of the tree of the function that `symbol` is, or is a part or a clone of.
    ///
    /// Code compiled without `-g` has other roots at the same addresses: inlined functions
    /// whose call sites were not recorded.
    pub fn own_root(&self, symbol: Symbol<'_>) -> Option<NodeId> {
        let stems = symbol.name.match_indices('.').map(|(dot, _)| &symbol.name[..dot]);
        let guids: Vec<u64> = stems.chain([symbol.name]).map(guid_of).collect();
        let mut roots =
            self.probes_in(symbol.start.0..symbol.end.0).iter().map(|probe| self.root(probe.node));
        roots.find(|&root| guids.contains(&self.node(root).guid))
    }

    pub(super) fn root(&self, node: NodeId) -> NodeId {
        self.ancestors(node).last().unwrap_or(node)
    }

    fn ancestors(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        std::iter::successors(Some(node), |&id| self.node(id).parent)
    }
}
