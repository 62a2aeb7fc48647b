//! Pairs the context switches of each thread into waits.
//!
//! A wait lasts from the record that switches a thread out to the one that switches it in again.
//! Its stack is that of the `context-switches` or `sched:sched_switch` sample that the kernel takes
//! just before the first of the two. With deferred call chains that sample is complete only when
//! the thread returns to user code, so a wait that ends without a stack is held back for a while.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use crate::error::{Error, Warning};
use crate::filter::Filter;
use crate::recording::{RawFrame, Recording, StackId, ThreadId};
use crate::sample::{Sample, Sink, Wait, WaitKind};

/// The name of the only frame of a wait whose stack was not recorded.
const NO_STACK: &str = "[waiting, no stack]";

/// At most this many waits, of all threads together, are held back for their stacks.
const MOST_HELD: usize = 1 << 16;

/// The thread that runs on a CPU when no other does.
const IDLE_TID: i32 = 0;

/// A `PERF_RECORD_SWITCH` or `PERF_RECORD_SWITCH_CPU_WIDE`.
#[derive(Clone, Copy)]
pub(crate) struct Switch {
    pub(crate) tid: i32,
    pub(crate) thread: ThreadId,
    pub(crate) cpu: Option<u32>,
    pub(crate) time: u64,
    pub(crate) direction: Direction,
}

/// Whether a thread gets a CPU or leaves it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    In,
    Out { is_preempted: bool },
}

/// The sample that shows where a thread left its CPU.
#[derive(Clone, Copy)]
pub(crate) struct SwitchSample {
    pub(crate) event: usize,
    pub(crate) stack: StackId,
}

/// A wait that has begun.
#[derive(Clone, Copy)]
struct Begun {
    out: Switch,
    sample: Option<SwitchSample>,
    /// How often records had been lost by then.
    losses: u64,
}

#[derive(Default)]
struct ThreadState {
    /// The sample for the next switch out.
    sample: Option<SwitchSample>,
    waiting: Option<Begun>,
    /// The time of the latest switch in, which a sample that is not late cannot precede.
    running_since: u64,
    /// Waits that have ended but may still get a stack, oldest first, each with its end.
    held: VecDeque<(Begun, u64)>,
}

/// Follows which threads are off their CPUs. Its memory follows the number of living threads.
#[derive(Default)]
pub(crate) struct Waits {
    threads: FxHashMap<i32, ThreadState>,
    /// Waits that are ready for the sink, each with its end.
    ended: Vec<(Begun, u64)>,
    held: usize,
    losses: u64,
    /// Whether the input shows the birth of threads, which tells a new one from one that waited.
    shows_forks: bool,
    open_at_start: u64,
    open_at_end: u64,
    unpaired: u64,
    across_losses: u64,
}

impl Waits {
    /// Notes that the input has a record for the birth of each thread.
    pub(crate) fn expect_forks(&mut self) {
        self.shows_forks = true;
    }

    /// Notes a thread that was born during the recording. Its first switch in ends no wait.
    pub(crate) fn thread_started(&mut self, tid: i32) {
        self.thread_exited(tid);
        self.threads.insert(tid, ThreadState::default());
    }

    pub(crate) fn thread_exited(&mut self, tid: i32) {
        if let Some(state) = self.threads.remove(&tid) {
            // A thread runs when it exits, so the end of its last wait must have been lost.
            self.unpaired += u64::from(state.waiting.is_some());
            self.held -= state.held.len();
            self.ended.extend(state.held);
        }
    }

    /// Notes that the kernel dropped some records, which may have been switches.
    pub(crate) fn records_lost(&mut self) {
        self.losses += 1;
    }

    /// Gives a stack to the first switch out of thread `tid` that follows `time`.
    pub(crate) fn sample(&mut self, tid: i32, time: u64, sample: SwitchSample) {
        let state = self.threads.entry(tid).or_default();
        while let Some((mut wait, end)) = state.held.pop_front() {
            self.held -= 1;
            let is_its_wait = time <= wait.out.time;
            wait.sample = is_its_wait.then_some(sample);
            self.ended.push((wait, end));
            if is_its_wait {
                return;
            }
        }
        match &mut state.waiting {
            Some(wait) if time <= wait.out.time => wait.sample = Some(sample),
            _ if time >= state.running_since => state.sample = Some(sample),
            _ => {}
        }
    }

    pub(crate) fn switch(&mut self, switch: Switch) {
        // The kernel no longer knows the id of a thread that has been reaped, and writes -1.
        if switch.tid <= IDLE_TID {
            return;
        }
        let is_known = self.threads.contains_key(&switch.tid);
        let state = self.threads.entry(switch.tid).or_default();
        if switch.direction != Direction::In {
            let begun = Begun { out: switch, sample: state.sample.take(), losses: self.losses };
            self.unpaired += u64::from(state.waiting.replace(begun).is_some());
            return;
        }

        let was_running = state.running_since > 0 || state.sample.take().is_some();
        state.running_since = switch.time;
        let Some(wait) = state.waiting.take() else {
            self.open_at_start += u64::from(!is_known);
            self.unpaired += u64::from(was_running);
            return;
        };
        self.across_losses += u64::from(wait.losses != self.losses);
        state.held.push_back((wait, switch.time));
        self.held += 1;
        if wait.sample.is_some() || self.held > MOST_HELD {
            self.held -= state.held.len();
            self.ended.extend(std::mem::take(&mut state.held));
        }
    }

    /// Ends the waits that are still open at `end`, the last moment of the recording.
    pub(crate) fn end_all(&mut self, end: u64) {
        let mut threads = Vec::from_iter(self.threads.drain());
        threads.sort_unstable_by_key(|&(tid, _)| tid);
        for (_, state) in threads {
            self.ended.extend(state.held);
            match state.waiting {
                Some(wait) if wait.losses == self.losses => {
                    self.open_at_end += 1;
                    self.ended.push((wait, end));
                }
                Some(_) => self.unpaired += 1,
                None => {}
            }
        }
        self.held = 0;
    }

    /// Gives `sink` the selected parts of the waits that have ended.
    pub(crate) fn deliver(
        &mut self,
        filter: &mut Filter,
        recording: &mut Recording,
        sink: Sink<'_>,
    ) -> Result<(), Error> {
        for (Begun { out, sample, .. }, end) in self.ended.drain(..) {
            let SwitchSample { event, stack } =
                sample.unwrap_or_else(|| SwitchSample { event: 0, stack: no_stack(recording) });
            let kind = match out.direction {
                Direction::Out { is_preempted: true } => WaitKind::Preempted,
                _ => WaitKind::Blocked,
            };
            for part in filter.parts_of_wait(recording, out.thread, out.cpu, out.time..end)? {
                let wait = Some(Wait { nanoseconds: part.end - part.start, kind });
                let (thread, time) = (out.thread, Some(part.end));
                sink(
                    &Sample { event, period: 0, stack, thread, time, values: &[], wait },
                    recording,
                );
            }
        }
        Ok(())
    }

    pub(crate) fn warnings(&self) -> impl Iterator<Item = Warning> {
        let open = Warning::OpenWaits {
            at_start: self.open_at_start,
            at_end: self.open_at_end,
            may_be_new_threads: !self.shows_forks,
        };
        let lost =
            Warning::LostWaits { unpaired: self.unpaired, across_losses: self.across_losses };
        let open = (self.open_at_start + self.open_at_end > 0).then_some(open);
        let lost = (self.unpaired + self.across_losses > 0).then_some(lost);
        open.into_iter().chain(lost)
    }
}

fn no_stack(recording: &mut Recording) -> StackId {
    let symbol = Some(recording.intern_symbol(NO_STACK));
    let frame = recording.intern_frame(RawFrame { symbol, ..RawFrame::unmapped(0) });
    recording.intern_stack(&[frame])
}
