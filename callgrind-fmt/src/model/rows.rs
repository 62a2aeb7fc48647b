//! Keeps the values of many records in one allocation.

use crate::Error;

/// Rows of different lengths, end to end.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Rows(Vec<i64>);

/// Where one row is in [`Rows`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Row {
    start: u32,
    end: u32,
}

impl Rows {
    /// Room for as many values as `other` holds.
    pub(super) fn sized_like(other: &Self) -> Self {
        Self(Vec::with_capacity(other.0.len()))
    }

    #[inline]
    pub(super) fn push(&mut self, stored: &[i64]) -> Result<Row, Error> {
        let end = u32::try_from(self.0.len() + stored.len()).map_err(|_| Error::TooLarge)?;
        let start = self.0.len() as u32;
        self.0.extend_from_slice(stored);
        Ok(Row { start, end })
    }

    #[inline]
    pub(super) fn get(&self, row: Row) -> &[i64] {
        &self.0[row.start as usize..row.end as usize]
    }
}
