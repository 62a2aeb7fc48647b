//! `--calls`: the callers and callees of one function.

use std::io::Write;

use anstyle::Style;
use callgrind_fmt::{Entry, Link};
use serde_json::json;

use super::top::JsonEntry;
use super::{By, Report};
use crate::toolkit::{
    Cell, Column, JsonRow, Table, first_rows, grouped, inlining_mark, json_events, percent, place,
    write_json,
};

pub(super) struct Calls<'a> {
    report: &'a Report<'a>,
    entry: &'a Entry,
    callers: Vec<Link<'a>>,
    callees: Vec<Link<'a>>,
}

impl<'a> Calls<'a> {
    pub(super) fn find(report: &'a Report<'a>, query: &str) -> anyhow::Result<Self> {
        let entry = report.summary.find(query)?;
        let ranked = |mut links: Vec<Link<'a>>| {
            let rank = report.shown.rank;
            links.sort_by(|a, b| {
                a.is_recursive.cmp(&b.is_recursive).then(rank.compare(&a.cost, &b.cost))
            });
            links
        };
        let (callers, callees) = (report.summary.callers(entry)?, report.summary.callees(entry)?);
        Ok(Self { report, entry, callers: ranked(callers), callees: ranked(callees) })
    }

    pub(super) fn write(&self, out: &mut dyn Write) -> anyhow::Result<()> {
        if self.report.args.json {
            return self.json(out);
        }
        self.report.function_heading(self.entry, out)?;
        for (title, links) in [("Caller", &self.callers), ("Callee", &self.callees)] {
            writeln!(out)?;
            if links.is_empty() {
                writeln!(out, "No {}s.", title.to_lowercase())?;
            } else {
                self.table(title, links, out)?;
            }
        }
        Ok(())
    }

    fn table(&self, title: &str, links: &[Link<'_>], out: &mut dyn Write) -> anyhow::Result<()> {
        let Report { args, summary, shown, look } = self.report;
        let mut table = Table::default();
        shown.add_columns(&mut table, "Cost");
        table
            .column("Calls", Column::Number)
            .column(title, Column::Name)
            .column("Call site", Column::Path);
        let rows = first_rows(links, args.top.unwrap_or(0));
        for link in rows {
            let marks = [(link.is_inlined, " [inlined]"), (link.is_recursive, " [recursive]")];
            let marks: String =
                marks.iter().filter(|(holds, _)| *holds).map(|(_, mark)| *mark).collect();
            let site = place(&summary.profile().symbols()[link.file], link.line);
            let labels = [
                grouped(link.count).into(),
                Cell::from(&link.other.name).between("", marks),
                Cell::dim(site),
            ];
            table.row(shown.cells(Some(&link.cost)).into_iter().chain(labels));
        }
        table.write(out, *look)?;
        Ok(look.more(out, links.len() - rows.len())?)
    }

    fn json(&self, out: &mut dyn Write) -> anyhow::Result<()> {
        let profile = self.report.summary.profile();
        let events = profile.events();
        let link = |link: &Link<'_>| {
            json!({
                "name": link.other.name.to_str(),
                "file": link.other.file.to_str(),
                "object": link.other.object.to_str(),
                "call_site": {"file": profile.symbols()[link.file].to_str(), "line": link.line},
                "inlined": link.is_inlined,
                "recursive": link.is_recursive,
                "calls": link.count,
                "cost": JsonRow(events, &link.cost),
            })
        };
        let document = json!({
            "events": json_events(events),
            "totals": JsonRow(events, &profile.totals().to_vec()),
            "function": JsonEntry::new(self.entry, events, By::Function),
            "callers": self.callers.iter().map(link).collect::<Vec<_>>(),
            "callees": self.callees.iter().map(link).collect::<Vec<_>>(),
        });
        write_json(out, &document)
    }
}

impl Report<'_> {
    /// The name of a function, where it is, and its costs.
    pub(super) fn function_heading(
        &self,
        entry: &Entry,
        out: &mut dyn Write,
    ) -> anyhow::Result<()> {
        let mark = inlining_mark(entry.inlining);
        self.look.line(out, Style::new().bold(), self.look.name(&entry.name, mark.len()) + mark)?;
        let places = [place(&entry.file, entry.line.unwrap_or(0)), place(&entry.object, 0)];
        let places: Vec<_> = places.into_iter().filter(|place| !place.is_empty()).collect();
        if !places.is_empty() {
            self.look.line(out, Style::new().dimmed(), places.join(" in "))?;
        }
        for metric in &self.shown.metrics {
            let cost = |row| match metric.share(row) {
                Some(share) => format!("{} ({})", metric.text(row), percent(share)),
                None => metric.text(row),
            };
            let (name, own, inclusive) =
                (&metric.event().name, cost(&entry.self_cost), cost(&entry.inclusive));
            self.look.line(
                out,
                Style::new(),
                format!("{name}: self {own}, inclusive {inclusive}"),
            )?;
        }
        Ok(())
    }
}
