//! What keeps a gate from passing, besides a cost that is above its limit.

use std::fmt;

use callgrind_fmt::{Caveat, Side};

use super::Limit;
use crate::comparison::Comparison;
use crate::delta::{BySide, SIDES};

/// Losing less than this share of the samples moves a total by less than its noise.
const MAX_LOST_SHARE: f64 = 0.01;
/// Time without samples is in the total, but once it is most of it, no function's cost is known.
const MAX_UNSAMPLED_SHARE: f64 = 0.5;

/// Something that a gate needs and that was not measured.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Gap {
    /// The run of this name says itself that it is not a whole and successful one.
    Caveat(String, Caveat),
    /// A profile of this side has no cost in any event.
    NothingCollected(Side),
    /// A profile of this side lacks the limited event.
    EventMissing(Side, String),
    /// The limited event has a total of 0 in a new profile, and not in the old ones.
    EventEmpty(String),
    /// A total fell by more than the limit, as it does when a program dies early.
    Fall {
        /// The event.
        event: String,
        /// The share of the old total that is gone.
        share: f64,
        /// How far it may fall.
        limit: Limit,
    },
    /// The guarded function is in no new profile.
    FunctionGone(String),
    /// The graph only bounds the cost of the guarded function, and the limit lies within the bounds.
    OnlyBounds(String),
    /// The guarded function is measured within a selection of stacks, which are partly estimates.
    Estimated(String),
    /// One side shows inlined copies of the guarded function, and the other cannot show any.
    CopiesHidden(String),
    /// The limited minimum, maximum or ratio has no value on one side.
    NoValue(String),
    /// The new build did not run the benchmark.
    BenchmarkMissing,
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.describe(&str::to_owned))
    }
}

impl Gap {
    /// A clause that says what is missing. Names and paths go through `quote`.
    pub fn describe(&self, quote: &dyn Fn(&str) -> String) -> String {
        match self {
            Self::Caveat(run, Caveat::CutOff) => {
                format!("the profile in {} is cut off or damaged", quote(run))
            }
            Self::Caveat(run, Caveat::NoExit) => format!(
                "in {}, the program never reached exit, so it crashed or was killed",
                quote(run)
            ),
            Self::Caveat(run, caveat) => {
                format!("in {}, {}", quote(run), quote(&caveat.to_string()))
            }
            Self::NothingCollected(side) => format!("the {side} profile holds no cost at all"),
            Self::EventMissing(side, event) => {
                format!("the {side} profile lacks the event {}", quote(event))
            }
            Self::EventEmpty(event) => format!("the new profile has no {} at all", quote(event)),
            Self::Fall { event, share, limit } => format!(
                "the total of {} fell by {:.2}%, which is more than the limit of {limit}, so the \
                 program may have ended early",
                quote(event),
                100.0 * share
            ),
            Self::FunctionGone(function) => {
                format!("the guarded function {} is not in the new profile", quote(function))
            }
            Self::OnlyBounds(function) => format!(
                "{} is in a recursion, where a profile without stacks only bounds its cost, and the \
                 bounds do not settle the limit",
                quote(function)
            ),
            Self::Estimated(function) => format!(
                "the cost of {} within a selection is an estimate, since Valgrind's contexts do not \
                 tell all call sites apart; limit it without the selection",
                quote(function)
            ),
            Self::CopiesHidden(function) => format!(
                "{} is inlined, and one side lacks the debug info to show its copies",
                quote(function)
            ),
            Self::NoValue(event) => {
                format!("the limited {} has no value on one side", quote(event))
            }
            Self::BenchmarkMissing => "the benchmark is missing from the new run".to_owned(),
        }
    }
}

/// The gaps that the runs' own caveats open. `names` says what to call each run.
pub(super) fn of_caveats(comparison: &Comparison<'_>, names: &BySide<Vec<String>>) -> Vec<Gap> {
    let caveats = BySide::from_fn(|side| {
        let runs = comparison.diff().runs(side).iter();
        runs.map(|run| run.profile().caveats()).collect::<Vec<_>>()
    });
    let all_have = |side: Side, like: &Caveat| {
        let is_alike =
            |other: &Caveat| std::mem::discriminant(other) == std::mem::discriminant(like);
        caveats[side].iter().all(|caveats| caveats.iter().any(is_alike))
    };
    let opens_gap = |side: Side, caveat: &Caveat| match *caveat {
        Caveat::SamplesLost(share) => share >= MAX_LOST_SHARE,
        // A baseline that seems cheaper than it was cannot make the gate pass.
        Caveat::Unsampled(share) => side == Side::New && share > MAX_UNSAMPLED_SHARE,
        // These are a way of measuring if the baseline was made in the same way.
        Caveat::NoExit | Caveat::Selection(_) => side == Side::New && !all_have(Side::Old, caveat),
        // A test may well expect a child to die, and then it does so in the baseline too.
        Caveat::ChildFailed(_) => {
            side == Side::New && !caveats.old.iter().all(|old| old.contains(caveat))
        }
        // Totals of functions and call sites, which are what a gate limits, are exact all the same.
        Caveat::Shared => false,
        // The total is exact, and a limit on a function gets a gap of its own.
        Caveat::EstimatedParts => false,
        _ => true,
    };

    let mut gaps = Vec::new();
    for side in SIDES {
        for (run, caveats) in caveats[side].iter().enumerate() {
            let name = names[side].get(run).cloned().unwrap_or_else(|| format!("the {side} run"));
            let grave = caveats.iter().filter(|caveat| opens_gap(side, caveat));
            gaps.extend(grave.map(|caveat| Gap::Caveat(name.clone(), caveat.clone())));
        }
    }
    gaps
}
