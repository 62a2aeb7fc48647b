//! The tables that the page holds. `web/model/data.js` has the same types.
//!
//! A table is a struct of columns, and tables refer to each other's rows by index. The rows of a
//! baseline follow those of the profile, and share only its files and functions. The costs of
//! several runs are added up.

use findings::{Evidence, Kind, KindTotal};
use serde::Serialize;

use crate::column::Column;

/// The index of a row in one of the tables.
pub(crate) type Index = u32;

/// Returns the index that follows `count` rows.
pub(crate) fn index(count: usize) -> Index {
    Index::try_from(count).expect("memory runs out before a table has 2^32 rows")
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Data {
    pub(crate) title: String,
    /// What was missing or out of date when the page was made.
    pub(crate) notes: Vec<String>,
    /// What a reader must know to take the figures rightly, such as what was selected.
    pub(crate) caveats: Vec<String>,
    pub(crate) profiler: Profiler,
    pub(crate) events: Vec<Event>,
    pub(crate) default_event: usize,
    /// Whether the profile was made in the inline mode `own`, in which the page then opens.
    pub(crate) has_own_mode: bool,
    /// Without stacks, a node without a parent holds self cost, and its children are its calls.
    pub(crate) has_stacks: bool,
    pub(crate) counts_calls: bool,
    pub(crate) objects: Objects,
    pub(crate) files: Files,
    pub(crate) sources: Vec<Source>,
    pub(crate) embeds_source: bool,
    /// The files of listed functions that are not among the sources.
    pub(crate) omitted_sources: Vec<(Index, Omission)>,
    /// The files whose text has changed since the run, or may have, each with a sentence on that.
    pub(crate) doubtful_sources: Vec<(Index, String)>,
    pub(crate) functions: Functions,
    pub(crate) routines: Routines,
    pub(crate) frames: Frames,
    pub(crate) nodes: Nodes,
    pub(crate) rows: Rows,
    pub(crate) inclusive: Inclusive,
    /// The functions with self cost whose lines were left out.
    pub(crate) abridged: Vec<Index>,
    pub(crate) threads: Vec<String>,
    pub(crate) labels: Vec<Labels>,
    /// In nanoseconds.
    pub(crate) slice_width: Option<u64>,
    pub(crate) listings: Vec<Listing>,
    /// The listed real functions, as routines, that have no disassembly.
    pub(crate) omitted_code: Vec<(Index, Omission)>,
    pub(crate) instructions: Instructions,
    pub(crate) scopes: Scopes,
    pub(crate) decisions: Vec<Decision>,
    /// In the default event. There are none unless that is a sum that a run measured.
    pub(crate) findings: Option<Findings>,
    pub(crate) baseline: Option<Baseline>,
}

/// What made the profile, which decides what can be advised when it lacks something.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Profiler {
    Valgrind,
    /// One of our commands converted it from stacks.
    Converted,
    #[default]
    Other,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Event {
    pub(crate) name: String,
    pub(crate) label: String,
    pub(crate) description: Option<String>,
    pub(crate) aggregate: String,
    /// Whether it measures the code itself, as its size does, and not a run of it.
    pub(crate) describes_code: bool,
    pub(crate) unit: Unit,
    /// For a ratio, the factor and the event of each term.
    pub(crate) dividend: Vec<(i64, usize)>,
    pub(crate) divisor: Vec<(i64, usize)>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Unit {
    pub(crate) kind: &'static str,
    pub(crate) scale: u64,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Files {
    pub(crate) path: Vec<String>,
    pub(crate) is_library: Column,
    /// Whether its lines count in the baseline's text.
    pub(crate) is_old: Column,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Objects {
    pub(crate) path: Vec<String>,
    /// Whether it is the kernel, or a library that comes with the system.
    pub(crate) is_system: Column,
    pub(crate) is_kernel: Column,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Source {
    pub(crate) file: Index,
    pub(crate) found_at: String,
    pub(crate) text: String,
}

/// Why the page lacks the source or the disassembly of a function that it lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Omission {
    NotFound,
    /// A file was found, but not the version that ran.
    OtherVersion,
    NotSourceCode,
    NoAddresses,
    /// The code is in no file, as that of the kernel or of a virtual machine is.
    NoFile,
}

/// Functions as they are written, over all their copies. The first is the root of all stacks.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Functions {
    pub(crate) name: Vec<String>,
    /// Empty if the name is short enough.
    pub(crate) short: Vec<String>,
    pub(crate) file: Column,
    pub(crate) line: Column,
    pub(crate) object: Column,
    /// Whether it is the user's code, and not a library's.
    pub(crate) is_own: Column,
    /// Whether it is where the kernel starts to handle an interrupt.
    pub(crate) is_interrupt: Column,
}

/// Real functions and inlined copies. The first is the root of all stacks.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Routines {
    pub(crate) function: Column,
    /// The routine that a copy is inlined into.
    pub(crate) parent: Column,
    pub(crate) call_file: Column,
    pub(crate) call_line: Column,
    pub(crate) code_bytes: Column,
    /// The disassembly of a real function.
    pub(crate) listing: Column,
}

/// Frames of the machine's stack, each with its innermost routine and the place in that.
#[derive(Debug, Default, Serialize)]
pub(crate) struct Frames {
    pub(crate) routine: Column,
    pub(crate) file: Column,
    pub(crate) line: Column,
    pub(crate) instruction: Column,
}

/// The stacks as a prefix tree. A node comes after its parent.
#[derive(Debug, Default, Serialize)]
pub(crate) struct Nodes {
    pub(crate) parent: Column,
    pub(crate) frame: Column,
}

/// Costs, as a column for each event.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Values {
    pub(crate) values: Vec<Column>,
    /// The number of rows before those of the baseline.
    pub(crate) first_of_baseline: usize,
}

/// The cost of each node by labels and time.
#[derive(Debug, Default, Serialize)]
pub(crate) struct Rows {
    pub(crate) node: Column,
    pub(crate) labels: Column,
    pub(crate) slice: Column,
    /// The number of calls of the node's real function, if the profile counts them.
    pub(crate) calls: Column,
    #[serde(flatten)]
    pub(crate) values: Values,
}

/// The inclusive cost of each function in a graph, which takes the whole graph to work out.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Inclusive {
    pub(crate) function: Column,
    /// Whether the sums are only upper bounds.
    pub(crate) is_bound: Column,
    /// Whether a stack may hold the function twice, so that the costs of its calls overlap.
    pub(crate) may_recurse: Column,
    #[serde(flatten)]
    pub(crate) values: Values,
}

#[derive(Debug, PartialEq, Eq, Hash, Serialize)]
pub(crate) struct Labels {
    pub(crate) thread: Index,
    /// Each is `KEY=VALUE`.
    pub(crate) pairs: Vec<String>,
}

/// The instructions of one real function.
#[derive(Debug, Serialize)]
pub(crate) struct Listing {
    pub(crate) start: Index,
    pub(crate) end: Index,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Instructions {
    /// In hexadecimal, since JavaScript's numbers cannot hold all addresses.
    pub(crate) address: Vec<String>,
    pub(crate) text: Vec<String>,
    pub(crate) target: Vec<String>,
    /// The end of its inline chain.
    pub(crate) scope: Column,
    pub(crate) follows_gap: Column,
}

/// The inline chains of instructions as a prefix tree: a function, and the place in it.
#[derive(Debug, Default, Serialize)]
pub(crate) struct Scopes {
    pub(crate) parent: Column,
    pub(crate) function: Column,
    pub(crate) file: Column,
    pub(crate) line: Column,
}

/// What a compiler said about a call of the function `callee` on a line of the routine `caller`.
#[derive(Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Decision {
    pub(crate) caller: Index,
    pub(crate) line: u32,
    pub(crate) callee: Index,
    pub(crate) is_inlined: bool,
    /// The reason, with any doubt about it.
    pub(crate) summary: String,
    pub(crate) remedy: Option<String>,
    /// All the compiler's messages.
    pub(crate) details: Vec<String>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Findings {
    /// The costliest first.
    pub(crate) list: Vec<Finding>,
    pub(crate) kinds: Vec<KindTotal>,
    /// The cost that the listed findings are about.
    pub(crate) covered: i64,
    /// The cost of the user's own lines, with the library code that they run.
    pub(crate) own: i64,
    pub(crate) total: i64,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Finding {
    pub(crate) kind: Kind,
    pub(crate) function: Index,
    pub(crate) file: Index,
    pub(crate) line: u32,
    pub(crate) cost: i64,
    pub(crate) is_estimate: bool,
    pub(crate) evidence: Vec<Evidence>,
    pub(crate) summary: String,
    pub(crate) reason: String,
    pub(crate) remedy: Option<String>,
    /// Those of the page's instructions that it is about.
    pub(crate) instructions: Vec<Index>,
}

/// The comparison. What has no event of its own is in the default event.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Baseline {
    pub(crate) title: String,
    pub(crate) old_runs: usize,
    pub(crate) new_runs: usize,
    pub(crate) total: String,
    pub(crate) method: Option<String>,
    pub(crate) blindness: Option<String>,
    /// The findings that came with the change, and then the functions that explain it.
    pub(crate) causes: Vec<Cause>,
    /// Whether no function explains more than the first change of inlining does.
    pub(crate) leads_with_inlining: bool,
    /// The functions whose costs or calls have changed.
    pub(crate) changed: Vec<Index>,
    /// The number of those that differ by no more than noise.
    pub(crate) within_noise: usize,
    /// By event. One that some run lacks is not compared.
    pub(crate) verdicts: Vec<Option<Verdicts>>,
    pub(crate) inlining: Vec<InliningChange>,
    /// The files whose lines were matched without knowing what they used to say.
    pub(crate) without_old_text: Vec<Index>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Cause {
    pub(crate) function: Index,
    pub(crate) text: String,
}

/// Which costs in one event have changed by more than noise.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Verdicts {
    /// Whether every difference is a change, so that no functions are listed here.
    pub(crate) is_exact: bool,
    pub(crate) whole: Option<Significant>,
    /// The functions whose self cost has.
    #[serde(rename = "self")]
    pub(crate) own: Vec<(Index, Significant)>,
    /// The functions whose inclusive cost has.
    pub(crate) total: Vec<(Index, Significant)>,
}

/// A change that is more than noise.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Significant {
    pub(crate) is_rise: bool,
    /// How much of it noise could explain.
    pub(crate) margin: f64,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct InliningChange {
    pub(crate) caller: String,
    pub(crate) callee: String,
    /// The caller.
    pub(crate) function: Option<Index>,
    pub(crate) file: Index,
    pub(crate) line: u32,
    /// What the new build does.
    pub(crate) is_inlined: bool,
    /// What the change has added to the cost, if that is known.
    pub(crate) cost: Option<f64>,
    /// The old and the new number of real calls in a run.
    pub(crate) calls: Option<[i64; 2]>,
    pub(crate) reason: Option<String>,
    pub(crate) remedy: Option<String>,
}
