//! Which of JFR's events are read, and the events of the profile that they add to.

use callgrind_fmt::{Aggregate, Event};

use crate::rewrite::{SAMPLES, described_event};

/// An event of the profile. Those that a recording has no cost for are left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Column {
    Samples,
    CpuTime,
    CpuTimeSamples,
    NativeSamples,
    WallSamples,
    Allocated,
    /// The same bytes as `Allocated`, measured another way. The two must never be added.
    AllocatedInTlabs,
    LockWait,
    Parked,
    MonitorWait,
    Slept,
    LongestWait,
}

impl Column {
    pub(super) fn event(self) -> Event {
        let (name, description) = match self {
            Self::Samples => (SAMPLES, "Samples in Java code"),
            Self::CpuTime => ("cpu_time", "cpu_time (nanoseconds)"),
            Self::CpuTimeSamples => ("CpuTimeSamples", "Samples of CPU time"),
            Self::NativeSamples => {
                ("NativeSamples", "Samples in native methods, running or waiting")
            }
            Self::WallSamples => ("WallSamples", "Samples of threads, running or waiting"),
            Self::Allocated => ("allocated", "allocated (bytes)"),
            Self::AllocatedInTlabs => ("allocated_tlab", "allocated_tlab (bytes)"),
            Self::LockWait => ("lock_wait", "lock_wait (nanoseconds)"),
            Self::Parked => ("parked", "parked (nanoseconds)"),
            Self::MonitorWait => ("monitor_wait", "monitor_wait (nanoseconds)"),
            Self::Slept => ("slept", "slept (nanoseconds)"),
            Self::LongestWait => ("longest_wait", "longest_wait (nanoseconds)"),
        };
        let mut event = described_event(name, description);
        if self == Self::LongestWait {
            event.aggregate = Aggregate::Max;
        }
        event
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
}

/// How one type of event is read.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cost {
    pub(super) amounts: &'static [(Column, Amount)],
    /// The field with the class that was allocated or waited for.
    pub(super) class_field: Option<&'static str>,
}

impl Cost {
    pub(super) fn columns(self) -> impl Iterator<Item = Column> {
        self.amounts.iter().map(|&(column, _)| column)
    }
}

/// What a type of event means here.
#[derive(Clone, Copy, Debug)]
pub(super) enum Meaning {
    Cost(Cost),
    /// The JVM's sampler could not keep up.
    LostSamples,
    /// The JVM's buffers overflowed, with events of any type.
    LostBytes,
    /// It measures a cost that is not read, which is worth telling the user.
    Unread,
}

/// The meaning of the type of event with this name, or `None` if it says nothing about cost.
pub(super) fn meaning(name: &str) -> Option<Meaning> {
    use Amount::{Bytes, One, Time};
    const DURATION: Amount = Time("duration");

    let (amounts, class_field): (&[_], _) = match name {
        "jdk.ExecutionSample" => (&[(Column::Samples, One)], None),
        "jdk.NativeMethodSample" => (&[(Column::NativeSamples, One)], None),
        "jdk.CPUTimeSample" => {
            (&[(Column::CpuTime, Time("samplingPeriod")), (Column::CpuTimeSamples, One)], None)
        }
        "profiler.WallClockSample" => (&[(Column::WallSamples, Amount::Samples("samples"))], None),
        "jdk.ObjectAllocationSample" => {
            (&[(Column::Allocated, Bytes("weight"))], Some("objectClass"))
        }
        "jdk.ObjectAllocationInNewTLAB" => {
            (&[(Column::AllocatedInTlabs, Bytes("tlabSize"))], Some("objectClass"))
        }
        "jdk.ObjectAllocationOutsideTLAB" => {
            (&[(Column::AllocatedInTlabs, Bytes("allocationSize"))], Some("objectClass"))
        }
        "jdk.JavaMonitorEnter" => {
            (&[(Column::LockWait, DURATION), (Column::LongestWait, DURATION)], Some("monitorClass"))
        }
        "jdk.ThreadPark" => {
            (&[(Column::Parked, DURATION), (Column::LongestWait, DURATION)], Some("parkedClass"))
        }
        "jdk.JavaMonitorWait" => (&[(Column::MonitorWait, DURATION)], Some("monitorClass")),
        "jdk.ThreadSleep" => (&[(Column::Slept, DURATION)], None),
        "jdk.CPUTimeSamplesLost" => return Some(Meaning::LostSamples),
        "jdk.DataLoss" => return Some(Meaning::LostBytes),
        "jdk.FileRead"
        | "jdk.FileWrite"
        | "jdk.FileForce"
        | "jdk.SocketRead"
        | "jdk.SocketWrite"
        | "jdk.MethodTrace"
        | "profiler.Malloc"
        | "profiler.LiveObject"
        | "profiler.NativeLock" => {
            return Some(Meaning::Unread);
        }
        _ => return None,
    };
    Some(Meaning::Cost(Cost { amounts, class_field }))
}
