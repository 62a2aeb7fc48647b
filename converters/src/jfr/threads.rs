//! The threads of one run: their names, and since when each is known.

use rustc_hash::FxHashMap;
use stacks::Labels;

use super::chunk::{Chunk, Value};

/// The key of a thread among the constants. Unlike other keys, it holds for the whole run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct ThreadId(pub(super) u64);

/// The thread that an event is about.
pub(super) fn thread_of<'a>(event: &Value<'a>) -> Option<(ThreadId, Value<'a>)> {
    let thread = event.field("sampledThread").or_else(|| event.field("eventThread"))?;
    Some((ThreadId(thread.key?), thread))
}

/// `labels` with the system's id of a thread, which a virtual thread lacks, and its name in Java.
pub(super) fn with_thread(labels: Labels, thread: &Value<'_>) -> Labels {
    let id = thread.field("osThreadId").and_then(Value::long).filter(|&id| id > 0);
    let name = |field| thread.text_of(field).filter(|name| !name.is_empty());
    let is_virtual = thread.field("virtual").and_then(Value::number) == Some(1);
    let unnamed = if is_virtual { "(virtual)" } else { "" };
    labels.with_thread(id, name("javaName").or_else(|| name("osName")).unwrap_or(unnamed.into()))
}

/// What is known of the threads' lives. Times are in nanoseconds since 1970.
#[derive(Default)]
pub(super) struct Threads {
    starts: FxHashMap<ThreadId, u64>,
    first_allocations: FxHashMap<ThreadId, u64>,
    first_in_java: FxHashMap<ThreadId, u64>,
}

impl Threads {
    /// Looks ahead in a chunk, whose events are not in the order of time.
    pub(super) fn update(&mut self, chunk: &Chunk<'_>) {
        for event in chunk.events_of("jdk.ThreadStart") {
            let thread = event.field("thread").and_then(|thread| thread.key);
            self.starts.extend(thread.map(ThreadId).zip(event.start_time()));
        }
        for event in chunk.events_of("jdk.ObjectAllocationSample") {
            keep_earliest(&mut self.first_allocations, &event);
        }
    }

    /// Takes note of an event that has a Java stack.
    pub(super) fn saw_in_java(&mut self, event: &Value<'_>) {
        keep_earliest(&mut self.first_in_java, event);
    }

    /// An allocation sample weighs all that its thread has allocated since the last one. So the
    /// first includes the time before the recording, unless the thread is younger than that.
    pub(super) fn weighs_earlier_bytes(&self, sample: &Value<'_>) -> bool {
        thread_of(sample).is_some_and(|(thread, _)| {
            self.first_allocations.get(&thread).copied() == sample.start_time()
                && !self.starts.contains_key(&thread)
        })
    }

    /// The earliest time at which a thread is known to have existed, in a recording that began at
    /// `beginning`. It is `None` for a thread that was never seen in Java code, such as a compiler's.
    pub(super) fn alive_since(&self, thread: ThreadId, beginning: u64) -> Option<u64> {
        let first_seen = *self.first_in_java.get(&thread)?;
        let records_starts = !self.starts.is_empty();
        let otherwise = if records_starts { beginning } else { first_seen };
        Some(self.starts.get(&thread).map_or(otherwise, |&start| start.min(first_seen)))
    }
}

fn keep_earliest(times: &mut FxHashMap<ThreadId, u64>, event: &Value<'_>) {
    if let Some(((thread, _), time)) = thread_of(event).zip(event.start_time()) {
        let earliest = times.entry(thread).or_insert(time);
        *earliest = time.min(*earliest);
    }
}
