//! `--calls`: the callers and callees of one function.

use std::io::Write;

use callgrind_fmt::{Entry, Link};
use serde_json::{Value, json};

use super::{Report, View};
use crate::toolkit::{Cell, Column, JsonRow, Table, first_rows, grouped, place};

pub(super) struct Calls<'a> {
    entry: &'a Entry,
    callers: Vec<Link<'a>>,
    callees: Vec<Link<'a>>,
}

impl<'a> Calls<'a> {
    pub(super) fn find(report: &Report<'a>, query: &str) -> anyhow::Result<Self> {
        let entry = report.summary.find(query)?;
        let ranked = |mut links: Vec<Link<'a>>| {
            let rank = report.shown.rank;
            links.sort_by(|a, b| {
                a.is_recursive.cmp(&b.is_recursive).then(rank.compare(&a.cost, &b.cost))
            });
            links
        };
        let (callers, callees) = (report.summary.callers(entry)?, report.summary.callees(entry)?);
        Ok(Self { entry, callers: ranked(callers), callees: ranked(callees) })
    }
}

impl View for Calls<'_> {
    fn text(&self, report: &Report<'_>, out: &mut dyn Write) -> anyhow::Result<()> {
        report.function_heading(self.entry, out)?;
        for (title, links) in [("Caller", &self.callers), ("Callee", &self.callees)] {
            writeln!(out)?;
            if links.is_empty() {
                writeln!(out, "No {}s.", title.to_lowercase())?;
            } else {
                table(report, title, links, out)?;
            }
        }
        Ok(())
    }

    fn json(&self, report: &Report<'_>) -> Value {
        let profile = report.summary.profile();
        let link = |link: &Link<'_>| {
            json!({
                "name": link.other.name.to_str(),
                "file": link.other.file.to_str(),
                "object": link.other.object.to_str(),
                "call_site": {"file": profile.symbols()[link.file].to_str(), "line": link.line},
                "inlined": link.is_inlined,
                "recursive": link.is_recursive,
                "calls": link.count,
                "cost": JsonRow(profile.events(), &link.cost),
            })
        };
        json!({
            "function": report.entry_json(self.entry),
            "callers": self.callers.iter().map(link).collect::<Value>(),
            "callees": self.callees.iter().map(link).collect::<Value>(),
        })
    }
}

fn table(
    report: &Report<'_>,
    title: &str,
    links: &[Link<'_>],
    out: &mut dyn Write,
) -> anyhow::Result<()> {
    let Report { summary, shown, look, .. } = report;
    let mut table = Table::default();
    shown.add_columns(&mut table, "Cost");
    table.column(if shown.is_sampled { "Samples" } else { "Calls" }, Column::Number);
    table.column(title, Column::Name).column("Call site", Column::Path);
    let rows = first_rows(links, report.limit(0));
    for link in rows {
        let inlined = if title == "Caller" { " [inlined here]" } else { " [inlined]" };
        let marks = [(link.is_inlined, inlined), (link.is_recursive, " [recursive]")];
        let marks: String =
            marks.iter().filter(|(holds, _)| *holds).map(|(_, mark)| *mark).collect();
        // Nothing counts how often inlined code is entered.
        let count = Some(link.count).filter(|_| shown.is_sampled || !link.is_inlined);
        let site = place(&summary.profile().symbols()[link.file], link.line);
        let labels = [
            count.map(grouped).unwrap_or_default().into(),
            Cell::from(&link.other.name).between("", marks),
            Cell::dim(site),
        ];
        table.row(shown.cells(Some(&link.cost)).into_iter().chain(labels));
    }
    table.write(out, *look)?;
    Ok(look.more(out, links.len() - rows.len())?)
}
