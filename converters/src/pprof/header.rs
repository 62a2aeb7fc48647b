//! What a profile keeps of pprof's header, so that it can be written back.
//!
//! pprof merges or compares two profiles only if they have the same type of period, and the same
//! sample types in the same order.

use callgrind_fmt::{Caveat, Header};
use stacks::Stacks;

/// Followed by `PERIOD UNIT of TYPE`.
const PERIOD: &str = "pprof period: ";
/// Followed by the names of the events, in the order of the sample types.
const ORDER: &str = "pprof events: ";

/// How much of what lies between two samples.
pub(super) struct Period {
    pub(super) amount: i64,
    pub(super) name: String,
    pub(super) unit: String,
}

impl Period {
    pub(super) fn save(&self, stacks: &mut Stacks) {
        let Self { amount, name, unit } = self;
        stacks.describe(PERIOD, &format!("{amount} {unit} of {name}"));
    }

    pub(super) fn of(stacks: &Stacks) -> Option<Self> {
        let text = stacks.described(PERIOD).next()?;
        let (amount, kind) = text.split_once(' ')?;
        let (unit, name) = kind.split_once(" of ")?;
        Some(Self { amount: amount.parse().ok()?, name: name.into(), unit: unit.into() })
    }
}

/// `types` has the index of each event's sample type.
pub(super) fn save_order(stacks: &mut Stacks, types: &[usize]) {
    if !types.is_sorted() {
        let mut names = Vec::from_iter(types.iter().zip(stacks.events().iter()));
        names.sort_by_key(|&(index, _)| index);
        let names = Vec::from_iter(names.iter().map(|(_, event)| event.name.as_str())).join(" ");
        stacks.describe(ORDER, &names);
    }
}

/// Sorts indexes of events as their sample types were.
pub(super) fn restore_order(stacks: &Stacks, events: &mut [usize]) {
    let Some(order) = stacks.described(ORDER).next() else { return };
    events.sort_by_key(|&event| {
        let position = order.split(' ').position(|name| name == stacks.events()[event].name);
        position.unwrap_or(usize::MAX)
    });
}

/// The comments that carry a profile's caveats, and say whether it is a sum of runs.
pub(super) fn comments(stacks: &Stacks) -> Vec<String> {
    let lines = stacks.caveats.iter().map(Caveat::to_description);
    let runs = stacks.has_runs().then(|| Header::RUNS.to_owned());
    lines.map(|line| line.to_str().into_owned()).chain(runs).collect()
}
