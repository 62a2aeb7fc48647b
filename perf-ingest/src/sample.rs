//! What the readers hand to their caller, one at a time.

use crate::recording::{Event, EventKind, Recording, StackId, ThreadId};

/// `perf record --off-cpu` gives its sums a time near the end of the 64-bit range, which no clock
/// reaches.
const FIRST_DUMMY_TIME: u64 = 1 << 63;

pub(crate) type Sink<'a> = &'a mut dyn FnMut(&Sample<'_>, &Recording);

/// One sample of one event, or a wait if [`Options::waits`](crate::Options::waits) asks for them.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Sample<'a> {
    /// An index into [`Recording::events`]. It means nothing unless [`Sample::is_sampled`].
    pub event: usize,
    /// How much of the event this sample stands for.
    pub period: u64,
    /// Where the sample fell.
    pub stack: StackId,
    /// The thread that was running, or waiting.
    pub thread: ThreadId,
    /// Nanoseconds on the recording's clock. For a wait, this is when it ended.
    pub time: Option<u64>,
    /// A value for each of [`Options::fields`](crate::Options::fields) that the sample has.
    pub values: &'a [Option<i64>],
    /// The time that the thread spent off its CPU at this stack.
    pub wait: Option<Wait>,
}

impl Sample<'_> {
    /// Whether perf took this sample. If not, it is a wait that was found between two switches.
    pub fn is_sampled(&self) -> bool {
        self.wait.is_none_or(|wait| matches!(wait.kind, WaitKind::Sampled | WaitKind::Summed))
    }

    /// Marks a sample of `perf record --off-cpu` as the wait that it is.
    #[inline]
    pub(crate) fn of(self, event: &Event) -> Self {
        if event.kind != EventKind::OffCpu {
            return self;
        }
        let time = self.time.filter(|&time| is_real_time(time));
        let kind = if time.is_some() { WaitKind::Sampled } else { WaitKind::Summed };
        Self { time, wait: Some(Wait { nanoseconds: self.period, kind }), ..self }
    }
}

/// Time that a thread spent off its CPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Wait {
    /// How long it lasted, within the selected spans of time.
    pub nanoseconds: u64,
    /// What is known about it.
    pub kind: WaitKind,
}

/// The sorts of [`Wait`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum WaitKind {
    /// The thread gave up its CPU, to sleep or to wait for a lock or a device.
    Blocked,
    /// The thread could have run on, but lost its CPU to another.
    Preempted,
    /// One wait that `perf record --off-cpu` measured.
    Sampled,
    /// The sum of any number of waits that `perf record --off-cpu` measured. It has no time.
    Summed,
}

pub(crate) fn is_real_time(time: u64) -> bool {
    time < FIRST_DUMMY_TIME
}
