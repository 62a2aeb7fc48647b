//! Adds up samples by their stack, their labels and their slice of time.

use std::iter;
use std::num::NonZeroU32;

use callgrind_fmt::{Event, Overflow};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

/// The number of slices that a run is cut into at most, unless another is asked for.
pub const DEFAULT_TIME_SLICES: u32 = 64;

/// Names a stack of the [`Stacks`](crate::Stacks) that it was added to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StackId(pub(crate) u32);

impl StackId {
    /// The place of the stack in [`Stacks::iter`](crate::Stacks::iter).
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Names a set of labels of the [`Stacks`](crate::Stacks) that it was added to. The default names
/// the empty set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LabelsId(pub(crate) u32);

impl LabelsId {
    /// Ids count up from zero without gaps, so they can index a vector.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Cuts a run of unknown length into a bounded number of slices.
///
/// The width of a slice is a power of two of nanoseconds. When the run outgrows the slices, the
/// width doubles and neighbours are joined, so no sample is ever split between two slices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slicer {
    /// The most slices, or `None` if time is not kept.
    limit: Option<NonZeroU32>,
    /// The base 2 logarithm of the width.
    shift: u32,
}

impl Slicer {
    /// A slicer that makes at most `limit` slices. With 0, it keeps no time.
    pub fn new(limit: u32) -> Self {
        Self { limit: NonZeroU32::new(limit), shift: 0 }
    }

    /// The width of a slice in nanoseconds.
    pub fn width(self) -> u64 {
        1 << self.shift
    }

    /// Widens the slices until one of them holds `time`, in nanoseconds from the start of the run.
    /// Returns how often the width was doubled: earlier slice numbers must be shifted right by that.
    #[inline]
    pub fn make_room(&mut self, time: u64) -> u32 {
        let Some(limit) = self.limit else { return 0 };
        let before = self.shift;
        while time >> self.shift >= u64::from(limit.get()) && self.shift < u64::BITS - 1 {
            self.shift += 1;
        }
        self.shift - before
    }

    /// The slice that holds `time`, for which [`Slicer::make_room`] has been called.
    #[inline]
    pub fn slice(self, time: u64) -> Option<u32> {
        self.limit.and_then(|_| u32::try_from(time >> self.shift).ok())
    }
}

impl Default for Slicer {
    fn default() -> Self {
        Self::new(DEFAULT_TIME_SLICES)
    }
}

/// What makes samples share a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct RowKey {
    pub(crate) stack: StackId,
    pub(crate) labels: LabelsId,
    pub(crate) slice: Option<u32>,
    /// The part of a callgrind file that the row belongs to.
    pub(crate) part: u32,
}

/// The number of samples and the values of each distinct [`RowKey`].
#[derive(Clone, Debug, Default)]
pub(crate) struct Rows {
    pub(crate) slicer: Slicer,
    samples: IndexMap<RowKey, u64, FxBuildHasher>,
    /// For each row, a value for each event.
    values: Vec<Option<i64>>,
}

impl Rows {
    /// No rows, but the same slices as these have.
    pub(crate) fn emptied(&self) -> Self {
        Self { slicer: self.slicer, ..Self::default() }
    }

    /// Makes room for `count` more rows of `width` values.
    pub(crate) fn reserve(&mut self, count: usize, width: usize) {
        self.samples.reserve(count);
        self.values.reserve(count * width);
    }

    pub(crate) fn add(
        &mut self,
        events: &[Event],
        key: RowKey,
        samples: u64,
        values: &[Option<i64>],
    ) -> Result<(), Overflow> {
        let entry = self.samples.entry(key);
        let index = entry.index();
        let total = entry.or_default();
        *total = total.checked_add(samples).ok_or(Overflow)?;
        self.values.resize(self.samples.len() * events.len(), None);
        combine(events, &mut self.values[index * events.len()..], values)
    }

    /// Each row's key, number of samples and `width` values.
    pub(crate) fn iter(
        &self,
        width: usize,
    ) -> impl ExactSizeIterator<Item = (RowKey, u64, &[Option<i64>])> {
        let rows = self.samples.iter().enumerate();
        rows.map(move |(index, (&key, &samples))| {
            (key, samples, &self.values[index * width..][..width])
        })
    }

    /// Keeps the rows to whose stacks `new_id` gives an id. No two stacks may get the same one.
    pub(crate) fn retain(&mut self, width: usize, new_id: impl Fn(StackId) -> Option<StackId>) {
        let mut kept = self.emptied();
        for (key, samples, values) in self.iter(width) {
            if let Some(stack) = new_id(key.stack) {
                kept.samples.insert(RowKey { stack, ..key }, samples);
                kept.values.extend_from_slice(values);
            }
        }
        *self = kept;
    }

    /// Returns the slice that holds `time`, after widening the slices if the run has outgrown them.
    #[inline]
    pub(crate) fn slice_at(
        &mut self,
        events: &[Event],
        time: u64,
    ) -> Result<Option<u32>, Overflow> {
        let doublings = self.slicer.make_room(time);
        self.join_slices(events, doublings)?;
        Ok(self.slicer.slice(time))
    }

    /// Widens the slices to at least `width` nanoseconds, which is a power of two.
    pub(crate) fn widen(&mut self, events: &[Event], width: u64) -> Result<(), Overflow> {
        let doublings = width.ilog2().saturating_sub(self.slicer.shift);
        self.slicer.shift += doublings;
        self.join_slices(events, doublings)
    }

    /// Changes the most slices, and joins those that there are until they are no more than that.
    pub(crate) fn set_limit(&mut self, events: &[Event], limit: u32) -> Result<(), Overflow> {
        self.slicer.limit = NonZeroU32::new(limit);
        if limit == 0 {
            return self.reslice(events, |_| None);
        }
        let last = self.samples.keys().filter_map(|key| key.slice).max().unwrap_or(0);
        self.slice_at(events, u64::from(last).saturating_mul(self.slicer.width())).map(drop)
    }

    #[inline]
    fn join_slices(&mut self, events: &[Event], doublings: u32) -> Result<(), Overflow> {
        if doublings == 0 {
            return Ok(());
        }
        self.reslice(events, |slice| Some(slice.checked_shr(doublings).unwrap_or(0)))
    }

    fn reslice(
        &mut self,
        events: &[Event],
        new_slice: impl Fn(u32) -> Option<u32>,
    ) -> Result<(), Overflow> {
        let mut joined = self.emptied();
        for (key, samples, values) in self.iter(events.len()) {
            let slice = key.slice.and_then(&new_slice);
            joined.add(events, RowKey { slice, ..key }, samples, values)?;
        }
        *self = joined;
        Ok(())
    }
}

/// Combines `values` into `row`, each by its event's aggregate.
pub fn combine(
    events: &[Event],
    row: &mut [Option<i64>],
    values: &[Option<i64>],
) -> Result<(), Overflow> {
    for (event, (total, &value)) in iter::zip(events, iter::zip(row, values)) {
        *total = event.aggregate.combine(*total, value)?;
    }
    Ok(())
}
