//! A comparison, or a suite of them, as text for a terminal.

use std::io::{self, Write};

use anstyle::Style;
use callgrind_fmt::{Name, Side};
use compare::{Cause, Comparison, CostKind, FunctionChange, Gate, Judged};
use stacks::shorten::Shortener;

use super::args::Args;
use super::suite::Benchmark;
use super::words::{Words, colour, known_change, left_out, percentage};
use crate::toolkit::{
    BOUND_FOOTNOTE, Cell, Column, DEFAULT_ROWS, Table, TerminalStyle, first_rows, place,
};
use views::Notation;

/// How many inlining changes are shown unless the user says otherwise.
const DEFAULT_INLINING_CHANGES: usize = 10;

/// Writes the inlining changes, the totals and the functions that changed.
pub(super) fn write(
    comparison: &Comparison<'_>,
    gate: &Gate,
    args: &Args,
    style: TerminalStyle,
    out: &mut dyn Write,
) -> io::Result<()> {
    let words = Words::new(comparison, style.notation);
    write_sentences(&Vec::from_iter(words.estimates().map(String::from)), args, style, out)?;
    let mut inlining: Vec<_> = comparison.inlining().iter().map(|it| words.inlining(it)).collect();
    // A change of inlining must not lead the report of a change that it does not explain.
    if !inlining.is_empty() {
        let first = comparison.causes(gate).list.into_iter().next();
        inlining.splice(..0, first.filter(|it| it.function().is_some()).map(|it| words.cause(it)));
    }
    write_sentences(&inlining, args, style, out)?;
    write_sentences(&words.findings(), args, style, out)?;

    for event in 0..comparison.diff().events().len() {
        let total = comparison.total(event);
        let emphasis = match (event == comparison.event(), total.is_significant) {
            (true, true) => colour(total.delta).bold(),
            (true, false) => Style::new().bold(),
            (false, _) => Style::new(),
        };
        style.line(out, emphasis, words.of_event(event).total())?;
    }
    for total in words.unshared_events() {
        style.line(out, Style::new(), total)?;
    }
    for note in words.method(args.is_gated()).into_iter().chain(words.blindness()) {
        style.line(out, Style::new().dimmed(), note)?;
    }
    writeln!(out)?;

    let listing = comparison.listing(args.ranked_by());
    if listing.functions.is_empty() {
        let how = if listing.within_noise > 0 { " significantly" } else { "" };
        style.line(out, Style::new(), format!("No function's {} changed{how}.", words.event()))?;
    } else {
        let shown = first_rows(&listing.functions, args.top.unwrap_or(DEFAULT_ROWS));
        let names: Vec<_> =
            shown.iter().map(|it| comparison.function(it).0.name.to_str()).collect();
        let names = Shortener::new(names.iter().map(|name| &**name));
        function_table(words, shown, args.ranked_by()).write_with(out, style, &names)?;
        style.more(out, listing.functions.len() - shown.len())?;
        if shown.iter().any(|change| change.inclusive.delta.has_bound()) {
            style.line(out, Style::new().dimmed(), BOUND_FOOTNOTE)?;
        }
    }
    left_out(&listing).map_or(Ok(()), |text| style.line(out, Style::new().dimmed(), text))
}

fn write_sentences(
    sentences: &[String],
    args: &Args,
    style: TerminalStyle,
    out: &mut dyn Write,
) -> io::Result<()> {
    if sentences.is_empty() {
        return Ok(());
    }
    let shown = first_rows(sentences, args.top.unwrap_or(DEFAULT_INLINING_CHANGES));
    for sentence in shown {
        style.line(out, Style::new(), sentence)?;
    }
    style.more(out, sentences.len() - shown.len())?;
    writeln!(out)
}

fn function_table(words: Words<'_>, changes: &[&FunctionChange], kind: CostKind) -> Table {
    let (label, other_label, other_kind) = match kind {
        CostKind::SelfCost => ("Self", "Incl.", CostKind::Inclusive),
        CostKind::Inclusive => ("Incl.", "Self", CostKind::SelfCost),
    };
    let mut table = Table::default();
    for title in [&format!("{label} old"), "new", "change", "%", "interval"] {
        table.column(title, Column::Number);
    }
    for title in [&format!("{other_label} old"), "new", &format!("{other_label} change")] {
        table.column(title, Column::Number);
    }
    table.column(format!("{other_label} interval"), Column::Number);
    table.column("Calls", Column::Number);
    table.column("Function", Column::Name).column("File", Column::Path);

    for change in changes {
        let (cost, other) = (change.cost(kind), change.cost(other_kind));
        let mut cells = Vec::from(cost_cells(words, cost));
        // The other cost has one column: its change or, where it has none, its two values.
        cells.extend(match known_change(other.delta) {
            Some(_) => [Cell::default(), Cell::default(), styled(words.change(other.delta), other)],
            None => [
                words.side(other.delta, Side::Old).into(),
                words.side(other.delta, Side::New).into(),
                Cell::default(),
            ],
        });
        let is_listed_for_other = other.is_significant && !cost.is_significant;
        cells.push(if is_listed_for_other {
            styled(words.interval(other), other)
        } else {
            Cell::default()
        });
        cells.push(words.calls(change.calls).into());

        let (function, _) = words.comparison.function(change);
        let name = Cell::from(&function.name).between("", words.marks(change));
        cells.push(name.declared_on(function.line));
        cells.push(Cell::dim(place(&function.file, function.line.unwrap_or(0))));
        table.row(cells);
    }
    table
}

/// The old value, the new one, the change, and either its percentage or its interval.
fn cost_cells(words: Words<'_>, cost: &Judged) -> [Cell; 5] {
    let percentage = if cost.interval.is_some() { String::new() } else { percentage(cost.delta) };
    [
        words.side(cost.delta, Side::Old).into(),
        words.side(cost.delta, Side::New).into(),
        styled(words.change(cost.delta), cost),
        styled(percentage, cost),
        styled(words.interval(cost), cost),
    ]
}

fn styled(text: String, cost: &Judged) -> Cell {
    Cell::styled(text, if cost.is_significant { colour(cost.delta) } else { Style::new() })
}

/// What the table of a suite says of one benchmark.
#[derive(Default)]
pub(super) struct Entry {
    /// The figures of its total, and their event.
    cells: Vec<Cell>,
    /// The function that explains most of the change.
    cause: Option<Name>,
    /// Its notable changes of inlining, its findings, and its events that are gone.
    sentences: Vec<String>,
    notes: [Option<String>; 2],
}

impl Entry {
    pub(super) fn new(comparison: &Comparison<'_>, gate: &Gate, notation: Notation) -> Self {
        let words = Words::new(comparison, notation);
        let causes = comparison.causes(gate).list;
        let function = causes.iter().find_map(|cause| cause.function());
        let inlining = causes.iter().filter(|cause| matches!(cause, Cause::Inlining(_)));
        let costs = cost_cells(words, &comparison.total(comparison.event()));
        Self {
            cells: costs.into_iter().chain([words.event().into()]).collect(),
            cause: function.map(|(change, _)| comparison.function(change).0.name.clone()),
            sentences: inlining
                .map(|&it| words.cause(it))
                .chain(words.findings())
                .chain(words.lost_events())
                .collect(),
            notes: [words.method(!gate.checks.is_empty()), words.blindness()],
        }
    }
}

/// Writes the inlining changes of all benchmarks, and one row for each benchmark.
pub(super) fn write_suite(
    benchmarks: &[Benchmark],
    args: &Args,
    style: TerminalStyle,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut table = Table::default();
    for title in ["Old", "new", "change", "%", "interval"] {
        table.column(title, Column::Number);
    }
    table.column("Event", Column::Label).column("Result", Column::Label);
    table.column("Benchmark", Column::Path).column("Most of the change", Column::Name);

    let mut sentences = Vec::new();
    for benchmark @ Benchmark { name, table: entry, .. } in benchmarks {
        let mut cells = entry.cells.clone();
        cells.resize(6, Cell::default());
        cells.extend([benchmark.result(args.is_gated()), name].map(Cell::from));
        cells.extend(entry.cause.as_ref().map(Cell::from));
        table.row(cells);
        sentences.extend(entry.sentences.iter().map(|sentence| format!("{name}: {sentence}")));
    }
    write_sentences(&sentences, args, style, out)?;
    table.write(out, style)?;
    for kind in 0..2 {
        if let Some(note) = benchmarks.iter().find_map(|it| it.table.notes[kind].as_ref()) {
            style.line(out, Style::new().dimmed(), note)?;
        }
    }
    Ok(())
}
