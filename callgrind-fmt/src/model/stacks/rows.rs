//! The cost of stacks, divided by labels and by time.

use std::mem;

use super::tree::StackId;
use crate::model::arena::{Arena, Span};
use crate::model::table::Table;
use crate::{Events, Overflow, Values};

/// The number of a set of [`Labels`](super::Labels) in a [`StackTable`](super::StackTable). The
/// default is that of the first set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LabelsId(pub(super) u32);

impl LabelsId {
    /// The number, counted from 0 without gaps, for use with side tables.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The samples that share a stack, a set of labels and a slice of time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Row {
    /// The stack.
    pub stack: StackId,
    /// The process, the thread and any other labels.
    pub labels: LabelsId,
    /// The slice of time, counted from 0 in steps of the table's width of a slice.
    pub slice: Option<u32>,
    /// The number of samples, which is at least 1. They are samples of each event that has a value
    /// other than 0 in the row.
    pub samples: u64,
}

impl Row {
    /// One sample without a time.
    pub fn new(stack: StackId, labels: LabelsId) -> Self {
        Self { stack, labels, slice: None, samples: 1 }
    }

    fn key(self) -> Key {
        Key { stack: self.stack, labels: self.labels, slice: self.slice }
    }
}

/// What makes samples share a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Key {
    pub(super) stack: StackId,
    pub(super) labels: LabelsId,
    pub(super) slice: Option<u32>,
}

/// What the samples of a row add up to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Sums {
    samples: u64,
    values: Span,
}

/// Rows in the order in which they were first added.
#[derive(Clone, Debug)]
pub(super) struct Rows {
    pub(super) events: Events,
    pub(super) keys: Table<Key>,
    /// In the order of `keys`.
    sums: Vec<Sums>,
    values: Arena,
    /// Room for the stored form of the values that are being added.
    pub(super) incoming: Vec<i64>,
}

impl Rows {
    pub(super) fn new(events: Events) -> Self {
        let (keys, sums, values, incoming) = Default::default();
        Self { events, keys, sums, values, incoming }
    }

    /// Removes all rows, and returns them.
    pub(super) fn take(&mut self) -> Self {
        mem::replace(self, Self::new(self.events.clone()))
    }

    pub(super) fn reserve(&mut self, count: usize) {
        self.keys.reserve(count);
        self.sums.reserve(count);
    }

    pub(super) fn iter(&self) -> impl ExactSizeIterator<Item = (Row, Values<'_>)> {
        (0..self.keys.len()).map(|index| self.get(index))
    }

    #[inline(always)]
    fn get(&self, index: usize) -> (Row, Values<'_>) {
        let Key { stack, labels, slice } = self.keys[index];
        let Sums { samples, values } = self.sums[index];
        (Row { stack, labels, slice, samples }, self.events.values(self.values.get(values)))
    }

    /// Adds to the row that has the stack, the labels and the slice of `row`.
    #[inline]
    pub(super) fn add(&mut self, row: Row, stored: &[i64]) -> Result<(), Overflow> {
        match self.keys.intern(row.key()) as usize {
            index if index < self.sums.len() => self.add_to(index, row.samples, stored)?,
            _ => self.push_sums(row.samples, stored),
        }
        Ok(())
    }

    /// Appends a row without looking for an equal one.
    #[inline]
    pub(super) fn push(&mut self, row: Row, stored: &[i64]) {
        self.keys.push(row.key());
        self.push_sums(row.samples, stored);
    }

    #[inline]
    fn push_sums(&mut self, samples: u64, stored: &[i64]) {
        let values = self.values.push(self.events.trim(stored));
        self.sums.push(Sums { samples: samples.max(1), values });
    }

    fn add_to(&mut self, index: usize, samples: u64, stored: &[i64]) -> Result<(), Overflow> {
        let sums = &mut self.sums[index];
        sums.samples = sums.samples.checked_add(samples.max(1)).ok_or(Overflow)?;
        self.values.combine(&mut sums.values, stored, &self.events)?;
        // Values that were added up may have cancelled out, and then end in blanks.
        sums.values = sums.values.first(self.events.trim(self.values.get(sums.values)).len());
        Ok(())
    }

    /// Changes to other `events`. `convert` fills its last argument with a row's new stored values.
    pub(super) fn map_values(
        &mut self,
        events: Events,
        mut convert: impl FnMut(Row, Values<'_>, &mut Vec<i64>) -> Result<(), Overflow>,
    ) -> Result<(), Overflow> {
        let mut arena = Arena::sized_like(&self.values);
        let mut stored = Vec::new();
        for index in 0..self.sums.len() {
            let (row, values) = self.get(index);
            stored.clear();
            convert(row, values, &mut stored)?;
            self.sums[index].values = arena.push(events.trim(&stored));
        }
        (self.events, self.values) = (events, arena);
        Ok(())
    }

    /// Sorts the rows by stack, labels and slice, and adds up the equal ones.
    pub(super) fn sort(&mut self, stack_count: usize) -> Result<(), Overflow> {
        if self.keys.is_sorted_by(|a, b| a < b) {
            return Ok(());
        }
        let mut rows = self.take_by_stack(stack_count);
        for of_stack in rows.chunk_by_mut(|(a, _), (b, _)| a.stack == b.stack) {
            of_stack.sort_unstable_by_key(|&(key, _)| key);
        }
        let mut stored = Vec::new();
        for (key, sums) in rows {
            if self.keys.last() == Some(&key) {
                self.values.get(sums.values).clone_into(&mut stored);
                self.add_to(self.sums.len() - 1, sums.samples, &stored)?;
            } else {
                self.keys.push(key);
                self.sums.push(sums);
            }
        }
        Ok(())
    }

    /// Takes the rows out in the order of their stacks, by a counting sort. Their values stay.
    fn take_by_stack(&mut self, stack_count: usize) -> Vec<(Key, Sums)> {
        let mut places = vec![0_u32; stack_count];
        for key in self.keys.iter() {
            places[key.stack.index()] += 1;
        }
        let mut rows_before = 0;
        for place in &mut places {
            rows_before += mem::replace(place, rows_before);
        }
        let mut rows = vec![(self.keys[0], self.sums[0]); self.keys.len()];
        for (key, sums) in self.keys.drain().zip(self.sums.drain(..)) {
            let place = &mut places[key.stack.index()];
            rows[*place as usize] = (key, sums);
            *place += 1;
        }
        rows
    }
}

impl PartialEq for Rows {
    fn eq(&self, other: &Self) -> bool {
        fn stored<'a>((row, values): (Row, Values<'a>)) -> (Row, &'a [i64]) {
            (row, values.stored)
        }
        self.events == other.events && self.iter().map(stored).eq(other.iter().map(stored))
    }
}

impl Eq for Rows {}
