//! Distinct stacks with their costs: what every reader makes and every writer reads.

use std::iter;

use callgrind_fmt::{Event, Overflow};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::{Frame, InlineMode, Inlining};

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

/// A process or thread whose stacks are kept apart from the others'.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Task {
    pub pid: i32,
    pub tid: Option<i32>,
    pub command: String,
}

/// A profile as distinct stacks, each with one value for every event.
#[derive(Clone, Debug, Default)]
pub struct Stacks {
    /// The command that was profiled.
    pub command: Option<String>,
    events: Vec<Event>,
    pub(crate) frames: Vec<Frame>,
    stacks: IndexSet<Box<[FrameId]>, FxBuildHasher>,
    /// A row of `events.len()` values for each stack.
    values: Vec<Option<i64>>,
    /// Events that a viewer computes from the others, and that have no values here.
    pub derived: Vec<Event>,
    /// The outermost frames that stand for a task rather than for code.
    pub tasks: FxHashMap<FrameId, Task>,
    pub(crate) mode: InlineMode,
}

impl Stacks {
    /// No stacks yet. An event named `Samples` gives the call counts of the graph.
    pub fn new(events: Vec<Event>) -> Self {
        Self { events, ..Self::default() }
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

    /// Combines `values` into those of `stack`, whose outermost frame comes first. Events past the
    /// end of `values` get no value.
    pub fn add(&mut self, stack: &[FrameId], values: &[Option<i64>]) -> Result<(), Overflow> {
        let known = self.stacks.get_index_of(stack);
        let index = known.unwrap_or_else(|| self.stacks.insert_full(stack.into()).0);
        let width = self.events.len();
        self.values.resize(self.stacks.len() * width, None);
        combine(&self.events, &mut self.values[index * width..], values)
    }

    /// Each stack, outermost frame first, with its values.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&[FrameId], &[Option<i64>])> {
        let width = self.events.len();
        let row = move |index| &self.values[index * width..][..width];
        self.stacks.iter().enumerate().map(move |(index, stack)| (&**stack, row(index)))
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
        self.mode = inlining.mode();
    }

    pub(crate) fn retain(&mut self, mut keep: impl FnMut(&[FrameId]) -> bool) {
        let kept = self.iter().filter(|(stack, _)| keep(stack));
        let (stacks, rows): (_, Vec<_>) = kept.map(|(stack, row)| (Box::from(stack), row)).unzip();
        self.values = rows.concat();
        self.stacks = stacks;
    }

    /// Replaces each stack by what `rewrite` makes of it. Stacks that become equal are merged.
    pub(crate) fn rewrite(
        &mut self,
        rewrite: impl Fn(&[FrameId]) -> Vec<FrameId>,
    ) -> Result<(), Overflow> {
        let mut merged = Self::new(self.events.clone());
        self.iter().try_for_each(|(stack, values)| merged.add(&rewrite(stack), values))?;
        (self.stacks, self.values) = (merged.stacks, merged.values);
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
