//! Which samples to keep.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use inlinegrind_text::Wildcard;
use inlinegrind_text::time::{SECOND, TimeSpans};

use crate::{Error, Thread};

/// Which samples to keep. A sample must pass every test that is not empty.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Selection {
    /// Process ids.
    pub pids: Vec<i64>,
    /// Thread ids.
    pub tids: Vec<i64>,
    /// Command names, as they were at the time of the sample.
    pub comms: Vec<Wildcard>,
    /// CPUs.
    pub cpus: Vec<CpuRange>,
    /// Spans of time, from the first sample or on the recording's clock.
    pub times: Option<TimeSpans>,
}

impl Selection {
    pub(crate) fn takes_thread(&self, thread: &Thread) -> bool {
        let has_id = |ids: &[i64], id: i32| ids.is_empty() || ids.contains(&id.into());
        let has_name = self.comms.iter().any(|pattern| pattern.matches(&thread.comm));
        (has_name || self.comms.is_empty())
            && has_id(&self.pids, thread.pid)
            && has_id(&self.tids, thread.tid)
    }

    pub(crate) fn takes_cpu(&self, cpu: Option<u32>) -> Result<bool, Error> {
        match cpu {
            _ if self.cpus.is_empty() => Ok(true),
            Some(cpu) => Ok(self.cpus.iter().any(|range| range.0.contains(&cpu))),
            None => {
                Err(Error::CannotSelect { what: "CPU", remedy: "the samples do not name theirs" })
            }
        }
    }
}

/// Why a selection cannot be understood.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected {0}")]
pub struct SelectionError(&'static str);

/// One item of a list of CPUs: `2` or `0-3`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CpuRange(RangeInclusive<u32>);

impl FromStr for CpuRange {
    type Err = SelectionError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        match (first.trim().parse(), last.trim().parse()) {
            (Ok(first), Ok(last)) if first <= last => Ok(Self(first..=last)),
            _ => Err(SelectionError("a CPU or a rising range of them, such as 2 or 0-3")),
        }
    }
}

/// Shows nanoseconds in the form that [`TimeSpans`] reads.
pub(crate) struct Seconds(pub(crate) u64);

impl fmt::Display for Seconds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{:09}", self.0 / SECOND, self.0 % SECOND)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nonsense_is_refused() {
        for text in ["", "3-1", "-1", "a"] {
            assert!(text.parse::<CpuRange>().is_err(), "{text}");
        }
    }
}
