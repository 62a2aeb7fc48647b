//! Which of JFR's events are read, and the events of the profile that they add to.

use callgrind_fmt::{Aggregate, Event};

use crate::rewrite::{SAMPLES, described_event};

/// An event of the profile. Those that a recording has no cost for are left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Column {
    CpuTime,
    Samples,
    CpuTimeSamples,
    NativeSamples,
    WallSamples,
    Allocated,
    /// The same bytes as `Allocated`, measured another way. The two must never be added.
    AllocatedInTlabs,
    NativeAllocated,
    Live,
    LockWait,
    NativeLockWait,
    Parked,
    MonitorWait,
    Slept,
    FileWait,
    SocketWait,
    LongestWait,
    GcPause,
    Collections,
    Deoptimizations,
    Exceptions,
    ExceptionSamples,
    Errors,
}

impl Column {
    pub(super) fn event(self) -> Event {
        let measured = |name, unit| described_event(name, &format!("{name} ({unit})"));
        let time = |name| measured(name, "nanoseconds");
        let bytes = |name| measured(name, "bytes");
        let count = described_event;
        match self {
            Self::CpuTime => time("cpu_time"),
            Self::Samples => count(SAMPLES, "Samples in Java code"),
            Self::CpuTimeSamples => count("CpuTimeSamples", "Samples of CPU time"),
            Self::NativeSamples => {
                count("NativeSamples", "Samples in native methods, running or waiting")
            }
            Self::WallSamples => count("WallSamples", "Samples of threads, running or waiting"),
            Self::Allocated => bytes("allocated"),
            Self::AllocatedInTlabs => bytes("allocated_tlab"),
            Self::NativeAllocated => bytes("native_allocated"),
            Self::Live => bytes("live"),
            Self::LockWait => time("lock_wait"),
            Self::NativeLockWait => time("native_lock_wait"),
            Self::Parked => time("parked"),
            Self::MonitorWait => time("monitor_wait"),
            Self::Slept => time("slept"),
            Self::FileWait => time("file_wait"),
            Self::SocketWait => time("socket_wait"),
            Self::LongestWait => {
                let mut event = time("longest_wait");
                event.aggregate = Aggregate::Max;
                event
            }
            Self::GcPause => time("gc_pause"),
            Self::Collections => count("Collections", "Garbage collections"),
            Self::Deoptimizations => count("Deoptimizations", "Traps taken in compiled code"),
            Self::Exceptions => count("Exceptions", "All exceptions and errors created"),
            Self::ExceptionSamples => count("ExceptionSamples", "Exceptions recorded one by one"),
            Self::Errors => count("Errors", "Errors created"),
        }
    }
}

/// What one of JFR's events adds to a column.
#[derive(Clone, Copy, Debug)]
pub(super) enum Amount {
    One,
    /// The number of samples that this field says the event stands for.
    Samples(&'static str),
    /// The number of bytes in this field.
    Bytes(&'static str),
    /// The span of time in this field, in nanoseconds.
    Time(&'static str),
    /// The time between two of the JVM's samples of Java code.
    SamplingPeriod,
}

/// Where the value of a label comes from.
#[derive(Clone, Copy, Debug)]
pub(super) enum Label {
    /// The label `class` names the class in this field.
    Class(&'static str),
    /// The label `key` has the text of `field`.
    Text { key: &'static str, field: &'static str },
}

/// How one type of event is read.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cost {
    /// The first column names the kind of sample.
    pub(super) amounts: &'static [(Column, Amount)],
    pub(super) labels: &'static [Label],
    /// The name of the frame that has the cost, if it is the JVM's and not that of a stack.
    pub(super) frame: Option<&'static str>,
}

impl Cost {
    /// A sample of running code, of which it is not known how much time it stands for.
    pub(super) const SAMPLE: Self = Self::of(&[(Column::Samples, Amount::One)]);
    pub(super) const TIMED_SAMPLE: Self =
        Self::of(&[(Column::Samples, Amount::One), (Column::CpuTime, Amount::SamplingPeriod)]);
    pub(super) const WALL_SAMPLES: Self =
        Self::of(&[(Column::WallSamples, Amount::Samples("samples"))]);

    const fn of(amounts: &'static [(Column, Amount)]) -> Self {
        Self { amounts, labels: &[], frame: None }
    }

    const fn with(self, labels: &'static [Label]) -> Self {
        Self { labels, ..self }
    }

    pub(super) fn kind(self) -> Column {
        self.amounts[0].0
    }

    pub(super) fn columns(self) -> impl Iterator<Item = Column> {
        self.amounts.iter().map(|&(column, _)| column)
    }
}

/// What a type of event means here.
#[derive(Clone, Copy, Debug)]
pub(super) enum Meaning {
    Cost(Cost),
    /// A sample whose cost depends on the profiler that took it, and on the thread's state.
    ExecutionSample,
    /// The share of the machine that a thread has used of late.
    ThreadLoad,
    /// The number of exceptions since the JVM started.
    ExceptionCount,
    /// The JVM's sampler of CPU time could not keep up.
    LostSamples,
    /// The JVM's buffers overflowed, with events of any type.
    LostBytes,
    /// It may measure a cost that is not read, which is worth telling the user.
    Unread,
}

/// The meaning of the type of event with this name, or `None` if it says nothing about cost.
pub(super) fn meaning(name: &str) -> Option<Meaning> {
    Some(match name {
        "jdk.ExecutionSample" => Meaning::ExecutionSample,
        "jdk.ThreadCPULoad" => Meaning::ThreadLoad,
        "jdk.ExceptionStatistics" => Meaning::ExceptionCount,
        "jdk.CPUTimeSamplesLost" => Meaning::LostSamples,
        "jdk.DataLoss" => Meaning::LostBytes,
        // Traced methods and a program's own events nest, so their durations cannot be added.
        "jdk.MethodTrace" => Meaning::Unread,
        _ if !name.starts_with("jdk.") && !name.starts_with("profiler.") => Meaning::Unread,
        _ => Meaning::Cost(cost(name)?),
    })
}

fn cost(name: &str) -> Option<Cost> {
    use Amount::{Bytes, One, Time};
    use Column::*;
    use Label::{Class, Text};
    const DURATION: Amount = Time("duration");
    const OBJECT: &[Label] = &[Class("objectClass")];
    const MONITOR: &[Label] = &[Class("monitorClass")];
    const THROWN: &[Label] = &[Class("thrownClass")];

    Some(match name {
        "jdk.NativeMethodSample" => Cost::of(&[(NativeSamples, One)]),
        "jdk.CPUTimeSample" => {
            Cost::of(&[(CpuTime, Time("samplingPeriod")), (CpuTimeSamples, One)])
        }
        "profiler.WallClockSample" => Cost::WALL_SAMPLES,

        "jdk.ObjectAllocationSample" => Cost::of(&[(Allocated, Bytes("weight"))]).with(OBJECT),
        "jdk.ObjectAllocationInNewTLAB" => {
            Cost::of(&[(AllocatedInTlabs, Bytes("tlabSize"))]).with(OBJECT)
        }
        "jdk.ObjectAllocationOutsideTLAB" => {
            Cost::of(&[(AllocatedInTlabs, Bytes("allocationSize"))]).with(OBJECT)
        }
        "profiler.Malloc" => Cost::of(&[(NativeAllocated, Bytes("size"))]),
        "profiler.LiveObject" => Cost::of(&[(Live, Bytes("allocationSize"))]).with(OBJECT),

        "jdk.JavaMonitorEnter" => {
            Cost::of(&[(LockWait, DURATION), (LongestWait, DURATION)]).with(MONITOR)
        }
        "profiler.NativeLock" => Cost::of(&[(NativeLockWait, DURATION)]),
        "jdk.ThreadPark" => {
            Cost::of(&[(Parked, DURATION), (LongestWait, DURATION)]).with(&[Class("parkedClass")])
        }
        "jdk.JavaMonitorWait" => Cost::of(&[(MonitorWait, DURATION)]).with(MONITOR),
        "jdk.ThreadSleep" => Cost::of(&[(Slept, DURATION)]),
        "jdk.FileRead" | "jdk.FileWrite" | "jdk.FileForce" => Cost::of(&[(FileWait, DURATION)]),
        "jdk.SocketRead" | "jdk.SocketWrite" => Cost::of(&[(SocketWait, DURATION)]),

        "jdk.GarbageCollection" => Cost {
            amounts: &[(GcPause, Time("sumOfPauses")), (Collections, One)],
            labels: &[
                Text { key: "collector", field: "name" },
                Text { key: "cause", field: "cause" },
            ],
            frame: Some(stacks::Function::GARBAGE_COLLECTOR),
        },
        "jdk.Deoptimization" => Cost::of(&[(Deoptimizations, One)]).with(&[
            Text { key: "reason", field: "reason" },
            Text { key: "action", field: "action" },
        ]),
        "jdk.JavaExceptionThrow" => Cost::of(&[(ExceptionSamples, One)]).with(THROWN),
        "jdk.JavaErrorThrow" => Cost::of(&[(Errors, One)]).with(THROWN),
        _ => return None,
    })
}
