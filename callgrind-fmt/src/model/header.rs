//! What a part says about itself, and how that is merged.

use std::collections::BTreeSet;

use super::caveat::Caveat;
use super::name::Name;
use super::record::Positions;
use super::sources::{SourceVersions, add_version};
use super::stacks::{Labels, Task};
use crate::Event;

/// The description of a part whose functions were joined without its stacks. A stack may then hold
/// the first recursion level of a function twice, so inclusive costs in cycles are only bounds.
const JOINED_LEVELS: &str = "Recursion levels: joined";

/// What a part says about itself.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Header {
    /// The program that wrote the profile.
    pub creator: Option<Name>,
    /// The command that was profiled.
    pub command: Option<Name>,
    /// The process.
    pub pid: Option<u64>,
    /// The thread.
    pub thread: Option<u64>,
    /// The number of the dump.
    pub part: Option<u64>,
    /// The text of each `desc:` line, by convention `Type: Value`.
    pub descriptions: Vec<Name>,
    /// The text of each `#: remark` line: what the compiler said about the code that has cost.
    pub remarks: BTreeSet<Name>,
    /// The kinds of position that the records have.
    pub positions: Positions,
    /// The cost of the whole run by event, where that differs from the part's totals.
    pub summary: Option<Vec<Option<i64>>>,
    /// What `calls=` counts, where the events do not imply it. See [`Part::call_counts`].
    ///
    /// [`Part::call_counts`]: crate::Part::call_counts
    pub call_counts: Option<CallCounts>,
    /// Which text of each source file the lines count in, where that is known.
    pub sources: SourceVersions,
}

/// What the number on a `calls=` line counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CallCounts {
    /// Calls, as an instrumenting profiler counts them.
    Calls,
    /// The samples under the call. Sampling cannot count calls.
    Samples,
    /// Nothing that can be named, such as the sum of one input's calls and another's samples.
    Unknown,
}

impl CallCounts {
    /// What `calls=` counts in a part with these events whose header does not say.
    pub(crate) fn implied_by(events: &[Event]) -> Self {
        if events.iter().any(Event::counts_samples) { Self::Samples } else { Self::Calls }
    }

    /// What the sum of these counts and the `other` ones counts.
    pub(crate) fn merge(self, other: Self) -> Self {
        if self == other { self } else { Self::Unknown }
    }
}

impl Header {
    /// Whether Valgrind's Callgrind wrote the part, or what it was made from.
    pub fn is_by_valgrind(&self) -> bool {
        self.creator.as_ref().is_some_and(|creator| creator.as_bytes().starts_with(b"callgrind-"))
    }

    /// Starts the description that says how inlined code is shown.
    pub const INLINING: &str = "Inlined code: ";

    /// The description of a part whose jumps were left out when it was made into stacks.
    pub const JUMPS_DROPPED: &str = "Jumps: dropped";

    /// The description of a part that adds up several runs of one command.
    pub const RUNS: &str = "Runs: numbered by the label run";

    /// The process and the thread of the part, as far as it names them.
    pub fn labels(&self) -> Labels {
        let task = |id: Option<u64>, name: String| Some(Task { id: id?.try_into().ok(), name });
        // Labels go into pages and pictures, and the program's arguments may hold secrets.
        let command = self.command.as_ref().map(Name::to_str).unwrap_or_default();
        let program = inlinegrind_text::program_of(&command).to_owned();
        let (process, thread) = (task(self.pid, program), task(self.thread, String::new()));
        Labels { process, thread, ..Labels::default() }
    }

    /// Whether inlined code has been attributed, in whichever mode.
    pub(crate) fn describes_inlining(&self) -> bool {
        self.descriptions.iter().any(|line| line.as_bytes().starts_with(Self::INLINING.as_bytes()))
    }

    /// What is known against the part.
    pub fn caveats(&self) -> impl Iterator<Item = Caveat> {
        self.descriptions.iter().filter_map(Caveat::from_description)
    }

    /// Saves `caveat` among the descriptions, unless it is there already.
    pub fn add_caveat(&mut self, caveat: &Caveat) {
        let line = caveat.to_description();
        if !self.descriptions.contains(&line) {
            self.descriptions.push(line);
        }
    }

    /// What `calls=` counts under this header, in a part with these events.
    pub(crate) fn resolve_call_counts(&self, events: &[Event]) -> CallCounts {
        self.call_counts.unwrap_or_else(|| CallCounts::implied_by(events))
    }

    /// Says that the part's recursion levels no longer tell the first call of a function.
    pub(crate) fn mark_joined_levels(&mut self) {
        if !self.has_joined_levels() {
            self.descriptions.push(JOINED_LEVELS.into());
        }
    }

    /// Whether [`Header::mark_joined_levels`] was applied to the part, or to one that it came from.
    pub(crate) fn has_joined_levels(&self) -> bool {
        self.descriptions.iter().any(|line| line.as_bytes() == JOINED_LEVELS.as_bytes())
    }

    /// Keeps what both headers say, and the kinds of position that either has. The result does not
    /// depend on the order or the grouping of headers. The summary is left to the caller.
    pub(crate) fn merge(&mut self, other: &Self) {
        keep_if_equal(&mut self.creator, &other.creator);
        keep_if_equal(&mut self.command, &other.command);
        keep_if_equal(&mut self.pid, &other.pid);
        keep_if_equal(&mut self.thread, &other.thread);
        keep_if_equal(&mut self.part, &other.part);
        self.remarks.extend(other.remarks.iter().cloned());
        self.positions = self.positions.union(other.positions);
        self.call_counts =
            self.call_counts.into_iter().chain(other.call_counts).reduce(CallCounts::merge);
        for (path, &version) in &other.sources {
            add_version(&mut self.sources, path.clone(), version);
        }
        if self.descriptions != other.descriptions {
            let [ours, theirs] = [&self.descriptions, &other.descriptions].map(BTreeSet::from_iter);
            // What casts doubt on one input's figures does so on the sum's too.
            let is_kept = |line: &&&Name| {
                [JOINED_LEVELS, Self::RUNS].map(str::as_bytes).contains(&line.as_bytes())
                    || Caveat::from_description(line).is_some()
                    || (ours.contains(*line) && theirs.contains(*line))
            };
            self.descriptions =
                ours.union(&theirs).filter(is_kept).map(|&line| line.clone()).collect();
        }
    }
}

fn keep_if_equal<T: PartialEq>(into: &mut Option<T>, other: &Option<T>) {
    if into != other {
        *into = None;
    }
}
