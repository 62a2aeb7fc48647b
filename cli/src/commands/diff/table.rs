//! A comparison, or a suite of them, as text for a terminal.

use std::io::{self, Write};

use anstyle::Style;
use callgrind_fmt::Presence;
use compare::{Benchmark, Comparison, CostKind, FunctionChange, Judged, Method};
use stacks::shorten::Shortener;

use super::args::Args;
use super::words::{Words, colour, left_out, percentage};
use crate::toolkit::{Cell, Column, DEFAULT_ROWS, Table, TerminalStyle, first_rows, place};

/// How many inlining changes are shown unless the user says otherwise.
const DEFAULT_INLINING_CHANGES: usize = 10;

/// Writes the inlining changes, the totals and the functions that changed.
pub(super) fn write(
    comparison: &Comparison<'_>,
    args: &Args,
    style: TerminalStyle,
    out: &mut dyn Write,
) -> io::Result<()> {
    let words = Words::new(comparison, style.notation);
    let inlining: Vec<_> = comparison.inlining().iter().map(|it| words.inlining(it)).collect();
    write_inlining(&inlining, args, style, out)?;

    for event in 0..comparison.diff().events().len() {
        let total = comparison.total(event);
        let emphasis = match (event == comparison.event(), total.is_significant) {
            (true, true) => colour(total.delta).bold(),
            (true, false) => Style::new().bold(),
            (false, _) => Style::new(),
        };
        style.line(out, emphasis, words.of_event(event).total())?;
    }
    if let Some(method) = words.method() {
        style.line(out, Style::new().dimmed(), method)?;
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
    }
    left_out(&listing).map_or(Ok(()), |text| style.line(out, Style::new().dimmed(), text))
}

fn write_inlining(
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
        cells.extend(match other.delta.change() {
            Some(_) => [Cell::default(), Cell::default(), styled(words.change(other.delta), other)],
            None => [
                words.value(other.delta.old).into(),
                words.value(other.delta.new).into(),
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
        words.value(cost.delta.old).into(),
        words.value(cost.delta.new).into(),
        styled(words.change(cost.delta), cost),
        styled(percentage, cost),
        styled(words.interval(cost), cost),
    ]
}

fn styled(text: String, cost: &Judged) -> Cell {
    Cell::styled(text, if cost.is_significant { colour(cost.delta) } else { Style::new() })
}

/// Writes the inlining changes of all benchmarks, and one row for each benchmark.
pub(super) fn write_suite(
    benchmarks: &[Benchmark<'_>],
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

    let mut inlining = Vec::new();
    for benchmark in benchmarks {
        let labels = [result(benchmark, args.is_gated()), &benchmark.name].map(Cell::from);
        let Some(comparison) = &benchmark.comparison else {
            table.row(std::iter::repeat_n(Cell::default(), 6).chain(labels));
            continue;
        };
        let words = Words::new(comparison, style.notation);
        let findings = comparison.findings(&benchmark.gate);
        let sentence = |change| format!("{}: {}", benchmark.name, words.inlining(change));
        inlining.extend(findings.inlining.iter().copied().map(sentence));

        let cause = findings.cause.iter().chain(&findings.parts).chain(&findings.functions).next();
        let cause = cause.map(|change| Cell::from(&comparison.function(change).0.name));
        let costs = cost_cells(words, &comparison.total(comparison.event()));
        table.row(costs.into_iter().chain([words.event().into()]).chain(labels).chain(cause));
    }
    write_inlining(&inlining, args, style, out)?;
    table.write(out, style)?;

    let comparisons = benchmarks.iter().filter_map(|benchmark| benchmark.comparison.as_ref());
    let mut noisy = comparisons.filter(|comparison| comparison.method() != Method::Exact);
    let method = noisy.next().and_then(|it| Words::new(it, style.notation).method());
    method.map_or(Ok(()), |method| style.line(out, Style::new().dimmed(), method))
}

/// One word for what became of a benchmark. Without a gate, one that was compared needs none.
pub(super) fn result(benchmark: &Benchmark<'_>, is_gated: bool) -> &'static str {
    match benchmark.presence {
        Presence::Added => "new",
        Presence::Removed => "missing",
        Presence::Both if !is_gated => "",
        Presence::Both if benchmark.gate.passes() => "passed",
        Presence::Both => "failed",
    }
}
