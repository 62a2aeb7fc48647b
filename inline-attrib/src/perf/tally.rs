//! Adds up samples by their raw stack.

use callgrind_fmt::Overflow;
use indexmap::IndexSet;
use perf_ingest::{Recording, Sample, StackId, ThreadId};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Split;
use super::columns::{self, Columns};
use super::generated::{CodeList, Generated};
use stacks::{Frame, FrameId, Function, Scope, Stacks, Task};

/// What makes samples the same.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    stack: StackId,
    /// Only when tasks are kept apart.
    thread: Option<ThreadId>,
    code: CodeList,
}

pub(super) struct Tally {
    columns: Columns,
    split: Option<Split>,
    keys: IndexSet<Key, FxBuildHasher>,
    /// By stack, the key that it last had and that key's row. It saves most samples a hash.
    last_rows: Vec<Option<(Key, usize)>>,
    /// By event and then by key, since text input names an event only with its first sample.
    periods: Vec<Vec<i64>>,
    samples: Vec<i64>,
    /// A row of the columns' computed values for each key.
    computed: Vec<Option<i64>>,
}

impl Tally {
    pub(super) fn new(columns: Columns, split: Option<Split>) -> Self {
        let (keys, last_rows, periods, samples, computed) = Default::default();
        Self { columns, split, keys, last_rows, periods, samples, computed }
    }

    pub(super) fn columns(&self) -> &Columns {
        &self.columns
    }

    pub(super) fn add(&mut self, sample: &Sample<'_>, code: CodeList) -> Result<(), Overflow> {
        let key = Key { stack: sample.stack, thread: self.split.map(|_| sample.thread), code };
        let row = match grown_to(&mut self.last_rows, sample.stack.index()) {
            Some((last, row)) if *last == key => *row,
            other => other.insert((key, self.keys.insert_full(key).0)).1,
        };
        *grown_to(&mut self.samples, row) += 1;
        let period = grown_to(grown_to(&mut self.periods, sample.event), row);
        *period = period.checked_add_unsigned(sample.period).ok_or(Overflow)?;
        let width = self.columns.width();
        self.computed.resize(self.keys.len() * width, None);
        self.columns.combine(&mut self.computed[row * width..], sample)
    }

    /// The raw frames that the counted stacks hold, in the order of their ids.
    pub(super) fn frames(&self, recording: &Recording) -> Vec<perf_ingest::FrameId> {
        let mut is_used = vec![false; recording.frames().len()];
        for frame in self.keys.iter().flat_map(|key| recording.stack(key.stack)) {
            is_used[frame.index()] = true;
        }
        recording.frames().map(|(id, _)| id).filter(|id| is_used[id.index()]).collect()
    }

    /// Adds each counted stack to `stacks`, in which `resolved` gives the frame for each raw one.
    pub(super) fn fill(
        &self,
        recording: &Recording,
        resolved: &[Option<FrameId>],
        generated: &Generated,
        stacks: &mut Stacks,
    ) -> Result<(), Overflow> {
        let events: Vec<_> = columns::sampled(recording).collect();
        let shown: Vec<_> = self.columns.shown(&columns::recorded_events(recording)).collect();
        let tasks = self.add_tasks(recording, stacks);
        let code_frames = generated.add_frames(stacks);
        let (mut stack, mut values) = (Vec::new(), Vec::new());
        for (row, key) in self.keys.iter().enumerate() {
            stack.clear();
            stack.extend(recording.stack(key.stack).iter().flat_map(|raw| resolved[raw.index()]));
            for (depth, code) in generated.list(key.code) {
                stack[depth] = code_frames[code];
            }
            stack.extend(key.thread.map(|thread| tasks[&thread]));
            stack.reverse();

            values.clear();
            values.extend(events.iter().map(|&event| self.periods.get(event)?.get(row).copied()));
            values.push(Some(self.samples[row]));
            values.extend(shown.iter().map(|at| self.computed[row * self.columns.width() + at]));
            stacks.add(&stack, &values)?;
        }
        Ok(())
    }

    /// Gives each thread the frame of its task. A task goes by the last name that it had, and a
    /// process by that of its main thread if that has samples.
    fn add_tasks(
        &self,
        recording: &Recording,
        stacks: &mut Stacks,
    ) -> FxHashMap<ThreadId, FrameId> {
        let by_thread = self.split == Some(Split::Thread);
        let task_of = |&id: &ThreadId| {
            let thread = recording.thread(id);
            (thread.pid, by_thread.then_some(thread.tid))
        };
        let mut threads: Vec<_> = self.keys.iter().flat_map(|key| key.thread).collect();
        threads.sort_by_key(|id| (task_of(id), recording.thread(*id).tid == task_of(id).0, *id));
        threads.dedup();

        let mut frames = FxHashMap::default();
        for members in threads.chunk_by(|a, b| task_of(a) == task_of(b)) {
            let named = &members[members.len() - 1];
            let ((pid, tid), command) = (task_of(named), recording.thread(*named).comm.clone());
            let label = match tid {
                Some(tid) => format!("{command} ({pid}/{tid})"),
                None => format!("{command} ({pid})"),
            };
            let frame = Frame::new(None, None, vec![Scope::of(Function::new(label))]);
            let frame = stacks.add_frame(frame);
            stacks.tasks.insert(frame, Task { pid, tid, command });
            frames.extend(members.iter().map(|&thread| (thread, frame)));
        }
        frames
    }
}

pub(super) fn grown_to<T: Default>(items: &mut Vec<T>, index: usize) -> &mut T {
    if items.len() <= index {
        items.resize_with(index + 1, T::default);
    }
    &mut items[index]
}
