//! `--calls`: the callers and callees of one function.

use std::io::Write;

use anstyle::Style;
use callgrind_fmt::{CallCounts, Entry, Link, Profile};
use views::json::{JsonContent, JsonEntry, JsonLink};

use super::context::{Report, View, name_cell};
use crate::toolkit::{Cell, Column, Table, first_rows, grouped, place};

pub(super) struct Calls<'a> {
    entry: &'a Entry,
    callers: Vec<Link<'a>>,
    callees: Vec<Link<'a>>,
}

/// The words of the table of callers, or of that of callees.
struct Side {
    title: &'static str,
    if_none: &'static str,
    inlined_mark: &'static str,
}

const CALLERS: Side =
    Side { title: "Caller", if_none: "No callers.", inlined_mark: " [inlined here]" };
const CALLEES: Side = Side { title: "Callee", if_none: "No callees.", inlined_mark: " [inlined]" };

impl<'a> Calls<'a> {
    pub(super) fn find(report: &Report<'a>, query: &str) -> anyhow::Result<Self> {
        let entry = report.find(query)?;
        let rank = report.ranking.rank;
        let ranked = |mut links: Vec<Link<'a>>| {
            // A call that costs nothing still says that it was made, if calls are counted.
            links.retain(|it| report.lists(&it.cost) || report.call_counts == CallCounts::Calls);
            links.sort_by(|a, b| {
                a.is_recursive.cmp(&b.is_recursive).then(rank.compare(&a.cost, &b.cost))
            });
            links
        };
        let callers = ranked(report.summary.callers(entry)?);
        let callees = ranked(report.summary.callees(entry)?);
        Ok(Self { entry, callers, callees })
    }
}

impl View for Calls<'_> {
    fn text(&self, report: &Report<'_>, out: &mut dyn Write) -> anyhow::Result<()> {
        report.function_heading(self.entry, out)?;
        write_side(report, &CALLERS, &self.callers, out)?;
        write_side(report, &CALLEES, &self.callees, out)
    }

    fn json<'s>(&'s self, report: &'s Report<'_>) -> JsonContent<'s> {
        let link = |link| JsonLink::new(report.profile(), link);
        JsonContent::Calls {
            function: JsonEntry::new(report.summary, self.entry),
            callers: self.callers.iter().map(link).collect(),
            callees: self.callees.iter().map(link).collect(),
        }
    }
}

/// The count of a call then adds up the samples of all those events, such as of time and of
/// allocation, and says nothing about the one that is shown.
fn samples_several_events(profile: &Profile) -> bool {
    let tables = profile.parts().iter().filter_map(|part| part.stacks());
    let labels = tables.flat_map(|table| table.rows().map(|(row, _)| table.labels(row.labels)));
    let mut events = labels.filter_map(|labels| labels.sampled.as_ref());
    events.next().is_some_and(|first| events.any(|event| event != first))
}

fn write_side(
    report: &Report<'_>,
    side: &Side,
    links: &[Link<'_>],
    out: &mut dyn Write,
) -> anyhow::Result<()> {
    writeln!(out)?;
    if links.is_empty() {
        return Ok(report.style.line(out, Style::new(), side.if_none)?);
    }
    let counts_calls = report.call_counts == CallCounts::Calls;
    let mut table = Table::default();
    report.add_cost_columns(&mut table, "Cost");
    let shows_counts = counts_calls || !samples_several_events(report.profile());
    if shows_counts {
        table.column(if counts_calls { "Calls" } else { "Samples" }, Column::Number);
    }
    table.column(side.title, Column::Name).column("Call site", Column::Site);

    let shown = first_rows(links, report.limits.top.unwrap_or(0));
    for link in shown {
        let inlined = if link.is_inlined { side.inlined_mark } else { "" };
        let recursive = if link.is_recursive { " [recursive]" } else { "" };
        let count = match report.call_counts {
            // Nothing counts how often inlined code is entered, and a selection can lose a count.
            CallCounts::Calls if !link.is_inlined && link.count > 0 => grouped(link.count),
            CallCounts::Samples => grouped(link.count),
            _ => String::new(),
        };
        let count = Vec::from_iter(shows_counts.then(|| count.into()));
        let labels = vec![
            name_cell(link.other, Style::new(), "", &format!("{inlined}{recursive}")),
            Cell::dim(place(&report.profile().symbols()[link.file], link.line)),
        ];
        table.row([report.cells(&link.cost, link.is_bound), count, labels].concat());
    }
    report.write_table(table, out)?;
    Ok(report.style.more(out, links.len() - shown.len())?)
}
