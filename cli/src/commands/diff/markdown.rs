//! `--markdown`: a short report for a pull request.
//!
//! The heading is the verdict, the list below it says what happened, and the figures are folded
//! away. All text from a profile or a log goes in a code span, where Markdown, HTML and mentions
//! have no effect.

use std::io::{self, Write};

use callgrind_fmt::Side;
use compare::{Cause, Causes, Comparison, CostKind, Gap, Gate, Judged, Method};
use stacks::shorten::Shortener;
use views::Notation;

use super::args::Args;
use super::suite::Benchmark;
use super::words::{NAME_WIDTH, Words, left_out, percentage};
use crate::shell::Printable;
use crate::toolkit::{BOUND_FOOTNOTE, first_rows};

/// The most characters that GitHub takes in a comment.
const MAX_LENGTH: usize = 65_536;
const DEFAULT_ROWS: usize = 10;
/// How many of each the list at the top names.
const MAX_INLINING_CHANGES: usize = 3;
const MAX_FUNCTIONS: usize = 2;
const MAX_LISTED: usize = 20;

pub(super) struct Markdown<'a> {
    pub(super) args: &'a Args,
    pub(super) notation: Notation,
}

/// What the report of a suite says of one benchmark.
#[derive(Default)]
pub(super) struct Entry {
    /// The sentences about it, of which there are none if nothing notable changed.
    points: Vec<String>,
    /// The event, and the figures of its total.
    cells: Vec<String>,
    notes: [Option<String>; 2],
}

impl Entry {
    pub(super) fn new(
        comparison: Option<&Comparison<'_>>,
        gate: &Gate,
        notation: Notation,
    ) -> Self {
        let Some(comparison) = comparison else {
            return Self { points: gaps(gate), ..Self::default() };
        };
        let words = Words::new(comparison, notation).quoting(code);
        let causes = comparison.causes(gate);
        let mut points = points(words, &causes, gate);
        if points.is_empty() && causes.has_total_changed {
            points.push(sentence(&words.total()));
        }
        let costs = cost_cells(words, &comparison.total(comparison.event()));
        let cells = [words.event()].into_iter().chain(costs).collect();
        Self { points, cells, notes: [words.method(!gate.checks.is_empty()), words.blindness()] }
    }
}

impl Markdown<'_> {
    pub(super) fn write(
        &self,
        comparison: &Comparison<'_>,
        gate: &Gate,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let words = Words::new(comparison, self.notation).quoting(code);
        let causes = comparison.causes(gate);
        let has_only_fallen = gate.gaps.iter().all(|gap| matches!(gap, Gap::Fall { .. }));
        let summary = if !has_only_fallen {
            "Not everything was measured".to_owned()
        } else if gate.gaps.is_empty() && !gate.passes() && !causes.has_total_changed {
            "A cost is above its limit".to_owned()
        } else {
            summary(words, &causes)
        };
        let mut notes = vec![sentence(&words.total())];
        notes.extend(words.method(self.args.is_gated()).into_iter().chain(words.blindness()));
        let longest = comparison.diff().functions().len().max(comparison.inlining().len());
        write_fitting(self.rows(DEFAULT_ROWS, longest), out, |rows, out| {
            writeln!(out, "### {}{summary}\n", self.verdict(gate.passes()))?;
            words.estimates().iter().try_for_each(|sentence| writeln!(out, "{sentence}\n"))?;
            write_list(&points(words, &causes, gate), out)?;
            writeln!(out, "{}", notes.join(" "))?;
            self.write_details(words, rows, out)
        })
    }

    pub(super) fn write_suite(
        &self,
        benchmarks: &[Benchmark],
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let mut worst_first: Vec<&Benchmark> = benchmarks.iter().collect();
        worst_first.sort_by(|a, b| {
            let rank = |it: &Benchmark| (it.passes, it.markdown.points.is_empty());
            rank(a).cmp(&rank(b)).then(b.growth.total_cmp(&a.growth))
        });
        let changed: Vec<&Benchmark> =
            worst_first.iter().copied().filter(|it| !it.markdown.points.is_empty()).collect();
        let failed = benchmarks.iter().filter(|benchmark| !benchmark.passes).count();
        let all = match benchmarks.len() {
            1 => "1 benchmark".to_owned(),
            count => format!("{count} benchmarks"),
        };
        let summary = match changed.len() {
            _ if failed > 0 && self.args.is_gated() => format!("{failed} of {all} did not pass"),
            0 => format!("No notable change in {all}"),
            changed => format!("{changed} of {all} changed"),
        };
        let row = |benchmark: &&Benchmark| {
            let labels = [code(&benchmark.name), benchmark.result(self.args.is_gated()).to_owned()];
            labels.into_iter().chain(benchmark.markdown.cells.iter().cloned()).collect()
        };
        let note = |kind: usize| benchmarks.iter().find_map(|it| it.markdown.notes[kind].as_ref());

        write_fitting(self.rows(benchmarks.len(), benchmarks.len()), out, |rows, out| {
            writeln!(out, "### {}{summary}\n", self.verdict(failed == 0))?;
            for benchmark in first_rows(&changed, rows.min(self.rows(DEFAULT_ROWS, rows))) {
                writeln!(out, "{}\n", code(&benchmark.name))?;
                write_list(&benchmark.markdown.points, out)?;
            }
            let shown: Vec<Vec<String>> = first_rows(&worst_first, rows).iter().map(row).collect();
            let titles = ["Benchmark", "Result", "Event", "Old", "New", "Change", "Interval"];
            write_table(&titles, 3, &shown, out)?;
            if let more @ 1.. = benchmarks.len() - shown.len() {
                writeln!(out, "\nAnd {more} more, none of them worse.")?;
            }
            (0..2).filter_map(note).try_for_each(|note| writeln!(out, "\n{note}"))
        })
    }

    /// How many rows are asked for, of `all` that there are.
    fn rows(&self, default: usize, all: usize) -> usize {
        match self.args.top.unwrap_or(default) {
            0 => all.max(1),
            top => top,
        }
    }

    fn verdict(&self, passes: bool) -> &'static str {
        match (self.args.is_gated(), passes) {
            (false, _) => "",
            (true, true) => "Passed: ",
            (true, false) => "Failed: ",
        }
    }

    /// Writes the inlining changes and the functions, however small their changes, folded away.
    fn write_details(&self, words: Words<'_>, top: usize, out: &mut dyn Write) -> io::Result<()> {
        let comparison = words.comparison;
        let kind = self.args.ranked_by();
        let listing = comparison.listing(kind);
        if listing.functions.is_empty() && comparison.inlining().is_empty() {
            return Ok(());
        }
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
        if shown.iter().any(|change| change.cost(kind).delta.has_bound()) {
            writeln!(out, "{BOUND_FOOTNOTE}\n")?;
        }
        if let Some(left_out) = left_out(&listing) {
            writeln!(out, "{left_out}\n")?;
        }
        writeln!(out, "</details>")
    }
}

/// Writes the report that `render` makes with `rows` rows, or with fewer if that is too long.
fn write_fitting(
    mut rows: usize,
    out: &mut dyn Write,
    render: impl Fn(usize, &mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    loop {
        let mut report = Vec::new();
        render(rows, &mut report)?;
        // No character is shorter than a byte.
        if report.len() <= MAX_LENGTH || rows == 1 {
            return out.write_all(&report);
        }
        rows = (rows * MAX_LENGTH / report.len()).clamp(1, rows - 1);
    }
}

/// What happened, in a few words.
fn summary(words: Words<'_>, causes: &Causes<'_>) -> String {
    let event = words.event();
    let total = words.comparison.total(words.comparison.event()).delta;
    if causes.has_total_changed {
        return match total.relative_change() {
            Some(change) if change > 0.0 => format!("{event} rose by {:.2}%", 100.0 * change),
            Some(change) => format!("{event} fell by {:.2}%", -100.0 * change),
            None => format!("{event} went from {}", words.old_to_new(total)),
        };
    }
    match words.comparison.method() {
        Method::Unjudged => format!("One run a side cannot judge {event}"),
        _ if matches!(causes.list[..], [Cause::Inlining(_), ..]) => "Inlining changed".to_owned(),
        _ if !causes.list.is_empty() => format!("Some functions changed in {event}"),
        Method::Exact if total.is_changed() => format!("No notable change in {event}"),
        Method::Exact => format!("No change in total {event}"),
        _ => format!("No significant change in {event}"),
    }
}

/// The sentences at the top of a report: what was not measured, what happened, and which limits
/// it broke.
fn points(words: Words<'_>, causes: &Causes<'_>, gate: &Gate) -> Vec<String> {
    let mut points = gaps(gate);
    // The functions of a run that was cut short have all "improved".
    if points.is_empty() {
        points.extend(what_happened(words, causes));
    }
    points.extend(words.checks(gate).iter().map(|check| sentence(check)));
    points.extend(words.lost_events().iter().take(MAX_LISTED).map(|total| sentence(total)));
    points
}

fn gaps(gate: &Gate) -> Vec<String> {
    let describe = |gap: &Gap| sentence(&format!("{}{}", gap.describe(&code), super::remedy(gap)));
    gate.gaps.iter().take(MAX_LISTED).map(describe).collect()
}

fn what_happened(words: Words<'_>, causes: &Causes<'_>) -> Vec<String> {
    let (mut inlining, mut parts) = (0_usize, 0);
    let is_listed = |cause: &&Cause<'_>| {
        let (count, most) = match cause {
            Cause::Most { .. } => return true,
            Cause::Inlining(_) => (&mut inlining, MAX_INLINING_CHANGES),
            Cause::Part(..) => (&mut parts, MAX_FUNCTIONS),
        };
        *count += 1;
        *count <= most
    };
    let mut points: Vec<_> =
        causes.list.iter().filter(is_listed).map(|&it| words.cause(it)).collect();
    if let more @ 1.. = inlining.saturating_sub(MAX_INLINING_CHANGES) {
        let sites = if more == 1 { "site" } else { "sites" };
        points.push(format!("Inlining also changed at {more} other call {sites}."));
    }
    points.extend(words.findings());
    points
}

fn cost_cells(words: Words<'_>, cost: &Judged) -> [String; 4] {
    let change = match percentage(cost.delta) {
        percentage if percentage.is_empty() => words.change(cost.delta),
        percentage => format!("{} ({percentage})", words.change(cost.delta)),
    };
    let [old, new] = [Side::Old, Side::New].map(|side| words.side(cost.delta, side));
    [old, new, change, words.interval(cost)]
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
