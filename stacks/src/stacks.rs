//! The model: frames, the distinct stacks that they form, and the rows of cost under those.

use std::mem;

use callgrind_fmt::stack_table::Labels;
use callgrind_fmt::{Caveat, Event, Header, Overflow};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::frame::Frame;
use crate::mode::{InlineMode, Inlining};
use crate::rows::{LabelsId, RowKey, Rows, StackId, combine};

/// Names a [`Frame`] of the [`Stacks`] that it was added to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FrameId(u32);

impl FrameId {
    pub(crate) fn new(index: usize) -> Self {
        Self(u32::try_from(index).expect("memory runs out before there are 2^32 frames"))
    }

    /// Ids count up from zero without gaps, so they can index a vector.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The samples that share a stack, a set of labels and a slice of time.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Row<'a> {
    /// The id of `stack`.
    pub stack_id: StackId,
    /// The frames, outermost first.
    pub stack: &'a [FrameId],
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
    pub values: &'a [Option<i64>],
}

/// A profile as distinct stacks, each with one value for every event.
///
/// [`Stacks::iter`] gives the total of each stack, and [`Stacks::rows`] divides that by labels and
/// by time.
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
    /// The outermost frames that stand for a task rather than for code.
    pub(crate) tasks: FxHashSet<FrameId>,
    pub(crate) events: Vec<Event>,
    pub(crate) frames: Vec<Frame>,
    pub(crate) stacks: IndexSet<Box<[FrameId]>, FxBuildHasher>,
    /// For each stack, the total of each event over its rows.
    totals: Vec<Option<i64>>,
    /// The first is always the empty set.
    pub(crate) labels: IndexSet<Labels, FxBuildHasher>,
    pub(crate) rows: Rows,
    /// The header of each part of a callgrind file, if the stacks were split or read from one.
    pub(crate) parts: Vec<Header>,
    /// The event that counts samples.
    counter: Option<usize>,
    /// How inlined code is shown, if that has been chosen since the stacks were made or read.
    pub(crate) mode: Option<InlineMode>,
    /// Whether the cost of some frames has been moved to their callers' instructions.
    pub(crate) is_folded: bool,
}

impl Default for Stacks {
    fn default() -> Self {
        Self::new(Vec::new())
    }
}

impl Stacks {
    /// No stacks yet. An event named `Samples` gives the call counts of the graph.
    pub fn new(events: Vec<Event>) -> Self {
        Self {
            command: None,
            derived: Vec::new(),
            caveats: Vec::new(),
            descriptions: Vec::new(),
            remarks: Vec::new(),
            tasks: FxHashSet::default(),
            counter: events.iter().position(Event::counts_samples),
            events,
            frames: Vec::new(),
            stacks: IndexSet::default(),
            totals: Vec::new(),
            labels: IndexSet::from_iter([Labels::default()]),
            rows: Rows::default(),
            parts: Vec::new(),
            mode: None,
            is_folded: false,
        }
    }

    /// The events, in the order of each stack's values.
    pub fn events(&self) -> &[Event] {
        &self.events
    }

    /// Adds a frame for stacks to refer to. Equal frames are not merged: add each one once.
    pub fn add_frame(&mut self, frame: Frame) -> FrameId {
        self.frames.push(frame);
        FrameId::new(self.frames.len() - 1)
    }

    /// The frame that `id` names.
    pub fn frame(&self, id: FrameId) -> &Frame {
        &self.frames[id.index()]
    }

    /// Every frame in the order of their ids, whether or not a stack still holds it.
    pub fn frames(&self) -> &[Frame] {
        &self.frames
    }

    /// Every frame, to be replaced by a better one, for instance when its symbols are found.
    pub fn frames_mut(&mut self) -> &mut [Frame] {
        &mut self.frames
    }

    /// Combines `values` into those of `stack`, whose outermost frame comes first. Events past the
    /// end of `values` get no value. The cost has no labels and no time.
    pub fn add(&mut self, stack: &[FrameId], values: &[Option<i64>]) -> Result<(), Overflow> {
        let stack = self.add_stack(stack);
        self.add_row(stack, LabelsId::default(), None, values)
    }

    /// Returns the id of `stack`, whose outermost frame comes first. Equal stacks get one id. Add
    /// only stacks that will get a row.
    pub fn add_stack(&mut self, stack: &[FrameId]) -> StackId {
        let known = self.stacks.get_index_of(stack);
        let index = known.unwrap_or_else(|| self.stacks.insert_full(stack.into()).0);
        self.totals.resize(self.stacks.len() * self.events.len(), None);
        StackId(u32::try_from(index).expect("memory runs out before there are 2^32 stacks"))
    }

    /// Returns the id of `labels`. Equal sets get one id.
    pub fn add_labels(&mut self, labels: Labels) -> LabelsId {
        let (index, _) = self.labels.insert_full(labels);
        LabelsId(u32::try_from(index).expect("memory runs out before there are 2^32 labels"))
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
        let counted = self.counter.and_then(|event| *values.get(event)?);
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
        let slice = match time {
            Some(time) => self.rows.slice_at(&self.events, time)?,
            None => None,
        };
        self.insert(RowKey { stack, labels, slice, part: 0 }, samples.max(1), values)
    }

    /// Makes room for this many more rows.
    pub fn reserve_rows(&mut self, count: usize) {
        self.rows.reserve(count, self.events.len());
    }

    /// Keeps time in at most this many slices, or not at all with 0. Slices that are there already
    /// can be joined but not divided, so call this first to get more than the default.
    pub fn set_time_slices(&mut self, limit: u32) -> Result<(), Overflow> {
        self.rows.set_limit(&self.events, limit)
    }

    /// Makes the slices at least this wide, for a caller that has sliced time with a
    /// [`Slicer`](crate::Slicer) of its own and gives the start of each slice as its time.
    pub fn widen_slices(&mut self, nanoseconds: u64) -> Result<(), Overflow> {
        let width = nanoseconds.checked_next_power_of_two().ok_or(Overflow)?;
        self.rows.widen(&self.events, width)
    }

    /// The width of a slice of time in nanoseconds, or `None` if no row has a time.
    pub fn slice_width(&self) -> Option<u64> {
        self.rows().any(|row| row.slice.is_some()).then(|| self.rows.slicer.width())
    }

    /// Gives every row the label `key` with this `value`, such as the host that was recorded.
    pub fn add_label_to_all(&mut self, key: &str, value: &str) -> Result<(), Overflow> {
        let old = mem::replace(&mut self.labels, IndexSet::from_iter([Labels::default()]));
        let new: Vec<LabelsId> =
            old.into_iter().map(|labels| self.add_labels(labels.with_pair(key, value))).collect();
        self.rewrite_rows(|row| Some(RowKey { labels: new[row.labels.index()], ..row }))
    }

    /// Each stack, outermost frame first, with its values.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&[FrameId], &[Option<i64>])> {
        let width = self.events.len();
        let totals = move |index| &self.totals[index * width..][..width];
        self.stacks.iter().enumerate().map(move |(index, stack)| (&**stack, totals(index)))
    }

    /// Each combination of a stack, labels and a slice of time that has cost.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = Row<'_>> {
        self.rows.iter(self.events.len()).map(|(key, samples, values)| Row {
            stack_id: key.stack,
            stack: &self.stacks[key.stack.index()],
            labels_id: key.labels,
            labels: &self.labels[key.labels.index()],
            slice: key.slice,
            samples,
            values,
        })
    }

    /// Each event's aggregate over all stacks.
    pub fn totals(&self) -> Result<Vec<Option<i64>>, Overflow> {
        let mut totals = vec![None; self.events.len()];
        self.iter().try_for_each(|(_, values)| combine(&self.events, &mut totals, values))?;
        Ok(totals)
    }

    /// Reduces each frame to the scopes that `inlining` shows.
    pub fn apply(&mut self, inlining: &Inlining) {
        let mut reduce = inlining.reducer();
        self.frames.iter_mut().for_each(|frame| reduce(&mut frame.scopes));
        self.mode = Some(inlining.mode());
    }

    /// Whether some cost has been moved off its own instructions by folding frames away.
    pub fn is_folded(&self) -> bool {
        self.is_folded
    }

    /// Replaces each stack by what `rewrite` makes of it. Stacks that become equal are added up.
    pub fn rewrite_stacks(
        &mut self,
        mut rewrite: impl FnMut(&[FrameId]) -> Vec<FrameId>,
    ) -> Result<(), Overflow> {
        let old = mem::take(&mut self.stacks);
        let new: Vec<StackId> = old.iter().map(|stack| self.add_stack(&rewrite(stack))).collect();
        self.rewrite_rows(|row| Some(RowKey { stack: new[row.stack.index()], ..row }))
    }

    /// Whether a frame only names the process or thread that the stacks were split by.
    pub fn is_task(&self, frame: FrameId) -> bool {
        self.tasks.contains(&frame)
    }

    /// Keeps only the stacks that `keeps` accepts, with their rows.
    pub(crate) fn retain_stacks(&mut self, keeps: impl Fn(&[FrameId]) -> bool) {
        let width = self.events.len();
        let old_totals = mem::take(&mut self.totals);
        let mut new_ids = vec![None; self.stacks.len()];
        for (index, stack) in mem::take(&mut self.stacks).into_iter().enumerate() {
            if keeps(&stack) {
                new_ids[index] = Some(StackId(self.stacks.insert_full(stack).0 as u32));
                self.totals.extend_from_slice(&old_totals[index * width..][..width]);
            }
        }
        self.rows.retain(width, |stack| new_ids[stack.index()]);
    }

    /// Moves each row to the key that `rewrite` gives, or drops it. Rows that become equal are
    /// added up, and stacks that are left without a row are forgotten.
    pub(crate) fn rewrite_rows(
        &mut self,
        mut rewrite: impl FnMut(RowKey) -> Option<RowKey>,
    ) -> Result<(), Overflow> {
        let old_stacks = mem::take(&mut self.stacks);
        let emptied = self.rows.emptied();
        let old_rows = mem::replace(&mut self.rows, emptied);
        self.totals.clear();
        let mut new_ids = vec![None; old_stacks.len()];
        for (key, samples, values) in old_rows.iter(self.events.len()) {
            let Some(key) = rewrite(key) else { continue };
            let old = key.stack.index();
            let stack = *new_ids[old].get_or_insert_with(|| self.add_stack(&old_stacks[old]));
            self.insert(RowKey { stack, ..key }, samples, values)?;
        }
        Ok(())
    }

    pub(crate) fn insert(
        &mut self,
        key: RowKey,
        samples: u64,
        values: &[Option<i64>],
    ) -> Result<(), Overflow> {
        let totals = &mut self.totals[key.stack.index() * self.events.len()..];
        combine(&self.events, totals, values)?;
        self.rows.add(&self.events, key, samples, values)
    }
}
