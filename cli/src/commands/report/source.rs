//! `--source`: source code with the cost of each line and of each call on it.

use std::collections::BTreeSet;
use std::io::Write;

use anstyle::Style;
use anyhow::bail;
use callgrind_fmt::{Entry, FileId, Name, Query};
use stacks::Libraries;
use stacks::shorten::shorten_path;
use views::json::{JsonContent, JsonListing};
use views::{FileLines, Files, SourceText, files_named, line_text, worth_listing};

use super::context::{Report, View};
use super::listing::{Listing, counted, expand_tabs, shown_ranges};
use crate::toolkit::{Cell, Table, keep_first};

const DEFAULT_FUNCTIONS: usize = 5;
const DEFAULT_CONTEXT: usize = 3;
/// The most files that the message about an ambiguous name lists.
const MAX_CANDIDATES: usize = 8;

pub(super) struct Source<'a>(Vec<Section<'a>>);

/// A function or a whole file.
struct Section<'a> {
    function: Option<&'a Entry>,
    /// Each file's costs and text.
    listings: Vec<(FileLines<'a>, SourceText)>,
}

/// What the user asked to see.
enum Subject<'a> {
    Functions(Vec<&'a Entry>),
    File(FileId),
}

impl<'a> Source<'a> {
    /// Without a query, it lists the `top` functions that are most worth reading.
    pub(super) fn find(
        report: &Report<'a>,
        query: Option<&str>,
        libraries: &Libraries,
        files: &mut Files<'_>,
        top: Option<usize>,
    ) -> anyhow::Result<Self> {
        let summary = report.summary;
        let subject = match query {
            Some(query) => named_subject(report, query)?,
            None => {
                let mut functions = worth_listing(summary, &report.ranking, libraries, files)?;
                keep_first(&mut functions, top.unwrap_or(DEFAULT_FUNCTIONS));
                Subject::Functions(functions)
            }
        };
        let mut section = |function, listings: Vec<FileLines<'a>>| {
            let with_text = |listing| {
                let text = files.listing_text(&listing);
                (listing, text)
            };
            Section { function, listings: listings.into_iter().map(with_text).collect() }
        };
        Ok(Self(match subject {
            Subject::File(file) => vec![section(None, FileLines::of_file(summary, file)?)],
            Subject::Functions(functions) => {
                let listings = FileLines::of_functions(summary, &functions)?;
                let pairs = functions.into_iter().zip(listings);
                pairs.map(|(function, listings)| section(Some(function), listings)).collect()
            }
        }))
    }
}

/// The exact name of a function wins over a file, and a file over any other name of a function.
fn named_subject<'a>(report: &Report<'a>, query: &str) -> anyhow::Result<Subject<'a>> {
    let symbols = report.profile().symbols();
    let functions = report.summary.find_all(&Query::new(query));
    let is_exact = matches!(functions[..], [only] if only.name.as_bytes() == query.as_bytes());
    let files = if is_exact { Vec::new() } else { files_named(symbols, query) };
    match files[..] {
        [] if functions.is_empty() => bail!("no function or source file has `{query}` in its name"),
        [] => Ok(Subject::Functions(vec![report.find(query)?])),
        [file] => Ok(Subject::File(file)),
        _ => {
            let mut message =
                format!("`{query}` could mean {} files; name one of these:", files.len());
            for &file in files.iter().take(MAX_CANDIDATES) {
                message +=
                    &format!("\n  {}", shorten_path(&symbols[file].to_str(), report.style.room(2)));
            }
            if files.len() > MAX_CANDIDATES {
                message += &format!("\n  and {} more", files.len() - MAX_CANDIDATES);
            }
            bail!(message)
        }
    }
}

impl View for Source<'_> {
    fn text(&self, report: &Report<'_>, out: &mut dyn Write) -> anyhow::Result<()> {
        if self.0.iter().all(|section| section.function.is_none() && section.listings.is_empty()) {
            report.style.line(out, Style::new(), "There are no costs to show.")?;
        }
        let entries = report.summary.entries().iter();
        let declarations: Declarations<'_> =
            entries.filter_map(|entry| Some((&entry.file, entry.line?))).collect();
        for (index, Section { function, listings }) in self.0.iter().enumerate() {
            if index > 0 {
                writeln!(out)?;
            }
            if let Some(entry) = function {
                report.function_heading(entry, out)?;
            }
            for (lines, text) in listings {
                // The function's heading has named the file that declares it.
                if function.is_none_or(|entry| entry.file != *lines.path) {
                    if function.is_some() {
                        writeln!(out)?;
                    }
                    let path = shorten_path(&lines.path.to_str(), report.style.room(0));
                    report.style.line(out, Style::new().bold(), path)?;
                }
                writeln!(out)?;
                let table = table(report, lines, text, *function, &declarations)?;
                report.write_table(table, out)?;
            }
        }
        Ok(())
    }

    fn json<'s>(&'s self, report: &'s Report<'_>) -> JsonContent<'s> {
        let (events, rank) = (report.profile().events(), report.ranking.rank);
        let listings = self.0.iter().flat_map(|Section { function, listings }| {
            listings
                .iter()
                .map(move |(lines, text)| JsonListing::new(events, rank, *function, lines, text))
        });
        JsonContent::Source { listings: listings.collect() }
    }
}

/// The file and the line that declare each function of the profile.
type Declarations<'a> = BTreeSet<(&'a Name, u32)>;

/// The last line that may be shown of a function. The next declaration starts another one.
fn last_line<'a>(lines: &FileLines<'a>, declarations: &Declarations<'a>) -> Option<usize> {
    let (&last_with_cost, _) = lines.lines.last_key_value()?;
    let later = (lines.path, last_with_cost.checked_add(1)?)..=(lines.path, u32::MAX);
    declarations.range(later).next().map(|&(_, line)| line as usize - 1)
}

fn table(
    report: &Report<'_>,
    lines: &FileLines<'_>,
    text: &[String],
    function: Option<&Entry>,
    declarations: &Declarations<'_>,
) -> anyhow::Result<Table> {
    let declaration =
        function.filter(|entry| entry.file == *lines.path).and_then(|entry| entry.line);
    let whole = function.map_or(&report.totals, |entry| &entry.inclusive);
    let min_percent = report.limits.min_percent.unwrap_or(0.0);
    let is_hot = |cost: &[_]| report.ranking.reaches(cost, whole, min_percent);
    let hot = lines
        .lines
        .iter()
        .filter(|(line, it)| **line == 0 || is_hot(&it.inclusive) || is_hot(&it.own));
    let mut hot: Vec<usize> =
        hot.map(|(&line, _)| line).chain(declaration).map(|line| line as usize).collect();
    hot.sort_unstable();
    // What is above the declaration is another function's.
    let first_line = declaration.unwrap_or(1).max(1) as usize;
    let last_line = function.and_then(|_| last_line(lines, declarations));
    let last_line = text.len().min(last_line.unwrap_or(usize::MAX));
    let context = report.limits.context.unwrap_or(DEFAULT_CONTEXT);

    let costs_in = |from: usize, to: usize| {
        let from_there = lines.lines.range(u32::try_from(from).unwrap_or(u32::MAX)..);
        let within =
            from_there.take_while(move |(line, _)| (from..to).contains(&(**line as usize)));
        within.map(|(_, cost)| cost)
    };
    let mut listing = Listing::new(report, "Line", "Source");
    let mut next = 0;
    for range in shown_ranges(hot, context, first_line..=last_line) {
        let start = *range.start();
        let skips_text = next > 1 && !text.is_empty();
        if skips_text || costs_in(next, start).next().is_some() {
            let skipped = counted(start.saturating_sub(next.max(1)), "line");
            listing.add_elision(skipped, costs_in(next, start))?;
        }
        next = range.end() + 1;
        for line in range.filter_map(|line| u32::try_from(line).ok()) {
            add_line(&mut listing, lines, text, line);
        }
    }
    if costs_in(next, usize::MAX).next().is_some() {
        listing.add_elision("the rest".to_owned(), costs_in(next, usize::MAX))?;
    }
    Ok(listing.table)
}

fn add_line(listing: &mut Listing<'_>, lines: &FileLines<'_>, text: &[String], line: u32) {
    let code = line_text(text, line).map(expand_tabs);
    let Some(cost) = lines.lines.get(&line) else {
        if let Some(code) = code {
            listing.add_row(None, Cell::dim(line), Cell::dim(code));
        }
        return;
    };
    let code = code.unwrap_or_default();
    if line == 0 {
        listing.add_row(Some(cost), Cell::default(), Cell::dim("(no line)"));
    } else {
        listing.add_row(Some(cost), line.into(), Cell::from(&code));
    }
    let indent = &code[..code.len() - code.trim_start_matches(' ').len()];
    listing.add_callees(cost, indent);
}
