//! Calls in the shape that `callgrind-why` prints as JSON. What is not known is `null`.

use serde::Serialize;

use crate::join::Coverage;
use crate::tree::{Call, Inlinability, Join, Outcome, Receiver, Tree};

/// A whole document.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Report<'a> {
    /// The call sites.
    pub sites: Vec<Site<'a>>,
    /// The event that costs are in, if there is a profile.
    pub event: Option<&'a str>,
    /// How much of that cost the logs account for.
    pub coverage: Option<Coverage>,
}

impl<'a> Report<'a> {
    /// Lists `calls` in their order.
    pub fn of_calls(calls: &'a [Call]) -> Self {
        Self { sites: calls.iter().map(Site::from).collect(), event: None, coverage: None }
    }

    /// Lists the calls of `trees` in tree order, each with its depth.
    pub fn of_trees(trees: &'a [Tree]) -> Self {
        let sites = trees.iter().flat_map(|tree| {
            tree.calls.iter().map(|call| Site {
                depth: Some(call.depth),
                source: call.source.as_deref().or(tree.compilation.as_deref()),
                ..Site::from(call)
            })
        });
        Self { sites: sites.collect(), event: None, coverage: None }
    }

    /// Adds the event of the profile that the costs are from, and how much of it is explained.
    pub fn with_profile(self, event: &'a str, coverage: Coverage) -> Self {
        Self { event: Some(event), coverage: Some(coverage), ..self }
    }
}

/// One call site. [`Call`] says what the fields of the same names mean.
#[derive(Debug, Serialize)]
pub struct Site<'a> {
    caller: Option<&'a str>,
    callee: &'a str,
    file: Option<&'a str>,
    line: Option<u32>,
    cost: Option<i64>,
    outcome: &'static str,
    messages: &'a [String],
    host: Option<&'a str>,
    column: Option<u32>,
    bytecode_index: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    depth: Option<usize>,
    cost_is_estimate: bool,
    inclusive: Option<i64>,
    joined_by: Option<&'static str>,
    source: Option<&'a str>,
    note: Option<String>,
    reason: Option<String>,
    remedy: Option<String>,
    compiler: Option<String>,
    #[serde(rename = "prospect")]
    inlinability: Option<Inlinability>,
    gain: Option<f64>,
    bytecode_size: Option<u32>,
    receivers: &'a [Receiver],
}

impl<'a> From<&'a Call> for Site<'a> {
    fn from(call: &'a Call) -> Self {
        Self {
            caller: call.caller.as_deref(),
            callee: &call.callee,
            file: call.place.file.as_deref(),
            line: call.place.line,
            cost: call.cost.map(|cost| cost.own),
            outcome: match call.outcome {
                Outcome::Inlined => "inlined",
                Outcome::Late => "late",
                Outcome::Called => "called",
            },
            messages: &call.messages,
            host: call.host.as_deref(),
            column: call.place.column,
            bytecode_index: call.place.bytecode_index,
            depth: None,
            cost_is_estimate: call.cost.is_some_and(|cost| cost.own_is_estimate),
            inclusive: call.cost.map(|cost| cost.inclusive),
            joined_by: call.join.map(|join| match join {
                Join::Position => "position",
                Join::Name => "name",
            }),
            source: call.source.as_deref(),
            note: call.note(),
            reason: call.reason(),
            remedy: call.remedy(),
            compiler: call.inliner.map(|inliner| inliner.to_string()),
            inlinability: call.inlinability,
            gain: call.gain().map(|gain| (gain * 1000.0).round() / 1000.0),
            bytecode_size: call.bytecode_size,
            receivers: &call.receivers,
        }
    }
}
