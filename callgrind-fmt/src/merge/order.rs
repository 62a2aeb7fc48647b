//! The order of events in a merge of profiles that list different ones.
//!
//! The first event is the one that viewers show by default, so it should be the main one. The order
//! cannot be taken from the inputs, since neither their order nor their grouping may matter. So
//! events are ranked by name, and the highest of those that lead an input leads the result.

use std::collections::BTreeSet;

use crate::Event;

/// The main events of Valgrind, perf and the runtimes.
const FIRST: [&str; 16] = [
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
    "cpu_time",
    "cpu",
    "time",
];

/// The count of samples, and the events that the converters put after it.
const LAST: [&str; 14] = [
    "Samples",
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
enum Rank<'a> {
    First(usize),
    ByName(&'a str),
    Last(usize),
}

/// Puts `events` in order. `leaders` are the names of the inputs' first events.
pub(super) fn sort(events: &mut [Event], leaders: &BTreeSet<String>) {
    let leader = leaders.iter().min_by_key(|name| rank(name));
    let follows = |event: &Event| Some(&event.name) != leader;
    events.sort_by(|a, b| (follows(a), rank(&a.name)).cmp(&(follows(b), rank(&b.name))));
}

fn rank(name: &str) -> Rank<'_> {
    let position_in = |names: &[&str]| names.iter().position(|known| *known == name);
    match (position_in(&FIRST), position_in(&LAST)) {
        (Some(position), _) => Rank::First(position),
        (_, Some(position)) => Rank::Last(position),
        _ => Rank::ByName(name),
    }
}
