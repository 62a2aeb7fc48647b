//! Gives each row the labels of its process, its thread and its event.

use perf_ingest::{Recording, ThreadId};
use rustc_hash::FxHashMap;
use stacks::{Labels, LabelsId, Stacks};

use super::columns::Columns;

pub(super) struct Labeller<'a> {
    recording: &'a Recording,
    /// Whether the recording's process ids are to be believed.
    has_processes: bool,
    /// For each process, its main thread under each of the names that it had, oldest first.
    main_threads: FxHashMap<i32, Vec<ThreadId>>,
    known: FxHashMap<(ThreadId, Option<usize>), LabelsId>,
}

impl<'a> Labeller<'a> {
    /// Text may name only threads. Its rows then get no process, unless `needs_processes` has each
    /// thread stand for one.
    pub(super) fn new(recording: &'a Recording, needs_processes: bool) -> Self {
        let mut main_threads = FxHashMap::<_, Vec<_>>::default();
        for (id, thread) in recording.threads().filter(|(_, thread)| thread.pid == thread.tid) {
            main_threads.entry(thread.pid).or_default().push(id);
        }
        let has_processes = needs_processes || !recording.lacks_pids;
        Self { recording, has_processes, main_threads, known: FxHashMap::default() }
    }

    /// The labels for the samples of `event` in a thread, or with `None` for its waits.
    pub(super) fn labels(
        &mut self,
        id: ThreadId,
        event: Option<usize>,
        columns: &Columns,
        stacks: &mut Stacks,
    ) -> LabelsId {
        if let Some(&labels) = self.known.get(&(id, event)) {
            return labels;
        }
        let thread = self.recording.thread(id);
        let known_id = |id: i32| (id >= 0).then_some(i64::from(id));
        let mut labels = Labels::default();
        if thread.tid >= 0 || !thread.comm.is_empty() {
            labels = labels.with_thread(known_id(thread.tid), &thread.comm);
            if self.has_processes {
                labels = labels.with_process(known_id(thread.pid), self.process_name(id));
            }
        }
        labels.sampled = columns.source_name(event).map(str::to_owned);
        let labels = stacks.add_labels(labels);
        self.known.insert((id, event), labels);
        labels
    }

    /// A process goes by the name that its main thread had when this thread was first seen.
    fn process_name(&self, id: ThreadId) -> &'a str {
        let main_threads = self.main_threads.get(&self.recording.thread(id).pid);
        let main = main_threads.map(|ids| {
            let earlier = ids.partition_point(|&main| main <= id);
            ids[earlier.saturating_sub(1)]
        });
        &self.recording.thread(main.unwrap_or(id)).comm
    }
}
