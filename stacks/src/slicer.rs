//! Cuts a run into slices of time.

use std::num::NonZeroU32;

/// The number of slices that a run is cut into at most, unless another is asked for.
pub const DEFAULT_TIME_SLICES: u32 = 64;

/// Cuts a run of unknown length into a bounded number of slices.
///
/// The width of a slice is a power of two of nanoseconds. When the run outgrows the slices, the
/// width doubles and neighbours are joined, so no sample is ever split between two slices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slicer {
    /// The most slices, or `None` if time is not kept.
    limit: Option<NonZeroU32>,
    /// The base 2 logarithm of the width.
    shift: u32,
}

impl Slicer {
    /// A slicer that makes at most `limit` slices. With 0, it keeps no time.
    pub fn new(limit: u32) -> Self {
        Self { limit: NonZeroU32::new(limit), shift: 0 }
    }

    /// This slicer, with slices of `width` nanoseconds, which is a power of two.
    pub(crate) fn with_width(self, width: u64) -> Self {
        Self { shift: width.ilog2(), ..self }
    }

    /// The width of a slice in nanoseconds.
    pub fn width(self) -> u64 {
        1 << self.shift
    }

    /// Widens the slices until one of them holds `time`, in nanoseconds from the start of the run.
    /// Returns how often the width was doubled: earlier slice numbers must be shifted right by that.
    #[inline]
    pub fn make_room(&mut self, time: u64) -> u32 {
        let Some(limit) = self.limit else { return 0 };
        let before = self.shift;
        while time >> self.shift >= u64::from(limit.get()) && self.shift < u64::BITS - 1 {
            self.shift += 1;
        }
        self.shift - before
    }

    /// The slice that holds `time`, for which [`Slicer::make_room`] has been called.
    #[inline]
    pub fn slice(self, time: u64) -> Option<u32> {
        self.limit.and_then(|_| u32::try_from(time >> self.shift).ok())
    }
}
