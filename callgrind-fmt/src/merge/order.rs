//! The order of events in a merge of profiles that list different ones.
//!
//! The first event is the one that viewers show by default, so it should be the main one. The order
//! cannot be taken from the inputs, since neither their order nor their grouping may matter.

/// The main events of Valgrind and perf.
const FIRST: [&str; 13] = [
    "Ir",
    "Dr",
    "Dw",
    "I1mr",
    "D1mr",
    "D1mw",
    "ILmr",
    "DLmr",
    "DLmw",
    "cycles",
    "cpu_clock",
    "task_clock",
    "instructions",
];

/// The count of samples, and the events that the converters put after it.
const LAST: [&str; 15] = [
    "Samples",
    "cpu_time",
    "CpuTimeSamples",
    "NativeSamples",
    "WallSamples",
    "allocated",
    "allocated_tlab",
    "lock_wait",
    "parked",
    "monitor_wait",
    "slept",
    "off_cpu",
    "preempted",
    "wall",
    "longest_wait",
];

/// Where an event goes. The variants are in the order of the columns.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rank<'a> {
    First(usize),
    ByName(&'a str),
    Last(usize),
}

pub(super) fn rank(name: &str) -> Rank<'_> {
    let position_in = |names: &[&str]| names.iter().position(|known| *known == name);
    match (position_in(&FIRST), position_in(&LAST)) {
        (Some(position), _) => Rank::First(position),
        (_, Some(position)) => Rank::Last(position),
        _ => Rank::ByName(name),
    }
}
