//! The stacks of a recording, whose events grow as it turns out to hold more kinds of cost.

use std::collections::BTreeSet;
use std::ops::Range;

use callgrind_fmt::{Aggregate, Event, Overflow};
use stacks::{LabelsId, StackId, Stacks};

use super::events::Column;

/// Samples with one stack and one set of labels.
pub(super) struct Row<'a> {
    pub(super) stack: StackId,
    pub(super) labels: LabelsId,
    /// When they were taken, in nanoseconds since 1970. It is empty for a single moment.
    pub(super) span: Option<Range<u64>>,
    pub(super) samples: u64,
    pub(super) values: &'a [(Column, u64)],
}

#[derive(Default)]
pub(super) struct Table {
    pub(super) stacks: Stacks,
    /// What each event of the stacks is, in sorted order.
    columns: Vec<Column>,
    /// The values of a row that adds nothing: 0 for a sum, and none for a maximum.
    no_cost: Vec<Option<i64>>,
    time_slices: u32,
    /// When the first chunk began, in nanoseconds since 1970.
    pub(super) start_time: Option<u64>,
}

impl Table {
    pub(super) fn new(time_slices: u32) -> Self {
        Self { time_slices, ..Self::default() }
    }

    pub(super) fn width(&self) -> usize {
        self.columns.len()
    }

    /// Gives the stacks an event for each of these columns that they lack. Every row holds a value
    /// for each event, so there are none for cost that the recording does not have.
    pub(super) fn add_columns(&mut self, mut columns: BTreeSet<Column>) -> Result<(), Overflow> {
        columns.extend(&self.columns);
        if columns.len() == self.columns.len() {
            return Ok(());
        }
        let events = Vec::from_iter(columns.iter().map(|&column| match column {
            Column::AllocatedInTlabs if !columns.contains(&Column::Allocated) => {
                Column::Allocated.event()
            }
            column => column.event(),
        }));
        let no_cost = |event: &Event| (event.aggregate == Aggregate::Sum).then_some(0);
        self.no_cost = events.iter().map(no_cost).collect();
        self.stacks.set_time_slices(self.time_slices)?;
        self.stacks.map_values(events, |_, old| {
            let value = |(column, &no_cost)| match self.columns.binary_search(column) {
                Ok(index) => old.get(index),
                Err(_) => no_cost,
            };
            Ok(columns.iter().zip(&self.no_cost).map(value).collect())
        })?;
        self.columns = Vec::from_iter(columns);
        Ok(())
    }

    /// Adds a row whose columns are there already, spread evenly over its span of time.
    pub(super) fn add(&mut self, row: Row<'_>) -> Result<(), Overflow> {
        let duration = row.span.as_ref().map_or(0, |span| span.end.saturating_sub(span.start));
        let pieces = row.samples.min(self.time_slices.into()).min(duration).max(1);
        // How much of `whole` the first `count` pieces have.
        let share = |whole: u64, count: u64| {
            (u128::from(whole) * u128::from(count) / u128::from(pieces)) as u64
        };
        let mut values = self.no_cost.clone();
        for piece in 0..pieces {
            let part = |whole| share(whole, piece + 1) - share(whole, piece);
            for &(column, value) in row.values {
                let index = self.columns.partition_point(|&known| known < column);
                values[index] = Some(i64::try_from(part(value)).map_err(|_| Overflow)?);
            }
            let time = row.span.as_ref().map(|span| span.start + share(duration, piece));
            let time = time.map(|time| time.saturating_sub(self.start_time.unwrap_or(0)));
            self.stacks.add_samples(row.stack, row.labels, time, part(row.samples), &values)?;
        }
        Ok(())
    }

    /// The sum of a column, which is 0 if the recording lacks it.
    pub(super) fn total(&self, column: Column) -> Result<u64, Overflow> {
        let Ok(index) = self.columns.binary_search(&column) else { return Ok(0) };
        Ok(self.stacks.totals()?[index].map_or(0, i64::unsigned_abs))
    }
}
