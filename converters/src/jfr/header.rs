//! The header of a chunk: its size, and the clock that its events are timed by.

use std::ops::Range;

use super::bytes::{Damage, Result};
use super::metadata::TimeUnit;

pub(crate) const MAGIC: &[u8] = b"FLR\0";
pub(super) const HEADER_SIZE: u64 = 68;

const NANOSECONDS_PER_SECOND: u64 = 1_000_000_000;

#[derive(Clone, Copy, Debug)]
pub(super) struct Header {
    /// The size of what follows the header.
    pub(super) body_size: u64,
    /// When the chunk began, in nanoseconds since 1970.
    start_time: u64,
    /// How many nanoseconds it covers.
    duration: u64,
    /// The same moment on the clock of the events.
    start_ticks: i64,
    ticks_per_second: u64,
}

impl Header {
    pub(super) fn parse(bytes: &[u8]) -> Result<Self> {
        const COMPRESSED_INTEGERS: u64 = 1;
        if !bytes.starts_with(MAGIC) {
            return Err(Damage("no chunk starts here"));
        }
        let bytes: &[u8; HEADER_SIZE as usize] =
            bytes.try_into().map_err(|_| Damage("the header is not whole"))?;
        let number =
            |at: Range<usize>| bytes[at].iter().fold(0, |high, &byte| high << 8 | u64::from(byte));
        let major_version = number(4..6);
        let flags = number(64..68);
        if !matches!(major_version, 1 | 2) || flags & COMPRESSED_INTEGERS == 0 {
            return Err(Damage("this version of the format is not supported"));
        }
        let body_size = number(8..16).checked_sub(HEADER_SIZE);
        let ticks_per_second = Some(number(56..64)).filter(|&frequency| frequency != 0);
        Ok(Self {
            body_size: body_size.ok_or(Damage("the chunk was never finished"))?,
            start_time: number(32..40),
            duration: number(40..48),
            start_ticks: number(48..56) as i64,
            ticks_per_second: ticks_per_second.ok_or(Damage("the clock has no frequency"))?,
        })
    }

    /// The time that the chunk covers, in nanoseconds since 1970.
    pub(super) fn span(&self) -> Range<u64> {
        self.start_time..self.start_time.saturating_add(self.duration)
    }

    /// What tells this chunk from all others, and is the same in each copy of it.
    pub(super) fn identity(&self) -> (u64, i64) {
        (self.start_time, self.start_ticks)
    }

    /// A span of time in nanoseconds.
    pub(super) fn nanoseconds(&self, span: i64, unit: TimeUnit) -> i64 {
        match unit {
            TimeUnit::Nanoseconds(each) => span.saturating_mul(each),
            TimeUnit::Ticks => {
                // This rounds as the JDK does, so that totals equal those of `jfr print`.
                let per_nanosecond = self.ticks_per_second as f64 / NANOSECONDS_PER_SECOND as f64;
                (span as f64 / per_nanosecond) as i64
            }
        }
    }

    /// The moment at which the clock showed `ticks`, in nanoseconds since 1970.
    pub(super) fn time_at(&self, ticks: i64) -> u64 {
        let elapsed = self.nanoseconds(ticks.saturating_sub(self.start_ticks), TimeUnit::Ticks);
        self.start_time.saturating_add_signed(elapsed)
    }
}
