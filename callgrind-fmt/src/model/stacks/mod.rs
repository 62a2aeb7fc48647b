//! The one store of stacks: frames, a prefix tree over them, and rows of cost.
//!
//! Readers fill it with frames that carry their own names, and a profile keeps it with frames that
//! refer to its symbols. Going from one to the other maps the frames, and leaves the rest as it is.

mod frame;
mod labels;
pub(super) mod order;
mod rows;
mod tree;
pub(crate) mod walk;

use std::hash::Hash;
use std::mem;

pub use self::frame::SavedFrame;
pub use self::labels::{Labels, Task};
use self::rows::Rows;
pub use self::rows::{LabelsId, Row};
pub use self::tree::{FrameId, Stack, StackCopier, StackId, StackTree};
use super::table::Table;
use crate::event::Columns;
use crate::{Event, Events, Overflow, Values};

/// Distinct stacks of frames of the type `F`, with their cost.
///
/// In a finished profile, everything in a table is used, stacks are numbered depth first, and rows
/// are sorted by stack, labels and slice.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StackTable<F = SavedFrame> {
    frames: Table<F>,
    tree: StackTree,
    labels: Table<Labels>,
    rows: Rows,
    /// The width of a slice in nanoseconds, which is a power of two.
    width: u64,
}

impl StackTable {
    /// The most functions, real and inlined, in one stack of a file that is read.
    pub const MAX_DEPTH: usize = 1 << 20;
    /// The most functions, real and inlined, in the tree of one part.
    pub const MAX_FUNCTIONS: usize = 1 << 28;
}

impl<F> StackTable<F> {
    /// No stacks yet. The events are checked, and their formulas worked out, only once the table is
    /// given to a [`Builder`](crate::Builder).
    pub fn new(events: Vec<Event>) -> Self {
        Self::with_events(Events::unchecked(events))
    }

    pub(crate) fn with_events(events: Events) -> Self {
        let (frames, tree, labels) = Default::default();
        Self { frames, tree, labels, rows: Rows::new(events), width: 1 }
    }

    /// The events, in the order of each row's values.
    pub fn events(&self) -> &Events {
        &self.rows.events
    }

    /// The frames, in the order of their ids.
    pub fn frames(&self) -> &[F] {
        &self.frames
    }

    /// The frames, to be replaced by better ones.
    pub fn frames_mut(&mut self) -> &mut [F] {
        self.frames.as_mut_slice()
    }

    /// The id of each frame.
    pub fn frame_ids(&self) -> impl ExactSizeIterator<Item = FrameId> + use<F> {
        (0..self.frames.len() as u32).map(FrameId)
    }

    /// The frame that `id` names.
    #[inline]
    pub fn frame(&self, id: FrameId) -> &F {
        &self.frames[id.index()]
    }

    /// Adds a frame without looking for an equal one.
    pub fn push_frame(&mut self, frame: F) -> FrameId {
        FrameId(self.frames.push(frame))
    }

    /// Puts `frames` in the place of the old ones, id for id.
    pub fn with_frames<G>(self, frames: Vec<G>) -> StackTable<G> {
        assert_eq!(frames.len(), self.frames.len(), "each frame needs a successor");
        let Self { tree, labels, rows, width, .. } = self;
        StackTable { frames: frames.into(), tree, labels, rows, width }
    }

    /// The stacks.
    pub fn tree(&self) -> &StackTree {
        &self.tree
    }

    /// The stacks, to add more.
    pub fn tree_mut(&mut self) -> &mut StackTree {
        &mut self.tree
    }

    /// The frames of a stack, innermost first.
    pub fn frames_of(&self, stack: StackId) -> impl Iterator<Item = &F> {
        self.tree.stack(stack).outwards().map(|frame| self.frame(frame))
    }

    /// The sets of labels, in the order of their ids.
    pub fn label_sets(&self) -> &[Labels] {
        &self.labels
    }

    /// The sets of labels, to be changed. Rows stay apart even if their labels become equal.
    pub fn label_sets_mut(&mut self) -> &mut [Labels] {
        self.labels.as_mut_slice()
    }

    /// The labels that `id` names.
    #[inline]
    pub fn labels(&self, id: LabelsId) -> &Labels {
        &self.labels[id.index()]
    }

    /// The id of a set of labels. Equal sets get one id.
    pub fn add_labels(&mut self, labels: Labels) -> LabelsId {
        LabelsId(self.labels.intern(labels))
    }

    /// A new id for a set of labels, which keeps its rows apart from those with an equal set.
    pub fn push_labels(&mut self, labels: Labels) -> LabelsId {
        LabelsId(self.labels.push(labels))
    }

    /// Each row with its values.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = (Row, Values<'_>)> {
        self.rows.iter()
    }

    /// Makes room for this many more rows.
    pub fn reserve_rows(&mut self, count: usize) {
        self.rows.reserve(count);
    }

    /// Adds cost to the row that has the stack, the labels and the slice of `row`. Events past the
    /// end of `values` get no value.
    pub fn add_row(
        &mut self,
        row: Row,
        values: impl IntoIterator<Item = Option<i64>>,
    ) -> Result<(), Overflow> {
        let mut stored = mem::take(&mut self.rows.incoming);
        self.events().store(values, &mut stored)?;
        self.rows.add(row, &stored)?;
        self.rows.incoming = stored;
        Ok(())
    }

    /// Adds a row without looking for an equal one. Those are joined when the profile is finished.
    #[inline]
    pub(crate) fn push_row(&mut self, row: Row, stored: &[i64]) {
        self.rows.push(row, stored);
    }

    /// Keeps the rows that `keeps` accepts.
    pub fn retain_rows(&mut self, mut keeps: impl FnMut(Row) -> bool) {
        for (row, values) in self.rows.take().iter().filter(|&(row, _)| keeps(row)) {
            self.rows.push(row, values.stored);
        }
    }

    /// Lets `rewrite` move each row. Rows that become equal are added up.
    pub fn rewrite_rows(&mut self, mut rewrite: impl FnMut(&mut Row)) -> Result<(), Overflow> {
        for (mut row, values) in self.rows.take().iter() {
            rewrite(&mut row);
            self.rows.add(row, values.stored)?;
        }
        Ok(())
    }

    /// Each event's aggregate over all rows.
    pub fn totals(&self) -> Result<Vec<Option<i64>>, Overflow> {
        let mut totals = Vec::new();
        for (_, values) in self.rows() {
            self.events().combine_stored(&mut totals, values.stored)?;
        }
        Ok(self.events().values(&totals).to_vec())
    }

    /// The width of a slice of time in nanoseconds, or `None` if no row has a time.
    pub fn slice_width(&self) -> Option<u64> {
        self.rows.keys.iter().any(|key| key.slice.is_some()).then_some(self.width)
    }

    /// The width in nanoseconds that the slice of a new row has to count in.
    pub fn next_slice_width(&self) -> u64 {
        self.width
    }

    /// Makes the slices at least this wide, rounded up to a power of two, by joining neighbours.
    pub fn widen_slices(&mut self, nanoseconds: u64) -> Result<(), Overflow> {
        let (old, new) = (self.width, nanoseconds.checked_next_power_of_two().unwrap_or(1 << 63));
        if new > old && self.slice_width().is_some() {
            self.rewrite_rows(|row| row.slice = rescale(row.slice, old, new))?;
        }
        self.width = old.max(new);
        Ok(())
    }

    /// Changes to other events, of which each keeps the values of the old one with its name.
    pub fn set_events(&mut self, events: Vec<Event>) -> Result<(), Overflow> {
        self.convert_events(&Events::unchecked(events))
    }

    pub(super) fn convert_events(&mut self, events: &Events) -> Result<(), Overflow> {
        let mut columns = Columns::new(self.events(), events);
        if columns.is_identity() {
            self.rows.events = events.clone();
            return Ok(());
        }
        self.rows.map_values(events.clone(), |_, values, stored| {
            stored.extend_from_slice(columns.convert(values.stored)?);
            Ok(())
        })
    }

    /// Changes to other events, whose values `convert` makes of a row's labels and its old values.
    pub fn map_values(
        &mut self,
        events: Vec<Event>,
        mut convert: impl FnMut(&Labels, Values<'_>) -> Result<Vec<Option<i64>>, Overflow>,
    ) -> Result<(), Overflow> {
        let events = Events::unchecked(events);
        self.rows.map_values(events.clone(), |row, values, stored| {
            events.store(convert(&self.labels[row.labels.index()], values)?, stored)
        })
    }

    /// Adds the rows of `other`, whose events are matched by name. `frames` and `labels` have the id
    /// here for each id there. A frame without one is left out of its stacks.
    pub fn absorb<G>(
        &mut self,
        other: &StackTable<G>,
        frames: &[Option<FrameId>],
        labels: &[LabelsId],
    ) -> Result<(), Overflow> {
        let mut columns = Columns::new(other.events(), self.events());
        self.absorb_columns(other, frames, labels, &mut columns)
    }

    /// As [`StackTable::absorb`], where `columns` match the events.
    pub(crate) fn absorb_columns<G>(
        &mut self,
        other: &StackTable<G>,
        frames: &[Option<FrameId>],
        labels: &[LabelsId],
        columns: &mut Columns,
    ) -> Result<(), Overflow> {
        let stacks = other.tree.scan(StackId::EMPTY, |parent, frame| {
            frames[frame.index()].map_or(parent, |frame| self.tree.add(parent, frame))
        });
        self.widen_slices(other.width)?;
        for (row, values) in other.rows() {
            let row = Row {
                stack: stacks[row.stack.index()],
                labels: labels[row.labels.index()],
                slice: rescale(row.slice, other.width, self.width),
                samples: row.samples,
            };
            self.rows.add(row, columns.convert(values.stored)?)?;
        }
        Ok(())
    }
}

impl<F: Hash + Eq> StackTable<F> {
    /// The id of a frame. Equal frames get one id.
    pub fn add_frame(&mut self, frame: F) -> FrameId {
        FrameId(self.frames.intern(frame))
    }
}

/// Returns the slice of width `to` that holds a slice of width `from`, which is no wider. Both
/// are powers of two.
pub fn rescale(slice: Option<u32>, from: u64, to: u64) -> Option<u32> {
    slice.map(|slice| slice.checked_shr(to.ilog2() - from.ilog2()).unwrap_or(0))
}
