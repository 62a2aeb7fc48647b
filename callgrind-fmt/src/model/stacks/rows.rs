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

    #[inline]
    fn get(&self, index: usize) -> (Row, Values<'_>) {
        let Key { stack, labels, slice } = self.keys[index];
        let Sums { samples, values } = self.sums[index];
        // Values that were added up may have cancelled out, and then end in blanks.
        let stored = self.events.trim(self.values.get(values));
        (Row { stack, labels, slice, samples }, self.events.values(stored))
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
        self.values.combine(&mut sums.values, stored, &self.events)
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
        let mut order = self.order_by_stack(stack_count);
        let key = |&index: &u32| self.keys[index as usize];
        for of_stack in order.chunk_by_mut(|a, b| key(a).stack == key(b).stack) {
            of_stack.sort_by_key(key);
        }

        let old = self.take();
        self.values = Arena::sized_like(&old.values);
        for index in order {
            let (row, values) = old.get(index as usize);
            if self.keys.last() == Some(&row.key()) {
                self.add_to(self.sums.len() - 1, row.samples, values.stored)?;
            } else {
                self.push(row, values.stored);
            }
        }
        Ok(())
    }

    /// The indexes of the rows in the order of their stacks, by a counting sort.
    fn order_by_stack(&self, stack_count: usize) -> Vec<u32> {
        let mut places = vec![0_u32; stack_count];
        for key in self.keys.iter() {
            places[key.stack.index()] += 1;
        }
        let mut rows_before = 0;
        for place in &mut places {
            rows_before += mem::replace(place, rows_before);
        }
        let mut order = vec![0; self.keys.len()];
        for (index, key) in (0..).zip(self.keys.iter()) {
            let place = &mut places[key.stack.index()];
            order[*place as usize] = index;
            *place += 1;
        }
        order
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
