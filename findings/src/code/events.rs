//! What a profile's events say about an instruction.

use crate::view::View;

/// A part of the name of each event whose samples fall in proportion to time.
const CLOCKS: [&str; 6] = ["clock", "cycles", "cpu", "samples", "wall", "instructions"];

/// What the costs of instructions measure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Measure {
    /// Samples of time, which land just after the instruction that the processor waited for.
    Time,
    /// Exact counts of instructions, in which the slowest counts as much as the fastest.
    Instructions,
    /// Misses, which only the rules about memory or about branches can explain.
    Misses(Miss),
}

/// Something that the processor guessed wrong or did not have at hand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Miss {
    Cache,
    Branch,
}

impl Measure {
    pub(crate) fn of(view: &View<'_>) -> Option<Self> {
        let name = view.inputs.profile.events()[view.inputs.event].name.as_str();
        if let Some(miss) =
            [Miss::Cache, Miss::Branch].into_iter().find(|it| it.is_counted_by(name))
        {
            Some(Self::Misses(miss))
        } else if name == "Ir" {
            Some(Self::Instructions)
        } else {
            let name = name.to_lowercase();
            (view.is_sampled() && CLOCKS.iter().any(|it| name.contains(it))).then_some(Self::Time)
        }
    }
}

impl Miss {
    /// Valgrind's names come first, and then perf's, which may have a modifier or a unit around them.
    fn is_counted_by(self, event: &str) -> bool {
        let (exact, parts): (&[_], &[_]) = match self {
            Self::Cache => (
                &["D1mr", "D1mw", "DLmr", "DLmw"],
                &["cache_misses", "dcache_load_misses", "LLC_load_misses", "LLC_store_misses"],
            ),
            Self::Branch => (&["Bcm", "Bim"], &["branch_misses"]),
        };
        exact.contains(&event) || parts.iter().any(|part| event.contains(part))
    }

    /// The indexes of the profile's events that count such misses.
    pub(crate) fn events(self, view: &View<'_>) -> Vec<usize> {
        let events = view.inputs.profile.events().iter().enumerate();
        // What misses Valgrind's last level has missed its first, and would count twice.
        let counting =
            events.filter(|(_, it)| self.is_counted_by(&it.name) && !it.name.starts_with("DL"));
        counting.map(|(index, _)| index).collect()
    }
}
