//! What is known against a profile.

use std::fmt;

use crate::Name;

/// The type of the `desc:` lines that hold caveats.
const KEY: &str = "Caveat: ";

const CUT_OFF: &str = "the profile is cut off or damaged";
const FAILED: &str = "the program failed: ";
const CHILD_FAILED: &str = "a child process failed: ";
const UNCOUNTED: &str = "a process was killed or outlived the program, and its counts are missing";
const NO_EXIT: &str = "the program never reached exit";
const LOST: &str = "% of the samples were lost";
const UNSAMPLED: &str = "% of the CPU time has no samples";
const SHARED: &str =
    "some cost was shared out between call sites, so the stacks below those are estimates";
const ESTIMATED_PARTS: &str =
    "the selection cuts through cost that was shared out, so only its total is exact";
const ESTIMATED_TOTAL: &str =
    "the selection cuts through cost that was shared out, so even its total is an estimate";
const SELECTION: &str = "only a part was kept: ";

/// A reason why a profile's figures may not be those of a whole, successful run.
///
/// It is saved in the header, so it survives every operation, and a sum has those of all its inputs.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Caveat {
    /// An input ended early, or did not add up to its own totals.
    CutOff,
    /// The program crashed or exited with an error. The text says how: `it exited with status 3`.
    ProgramFailed(String),
    /// The program succeeded, but a process that it started did not. The text says how.
    ChildFailed(String),
    /// Valgrind had no chance to save the counts of a process.
    Uncounted,
    /// Valgrind saw the program start and not exit. It crashed or was killed, unless it turned
    /// collection off itself.
    NoExit,
    /// The profiler dropped this share of its samples, from 0 to 1.
    SamplesLost(f64),
    /// The profiler could not sample this share of the CPU time, from 0 to 1.
    Unsampled(f64),
    /// Some of the cost has [estimated stacks](crate::stack_table::Labels::is_shared). The
    /// totals of functions and of call sites are exact all the same.
    Shared,
    /// Such stacks were selected by one function. Its cost is exact, and all other figures are not.
    EstimatedParts,
    /// Such stacks were selected by several functions, and no figure is exact.
    EstimatedTotal,
    /// Some of the cost was left out on purpose. The text says what was kept.
    Selection(String),
    /// A caveat that only a later version knows.
    Other(String),
}

impl Caveat {
    /// The line that stands for this caveat among the descriptions of a profile.
    pub fn to_description(&self) -> Name {
        Name::from(format!("{KEY}{self}").replace(['\r', '\n'], " "))
    }

    /// Whether this says that the costs of functions, lines and calls are estimates.
    pub fn estimates_parts(&self) -> bool {
        matches!(self, Self::EstimatedParts | Self::EstimatedTotal)
    }

    /// Whether this says the same as `other`, but of a greater share.
    pub(crate) fn outweighs(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::SamplesLost(a), Self::SamplesLost(b))
            | (Self::Unsampled(a), Self::Unsampled(b)) => a > b,
            (Self::EstimatedTotal, Self::EstimatedParts) => true,
            _ => false,
        }
    }

    /// The caveat that a description stands for, if it is one.
    pub fn from_description(line: &Name) -> Option<Self> {
        let line = line.to_str();
        let text = line.strip_prefix(KEY)?;
        let share = |end| Some(text.strip_suffix(end)?.parse::<f64>().ok()? / 100.0);
        Some(if text == CUT_OFF {
            Self::CutOff
        } else if text == NO_EXIT {
            Self::NoExit
        } else if text == UNCOUNTED {
            Self::Uncounted
        } else if text == SHARED {
            Self::Shared
        } else if text == ESTIMATED_PARTS {
            Self::EstimatedParts
        } else if text == ESTIMATED_TOTAL {
            Self::EstimatedTotal
        } else if let Some(how) = text.strip_prefix(CHILD_FAILED) {
            Self::ChildFailed(how.to_owned())
        } else if let Some(how) = text.strip_prefix(FAILED) {
            Self::ProgramFailed(how.to_owned())
        } else if let Some(kept) = text.strip_prefix(SELECTION) {
            Self::Selection(kept.to_owned())
        } else if let Some(share) = share(LOST) {
            Self::SamplesLost(share)
        } else if let Some(share) = share(UNSAMPLED) {
            Self::Unsampled(share)
        } else {
            Self::Other(text.to_owned())
        })
    }
}

impl fmt::Display for Caveat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::CutOff => f.write_str(CUT_OFF),
            Self::ProgramFailed(how) => write!(f, "{FAILED}{how}"),
            Self::NoExit => f.write_str(NO_EXIT),
            Self::SamplesLost(share) => write!(f, "{:.1}{LOST}", 100.0 * share),
            Self::Unsampled(share) => write!(f, "{:.1}{UNSAMPLED}", 100.0 * share),
            Self::Shared => f.write_str(SHARED),
            Self::EstimatedParts => f.write_str(ESTIMATED_PARTS),
            Self::EstimatedTotal => f.write_str(ESTIMATED_TOTAL),
            Self::ChildFailed(how) => write!(f, "{CHILD_FAILED}{how}"),
            Self::Uncounted => f.write_str(UNCOUNTED),
            Self::Selection(kept) => write!(f, "{SELECTION}{kept}"),
            Self::Other(text) => f.write_str(text),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_caveat_reads_back() {
        for caveat in [
            Caveat::CutOff,
            Caveat::ProgramFailed("it exited with status 3".into()),
            Caveat::NoExit,
            Caveat::SamplesLost(0.125),
            Caveat::Unsampled(0.5),
            Caveat::Shared,
            Caveat::EstimatedParts,
            Caveat::EstimatedTotal,
            Caveat::ChildFailed("it was ended by SIGSEGV".into()),
            Caveat::Uncounted,
            Caveat::Selection("--focus parse".into()),
            Caveat::Other("the clock ran backwards".into()),
        ] {
            assert_eq!(Caveat::from_description(&caveat.to_description()), Some(caveat));
        }
        assert_eq!(Caveat::from_description(&"Trigger: Program termination".into()), None);
    }
}
