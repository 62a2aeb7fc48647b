//! What the source and the disassembly listings share.

use std::ops::RangeInclusive;

use callgrind_fmt::Events;
use inline_attrib::views::{Callee, Cost};
use serde_json::{Value, json};

use super::Report;
use crate::toolkit::{Cell, Column, JsonRow, Table, grouped};

/// Stands for rows that are left out.
pub(super) const ELISION: &str = "⋮";
const TAB_WIDTH: usize = 4;

impl Report<'_> {
    /// A table of self and inclusive cost, then a number, then text.
    pub(super) fn listing_table(&self, number: &str, text: &str) -> Table {
        let mut table = Table::default();
        self.shown.add_columns(&mut table, "Self");
        self.shown.add_columns(&mut table, "Inclusive");
        table.column(number, Column::Number).column(text, Column::Text);
        table
    }

    pub(super) fn listing_row(
        &self,
        cost: Option<&Cost<'_>>,
        number: Cell,
        text: Cell,
    ) -> Vec<Cell> {
        let own = cost.map(|cost| &cost.own[..]).filter(|own| self.shown.has_cost(own));
        let inclusive = cost.map(|cost| &cost.inclusive[..]);
        [self.shown.cells(own), self.shown.cells(inclusive), vec![number, text]].concat()
    }

    /// A row for each callee of a place, costliest first.
    pub(super) fn callee_rows(&self, table: &mut Table, cost: &Cost<'_>, indent: &str) {
        for callee in self.ranked_callees(cost) {
            let mark = match callee.count {
                _ if callee.is_inlined => " [inlined]".to_owned(),
                _ if self.shown.is_sampled => String::new(),
                1 => " [1 call]".to_owned(),
                count => format!(" [{} calls]", grouped(count)),
            };
            let name =
                Cell::styled(&callee.function.name, super::costs::callee_style(callee.is_inlined));
            let labels = vec![Cell::default(), name.between(format!("{indent}↳ "), mark)];
            table.row(
                [self.shown.cells(None), self.shown.cells(Some(&callee.cost)), labels].concat(),
            );
        }
    }

    /// The row for `count` things that are left out, with their self cost if they have any.
    pub(super) fn elision_row<'c>(
        &self,
        things: String,
        costs: impl Iterator<Item = &'c Cost<'c>>,
    ) -> anyhow::Result<Vec<Cell>> {
        let events = self.summary.profile().events();
        let mut own = events.empty_row();
        for cost in costs {
            events.combine(&mut own, cost.own.iter().copied())?;
        }
        let own = self.shown.cells(Some(&own[..]).filter(|own| self.shown.has_cost(own)));
        Ok([own, self.shown.cells(None), vec![Cell::dim(ELISION), Cell::dim(things)]].concat())
    }

    /// The keys that a line and an instruction both have in JSON.
    pub(super) fn cost_json(&self, mut object: Value, cost: &Cost<'_>) -> Value {
        let events = self.summary.profile().events();
        object["self"] = json!(JsonRow(events, &cost.own));
        object["inclusive"] = json!(JsonRow(events, &cost.inclusive));
        object["callees"] = self
            .ranked_callees(cost)
            .into_iter()
            .map(|callee| callee_json(events, callee))
            .collect();
        object
    }

    fn ranked_callees<'c>(&self, cost: &'c Cost<'c>) -> Vec<&'c Callee<'c>> {
        let mut callees: Vec<_> = cost.callees.iter().collect();
        callees.sort_by(|a, b| self.shown.rank.compare(&a.cost, &b.cost));
        callees
    }
}

fn callee_json(events: &Events, callee: &Callee<'_>) -> Value {
    let (name, cost) = (callee.function.name.to_str(), JsonRow(events, &callee.cost));
    json!({"name": name, "inlined": callee.is_inlined, "calls": callee.count, "cost": cost})
}

/// The stretches to show: `context` rows around each of `hot`, which are sorted, and within `all`.
/// A single row between two stretches is shown too, since leaving it out would save nothing.
pub(super) fn stretches(
    hot: impl IntoIterator<Item = usize>,
    context: usize,
    all: RangeInclusive<usize>,
) -> Vec<RangeInclusive<usize>> {
    let mut stretches: Vec<RangeInclusive<usize>> = Vec::new();
    for row in hot {
        let start = row.saturating_sub(context).max(*all.start());
        let end = row.saturating_add(context).min(*all.end());
        let (start, end) = if all.contains(&row) { (start, end) } else { (row, row) };
        match stretches.last_mut() {
            Some(last) if start <= last.end() + 2 => *last = *last.start()..=end.max(*last.end()),
            _ => stretches.push(start..=end),
        }
    }
    stretches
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
