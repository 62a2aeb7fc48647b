//! Keeps the values of many records in one allocation.

use crate::{Events, Overflow};

/// Lists of stored values of different lengths, end to end.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Arena(Vec<i64>);

/// Where one list is in an [`Arena`]. Every record has one, so its start and its length share a word.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Span(u64);

impl Span {
    /// A list has a value for each event at most, and there are far fewer events than this holds.
    const LENGTH_BITS: u32 = 24;

    #[inline]
    fn new(start: usize, length: usize) -> Self {
        Self((start as u64) << Self::LENGTH_BITS | length as u64)
    }

    /// The first `length` values of the list.
    #[inline]
    pub(super) fn first(self, length: usize) -> Self {
        Self::new(self.start(), length.min(self.len()))
    }

    #[inline]
    fn start(self) -> usize {
        (self.0 >> Self::LENGTH_BITS) as usize
    }

    #[inline]
    fn len(self) -> usize {
        (self.0 % (1 << Self::LENGTH_BITS)) as usize
    }
}

impl Arena {
    /// Room for as many values as `other` holds.
    pub(super) fn sized_like(other: &Self) -> Self {
        Self(Vec::with_capacity(other.0.len()))
    }

    #[inline]
    pub(super) fn push(&mut self, stored: &[i64]) -> Span {
        let span = Span::new(self.0.len(), stored.len());
        self.0.extend_from_slice(stored);
        span
    }

    /// Combines `stored` into the list at `span`, which moves to the end if it has to grow.
    #[inline]
    pub(super) fn combine(
        &mut self,
        span: &mut Span,
        stored: &[i64],
        events: &Events,
    ) -> Result<(), Overflow> {
        if stored.len() > span.len() {
            let start = self.0.len();
            self.0.extend_from_within(span.start()..span.start() + span.len());
            self.0.extend((span.len()..stored.len()).filter_map(|event| events.blank(event)));
            *span = Span::new(start, stored.len());
        }
        events.combine_in_place(&mut self.0[span.start()..], stored)
    }

    #[inline]
    pub(super) fn get(&self, span: Span) -> &[i64] {
        &self.0[span.start()..][..span.len()]
    }
}
