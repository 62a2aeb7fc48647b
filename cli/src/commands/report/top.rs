//! The costliest functions, files or objects.

use std::io::Write;

use anstyle::Style;
use callgrind_fmt::{Entry, Grouping};
use views::json::{JsonContent, JsonEntry};

use super::context::{OFF_CPU, OWN_LINES, Report, View, name_cell};
use crate::toolkit::{Cell, Column, DEFAULT_ROWS, inlining_mark, place};

pub(super) struct Top<'a> {
    entries: Vec<&'a Entry>,
    hidden: usize,
}

impl<'a> Top<'a> {
    pub(super) fn rank(report: &Report<'a>) -> Self {
        let limit = report.limits.top.unwrap_or(DEFAULT_ROWS);
        let is_listed = |entry: &&Entry| {
            // The root's inclusive cost is the total, which the heading gives.
            let is_root = || entry.functions.iter().all(|&node| report.summary.is_root(node));
            report.lists(&entry.self_cost) || (report.lists(&entry.inclusive) && !is_root())
        };
        let listed: Vec<&Entry> = report.summary.entries().iter().filter(is_listed).collect();
        let count = listed.len();
        let entries = report.ranking.first(listed, limit);
        Self { hidden: count - entries.len(), entries }
    }
}

impl View for Top<'_> {
    fn text(&self, report: &Report<'_>, out: &mut dyn Write) -> anyhow::Result<()> {
        report.profile_heading(out)?;
        if self.entries.is_empty() {
            return Ok(report.style.line(out, Style::new(), "The profile holds no costs.")?);
        }
        let grouping = report.summary.grouping();
        let mut table = report.cost_table();
        match grouping {
            Grouping::File => table.column("File", Column::Path),
            Grouping::Object => table.column("Object", Column::Path),
            Grouping::Generic => table.column("Generic", Column::Path),
            Grouping::Folder => table.column("Folder", Column::Path),
            Grouping::Package => table.column("Package", Column::Path),
            _ => table
                .column("Function", Column::Name)
                .column("File", Column::Path)
                .column("Object", Column::Extra),
        };
        for entry in &self.entries {
            let labels = match grouping {
                Grouping::Function => function_labels(entry),
                _ => vec![Cell::from(&entry.name)],
            };
            let own = report.self_cells(&entry.self_cost);
            table.row([own, report.cells(&entry.inclusive, entry.is_bound), labels].concat());
        }
        report.write_table(table, out)?;
        report.style.more(out, self.hidden)?;

        let is_off_cpu = report.ranking.rank.event().name == OFF_CPU;
        if is_off_cpu && self.entries[0].object.as_bytes().starts_with(b"[kernel") {
            let text = format!("Waits end in the kernel: {OWN_LINES} charges them to your code.");
            report.style.line(out, Style::new(), text)?;
        }
        Ok(())
    }

    fn json<'s>(&'s self, report: &'s Report<'_>) -> JsonContent<'s> {
        let rows = self.entries.iter().map(|entry| JsonEntry::new(report.summary, entry)).collect();
        match report.summary.grouping() {
            Grouping::File => JsonContent::Files { files: rows },
            Grouping::Object => JsonContent::Objects { objects: rows },
            Grouping::Generic => JsonContent::Generics { generics: rows },
            Grouping::Folder => JsonContent::Folders { folders: rows },
            Grouping::Package => JsonContent::Packages { packages: rows },
            _ => JsonContent::Functions { functions: rows },
        }
    }
}

fn function_labels(entry: &Entry) -> Vec<Cell> {
    vec![
        name_cell(entry, Style::new(), "", inlining_mark(entry.inlining)),
        Cell::dim(place(&entry.file, entry.line.unwrap_or(0))),
        Cell::dim(place(&entry.object.basename().into(), 0)),
    ]
}
