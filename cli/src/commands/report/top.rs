//! The costliest functions, files or objects.

use std::borrow::Cow;
use std::io::Write;

use anstyle::Style;
use callgrind_fmt::{Entry, Events, Inlining};
use serde::Serialize;

use super::costs::{name_cell, object_cell};
use super::{By, Report};
use crate::toolkit::{
    Cell, Column, DEFAULT_ROWS, JsonRow, Metric, Table, inlining_mark, json_events, place,
    write_json,
};

impl<'a> Report<'a> {
    /// The first `limit` entries, or all for 0, in the order that the user asked for.
    pub(super) fn ranked(&self, limit: usize) -> Vec<&'a Entry> {
        let rank = self.shown.rank;
        let order = |a: &&Entry, b: &&Entry| {
            let by_self = || rank.compare(&a.self_cost, &b.self_cost);
            let by_inclusive = || rank.compare(&a.inclusive, &b.inclusive);
            let by_cost = if self.args.inclusive {
                by_inclusive().then_with(by_self)
            } else {
                by_self().then_with(by_inclusive)
            };
            by_cost.then_with(|| (&a.name, &a.functions).cmp(&(&b.name, &b.functions)))
        };
        let mut entries: Vec<&Entry> = self.summary.entries().iter().collect();
        if (1..entries.len()).contains(&limit) {
            entries.select_nth_unstable_by(limit, order);
            entries.truncate(limit);
        }
        entries.sort_unstable_by(order);
        entries
    }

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
            let [own, inclusive] =
                [&entry.self_cost, &entry.inclusive].map(|row| metric.text_with_share(row));
            self.look.line(
                out,
                Style::new(),
                format!("{}: self {own}, inclusive {inclusive}", metric.event().name),
            )?;
        }
        Ok(())
    }

    pub(super) fn entry_json<'e>(&'e self, entry: &'e Entry) -> impl Serialize + 'e {
        JsonEntry::new(entry, self.summary.profile().events(), self.args.by)
    }
}

pub(super) fn write(report: &Report<'_>, out: &mut dyn Write) -> anyhow::Result<()> {
    let Report { args, summary, shown, look } = report;
    if args.json {
        return json(report, out);
    }
    heading(report, out)?;
    let mut table = Table::default();
    shown.add_columns(&mut table, "Self");
    shown.add_columns(&mut table, "Inclusive");
    match args.by {
        By::Function => table
            .column("Function", Column::Name)
            .column("File", Column::Path)
            .column("Object", Column::Text),
        By::File => table.column("File", Column::Path),
        By::Object => table.column("Object", Column::Path),
    };
    let entries = report.ranked(args.top.unwrap_or(DEFAULT_ROWS));
    for entry in &entries {
        let labels = match args.by {
            By::Function => {
                let file = Cell::dim(place(&entry.file, entry.line.unwrap_or(0)));
                vec![name_cell(entry), file, object_cell(&entry.object)]
            }
            By::File | By::Object => vec![Cell::from(&entry.name)],
        };
        table.row(
            [shown.cells(Some(&entry.self_cost)), shown.cells(Some(&entry.inclusive)), labels]
                .concat(),
        );
    }
    if entries.is_empty() {
        return Ok(writeln!(out, "The profile holds no costs.")?);
    }
    table.write(out, *look)?;
    Ok(look.more(out, summary.entries().len() - entries.len())?)
}

/// The command, and the total of each event with the ranking one first.
fn heading(report: &Report<'_>, out: &mut dyn Write) -> anyhow::Result<()> {
    const TOTAL: &str = "Total: ";
    let profile = report.summary.profile();
    if let Some(command) = profile.parts().iter().find_map(|part| part.header().command.as_ref()) {
        report.look.line(out, Style::new(), report.look.cut(format!("Command: {command}")))?;
    }
    let totals = profile.totals().to_vec();
    let rank = report.shown.rank;
    let mut line = format!("{TOTAL}{} {}", rank.text(&totals), rank.event().name);
    for metric in Metric::all(profile).filter(|metric| metric.index != rank.index) {
        let total = format!("{} {}", metric.text(&totals), metric.event().name);
        if report.look.width.is_some_and(|width| line.len() + total.len() + 3 > width) {
            report.look.line(out, Style::new(), format!("{line},"))?;
            line = " ".repeat(TOTAL.len()) + &total;
        } else {
            line = format!("{line}, {total}");
        }
    }
    report.look.line(out, Style::new(), line)?;
    Ok(writeln!(out)?)
}

#[derive(Serialize)]
struct Document<'a> {
    events: serde_json::Value,
    totals: JsonRow<'a>,
    #[serde(flatten)]
    rows: Rows<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Rows<'a> {
    Functions(Vec<JsonEntry<'a>>),
    Files(Vec<JsonEntry<'a>>),
    Objects(Vec<JsonEntry<'a>>),
}

#[derive(Serialize)]
struct JsonEntry<'a> {
    name: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    object: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    inlined: Option<&'static str>,
    #[serde(rename = "self")]
    self_cost: JsonRow<'a>,
    inclusive: JsonRow<'a>,
}

impl<'a> JsonEntry<'a> {
    fn new(entry: &'a Entry, events: &'a Events, by: By) -> Self {
        let is_function = by == By::Function;
        Self {
            name: entry.name.to_str(),
            file: is_function.then(|| entry.file.to_str()),
            line: entry.line,
            object: is_function.then(|| entry.object.to_str()),
            inlined: match entry.inlining {
                Inlining::Partly if is_function => Some("partly"),
                Inlining::Always if is_function => Some("always"),
                _ => None,
            },
            self_cost: JsonRow(events, &entry.self_cost),
            inclusive: JsonRow(events, &entry.inclusive),
        }
    }
}

fn json(report: &Report<'_>, out: &mut dyn Write) -> anyhow::Result<()> {
    let profile = report.summary.profile();
    let (events, totals, by) = (profile.events(), profile.totals().to_vec(), report.args.by);
    let entries = report.ranked(report.args.top.unwrap_or(0)).into_iter();
    let entries = entries.map(|entry| JsonEntry::new(entry, events, by)).collect();
    let rows = match by {
        By::Function => Rows::Functions(entries),
        By::File => Rows::Files(entries),
        By::Object => Rows::Objects(entries),
    };
    write_json(
        out,
        &Document { events: json_events(events), totals: JsonRow(events, &totals), rows },
    )
}
