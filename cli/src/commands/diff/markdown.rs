//! `--markdown`: a short report for a pull request.
//!
//! The heading is the verdict, the list below it says what happened, and the figures are folded
//! away. All text from a profile or a log goes in a code span, where Markdown, HTML and mentions
//! have no effect.

use std::io::{self, Write};

use compare::{Benchmark, Comparison, CostKind, Findings, Gate, Judged, Method};
use stacks::shorten::Shortener;
use views::Notation;

use super::args::Args;
use super::table::result;
use super::words::{NAME_WIDTH, Words, left_out, percentage};
use crate::shell::Printable;
use crate::toolkit::first_rows;

const DEFAULT_ROWS: usize = 10;
/// How many of each the list at the top names.
const MAX_INLINING_CHANGES: usize = 3;
const MAX_FUNCTIONS: usize = 2;

pub(super) struct Markdown<'a> {
    pub(super) args: &'a Args,
    pub(super) notation: Notation,
}

impl Markdown<'_> {
    pub(super) fn write(
        &self,
        comparison: &Comparison<'_>,
        gate: &Gate,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let words = self.words(comparison);
        let findings = comparison.findings(gate);
        let summary = if !gate.gaps.is_empty() {
            "Not everything was measured".to_owned()
        } else if !gate.passes() && !findings.has_total_changed {
            "A cost is above its limit".to_owned()
        } else {
            summary(words, &findings)
        };
        writeln!(out, "### {}{summary}\n", self.verdict(gate.passes()))?;
        write_list(&points(Some((words, &findings)), gate), out)?;
        let method = words.method().map(|method| format!(" {method}")).unwrap_or_default();
        writeln!(out, "{}.{method}", words.total())?;
        self.write_details(words, out)
    }

    pub(super) fn write_suite(
        &self,
        benchmarks: &[Benchmark<'_>],
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let mut sections = Vec::new();
        let mut rows = Vec::new();
        let mut method = None;
        for benchmark in benchmarks {
            let words = benchmark.comparison.as_ref().map(|comparison| self.words(comparison));
            let findings = words.map(|words| words.comparison.findings(&benchmark.gate));
            let points = points(words.zip(findings.as_ref()), &benchmark.gate);
            if !points.is_empty() || findings.is_some_and(|it| it.has_total_changed) {
                sections.push((benchmark, points));
            }
            let result = result(benchmark, self.args.is_gated());
            let mut row = vec![code(&benchmark.name), result.to_owned()];
            if let Some(words) = words {
                row.push(words.event());
                row.extend(cost_cells(words, &words.comparison.total(words.comparison.event())));
                method = method.or_else(|| words.method());
            }
            rows.push(row);
        }

        let failed = benchmarks.iter().filter(|benchmark| !benchmark.gate.passes()).count();
        let all = format!(
            "{} benchmark{}",
            benchmarks.len(),
            if benchmarks.len() == 1 { "" } else { "s" }
        );
        let summary = match sections.len() {
            _ if failed > 0 && self.args.is_gated() => format!("{failed} of {all} did not pass"),
            0 => format!("No notable change in {all}"),
            changed => format!("{changed} of {all} changed"),
        };
        writeln!(out, "### {}{summary}\n", self.verdict(failed == 0))?;

        // Failures come first, since a long suite shows only so many benchmarks at length.
        sections.sort_by_key(|(benchmark, _)| benchmark.gate.passes());
        for (benchmark, points) in first_rows(&sections, self.args.top.unwrap_or(DEFAULT_ROWS)) {
            writeln!(out, "{}\n", code(&benchmark.name))?;
            write_list(points, out)?;
        }
        write_table(
            &["Benchmark", "Result", "Event", "Old", "New", "Change", "Interval"],
            3,
            &rows,
            out,
        )?;
        method.map_or(Ok(()), |method| writeln!(out, "\n{method}"))
    }

    fn words<'c>(&self, comparison: &'c Comparison<'c>) -> Words<'c> {
        Words::new(comparison, self.notation).quoting(code)
    }

    fn verdict(&self, passes: bool) -> &'static str {
        match (self.args.is_gated(), passes) {
            (false, _) => "",
            (true, true) => "Passed: ",
            (true, false) => "Failed: ",
        }
    }

    /// Writes the inlining changes and the functions, however small their changes, folded away.
    fn write_details(&self, words: Words<'_>, out: &mut dyn Write) -> io::Result<()> {
        let comparison = words.comparison;
        let kind = self.args.ranked_by();
        let listing = comparison.listing(kind);
        if listing.functions.is_empty() && comparison.inlining().is_empty() {
            return Ok(());
        }
        let top = self.args.top.unwrap_or(DEFAULT_ROWS);
        let write_rest = |hidden: usize, out: &mut dyn Write| match hidden {
            0 => Ok(()),
            _ => writeln!(out, "And {hidden} more.\n"),
        };
        writeln!(out, "\n<details><summary>Details</summary>\n")?;
        let inlining = first_rows(comparison.inlining(), top);
        write_list(&inlining.iter().map(|it| words.inlining(it)).collect::<Vec<_>>(), out)?;
        write_rest(comparison.inlining().len() - inlining.len(), out)?;

        let shown = first_rows(&listing.functions, top);
        let names: Vec<_> =
            shown.iter().map(|it| comparison.function(it).0.name.to_str()).collect();
        let shortener = Shortener::new(names.iter().map(|name| &**name));
        let rows = shown.iter().zip(&names).map(|(change, name)| {
            let line = comparison.function(change).0.line;
            let name = code(&shortener.shorten_with_line(name, line, NAME_WIDTH));
            let mut row = vec![name + &words.marks(change)];
            row.extend(cost_cells(words, change.cost(kind)));
            row.push(words.calls(change.calls));
            row
        });
        let old = if kind == CostKind::SelfCost { "Self, old" } else { "Inclusive, old" };
        let titles = ["Function", old, "New", "Change", "Interval", "Calls"];
        if !shown.is_empty() {
            write_table(&titles, 1, &rows.collect::<Vec<_>>(), out)?;
            writeln!(out)?;
        }
        write_rest(listing.functions.len() - shown.len(), out)?;
        if let Some(left_out) = left_out(&listing) {
            writeln!(out, "{left_out}\n")?;
        }
        writeln!(out, "</details>")
    }
}

/// What happened, in a few words.
fn summary(words: Words<'_>, findings: &Findings<'_>) -> String {
    let event = words.event();
    let total = words.comparison.total(words.comparison.event()).delta;
    if findings.has_total_changed {
        return match total.relative_change() {
            Some(change) if change > 0.0 => format!("{event} rose by {:.2}%", 100.0 * change),
            Some(change) => format!("{event} fell by {:.2}%", -100.0 * change),
            None => format!("{event} went from {}", words.old_to_new(total)),
        };
    }
    match words.comparison.method() {
        Method::Unjudged => format!("One run a side cannot judge {event}"),
        _ if !findings.inlining.is_empty() => "Inlining changed".to_owned(),
        _ if !findings.functions.is_empty() || !findings.cause.is_empty() => {
            format!("Some functions changed in {event}")
        }
        Method::Exact if total.is_changed() => format!("No notable change in {event}"),
        Method::Exact => format!("No change in total {event}"),
        _ => format!("No significant change in {event}"),
    }
}

/// The sentences at the top of a report: what was not measured, what happened, and which limits
/// it broke.
fn points(found: Option<(Words<'_>, &Findings<'_>)>, gate: &Gate) -> Vec<String> {
    let mut points: Vec<_> = gate.gaps.iter().map(|gap| sentence(&gap.describe(&code))).collect();
    let Some((words, findings)) = found else { return points };
    // The functions of a run that was cut short have all "improved".
    if points.is_empty() {
        points.extend(what_happened(words, findings));
    }
    points.extend(words.checks(gate).iter().map(|check| sentence(check)));
    points
}

fn what_happened(words: Words<'_>, findings: &Findings<'_>) -> Vec<String> {
    let inlining = first_rows(&findings.inlining, MAX_INLINING_CHANGES);
    let mut points: Vec<_> = inlining.iter().map(|change| words.inlining(change)).collect();
    if let more @ 1.. = findings.inlining.len() - inlining.len() {
        let sites = if more == 1 { "site" } else { "sites" };
        points.push(format!("Inlining also changed at {more} other call {sites}."));
    }

    let cause = findings.cause.first();
    if let Some(cause) = cause {
        let caller = findings.cause.get(1).map(|caller| {
            let name = words.comparison.function(caller).0.name.to_str();
            format!(", under {}", words.name(&name))
        });
        let calls = words.calls(cause.calls);
        let calls = if calls.is_empty() { calls } else { format!("; calls {calls}") };
        points.push(format!(
            "Most of the change is in {}{}: inclusive cost {}{calls}.",
            words.function(cause),
            caller.unwrap_or_default(),
            words.movement(&cause.inclusive),
        ));
    }

    // A change in inlining moves cost about, which is no news beside its cause.
    if !inlining.is_empty() && cause.is_some() {
        return points;
    }
    for change in findings.parts.iter().take(MAX_FUNCTIONS) {
        let movement = words.movement(&change.inclusive);
        points.push(format!("{}: inclusive cost {movement}.", words.function(change)));
    }
    // All that changed is library code, or code whose source files are not known.
    if cause.is_none() && findings.parts.is_empty() {
        for change in findings.functions.iter().take(MAX_FUNCTIONS) {
            let movement = words.movement(&change.self_cost);
            points.push(format!("{}: self cost {movement}.", words.function(change)));
        }
    }
    points
}

fn cost_cells(words: Words<'_>, cost: &Judged) -> [String; 4] {
    let change = match percentage(cost.delta) {
        percentage if percentage.is_empty() => words.change(cost.delta),
        percentage => format!("{} ({percentage})", words.change(cost.delta)),
    };
    [words.value(cost.delta.old), words.value(cost.delta.new), change, words.interval(cost)]
}

fn write_list(items: &[String], out: &mut dyn Write) -> io::Result<()> {
    for item in items {
        writeln!(out, "- {item}")?;
    }
    if items.is_empty() { Ok(()) } else { writeln!(out) }
}

/// The columns after the first `text_columns` hold numbers. An empty column is left out.
fn write_table(
    titles: &[&str],
    text_columns: usize,
    rows: &[Vec<String>],
    out: &mut dyn Write,
) -> io::Result<()> {
    let cell = |row: &[String], column: usize| {
        // A bar ends a cell even within a code span, unless it has one backslash before it.
        row.get(column).map_or(String::new(), |it| it.replace(r"\|", r"\ |").replace('|', r"\|"))
    };
    let is_used = |&column: &usize| rows.iter().any(|row| !cell(row, column).is_empty());
    let columns: Vec<usize> = (0..titles.len()).filter(is_used).collect();
    let mut write_row = |text_of: &dyn Fn(usize) -> String| {
        let cells: Vec<_> = columns.iter().map(|&column| text_of(column)).collect();
        writeln!(out, "| {} |", cells.join(" | "))
    };
    write_row(&|column| titles[column].to_owned())?;
    write_row(&|column| if column < text_columns { "---" } else { "--:" }.to_owned())?;
    rows.iter().try_for_each(|row| write_row(&|column| cell(row, column)))
}

/// A clause with a capital letter and a full stop.
fn sentence(clause: &str) -> String {
    let mut sentence = format!("{clause}.");
    if let Some(first) = sentence.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    sentence
}

/// `text` as a code span, whose fence is longer than any run of backticks within it.
fn code(text: &str) -> String {
    let text = Printable(text).to_string();
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run + 1);
    let padding = if longest_run > 0 || text.is_empty() { " " } else { "" };
    format!("{fence}{padding}{text}{padding}{fence}")
}
