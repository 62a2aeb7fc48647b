//! `--json`.

use std::io::Write;

use inline_attrib::decisions::{Call, Coverage, Join, Outcome, Tree};
use serde::Serialize;

use crate::toolkit::write_json;

#[derive(Serialize)]
struct Report<'a> {
    sites: Vec<Site<'a>>,
    event: Option<&'a str>,
    coverage: Option<Shares>,
}

#[derive(Serialize)]
struct Site<'a> {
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
}

#[derive(Serialize)]
struct Shares {
    with_reason: i64,
    with_cause: i64,
    unexplained: i64,
}

/// The event that costs are in, and how much of them is explained.
type Totals<'a> = Option<(&'a str, Coverage)>;

pub(super) fn write_calls(
    out: &mut dyn Write,
    calls: &[Call],
    totals: Totals,
) -> anyhow::Result<()> {
    write(out, calls.iter().map(site).collect(), totals)
}

/// Writes the sites in the order of their trees, each with its depth.
pub(super) fn write_trees(
    out: &mut dyn Write,
    trees: &[Tree],
    totals: Totals,
) -> anyhow::Result<()> {
    let sites = trees.iter().flat_map(|tree| {
        tree.calls.iter().map(|call| Site {
            depth: Some(call.depth),
            source: call.source.as_deref().or(tree.compilation.as_deref()),
            ..site(call)
        })
    });
    write(out, sites.collect(), totals)
}

fn write(out: &mut dyn Write, sites: Vec<Site>, totals: Totals) -> anyhow::Result<()> {
    let coverage = totals.map(|(_, Coverage { with_reason, with_cause, unexplained, .. })| {
        Shares { with_reason, with_cause, unexplained }
    });
    write_json(out, &Report { sites, event: totals.map(|(event, _)| event), coverage })
}

fn site(call: &Call) -> Site<'_> {
    Site {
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
        joined_by: call.join.map(|join| if join == Join::Name { "name" } else { "position" }),
        source: call.source.as_deref(),
        note: super::text::note(call),
    }
}
