//! What the source and the disassembly listings share.

use std::ops::RangeInclusive;

use callgrind_fmt::CallCounts;
use views::Cost;

use super::context::{Report, callee_style, name_cell};
use crate::toolkit::{Cell, Column, Table, grouped};

/// Stands for rows that are left out.
pub(super) const ELISION: &str = "⋮";
const TAB_WIDTH: usize = 4;

/// A table of self and inclusive cost, then a line number or an address, then code.
pub(super) struct Listing<'r> {
    report: &'r Report<'r>,
    pub(super) table: Table,
}

impl<'r> Listing<'r> {
    pub(super) fn new(report: &'r Report<'r>, number_title: &str, code_title: &str) -> Self {
        let mut table = report.cost_table();
        table.column(number_title, Column::Number).column(code_title, Column::Text);
        Self { report, table }
    }

    pub(super) fn add_row(&mut self, cost: Option<&Cost<'_>>, number: Cell, code: Cell) {
        let report = self.report;
        let costs = match cost {
            Some(cost) => {
                [report.self_cells_if_any(&cost.own), report.cells(&cost.inclusive, cost.is_bound)]
            }
            None => [report.blank_self_cells(), report.blank_cells()],
        };
        self.table.row(costs.into_iter().flatten().chain([number, code]));
    }

    /// Adds a row for each callee of a place, costliest first.
    pub(super) fn add_callees(&mut self, cost: &Cost<'_>, indent: &str) {
        let report = self.report;
        let callees = cost.ranked_callees(report.ranking.rank);
        for callee in callees.into_iter().filter(|callee| report.lists(&callee.cost)) {
            let mark = match callee.count {
                _ if callee.is_inlined => " [inlined]".to_owned(),
                _ if report.call_counts != CallCounts::Calls => String::new(),
                // A selection can keep the cost below a call, and not the moment of the call.
                0 => String::new(),
                1 => " [1 call]".to_owned(),
                count => format!(" [{} calls]", grouped(count)),
            };
            let style = callee_style(callee.is_inlined);
            let name = name_cell(callee.function, style, &format!("{indent}↳ "), &mark);
            let inclusive = report.cells(&callee.cost, callee.is_bound);
            self.table
                .row([report.blank_self_cells(), inclusive, vec![Cell::default(), name]].concat());
        }
    }

    /// Adds the row that stands for `what` is left out, with its self cost if it has any.
    pub(super) fn add_elision<'c>(
        &mut self,
        what: String,
        costs: impl Iterator<Item = &'c Cost<'c>>,
    ) -> anyhow::Result<()> {
        let report = self.report;
        let events = report.profile().events();
        let mut own = events.empty_row();
        for cost in costs {
            events.combine(&mut own, cost.own.iter().copied())?;
        }
        let labels = vec![Cell::dim(ELISION), Cell::dim(what)];
        self.table.row([report.self_cells_if_any(&own), report.blank_cells(), labels].concat());
        Ok(())
    }
}

/// The ranges to show: `context` rows around each of `hot`, which are sorted, and within `all`.
/// A single row between two ranges is shown too, since leaving it out would save nothing.
pub(super) fn shown_ranges(
    hot: impl IntoIterator<Item = usize>,
    context: usize,
    all: RangeInclusive<usize>,
) -> Vec<RangeInclusive<usize>> {
    let mut ranges: Vec<RangeInclusive<usize>> = Vec::new();
    for row in hot {
        let start = row.saturating_sub(context).max(*all.start());
        let end = row.saturating_add(context).min(*all.end());
        let (start, end) = if all.contains(&row) { (start, end) } else { (row, row) };
        match ranges.last_mut() {
            Some(last) if start <= last.end() + 2 => *last = *last.start()..=end.max(*last.end()),
            _ => ranges.push(start..=end),
        }
    }
    ranges
}

/// `1 line` or `2 lines`.
pub(super) fn counted(count: usize, thing: &str) -> String {
    format!("{} {thing}{}", grouped(count as u64), if count == 1 { "" } else { "s" })
}

pub(super) fn expand_tabs(line: &str) -> String {
    let mut expanded = String::new();
    let mut column = 0;
    for c in line.trim_end().chars() {
        let (c, count) = if c == '\t' { (' ', TAB_WIDTH - column % TAB_WIDTH) } else { (c, 1) };
        expanded.extend(std::iter::repeat_n(c, count));
        column += count;
    }
    expanded
}
