//! The values of a cost line.

use std::fmt;

use super::{Events, NO_VALUE};

/// The values of one cost line or call, by event index.
///
/// A `sum` event always has a value and a `ratio` never does. A `min` or `max` may have none.
#[derive(Clone, Copy)]
pub struct Values<'a> {
    /// May stop short of the last event, since most lines end in blanks.
    pub(crate) stored: &'a [i64],
    pub(crate) events: &'a Events,
}

impl Events {
    pub(crate) fn values<'a>(&'a self, stored: &'a [i64]) -> Values<'a> {
        Values { stored, events: self }
    }
}

impl<'a> Values<'a> {
    /// The value of the event with this index.
    #[inline]
    pub fn get(self, event: usize) -> Option<i64> {
        let stored = self.stored.get(event).copied();
        stored.or_else(|| self.events.blank(event)).filter(|&value| value != NO_VALUE)
    }

    /// The value of each event.
    pub fn iter(self) -> impl ExactSizeIterator<Item = Option<i64>> + 'a {
        (0..self.events.len()).map(move |event| self.get(event))
    }

    /// The value of each event, as a row that can be kept and combined with others.
    pub fn to_vec(self) -> Vec<Option<i64>> {
        self.iter().collect()
    }
}

impl fmt::Debug for Values<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}
