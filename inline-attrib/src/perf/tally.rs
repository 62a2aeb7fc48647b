//! Adds up samples by their raw stack, their thread, their event and their slice of time.

use std::mem;

use callgrind_fmt::Overflow;
use indexmap::IndexMap;
use perf_ingest::{Recording, Sample, StackId, ThreadId, Wait, WaitKind};
use rustc_hash::{FxBuildHasher, FxHashMap};
use stacks::{FrameId, Slicer, Stacks};

use super::columns::{Columns, WaitSums};
use super::formulas::Formulas;
use super::generated::{CodeList, Generated};
use super::labels::Labeller;

/// What makes samples of one event, or waits, share a row.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    stack: StackId,
    code: CodeList,
    thread: ThreadId,
    slice: Option<u32>,
}

impl Key {
    /// The key after the width of slices has been doubled this often.
    fn widened(self, doublings: u32) -> Self {
        Self { slice: self.slice.map(|slice| slice.checked_shr(doublings).unwrap_or(0)), ..self }
    }
}

/// The index of one of perf's events. The reader allows far fewer than this type holds.
type EventIndex = u32;

#[derive(Clone, Copy, Default)]
struct SampleSums {
    samples: i64,
    period: i64,
}

pub(super) struct Tally {
    formulas: Formulas,
    time_slices: u32,
    slicer: Slicer,
    rows: IndexMap<(Key, EventIndex), SampleSums, FxBuildHasher>,
    /// For each row, the values that the formulas computed.
    computed: Vec<Option<i64>>,
    /// By stack, the row of its last sample. That saves most samples a hash.
    last_rows: Vec<u32>,
    /// The number of waits and their sums.
    waits: IndexMap<Key, (u64, WaitSums), FxBuildHasher>,
}

impl Tally {
    pub(super) fn new(formulas: Formulas, time_slices: u32) -> Self {
        Self {
            formulas,
            time_slices,
            slicer: Slicer::new(time_slices),
            rows: IndexMap::default(),
            computed: Vec::new(),
            last_rows: Vec::new(),
            waits: IndexMap::default(),
        }
    }

    pub(super) fn formulas(&self) -> &Formulas {
        &self.formulas
    }

    /// Counts a sample of a recording that began at `start_time`.
    #[inline]
    pub(super) fn add(
        &mut self,
        sample: &Sample<'_>,
        code: CodeList,
        start_time: Option<u64>,
    ) -> Result<(), Overflow> {
        let time = sample.time.map(|time| time.saturating_sub(start_time.unwrap_or(0)));
        let doublings = time.map_or(0, |time| self.slicer.make_room(time));
        if doublings > 0 {
            self.join_slices(doublings)?;
        }
        let slice = time.and_then(|time| self.slicer.slice(time));
        let key = Key { stack: sample.stack, code, thread: sample.thread, slice };
        if let Some(wait) = sample.wait {
            self.add_wait(key, wait, time)?;
        }
        if !sample.is_sampled() {
            return Ok(());
        }

        let row = self.row(key, sample.event as EventIndex);
        let sums = &mut self.rows[row];
        sums.samples += 1;
        sums.period = sums.period.checked_add_unsigned(sample.period).ok_or(Overflow)?;
        self.formulas.combine(&mut self.computed[row * self.formulas.width()..], sample)
    }

    #[inline]
    fn row(&mut self, key: Key, event: EventIndex) -> usize {
        if self.last_rows.len() <= key.stack.index() {
            self.last_rows.resize(key.stack.index() + 1, 0);
        }
        let last = &mut self.last_rows[key.stack.index()];
        if self.rows.get_index(*last as usize).is_some_and(|(known, _)| *known == (key, event)) {
            return *last as usize;
        }
        let entry = self.rows.entry((key, event));
        let row = entry.index();
        entry.or_default();
        *last = row as u32;
        self.computed.resize(self.rows.len() * self.formulas.width(), None);
        row
    }

    /// Spreads a wait that ended at `end` over the slices that it lasted through. Its whole length
    /// counts as the longest wait in each of them.
    fn add_wait(&mut self, mut key: Key, wait: Wait, end: Option<u64>) -> Result<(), Overflow> {
        let length = i64::try_from(wait.nanoseconds).map_err(|_| Overflow)?;
        let longest = (wait.kind != WaitKind::Summed).then_some(length);
        let mut left = wait.nanoseconds;
        let mut part_end = end.unwrap_or(0);
        while left > 0 {
            // The first slice also takes what came before the first sample.
            let slice_start = key.slice.map(|slice| u64::from(slice) * self.slicer.width());
            let slice_start = slice_start.filter(|&start| start > 0);
            let part = slice_start.map_or(left, |start| left.min(part_end - start));
            if part > 0 {
                let off_cpu = part as i64;
                let preempted = if wait.kind == WaitKind::Preempted { off_cpu } else { 0 };
                let (count, sums) = self.waits.entry(key).or_default();
                *count += 1;
                sums.add(WaitSums { off_cpu, preempted, longest })?;
            }
            left -= part;
            part_end = part_end.saturating_sub(part);
            key.slice = key.slice.map(|slice| slice.saturating_sub(1));
        }
        Ok(())
    }

    /// Adds up the rows that share a slice now that the slices are wider.
    #[cold]
    fn join_slices(&mut self, doublings: u32) -> Result<(), Overflow> {
        let width = self.formulas.width();
        let capacity = self.rows.len();
        let rows = mem::replace(
            &mut self.rows,
            IndexMap::with_capacity_and_hasher(capacity, FxBuildHasher),
        );
        let computed = mem::take(&mut self.computed);
        for (old_row, ((key, event), old)) in rows.into_iter().enumerate() {
            let row = self.row(key.widened(doublings), event);
            let sums = &mut self.rows[row];
            sums.samples += old.samples;
            sums.period = sums.period.checked_add(old.period).ok_or(Overflow)?;
            self.formulas.merge(&mut self.computed[row * width..], &computed[old_row * width..])?;
        }
        for (key, (old_count, old)) in mem::take(&mut self.waits) {
            let (count, sums) = self.waits.entry(key.widened(doublings)).or_default();
            *count += old_count;
            sums.add(old)?;
        }
        Ok(())
    }

    /// For each of the recording's events, whether it has samples.
    pub(super) fn sampled_events(&self, recording: &Recording) -> Vec<bool> {
        let mut is_sampled = vec![false; recording.events.len()];
        for &(_, event) in self.rows.keys() {
            is_sampled[event as usize] = true;
        }
        is_sampled
    }

    /// The raw frames that the counted stacks hold, in the order of their ids.
    pub(super) fn frames(&self, recording: &Recording) -> Vec<perf_ingest::FrameId> {
        let keys = self.rows.keys().map(|(key, _)| key).chain(self.waits.keys());
        let mut is_seen = Vec::new();
        let mut is_used = vec![false; recording.frames().len()];
        for Key { stack, .. } in keys {
            is_seen.resize(is_seen.len().max(stack.index() + 1), false);
            if !mem::replace(&mut is_seen[stack.index()], true) {
                recording.stack(*stack).iter().for_each(|frame| is_used[frame.index()] = true);
            }
        }
        recording.frames().map(|(id, _)| id).filter(|id| is_used[id.index()]).collect()
    }

    /// Adds each row to `stacks`, in which `resolved` gives the frame for each raw one.
    pub(super) fn fill(
        &self,
        recording: &Recording,
        resolved: &[Option<FrameId>],
        generated: &Generated,
        columns: &Columns,
        mut labeller: Labeller<'_>,
        stacks: &mut Stacks,
    ) -> Result<(), Overflow> {
        stacks.set_time_slices(self.time_slices)?;
        stacks.widen_slices(self.slicer.width())?;
        let mut values = vec![None; stacks.events().len()];
        let code_frames = generated.add_frames(stacks);
        let mut known_stacks = FxHashMap::default();
        let mut frames = Vec::new();
        let mut add_row = |key: Key, event, samples, values: &[Option<i64>]| {
            let stack = *known_stacks.entry((key.stack, key.code)).or_insert_with(|| {
                frames.clear();
                frames.extend(
                    recording.stack(key.stack).iter().flat_map(|raw| resolved[raw.index()]),
                );
                for (depth, code) in generated.list(key.code) {
                    frames[depth] = code_frames[code];
                }
                frames.reverse();
                stacks.add_stack(&frames)
            });
            let labels = labeller.labels(key.thread, event, columns, stacks);
            let time = key.slice.map(|slice| u64::from(slice) * self.slicer.width());
            stacks.add_samples(stack, labels, time, samples, values)
        };

        for (row, (&(key, event), sums)) in self.rows.iter().enumerate() {
            let computed = &self.computed[row * self.formulas.width()..];
            columns.of_samples(event as usize, sums.samples, sums.period, computed, &mut values);
            add_row(key, Some(event as usize), sums.samples.unsigned_abs(), &values)?;
        }
        for (&key, &(count, sums)) in &self.waits {
            columns.of_waits(sums, &mut values);
            add_row(key, None, count, &values)?;
        }
        Ok(())
    }
}
