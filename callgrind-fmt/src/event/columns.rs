//! Matches the events of two profiles by name.

use super::{Events, Overflow};

/// Carries rows from one list of events to another, matching events by name.
///
/// An event that the old list lacks gets no value, unless its formula holds for combined lines.
pub(crate) struct Columns {
    to: Events,
    /// For each new event, its old index.
    sources: Vec<Option<usize>>,
    is_identity: bool,
    row: Vec<i64>,
}

impl Columns {
    pub(crate) fn new(from: &Events, to: &Events) -> Self {
        let source = |name: &str| from.iter().position(|event| event.name == name);
        let sources = to.iter().map(|event| source(&event.name)).collect();
        Self { to: to.clone(), sources, is_identity: from == to, row: Vec::new() }
    }

    /// Whether rows stay as they are.
    pub(crate) fn is_identity(&self) -> bool {
        self.is_identity
    }

    #[inline]
    pub(crate) fn convert<'a>(&'a mut self, stored: &'a [i64]) -> Result<&'a [i64], Overflow> {
        if self.is_identity {
            return Ok(stored);
        }
        self.row.clear();
        self.row.extend(self.sources.iter().zip(self.to.iter()).map(|(source, event)| {
            source.and_then(|old| stored.get(old).copied()).unwrap_or(event.aggregate.blank())
        }));
        self.to.derive_stored(&mut self.row, |_| true)?;
        Ok(self.to.trim(&self.row))
    }

    pub(crate) fn select(&self, row: &[Option<i64>]) -> Vec<Option<i64>> {
        self.sources.iter().map(|source| *row.get((*source)?)?).collect()
    }
}
