//! Compares two profiles, function by function.

mod manglings;
mod matching;
mod profile;
mod run;

use std::borrow::Cow;

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

pub use self::matching::{bare_name, stable_name};
pub use self::run::{Run, Side};
use crate::{
    CallCounts, Entry, Error, EventError, Events, Grouping, LookupError, Name, Profile, Query,
    Summary,
};

/// The costs of two profiles by function, matched across builds.
///
/// Names are compared without Rust's hashes and suffixes such as `.llvm.N`, and a function is
/// recognised in a moved file or a renamed object unless that is ambiguous.
#[derive(Clone, Debug)]
pub struct Diff<'a> {
    old: Vec<Run<'a>>,
    new: Vec<Run<'a>>,
    events: Events,
    totals: Pair,
    rows: Vec<Change>,
}

/// A row of values, by the events of the [`Diff`], in each of the two profiles.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pair {
    /// The values in the old profile.
    pub old: Vec<Option<i64>>,
    /// The values in the new profile.
    pub new: Vec<Option<i64>>,
}

impl Pair {
    fn empty(events: &Events) -> Self {
        Self { old: events.empty_row(), new: events.empty_row() }
    }

    fn side_mut(&mut self, side: Side) -> &mut [Option<i64>] {
        match side {
            Side::Old => &mut self.old,
            Side::New => &mut self.new,
        }
    }
}

/// Which of the two profiles hold a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    /// Both do.
    Both,
    /// Only the new one does.
    Added,
    /// Only the old one does.
    Removed,
}

/// One function in both profiles. Where it is missing, it has no cost.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// The function as the new profile has it, or else the old.
    pub function: Entry,
    /// Which profiles hold it.
    pub presence: Presence,
    /// Its self cost.
    pub self_cost: Pair,
    /// Its inclusive cost.
    pub inclusive: Pair,
}

impl Change {
    /// Whether any cost differs.
    pub fn is_changed(&self) -> bool {
        self.self_cost.old != self.self_cost.new || self.inclusive.old != self.inclusive.new
    }
}

impl<'a> Diff<'a> {
    /// Compares one or several runs of each build, by the events that all of them have. The values of a
    /// side are those of its runs combined, and [`Diff::runs`] gives each run's own.
    pub fn of_runs(old: &'a [Profile], new: &'a [Profile]) -> Result<Self, Error> {
        let events = shared_events(old, new)?;
        let totals = Pair::empty(&events);
        let mut diff = Self { old: Vec::new(), new: Vec::new(), events, totals, rows: Vec::new() };
        let common_names = manglings::common_names(old, new);
        // The new side goes first, so that each row has the function's current name and place.
        for profile in new {
            let run = diff.add_run(profile, Side::New, &common_names)?;
            diff.new.push(run);
        }
        for profile in old {
            let run = diff.add_run(profile, Side::Old, &common_names)?;
            diff.old.push(run);
        }
        Ok(diff)
    }

    /// Adds the costs of a profile to one side, with new rows for functions that match none yet.
    fn add_run(
        &mut self,
        profile: &'a Profile,
        side: Side,
        common_names: &FxHashMap<Name, Name>,
    ) -> Result<Run<'a>, Error> {
        let summary = Summary::with_names(profile, Grouping::Function, usize::MAX, |name| {
            let stable = stable_name(name);
            common_names.get(&*stable).cloned().map_or(stable, Cow::Owned)
        })?;
        let is_exact = profile.call_counts() == CallCounts::Calls;
        let known: Vec<&Entry> = self.rows.iter().map(|row| &row.function).collect();
        let matches = matching::match_entries(&known, summary.entries(), is_exact);

        let mut row_of_entry = Vec::with_capacity(matches.len());
        for (entry, matched) in summary.entries().iter().zip(matches) {
            row_of_entry.push(matched.unwrap_or(self.rows.len()));
            if matched.is_none() {
                self.rows.push(Change {
                    function: entry.clone(),
                    presence: if side == Side::New { Presence::Added } else { Presence::Removed },
                    self_cost: Pair::empty(&self.events),
                    inclusive: Pair::empty(&self.events),
                });
            }
        }

        let run = Run::new(summary, &self.events, &row_of_entry)?;
        let totals = profile.totals().to_vec();
        self.events.combine(self.totals.side_mut(side), run.select(&totals))?;
        for (entry, row) in run.summary().entries().iter().zip(row_of_entry) {
            let row = &mut self.rows[row];
            if side == Side::Old && row.presence == Presence::Added {
                row.presence = Presence::Both;
            }
            self.events.combine(row.self_cost.side_mut(side), run.select(&entry.self_cost))?;
            self.events.combine(row.inclusive.side_mut(side), run.select(&entry.inclusive))?;
        }
        Ok(run)
    }

    /// The profiles of one side, of which there is at least one.
    pub fn runs(&self, side: Side) -> &[Run<'a>] {
        match side {
            Side::Old => &self.old,
            Side::New => &self.new,
        }
    }

    /// The events that are compared, in the order of the new profile.
    pub fn events(&self) -> &Events {
        &self.events
    }

    /// The names of the events that some profile lacks, and that are therefore left out.
    pub fn unshared_events(&self) -> impl Iterator<Item = &str> {
        let all = self.old.iter().chain(&self.new).flat_map(|run| run.profile().events().iter());
        let names: IndexSet<&str> = all.map(|event| event.name.as_str()).collect();
        names.into_iter().filter(|name| self.events.index_of(name).is_err())
    }

    /// The totals.
    pub fn totals(&self) -> &Pair {
        &self.totals
    }

    /// Every function of either side, changed or not.
    pub fn functions(&self) -> &[Change] {
        &self.rows
    }

    /// The index in [`Diff::functions`] of the function that a user means by `query`, which
    /// [`Query`] describes.
    pub fn find_row(&self, query: &str) -> Result<usize, LookupError> {
        let entries: Vec<&Entry> = self.rows.iter().map(|row| &row.function).collect();
        let query = matching::stable_name(&query.into()).into_owned();
        Query::new(&query.to_str()).find(&entries)
    }
}

fn shared_events(old: &[Profile], new: &[Profile]) -> Result<Events, Error> {
    let ([_, ..], [first, ..]) = (old, new) else {
        return Err(Error::NothingLeft("each side of a comparison needs a profile"));
    };
    let mut shared = first.events().to_vec();
    for profile in old.iter().chain(new) {
        // This fails if two events have one name and different definitions.
        profile.events().union(first.events())?;
        shared.retain(|event| profile.events().index_of(&event.name).is_ok());
    }
    match Events::new(shared) {
        Err(EventError::NoneRecorded) => {
            Err(Error::NothingLeft("the profiles have no event in common"))
        }
        shared => Ok(shared?),
    }
}
