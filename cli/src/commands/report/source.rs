//! `--source`: source code with the cost of each line and of each call on it.

use std::io::Write;

use anstyle::Style;
use anyhow::{anyhow, bail};
use callgrind_fmt::{Entry, LookupError, Name};
use inline_attrib::views::{FileLines, Files, files_named};
use serde_json::{Value, json};

use super::listing::{counted, expand_tabs, stretches};
use super::{Report, View};
use crate::toolkit::{Cell, Table};

const DEFAULT_FUNCTIONS: usize = 5;
const DEFAULT_CONTEXT: usize = 3;

pub(super) struct Source<'a>(Vec<Section<'a>>);

/// A function or a file.
struct Section<'a> {
    function: Option<&'a Entry>,
    /// Each file's costs and text.
    listings: Vec<(FileLines<'a>, Vec<String>)>,
}

impl<'a> Source<'a> {
    pub(super) fn find(
        report: &Report<'a>,
        query: Option<&str>,
        files: &mut Files<'_>,
    ) -> anyhow::Result<Self> {
        let summary = report.summary;
        let of_function =
            |entry| anyhow::Ok((Some(entry), FileLines::of_function(summary, entry)?));
        let sections = match query.map(|query| (query, summary.find(query))) {
            None => hottest(report).into_iter().map(of_function).collect::<anyhow::Result<_>>()?,
            Some((query, Ok(entry))) if entry.name.as_bytes() == query.as_bytes() => {
                vec![of_function(entry)?]
            }
            Some((query, function)) => {
                match (&files_named(summary.profile().symbols(), query)[..], function) {
                    ([], Err(LookupError::NotFound(_))) => {
                        bail!("no function or source file has `{query}` in its name")
                    }
                    ([], function) => vec![of_function(function?)?],
                    ([file], _) => vec![(None, FileLines::of_file(summary, *file)?)],
                    (several, _) => {
                        let paths = several
                            .iter()
                            .map(|&file| format!("\n  {}", summary.profile().symbols()[file]));
                        let paths: String = paths.collect();
                        return Err(anyhow!(
                            "`{query}` could mean {} files; name one of these:{paths}",
                            several.len()
                        ));
                    }
                }
            }
        };
        let sections = sections.into_iter().map(|(function, listings): (_, Vec<_>)| {
            let listings = listings.into_iter().map(|listing| {
                let text = files.source(&listing);
                (listing, text)
            });
            Section { function, listings: listings.collect() }
        });
        Ok(Self(sections.collect()))
    }
}

/// The functions that `--source` shows when none is named.
pub(super) fn hottest<'a>(report: &Report<'a>) -> Vec<&'a Entry> {
    let ranked = report.ranked(0).into_iter().filter(|entry| {
        report.shown.has_cost(if report.args.inclusive {
            &entry.inclusive
        } else {
            &entry.self_cost
        })
    });
    // Functions without debug info have nothing to show, unless no function has any.
    let (with_source, without): (Vec<_>, Vec<_>) =
        ranked.partition(|entry| !entry.file.is_unknown());
    let entries = if with_source.is_empty() { without } else { with_source };
    crate::toolkit::first_rows(&entries, report.args.top.unwrap_or(DEFAULT_FUNCTIONS)).to_vec()
}

impl View for Source<'_> {
    fn text(&self, report: &Report<'_>, out: &mut dyn Write) -> anyhow::Result<()> {
        if self.0.iter().all(|section| section.function.is_none() && section.listings.is_empty()) {
            writeln!(out, "There are no costs to show.")?;
        }
        for (index, Section { function, listings }) in self.0.iter().enumerate() {
            if index > 0 {
                writeln!(out)?;
            }
            function.map(|entry| report.function_heading(entry, out)).transpose()?;
            for (listing, text) in listings {
                let declaration = function.filter(|entry| entry.file == *listing.path);
                if declaration.is_none() {
                    let gap = if function.is_some() { "\n" } else { "" };
                    write!(out, "{gap}")?;
                    report.look.line(out, Style::new().bold(), listing.path)?;
                }
                writeln!(out)?;
                let first_line = declaration.and_then(|entry| entry.line);
                table(report, listing, text, *function, first_line)?.write(out, report.look)?;
            }
        }
        Ok(())
    }

    fn json(&self, report: &Report<'_>) -> Value {
        let listings = self.0.iter().flat_map(|Section { function, listings }| {
            listings.iter().map(|(listing, text)| {
                let lines = listing.lines.iter().map(|(&line, cost)| {
                    report.cost_json(json!({"line": line, "text": line_text(text, line as usize)}), cost)
                });
                let function = function.map(|entry| &entry.name).map(Name::to_str);
                json!({"function": function, "file": listing.path.to_str(), "lines": lines.collect::<Value>()})
            })
        });
        json!({"listings": listings.collect::<Value>()})
    }
}

fn line_text(text: &[String], line: usize) -> Option<&str> {
    text.get(line.checked_sub(1)?).map(String::as_str)
}

fn table(
    report: &Report<'_>,
    listing: &FileLines<'_>,
    text: &[String],
    function: Option<&Entry>,
    first_line: Option<u32>,
) -> anyhow::Result<Table> {
    let totals = report.summary.profile().totals().to_vec();
    let whole = function.map_or(&totals, |entry| &entry.inclusive);
    let is_hot =
        |cost: &[_]| report.shown.reaches(cost, whole, report.args.min_percent.unwrap_or(0.0));
    let hot = listing
        .lines
        .iter()
        .filter(|(line, cost)| **line == 0 || is_hot(&cost.inclusive) || is_hot(&cost.own));
    let mut hot: Vec<usize> =
        hot.map(|(&line, _)| line).chain(first_line).map(|line| line as usize).collect();
    hot.sort_unstable();
    // What is above the declaration is another function's.
    let top = first_line.map_or(1, |line| line as usize).max(1);

    let mut table = report.listing_table("Line", "Source");
    let costs_in = |from: usize, to: usize| {
        listing
            .lines
            .iter()
            .filter(move |(line, _)| (from..to).contains(&(**line as usize)))
            .map(|(_, cost)| cost)
    };
    let mut next = 0;
    for stretch in stretches(hot, report.args.context.unwrap_or(DEFAULT_CONTEXT), top..=text.len())
    {
        let start = *stretch.start();
        if (next > 1 && !text.is_empty()) || costs_in(next, start).next().is_some() {
            table.row(report.elision_row(
                counted(start.saturating_sub(next.max(1)), "line"),
                costs_in(next, start),
            )?);
        }
        next = stretch.end() + 1;
        stretch.for_each(|line| add_line(report, &mut table, listing, text, line));
    }
    if costs_in(next, usize::MAX).next().is_some() {
        table.row(report.elision_row("the rest".to_owned(), costs_in(next, usize::MAX))?);
    }
    Ok(table)
}

fn add_line(
    report: &Report<'_>,
    table: &mut Table,
    listing: &FileLines<'_>,
    text: &[String],
    line: usize,
) {
    let cost = u32::try_from(line).ok().and_then(|line| listing.lines.get(&line));
    let code = line_text(text, line).map(expand_tabs);
    let indent = code.as_ref().map_or(0, |code| code.len() - code.trim_start_matches(' ').len());
    table.row(match (code, cost) {
        (None, None) => return,
        _ if line == 0 => report.listing_row(cost, Cell::default(), Cell::dim("(no line)")),
        (code, None) => {
            report.listing_row(None, Cell::dim(line), Cell::dim(code.unwrap_or_default()))
        }
        (code, _) => report.listing_row(cost, line.into(), code.unwrap_or_default().into()),
    });
    cost.inspect(|cost| report.callee_rows(table, cost, &" ".repeat(indent)));
}
