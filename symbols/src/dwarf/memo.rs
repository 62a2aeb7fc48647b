//! What stays known about a binary's units after a lookup.
//!
//! Parsed units borrow from the file and are large, so they are dropped. But a conversion asks
//! several times, and these small facts spare the later lookups most of the parsing.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use super::units::Units;

/// The index of a unit, and the code that it says it holds.
type StatedRanges = gimli::Result<(usize, Vec<Range<u64>>)>;

#[derive(Debug, Default)]
pub(crate) struct UnitMemo {
    stated_ranges: OnceLock<Vec<StatedRanges>>,
    /// The indexes of the units that have no checksums of their sources, as none of GCC's has.
    without_checksums: Mutex<HashSet<usize>>,
}

impl UnitMemo {
    /// The ranges of the units that the index leaves out, which are the same in each call.
    pub(super) fn stated_ranges(
        &self,
        units: &Units<'_>,
        unindexed: Vec<usize>,
    ) -> &[StatedRanges] {
        // The work is parallel, and a thread that helps with it while it holds the cell could
        // pick up a task that waits for the cell.
        self.stated_ranges.get().unwrap_or_else(|| {
            let ranges = units.stated_ranges(unindexed);
            self.stated_ranges.get_or_init(|| ranges)
        })
    }

    pub(super) fn without_checksums(&self) -> MutexGuard<'_, HashSet<usize>> {
        self.without_checksums.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
