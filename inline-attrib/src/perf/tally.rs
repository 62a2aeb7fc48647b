//! Adds up samples by their raw stack, their thread, their event and their slice of time.

use std::mem;

use callgrind_fmt::Overflow;
use indexmap::IndexMap;
use indexmap::map::Entry;
use perf_ingest::{
    CallGraph, Event, EventKind, Recording, Sample, StackId, ThreadId, Wait, WaitKind,
};
use rustc_hash::{FxBuildHasher, FxHashMap};
use stacks::{FrameId, Slicer, Stacks};

use super::columns::{Columns, WaitSums};
use super::formulas::Formulas;
use super::frameless::SkippedCallers;
use super::generated::{CodeList, Generated};
use super::labels::Labeller;

/// What makes samples of one event, or waits, share a row within a slice of time.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    stack: StackId,
    code: CodeList,
    thread: ThreadId,
}

/// The index of one of perf's events. The reader allows far fewer than this type holds.
type EventIndex = u32;

/// The number of a slice of time, or `None` for what has no time.
type SliceNumber = Option<u32>;

/// What the tally needs of a sample or a wait.
#[derive(Clone, Copy)]
pub(super) struct Counted {
    key: Key,
    /// Nanoseconds from the start of the recording.
    time: Option<u64>,
    /// The event and the period, unless this is only a wait.
    sampled: Option<(EventIndex, u64)>,
    wait: Option<Wait>,
}

impl Counted {
    /// Takes a sample of a recording that began at `start_time`.
    #[inline]
    pub(super) fn new(sample: &Sample<'_>, start_time: Option<u64>) -> Self {
        Self {
            key: Key { stack: sample.stack, code: CodeList::default(), thread: sample.thread },
            time: sample.time.map(|time| time.saturating_sub(start_time.unwrap_or(0))),
            sampled: sample.is_sampled().then_some((sample.event as EventIndex, sample.period)),
            wait: sample.wait,
        }
    }

    /// This sample, with the generated `code` that its stack was running.
    pub(super) fn in_code(self, code: CodeList) -> Self {
        Self { key: Key { code, ..self.key }, ..self }
    }
}

#[derive(Clone, Copy, Default)]
struct SampleSums {
    samples: i64,
    period: i64,
}

/// The rows of one slice of time. Samples come in order of time, so a table for each slice keeps
/// the one that is being filled small enough for the processor's cache.
#[derive(Default)]
struct Slice {
    rows: IndexMap<(Key, EventIndex), SampleSums, FxBuildHasher>,
    /// For each row, the values that the formulas computed.
    computed: Vec<Option<i64>>,
    /// The number of waits and their sums.
    waits: IndexMap<Key, (u64, WaitSums), FxBuildHasher>,
}

impl Slice {
    /// Adds `sums` to a row, and returns the row's `width` computed values.
    #[inline]
    fn add_samples(
        &mut self,
        key: (Key, EventIndex),
        sums: SampleSums,
        width: usize,
    ) -> Result<&mut [Option<i64>], Overflow> {
        let entry = self.rows.entry(key);
        let row = entry.index();
        let total = entry.or_default();
        total.samples += sums.samples;
        total.period = total.period.checked_add(sums.period).ok_or(Overflow)?;
        self.computed.resize(self.rows.len() * width, None);
        Ok(&mut self.computed[row * width..])
    }

    fn add_waits(&mut self, key: Key, count: u64, sums: WaitSums) -> Result<(), Overflow> {
        let (total_count, total) = self.waits.entry(key).or_default();
        *total_count += count;
        total.add(sums)
    }

    fn absorb(&mut self, other: Self, formulas: &Formulas) -> Result<(), Overflow> {
        let width = formulas.width();
        for (row, (key, sums)) in other.rows.into_iter().enumerate() {
            formulas.merge(self.add_samples(key, sums, width)?, &other.computed[row * width..])?;
        }
        for (key, (count, sums)) in other.waits {
            self.add_waits(key, count, sums)?;
        }
        Ok(())
    }
}

/// All that it takes to turn a raw stack into frames.
pub(super) struct Naming<'a> {
    /// The frame for each raw one.
    pub(super) resolved: &'a [Option<FrameId>],
    pub(super) generated: &'a Generated,
    pub(super) skipped: &'a SkippedCallers,
}

pub(super) struct Tally {
    formulas: Formulas,
    time_slices: u32,
    slicer: Slicer,
    slices: IndexMap<SliceNumber, Slice, FxBuildHasher>,
}

impl Tally {
    pub(super) fn new(formulas: Formulas, time_slices: u32) -> Self {
        let slicer = Slicer::new(time_slices);
        Self { formulas, time_slices, slicer, slices: IndexMap::default() }
    }

    /// Counts a sample with the values of its `fields`.
    #[inline]
    pub(super) fn add(&mut self, sample: &Counted, fields: &[Option<i64>]) -> Result<(), Overflow> {
        let Counted { key, time, sampled, wait } = *sample;
        let doublings = time.map_or(0, |time| self.slicer.make_room(time));
        if doublings > 0 {
            self.join_slices(doublings)?;
        }
        let number = time.and_then(|time| self.slicer.slice(time));
        if let Some(wait) = wait {
            self.add_wait(key, wait, time, number)?;
        }
        let Some((event, period)) = sampled else { return Ok(()) };

        let sums = SampleSums { samples: 1, period: i64::try_from(period).map_err(|_| Overflow)? };
        let slice = self.slices.entry(number).or_default();
        let computed = slice.add_samples((key, event), sums, self.formulas.width())?;
        self.formulas.combine(computed, fields)
    }

    /// Spreads a wait that ended at `end`, in the slice `number`, over the slices that it lasted
    /// through. Its whole length counts as the longest wait in each of them.
    fn add_wait(
        &mut self,
        key: Key,
        wait: Wait,
        end: Option<u64>,
        mut number: SliceNumber,
    ) -> Result<(), Overflow> {
        let length = i64::try_from(wait.nanoseconds).map_err(|_| Overflow)?;
        let longest = (wait.kind != WaitKind::Summed).then_some(length);
        let mut left = wait.nanoseconds;
        let mut part_end = end.unwrap_or(0);
        while left > 0 {
            // The first slice also takes what came before the first sample.
            let slice_start = self.start_of(number).filter(|&start| start > 0);
            let part = slice_start.map_or(left, |start| left.min(part_end - start));
            if part > 0 {
                let off_cpu = part as i64;
                let preempted = if wait.kind == WaitKind::Preempted { off_cpu } else { 0 };
                let sums = WaitSums { off_cpu, preempted, longest };
                self.slices.entry(number).or_default().add_waits(key, 1, sums)?;
            }
            left -= part;
            part_end = part_end.saturating_sub(part);
            number = number.map(|number| number.saturating_sub(1));
        }
        Ok(())
    }

    /// The time at which a slice begins.
    fn start_of(&self, number: SliceNumber) -> Option<u64> {
        number.map(|number| u64::from(number) * self.slicer.width())
    }

    /// Adds up the slices that are one now that their width has been doubled this often.
    #[cold]
    fn join_slices(&mut self, doublings: u32) -> Result<(), Overflow> {
        for (number, slice) in mem::take(&mut self.slices) {
            let number = number.map(|number| number.checked_shr(doublings).unwrap_or(0));
            match self.slices.entry(number) {
                Entry::Occupied(mut joined) => joined.get_mut().absorb(slice, &self.formulas)?,
                Entry::Vacant(joined) => drop(joined.insert(slice)),
            }
        }
        Ok(())
    }

    fn row_keys(&self) -> impl Iterator<Item = &(Key, EventIndex)> {
        self.slices.values().flat_map(|slice| slice.rows.keys())
    }

    /// For each of the recording's events, whether it has samples.
    pub(super) fn sampled_events(&self, recording: &Recording) -> Vec<bool> {
        let mut is_sampled = vec![false; recording.events.len()];
        for &(_, event) in self.row_keys() {
            is_sampled[event as usize] = true;
        }
        is_sampled
    }

    /// The raw stacks that were counted, each once.
    pub(super) fn stacks(&self) -> Vec<StackId> {
        let waits = self.slices.values().flat_map(|slice| slice.waits.keys());
        let keys = self.row_keys().map(|(key, _)| key).chain(waits);
        let mut is_seen = Vec::new();
        let is_new = |stack: &StackId| {
            is_seen.resize(is_seen.len().max(stack.index() + 1), false);
            !mem::replace(&mut is_seen[stack.index()], true)
        };
        keys.map(|key| key.stack).filter(is_new).collect()
    }

    /// Adds each row to `stacks`.
    pub(super) fn fill(
        &self,
        recording: &Recording,
        Naming { resolved, generated, skipped }: Naming<'_>,
        columns: &Columns,
        mut labeller: Labeller<'_>,
        stacks: &mut Stacks,
    ) -> Result<(), Overflow> {
        stacks.set_time_slices(self.time_slices)?;
        stacks.widen_slices(self.slicer.width())?;
        stacks.reserve_rows(self.slices.values().map(|it| it.rows.len() + it.waits.len()).sum());
        let mut values = vec![None; stacks.events().len()];
        let code_frames = generated.add_frames(stacks);
        let mut known_stacks = FxHashMap::default();
        let mut frames = Vec::new();
        let mut add_row = |key: Key, number, event, samples, values: &[Option<i64>]| {
            let is_walked = skipped.applies_to(call_graph(recording, event));
            let stack =
                *known_stacks.entry((key.stack, key.code, is_walked)).or_insert_with(|| {
                    let raw = recording.stack(key.stack);
                    frames.clear();
                    frames.extend(raw.iter().flat_map(|raw| resolved[raw.index()]));
                    for (depth, code) in generated.list(key.code) {
                        frames[depth] = code_frames[code];
                    }
                    if is_walked {
                        skipped.insert(recording, raw, &mut frames);
                    }
                    frames.reverse();
                    stacks.add_stack(&frames)
                });
            let labels = labeller.labels(key.thread, event, columns, stacks);
            stacks.add_samples(stack, labels, self.start_of(number), samples, values)
        };

        for (&number, slice) in &self.slices {
            for (row, (&(key, event), sums)) in slice.rows.iter().enumerate() {
                let event = event as usize;
                let computed = &slice.computed[row * self.formulas.width()..];
                columns.of_samples(event, sums.samples, sums.period, computed, &mut values);
                add_row(key, number, Some(event), sums.samples.unsigned_abs(), &values)?;
            }
            for (&key, &(count, sums)) in &slice.waits {
                columns.of_waits(sums, &mut values);
                add_row(key, number, None, count, &values)?;
            }
        }
        Ok(())
    }
}

/// How the stacks of `event` were made or, with `None`, those of waits.
fn call_graph(recording: &Recording, event: Option<usize>) -> CallGraph {
    let starts_wait = |it: &&Event| matches!(it.kind, EventKind::ContextSwitch | EventKind::OffCpu);
    let event = match event {
        Some(index) => recording.events.get(index),
        None => recording.events.iter().find(starts_wait),
    };
    event.map_or(CallGraph::None, |event| event.call_graph)
}
