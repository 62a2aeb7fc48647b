//! Compares two profiles, function by function.

mod limit;
mod matching;
mod profile;

pub use self::limit::{Limit, LimitError};
use crate::event::Columns;
use crate::summary::lookup;
use crate::{Entry, Error, EventError, Events, Grouping, LookupError, Profile, Summary};

/// The costs of two profiles by function, matched across builds.
///
/// Names are compared without Rust's hashes and suffixes such as `.llvm.N`, and a function is
/// recognised in a moved file or a renamed object unless that is ambiguous.
#[derive(Clone, Debug)]
pub struct Diff<'a> {
    old: Summary<'a>,
    new: Summary<'a>,
    events: Events,
    totals: Pair,
    rows: Vec<Change>,
    /// For each entry of a side, the index of its row.
    old_rows: Vec<usize>,
    new_rows: Vec<usize>,
}

/// A row of values, by the events of the [`Diff`], in each of the two profiles.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pair {
    /// The values in the old profile.
    pub old: Vec<Option<i64>>,
    /// The values in the new profile.
    pub new: Vec<Option<i64>>,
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
    /// Compares the events that both profiles have, which must be defined alike.
    pub fn new(old: &'a Profile, new: &'a Profile) -> Result<Self, Error> {
        let events = shared_events(old.events(), new.events())?;
        let (old_columns, new_columns) =
            (Columns::new(old.events(), &events), Columns::new(new.events(), &events));
        let pair = |old: Option<&Vec<_>>, new: Option<&Vec<_>>| Pair {
            old: old.map_or_else(|| events.empty_row(), |row| old_columns.select(row)),
            new: new.map_or_else(|| events.empty_row(), |row| new_columns.select(row)),
        };
        let change =
            |function: &Entry, presence, old: Option<&Entry>, new: Option<&Entry>| Change {
                function: function.clone(),
                presence,
                self_cost: pair(old.map(|e| &e.self_cost), new.map(|e| &e.self_cost)),
                inclusive: pair(old.map(|e| &e.inclusive), new.map(|e| &e.inclusive)),
            };
        let totals = pair(Some(&old.totals().to_vec()), Some(&new.totals().to_vec()));

        let old = Summary::with_names(old, Grouping::Function, usize::MAX, matching::stable_name)?;
        let new = Summary::with_names(new, Grouping::Function, usize::MAX, matching::stable_name)?;
        let matches = matching::match_entries(old.entries(), new.entries());
        let mut matched_rows = vec![None; old.entries().len()];
        let mut rows = Vec::new();
        for (entry, matched) in new.entries().iter().zip(matches) {
            matched.inspect(|&index| matched_rows[index] = Some(rows.len()));
            let presence = if matched.is_some() { Presence::Both } else { Presence::Added };
            rows.push(change(
                entry,
                presence,
                matched.map(|index| &old.entries()[index]),
                Some(entry),
            ));
        }
        let new_rows = (0..rows.len()).collect();
        let old_rows = old.entries().iter().zip(matched_rows).map(|(entry, row)| {
            row.unwrap_or_else(|| {
                rows.push(change(entry, Presence::Removed, Some(entry), None));
                rows.len() - 1
            })
        });
        let old_rows = old_rows.collect();
        Ok(Self { old, new, events, totals, rows, old_rows, new_rows })
    }

    /// The events that are compared, in the order of the new profile.
    pub fn events(&self) -> &Events {
        &self.events
    }

    /// The names of the events that only one profile has, and that are therefore left out.
    pub fn unshared_events(&self) -> impl Iterator<Item = &str> {
        let all = self.old.profile().events().iter().chain(self.new.profile().events().iter());
        all.map(|event| event.name.as_str()).filter(|name| self.events.index_of(name).is_err())
    }

    /// The totals.
    pub fn totals(&self) -> &Pair {
        &self.totals
    }

    /// The functions whose costs differ.
    pub fn changes(&self) -> impl Iterator<Item = &Change> {
        self.rows.iter().filter(|row| row.is_changed())
    }

    /// The function that a user means by `query`, changed or not. See [`Summary::could_name`].
    pub fn find(&self, query: &str) -> Result<&Change, LookupError> {
        let entries: Vec<&Entry> = self.rows.iter().map(|row| &row.function).collect();
        let query = matching::stable_name(&query.into()).into_owned();
        lookup::find(&entries, &query.to_str()).map(|index| &self.rows[index])
    }
}

fn shared_events(old: &Events, new: &Events) -> Result<Events, Error> {
    old.union(new)?;
    match Events::new(new.iter().filter(|event| old.index_of(&event.name).is_ok()).cloned()) {
        Err(EventError::NoneRecorded) => {
            Err(Error::NothingLeft("the profiles have no event in common"))
        }
        shared => Ok(shared?),
    }
}
