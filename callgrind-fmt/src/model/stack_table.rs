//! The stacks that a part was made from: frames, a prefix tree over them, and rows of cost.

use std::{iter, mem};

use super::labels::Labels;
use super::rows::{Row as Stored, Rows};
use super::symbols::{CallSite, RoutineId};
use super::table::Table;
use crate::event::Columns;
use crate::{Error, Events, Overflow, Values};

/// One frame of the machine's stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct SavedFrame {
    /// The innermost routine. Its parents and their call sites are the rest of the inline chain.
    pub routine: RoutineId,
    /// The address of the instruction, or 0 if it is not known.
    pub address: u64,
    /// Where in the routine's source execution stands.
    pub at: CallSite,
    /// The address at which the real function starts, or 0 if it is not known.
    pub entry: u64,
}

impl SavedFrame {
    /// A frame without addresses.
    pub fn new(routine: RoutineId, at: CallSite) -> Self {
        Self { routine, address: 0, at, entry: 0 }
    }
}

/// The number of a [`SavedFrame`] in a [`StackTable`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FrameId(pub(crate) u32);

/// The number of a stack in a [`StackTable`]. It is above the number of the stack's parent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StackId(pub(crate) u32);

/// The number of a set of [`Labels`] in a [`StackTable`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LabelsId(pub(crate) u32);

impl FrameId {
    /// The number, counted from 0 without gaps, for use with side tables.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl StackId {
    /// The stack without frames, which is the root of the tree.
    pub const EMPTY: Self = Self(0);

    /// The number, counted from 0 without gaps, for use with side tables.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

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
    /// The slice of time, counted from 0 in steps of [`StackTable::slice_width`].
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

    fn key(&self) -> (StackId, LabelsId, Option<u32>) {
        (self.stack, self.labels, self.slice)
    }
}

/// The stacks of one part, from which its graph is derived.
///
/// In a finished profile, everything in the table is used, stacks are numbered depth first, and
/// rows are sorted by stack, labels and slice.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StackTable {
    events: Events,
    pub(super) frames: Table<SavedFrame>,
    /// The parent and the innermost frame of each stack after the empty one.
    pub(super) nodes: Table<(StackId, FrameId)>,
    pub(super) labels: Table<Labels>,
    pub(super) rows: Vec<(Row, Stored)>,
    values: Rows,
    /// The width of a slice in nanoseconds, which is a power of two.
    pub(crate) width: u64,
}

impl StackTable {
    /// The most functions, real and inlined, in one stack of a file that is read.
    pub const MAX_DEPTH: usize = 1 << 20;
    /// The most functions, real and inlined, in all stacks of a part together.
    pub const MAX_FUNCTIONS: usize = 1 << 28;

    pub(crate) fn new(events: Events) -> Self {
        Self {
            events,
            frames: Table::default(),
            nodes: Table::default(),
            labels: Table::default(),
            rows: Vec::new(),
            values: Rows::default(),
            width: 1,
        }
    }

    /// The frames, in the order of their ids.
    pub fn frames(&self) -> impl ExactSizeIterator<Item = &SavedFrame> {
        self.frames.iter()
    }

    /// The frame that `id` names.
    pub fn frame(&self, id: FrameId) -> &SavedFrame {
        &self.frames[id.index()]
    }

    /// The number of stacks, including the empty one and those that only lead to others.
    pub fn stack_count(&self) -> usize {
        self.nodes.len() + 1
    }

    /// Each stack but the empty one, in the order of their ids, with its parent and its innermost
    /// frame.
    pub fn stacks(&self) -> impl DoubleEndedIterator<Item = (StackId, StackId, FrameId)> {
        let nodes = self.nodes.iter().enumerate();
        nodes.map(|(index, &(parent, frame))| (StackId(index as u32 + 1), parent, frame))
    }

    /// The frames of a stack, innermost first.
    pub fn frames_of(&self, stack: StackId) -> impl Iterator<Item = FrameId> {
        let node = |stack: StackId| stack.index().checked_sub(1).map(|index| self.nodes[index]);
        iter::successors(node(stack), move |&(parent, _)| node(parent)).map(|(_, frame)| frame)
    }

    /// The sets of labels, in the order of their ids.
    pub fn label_sets(&self) -> impl ExactSizeIterator<Item = &Labels> {
        self.labels.iter()
    }

    /// The labels that `id` names.
    pub fn labels(&self, id: LabelsId) -> &Labels {
        &self.labels[id.index()]
    }

    /// Each row with its values.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = (&Row, Values<'_>)> {
        self.rows.iter().map(|(row, stored)| (row, self.events.values(self.values.get(*stored))))
    }

    /// The width of a slice of time in nanoseconds, or `None` if no row has a time.
    pub fn slice_width(&self) -> Option<u64> {
        self.rows.iter().any(|(row, _)| row.slice.is_some()).then_some(self.width)
    }

    /// The id of a frame, whose routine and file are among the builder's symbols.
    pub fn add_frame(&mut self, frame: SavedFrame) -> FrameId {
        FrameId(self.frames.intern(frame))
    }

    /// The id of the stack in which `parent` calls `frame`.
    pub fn add_stack(&mut self, parent: StackId, frame: FrameId) -> StackId {
        StackId(self.nodes.intern((parent, frame)) + 1)
    }

    /// The id of a set of labels.
    pub fn add_labels(&mut self, labels: Labels) -> LabelsId {
        LabelsId(self.labels.intern(labels))
    }

    /// Makes the slices at least this wide, rounded up to a power of two, by joining neighbours.
    pub fn widen_slices(&mut self, nanoseconds: u64) {
        let width = nanoseconds.checked_next_power_of_two().unwrap_or(1 << 63);
        if width > self.width {
            for (row, _) in &mut self.rows {
                row.slice = row.slice.map(|slice| rescale(slice, self.width, width));
            }
            self.width = width;
        }
    }

    pub(crate) fn push_row(&mut self, mut row: Row, stored: &[i64]) -> Result<(), Error> {
        row.samples = row.samples.max(1);
        self.rows.push((row, self.values.push(self.events.trim(stored))?));
        Ok(())
    }

    /// Adds the rows of `other`. `edit` gives its frames the ids of this table's symbols, and
    /// `columns` gives its values this table's events.
    pub(crate) fn absorb(
        &mut self,
        other: &Self,
        edit: impl Fn(&mut SavedFrame),
        columns: &mut Columns,
    ) -> Result<(), Error> {
        let mut add_frame = |mut frame: SavedFrame| {
            edit(&mut frame);
            self.add_frame(frame)
        };
        let frames: Vec<FrameId> = other.frames().map(|&frame| add_frame(frame)).collect();
        let mut stacks = vec![StackId::EMPTY];
        for (_, parent, frame) in other.stacks() {
            stacks.push(self.add_stack(stacks[parent.index()], frames[frame.index()]));
        }
        let labels: Vec<LabelsId> =
            other.label_sets().map(|labels| self.add_labels(labels.clone())).collect();
        self.widen_slices(other.width);
        for (row, values) in other.rows() {
            let row = Row {
                stack: stacks[row.stack.index()],
                labels: labels[row.labels.index()],
                slice: row.slice.map(|slice| rescale(slice, other.width, self.width)),
                samples: row.samples,
            };
            self.push_row(row, columns.convert(values.stored)?)?;
        }
        Ok(())
    }

    /// Changes to other events, of which each keeps the values of the old one with its name.
    pub(super) fn set_events(&mut self, events: &Events) -> Result<(), Error> {
        if *events == self.events {
            return Ok(());
        }
        let mut columns = Columns::new(&self.events, events);
        let old = mem::take(&mut self.values);
        for (_, stored) in &mut self.rows {
            *stored = self.values.push(columns.convert(old.get(*stored))?)?;
        }
        self.events = events.clone();
        Ok(())
    }

    /// Sorts the rows, and adds up those with the same stack, labels and slice.
    pub(super) fn combine_rows(&mut self) -> Result<(), Error> {
        let mut rows = mem::take(&mut self.rows);
        rows.sort_unstable_by_key(|(row, _)| row.key());
        let old = mem::take(&mut self.values);
        let mut sum = Vec::new();
        for equal in rows.chunk_by(|(a, _), (b, _)| a.key() == b.key()) {
            let mut combined = Row { samples: 0, ..equal[0].0 };
            sum.clear();
            for (row, stored) in equal {
                combined.samples = combined.samples.checked_add(row.samples).ok_or(Overflow)?;
                self.events.combine_stored(&mut sum, old.get(*stored))?;
            }
            self.push_row(combined, &sum)?;
        }
        // A width that no row uses must not make equal tables differ.
        self.width = self.slice_width().unwrap_or(1);
        Ok(())
    }
}

/// Returns the slice of width `to` that holds a slice of width `from`, which is no wider.
fn rescale(slice: u32, from: u64, to: u64) -> u32 {
    slice.checked_shr(to.ilog2() - from.ilog2()).unwrap_or(0)
}
