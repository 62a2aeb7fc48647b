//! The keys of BOLT's YAML profile, in every schema that has had pseudo probes.
//!
//! | Schema | Probes of a block | Inline tree of a function |
//! |---|---|---|
//! | BOLT 19 | `pseudo_probes: [{guid, id, type}]` | none: `guid`, `pseudo_probe_desc_hash` |
//! | Draft | `pseudo_probes: [{id, type, inline_tree_id}]` | `[{guid, hash, id, parent, callsite}]` |
//! | Masked | `probes: [{blx, blk, call, icall, id, ids}]` | `[{g, p, cs}]` |
//! | BOLT 22 | `probes: [{blk, ids}]`, and `pp`, `ppn` in calls | `[{g, p, cs}]` |
//!
//! No key means two things, so one set of types reads all four, and any other key is refused.

use serde::Deserialize;
use serde::de::IgnoredAny;

/// A key that BOLT writes and that says nothing about cost.
type Unused = Option<IgnoredAny>;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Document {
    pub(super) header: Header,
    pub(super) functions: Vec<Function>,
    #[serde(default)]
    pub(super) pseudo_probe_desc: Descriptors,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct Header {
    pub(super) profile_version: u32,
    pub(super) binary_name: String,
    pub(super) binary_build_id: Option<String>,
}

/// The hash of `gs[i]` is `hs[gh[i]]`.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Descriptors {
    pub(super) gs: Vec<u64>,
    pub(super) gh: Vec<usize>,
    pub(super) hs: Vec<u64>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Function {
    pub(super) name: String,
    pub(super) fid: u32,
    pub(super) exec: u64,
    #[serde(default)]
    pub(super) blocks: Vec<Block>,
    #[serde(default)]
    pub(super) inline_tree: Vec<TreeNode>,
    pub(super) guid: Option<u64>,
    pub(super) pseudo_probe_desc_hash: Option<u64>,
    #[serde(rename = "hash")]
    _hash: Unused,
    #[serde(rename = "nblocks")]
    _blocks: Unused,
    #[serde(rename = "extern")]
    _entries_from_outside: Unused,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct TreeNode {
    /// An index into `gs`; that of the node before, if missing.
    pub(super) g: Option<usize>,
    /// The parent's index, less that of the parent of the node before.
    pub(super) p: usize,
    #[serde(alias = "callsite")]
    pub(super) cs: u32,
    pub(super) guid: Option<u64>,
    pub(super) hash: Option<u64>,
    pub(super) id: Option<usize>,
    pub(super) parent: usize,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Block {
    pub(super) bid: u32,
    pub(super) insns: u64,
    /// Its low 16 bits are those of the block's offset in the function.
    #[serde(default)]
    pub(super) hash: u64,
    #[serde(default)]
    pub(super) exec: u64,
    #[serde(default)]
    pub(super) events: u64,
    #[serde(default)]
    pub(super) calls: Vec<Call>,
    #[serde(default)]
    pub(super) succ: Vec<Successor>,
    #[serde(default)]
    pub(super) probes: Vec<ProbeGroup>,
    #[serde(default)]
    pub(super) pseudo_probes: Vec<SingleProbe>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Call {
    /// From the start of the block.
    pub(super) off: u32,
    /// The callee, or 0 if it is unknown.
    pub(super) fid: u32,
    pub(super) cnt: u64,
    /// The call's probe, or 0.
    #[serde(default)]
    pub(super) pp: u32,
    /// The tree node of that probe.
    #[serde(default)]
    pub(super) ppn: usize,
    #[serde(rename = "disc")]
    _entry_point: Unused,
    #[serde(rename = "mis")]
    _mispredictions: Unused,
    #[serde(rename = "ind")]
    _indirect: Unused,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Successor {
    pub(super) bid: u32,
    pub(super) cnt: u64,
    #[serde(rename = "mis")]
    _mispredictions: Unused,
}

/// Probes that each of several tree nodes has in one block.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct ProbeGroup {
    /// Bit n - 1 stands for block probe n.
    pub(super) blx: u64,
    pub(super) blk: Vec<u32>,
    pub(super) call: Vec<u32>,
    pub(super) icall: Vec<u32>,
    pub(super) id: usize,
    pub(super) ids: Vec<usize>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SingleProbe {
    pub(super) id: u32,
    /// 0 for a block, 1 for an indirect call and 2 for a direct one.
    #[serde(rename = "type")]
    pub(super) kind: u8,
    pub(super) guid: Option<u64>,
    #[serde(default)]
    pub(super) inline_tree_id: usize,
}
