//! One of the profiles that a diff compares.

use std::fmt;

use crate::{Entry, Error, Events, FunctionId, Profile, Summary};

/// Which of the two builds something belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    /// The baseline.
    Old,
    /// The build that is judged.
    New,
}

impl Side {
    /// The opposite side.
    pub fn other(self) -> Self {
        match self {
            Self::Old => Self::New,
            Self::New => Self::Old,
        }
    }
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Old { "old" } else { "new" })
    }
}

/// One profile of a [`Diff`](super::Diff), and the way from its functions and events to the diff's.
///
/// A *row* is an index into [`Diff::functions`](super::Diff::functions).
#[derive(Clone, Debug)]
pub struct Run<'a> {
    summary: Summary<'a>,
    /// For each event of the diff, its index in this profile.
    events: Vec<usize>,
    /// By function id.
    rows: Vec<usize>,
    /// For each row, the index of its entry in the summary.
    entries: Vec<Option<usize>>,
}

impl<'a> Run<'a> {
    /// `row_of_entry` gives the row of each of the summary's entries.
    pub(super) fn new(
        summary: Summary<'a>,
        events: &Events,
        row_of_entry: &[usize],
    ) -> Result<Self, Error> {
        let profile = summary.profile();
        let events = events.iter().map(|event| profile.events().index_of(&event.name));
        let events = events.collect::<Result<_, _>>()?;
        let mut rows = vec![0; profile.symbols().functions().len()];
        let mut entries = vec![None; row_of_entry.iter().max().map_or(0, |last| last + 1)];
        for (index, (entry, &row)) in summary.entries().iter().zip(row_of_entry).enumerate() {
            entries[row] = Some(index);
            for function in &entry.functions {
                rows[function.index()] = row;
            }
        }
        Ok(Self { summary, events, rows, entries })
    }

    /// The profile.
    pub fn profile(&self) -> &'a Profile {
        self.summary.profile()
    }

    /// Its costs by function, under the names that the diff matches.
    pub fn summary(&self) -> &Summary<'a> {
        &self.summary
    }

    /// The row that a node of this profile counts towards.
    pub fn row_of(&self, function: FunctionId) -> usize {
        self.rows[function.index()]
    }

    /// By routine id, the row that it counts towards.
    pub fn rows_of_routines(&self) -> Vec<usize> {
        let symbols = self.profile().symbols();
        let mut rows = vec![0; symbols.routines().len()];
        for (id, function) in symbols.functions() {
            rows[function.routine.index()] = self.row_of(id);
        }
        rows
    }

    /// The function of a row, if this profile has it.
    pub fn entry(&self, row: usize) -> Option<&Entry> {
        let index = (*self.entries.get(row)?)?;
        Some(&self.summary.entries()[index])
    }

    /// The index in this profile of one of the diff's events.
    pub fn event(&self, event: usize) -> usize {
        self.events[event]
    }

    /// Puts values that are by this profile's events in the order of the diff's events.
    pub fn select(&self, values: &[Option<i64>]) -> impl Iterator<Item = Option<i64>> {
        self.events.iter().map(|&event| values.get(event).copied().flatten())
    }
}
