//! The model: a table of stacks whose frames carry their own names, and what is known about the run.

use callgrind_fmt::stack_table::{
    self as table, FrameId, Labels, LabelsId, Stack, StackId, StackTable, StackTree,
};
use callgrind_fmt::{Caveat, Event, Events, Header, Overflow, Values};
use rustc_hash::FxHashMap;

use crate::frame::Frame;
use crate::mode::{InlineMode, Inlining};
use crate::slicer::{DEFAULT_TIME_SLICES, Slicer};

/// The samples that share a stack, a set of labels and a slice of time.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Row<'a> {
    /// The frames.
    pub stack: Stack<'a>,
    /// The id of `labels`.
    pub labels_id: LabelsId,
    /// The process, the thread and any other labels.
    pub labels: &'a Labels,
    /// The slice of time, counted from 0 in steps of [`Stacks::slice_width`].
    pub slice: Option<u32>,
    /// The number of samples, which is at least 1. They are samples of each event that has a value
    /// other than 0 here.
    pub samples: u64,
    /// A value for each event.
    pub values: Values<'a>,
}

/// A profile as distinct stacks, whose cost is divided into [rows](Stacks::rows) by labels and by time.
#[derive(Clone, Debug)]
pub struct Stacks {
    /// The command that was profiled.
    pub command: Option<String>,
    /// Events that a viewer computes from the others, and that have no values here.
    pub derived: Vec<Event>,
    /// What is known against the profile.
    pub caveats: Vec<Caveat>,
    /// Lines for the header's `desc:`, besides those that the parts have.
    pub descriptions: Vec<String>,
    /// Lines for the header's `#: remark`, besides those that the parts have.
    pub remarks: Vec<String>,
    pub(crate) table: StackTable<Frame>,
    /// The most slices of time.
    pub(crate) time_slices: u32,
    pub(crate) parts: Parts,
    /// How inlined code is shown, if that has been chosen since the stacks were made or read.
    pub(crate) mode: Option<InlineMode>,
    /// Whether the cost of some frames has been moved to their callers' instructions.
    pub(crate) is_folded: bool,
}

/// The parts of a callgrind file, if the stacks were split or read from one.
#[derive(Clone, Debug, Default)]
pub(crate) struct Parts {
    pub(crate) headers: Vec<Header>,
    /// The part that the rows with a set of labels belong to, unless it is the first. No two parts
    /// share the id of a set, so their rows stay apart.
    pub(crate) of_labels: FxHashMap<LabelsId, usize>,
    /// The outermost frames that name the task of a part, and stand for no code. They are in order.
    pub(crate) tasks: Vec<FrameId>,
}

impl Default for Stacks {
    fn default() -> Self {
        Self::new(Vec::new())
    }
}

impl Stacks {
    /// No stacks yet. An event named `Samples` gives the call counts of the graph. The default
    /// [`LabelsId`] names the empty set.
    pub fn new(events: Vec<Event>) -> Self {
        let mut table = StackTable::new(events);
        table.add_labels(Labels::default());
        Self::of_table(table)
    }

    pub(crate) fn of_table(table: StackTable<Frame>) -> Self {
        Self {
            command: None,
            derived: Vec::new(),
            caveats: Vec::new(),
            descriptions: Vec::new(),
            remarks: Vec::new(),
            table,
            time_slices: DEFAULT_TIME_SLICES,
            parts: Parts::default(),
            mode: None,
            is_folded: false,
        }
    }

    /// The events, in the order of each row's values.
    pub fn events(&self) -> &Events {
        self.table.events()
    }

    /// Changes to other events, whose values `convert` makes of a row's labels and its old values.
    pub fn map_values(
        &mut self,
        events: Vec<Event>,
        convert: impl FnMut(&Labels, Values<'_>) -> Result<Vec<Option<i64>>, Overflow>,
    ) -> Result<(), Overflow> {
        self.table.map_values(events, convert)
    }

    /// Adds a frame for stacks to refer to. Equal frames are not merged: add each one once.
    pub fn add_frame(&mut self, frame: Frame) -> FrameId {
        self.table.push_frame(frame)
    }

    /// The frame that `id` names.
    pub fn frame(&self, id: FrameId) -> &Frame {
        self.table.frame(id)
    }

    /// Every frame in the order of their ids, whether or not a stack still holds it.
    pub fn frames(&self) -> &[Frame] {
        self.table.frames()
    }

    /// The id of each of those frames.
    pub fn frame_ids(&self) -> impl ExactSizeIterator<Item = FrameId> + use<> {
        self.table.frame_ids()
    }

    /// Every frame, to be replaced by a better one, for instance when its symbols are found.
    pub fn frames_mut(&mut self) -> &mut [Frame] {
        self.table.frames_mut()
    }

    /// Every stack, whether or not it still has a row.
    pub fn tree(&self) -> &StackTree {
        self.table.tree()
    }

    /// Combines `values` into those of `stack`, whose outermost frame comes first. Events past the
    /// end of `values` get no value. The cost has no labels and no time.
    pub fn add(&mut self, stack: &[FrameId], values: &[Option<i64>]) -> Result<(), Overflow> {
        let (stack, labels) = (self.add_stack(stack), self.add_labels(Labels::default()));
        self.add_row(stack, labels, None, values)
    }

    /// Returns the id of `stack`, whose outermost frame comes first. Equal stacks get one id.
    pub fn add_stack(&mut self, stack: &[FrameId]) -> StackId {
        self.table.tree_mut().add_path(stack)
    }

    /// Returns the id of `labels`. Equal sets get one id.
    pub fn add_labels(&mut self, labels: Labels) -> LabelsId {
        self.table.add_labels(labels)
    }

    /// Adds cost at `time`, in nanoseconds from the start of the run.
    ///
    /// It counts as one sample, unless the event `Samples` has a value that says more.
    pub fn add_row(
        &mut self,
        stack: StackId,
        labels: LabelsId,
        time: Option<u64>,
        values: &[Option<i64>],
    ) -> Result<(), Overflow> {
        let counter = self.events().iter().position(Event::counts_samples);
        let counted = counter.and_then(|event| *values.get(event)?);
        self.add_samples(stack, labels, time, counted.map_or(1, i64::unsigned_abs), values)
    }

    /// As [`Stacks::add_row`], for cost that the caller has added up from this many `samples`.
    pub fn add_samples(
        &mut self,
        stack: StackId,
        labels: LabelsId,
        time: Option<u64>,
        samples: u64,
        values: &[Option<i64>],
    ) -> Result<(), Overflow> {
        let mut row = table::Row::new(stack, labels);
        row.samples = samples;
        if let Some(time) = time {
            row.slice = self.slice_at(time)?;
        }
        self.table.add_row(row, values.iter().copied())
    }

    /// Returns the slice that holds `time`, after widening the slices if the run has outgrown them.
    #[inline]
    fn slice_at(&mut self, time: u64) -> Result<Option<u32>, Overflow> {
        let mut slicer = Slicer::new(self.time_slices).with_width(self.table.next_slice_width());
        if slicer.make_room(time) > 0 {
            self.table.widen_slices(slicer.width())?;
        }
        Ok(slicer.slice(time))
    }

    /// Makes room for this many more rows.
    pub fn reserve_rows(&mut self, count: usize) {
        self.table.reserve_rows(count);
    }

    /// Keeps time in at most this many slices, or not at all with 0. Slices that are there already
    /// can be joined but not divided, so call this first to get more than the default.
    pub fn set_time_slices(&mut self, limit: u32) -> Result<(), Overflow> {
        self.time_slices = limit;
        let Some(last) = self.rows().filter_map(|row| row.slice).max() else { return Ok(()) };
        if limit == 0 {
            return self.table.rewrite_rows(|row| row.slice = None);
        }
        self.slice_at(u64::from(last).saturating_mul(self.table.next_slice_width())).map(drop)
    }

    /// Makes the slices at least this wide, for a caller that has sliced time with a [`Slicer`] of
    /// its own and gives the start of each slice as its time.
    pub fn widen_slices(&mut self, nanoseconds: u64) -> Result<(), Overflow> {
        self.table.widen_slices(nanoseconds)
    }

    /// The width of a slice of time in nanoseconds, or `None` if no row has a time.
    pub fn slice_width(&self) -> Option<u64> {
        self.table.slice_width()
    }

    /// Gives every row the label `key` with this `value`, such as the host that was recorded.
    pub fn add_label_to_all(&mut self, key: &str, value: &str) {
        for labels in self.table.label_sets_mut() {
            labels.pairs.insert((key.to_owned(), value.to_owned()));
        }
    }

    /// Each combination of a stack, labels and a slice of time that has cost.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = Row<'_>> {
        self.table.rows().map(|(row, values)| Row {
            stack: self.tree().stack(row.stack),
            labels_id: row.labels,
            labels: self.table.labels(row.labels),
            slice: row.slice,
            samples: row.samples,
            values,
        })
    }

    /// Each event's aggregate over all stacks.
    pub fn totals(&self) -> Result<Vec<Option<i64>>, Overflow> {
        self.table.totals()
    }

    /// Reduces each frame to the scopes that `inlining` shows.
    pub fn apply(&mut self, inlining: &Inlining) {
        let mut reduce = inlining.reducer();
        self.frames_mut().iter_mut().for_each(|frame| reduce(&mut frame.scopes));
        self.mode = Some(inlining.mode());
    }

    /// Whether some cost has been moved off its own instructions by folding frames away.
    pub fn is_folded(&self) -> bool {
        self.is_folded
    }

    /// Lets `rewrite` change the frames of each stack that has cost, which come outermost first.
    /// Stacks that become equal are added up.
    pub fn rewrite_stacks(
        &mut self,
        mut rewrite: impl FnMut(&mut Vec<FrameId>),
    ) -> Result<(), Overflow> {
        let old = std::mem::take(self.table.tree_mut());
        let mut new = StackTree::default();
        let mut new_ids = vec![None; old.stack_count()];
        let result = self.table.rewrite_rows(|row| {
            row.stack = *new_ids[row.stack.index()].get_or_insert_with(|| {
                let mut frames = old.stack(row.stack).to_vec();
                rewrite(&mut frames);
                new.add_path(&frames)
            });
        });
        *self.table.tree_mut() = new;
        result
    }

    /// Whether a frame only names the process or thread that the stacks were split by.
    pub fn is_task(&self, frame: FrameId) -> bool {
        self.parts.tasks.binary_search(&frame).is_ok()
    }
}
