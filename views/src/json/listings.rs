//! Source listings, disassembly and inline trees.

use std::borrow::Cow;

use callgrind_fmt::{Entry, Events, Profile, Routine};
use serde::Serialize;

use super::values::{JsonCosts, JsonRow, is_false};
use crate::{Body, Cost, FileLines, InlineNode, Instruction, JumpCount, Metric, line_text};

/// The costs of a line, an instruction or a copy, and its callees with the costliest first.
#[derive(Debug, Serialize)]
struct JsonPlaceCost<'a> {
    #[serde(flatten)]
    costs: JsonCosts<'a>,
    callees: Vec<JsonCallee<'a>>,
}

#[derive(Debug, Serialize)]
struct JsonCallee<'a> {
    name: Cow<'a, str>,
    inlined: bool,
    calls: u64,
    cost: JsonRow<'a>,
    #[serde(skip_serializing_if = "is_false")]
    upper_bound: bool,
}

impl<'a> JsonPlaceCost<'a> {
    fn new(events: &'a Events, rank: Metric<'_>, cost: &'a Cost<'a>) -> Self {
        let callees = cost.ranked_callees(rank).into_iter().map(|callee| JsonCallee {
            name: callee.function.name.to_str(),
            inlined: callee.is_inlined,
            calls: callee.count,
            cost: JsonRow(events, &callee.cost),
            upper_bound: callee.is_bound,
        });
        let costs = JsonCosts::new(events, &cost.own, &cost.inclusive, cost.is_bound);
        Self { costs, callees: callees.collect() }
    }
}

/// The lines of one file, within one function or over all.
#[derive(Debug, Serialize)]
pub struct JsonListing<'a> {
    function: Option<Cow<'a, str>>,
    file: Cow<'a, str>,
    lines: Vec<JsonListedLine<'a>>,
}

#[derive(Debug, Serialize)]
struct JsonListedLine<'a> {
    line: u32,
    text: Option<&'a str>,
    #[serde(flatten)]
    cost: JsonPlaceCost<'a>,
}

impl<'a> JsonListing<'a> {
    /// `text` holds the lines of the file, if it is at hand. Callees are ranked by `rank`.
    pub fn new(
        events: &'a Events,
        rank: Metric<'_>,
        function: Option<&'a Entry>,
        listing: &'a FileLines<'a>,
        text: &'a [String],
    ) -> Self {
        let lines = listing.lines.iter().map(|(&line, cost)| JsonListedLine {
            line,
            text: line_text(text, line),
            cost: JsonPlaceCost::new(events, rank, cost),
        });
        Self {
            function: function.map(|entry| entry.name.to_str()),
            file: listing.path.to_str(),
            lines: lines.collect(),
        }
    }
}

/// The instructions of a real function or of one inlined copy.
#[derive(Debug, Serialize)]
pub struct JsonCopy<'a> {
    inlined_in: Vec<JsonStep<'a>>,
    instructions: Vec<JsonInstruction<'a>>,
    #[serde(flatten)]
    cost: JsonPlaceCost<'a>,
}

#[derive(Debug, Serialize)]
struct JsonStep<'a> {
    function: Cow<'a, str>,
    file: Cow<'a, str>,
    line: u32,
}

#[derive(Debug, Serialize)]
struct JsonInstruction<'a> {
    address: u64,
    text: &'a str,
    target: Option<&'a str>,
    chain: Vec<JsonStep<'a>>,
    #[serde(flatten)]
    cost: Option<JsonPlaceCost<'a>>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    jumps: &'a [JumpCount],
}

impl<'a> JsonCopy<'a> {
    /// `instructions` are those of `body`. Callees are ranked by `rank`.
    pub fn new(
        profile: &'a Profile,
        rank: Metric<'_>,
        body: &'a Body<'a>,
        instructions: &'a [Instruction<'a>],
    ) -> Self {
        let (symbols, events) = (profile.symbols(), profile.events());
        let calls = symbols.inline_chain(body.routine).filter_map(|id| symbols[id].inlined);
        let inlined_in = calls.map(|call| JsonStep {
            function: symbols[call.parent].name.to_str(),
            file: symbols[call.site.file].to_str(),
            line: call.site.line,
        });
        let step = |step: &'a crate::ChainLink| JsonStep {
            function: step.function.to_str(),
            file: step.file.to_str(),
            line: step.line,
        };
        let instructions = instructions.iter().map(|instruction| JsonInstruction {
            address: instruction.address,
            text: &instruction.text,
            target: instruction.target.as_deref(),
            chain: instruction.chain.iter().map(step).collect(),
            cost: instruction.cost.as_ref().map(|cost| JsonPlaceCost::new(events, rank, cost)),
            jumps: &instruction.jumps,
        });
        Self {
            inlined_in: inlined_in.collect(),
            instructions: instructions.collect(),
            cost: JsonPlaceCost::new(events, rank, &body.cost),
        }
    }
}

/// A real function or an inlined copy in an inline tree.
#[derive(Debug, Serialize)]
pub struct JsonNode<'a> {
    id: usize,
    parent: Option<usize>,
    name: Cow<'a, str>,
    file: Cow<'a, str>,
    object: Cow<'a, str>,
    call_site: Option<JsonCallSite<'a>>,
    #[serde(flatten)]
    costs: JsonCosts<'a>,
    code_bytes: Option<u64>,
    guid: Option<String>,
    hash: Option<String>,
}

#[derive(Debug, Serialize)]
struct JsonCallSite<'a> {
    file: Cow<'a, str>,
    line: u32,
    column: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    probe: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bytecode_index: Option<u32>,
}

impl<'a> JsonNode<'a> {
    /// `node` is of `profile`.
    pub fn new(profile: &'a Profile, node: &'a InlineNode) -> Self {
        let symbols = profile.symbols();
        let Routine { name, file, object, inlined, probe, .. } = &symbols[node.routine];
        // Many readers of JSON round 64-bit numbers.
        let hex = |number: u64| format!("{number:#018x}");
        Self {
            id: node.routine.index(),
            parent: inlined.map(|call| call.parent.index()),
            name: name.to_str(),
            file: symbols[*file].to_str(),
            object: symbols[*object].path.to_str(),
            call_site: inlined.map(|call| JsonCallSite {
                file: symbols[call.site.file].to_str(),
                line: call.site.line,
                column: call.site.column,
                probe: call.site.index.filter(|_| probe.is_some()),
                bytecode_index: call.site.index.filter(|_| probe.is_none()),
            }),
            costs: JsonCosts::new(profile.events(), &node.own, &node.inclusive, node.is_bound),
            code_bytes: node.code_bytes,
            guid: probe.map(|probe| hex(probe.guid)),
            hash: probe.and_then(|probe| probe.hash).map(hex),
        }
    }
}
