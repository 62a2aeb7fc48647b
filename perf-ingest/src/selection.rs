//! Which samples to keep. The syntax of CPUs and times extends that of perf.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use globset::{Glob, GlobMatcher};

use crate::{Error, Thread};

const NANOSECONDS: u64 = 1_000_000_000;

/// The units of a time from the start, with their lengths in nanoseconds.
const UNITS: [(&str, u64); 7] = [
    ("ns", 1),
    ("us", 1000),
    ("ms", 1_000_000),
    ("s", NANOSECONDS),
    ("min", 60 * NANOSECONDS),
    ("m", 60 * NANOSECONDS),
    ("h", 3600 * NANOSECONDS),
];

/// Which samples to keep. A sample must pass every test that is not empty.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Selection {
    /// Process ids.
    pub pids: Vec<i32>,
    /// Thread ids.
    pub tids: Vec<i32>,
    /// Command names, as they were at the time of the sample. `*` and `?` are wildcards.
    pub comms: Vec<String>,
    /// CPUs.
    pub cpus: Vec<CpuRange>,
    /// Spans of time.
    pub times: Option<TimeRanges>,
}

impl Selection {
    /// The command names that make sense as patterns. Any other can still match as it is.
    pub(crate) fn comm_patterns(&self) -> Vec<GlobMatcher> {
        let globs = self.comms.iter().filter(|comm| comm.contains(['*', '?']));
        globs.filter_map(|comm| Some(Glob::new(comm).ok()?.compile_matcher())).collect()
    }

    pub(crate) fn takes_thread(&self, thread: &Thread, comm_patterns: &[GlobMatcher]) -> bool {
        fn allows<T: PartialEq>(list: &[T], value: &T) -> bool {
            list.is_empty() || list.contains(value)
        }
        let comm_matches = allows(&self.comms, &thread.comm)
            || comm_patterns.iter().any(|pattern| pattern.is_match(&thread.comm));
        comm_matches && allows(&self.pids, &thread.pid) && allows(&self.tids, &thread.tid)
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

/// Spans of time, in one of three forms:
///
/// - `START,STOP` in seconds on the recording's clock. Either may be left out, and spaces separate
///   several spans.
/// - The same counted from the first sample, if a bound has a unit or a plus: `2s,`, `500ms,1.5s`,
///   `+2,+5`, `2s-5s` or `2s..5s`.
/// - Parts of the recording, such as `10%/2` (the second tenth) and `0%-10%,30%-40%`.
#[derive(Clone, Debug, PartialEq)]
pub struct TimeRanges(Spans);

#[derive(Clone, Debug, PartialEq)]
enum Spans {
    Nanoseconds(Vec<RangeInclusive<u64>>),
    FromStart(Vec<RangeInclusive<u64>>),
    Percent(Vec<(f64, f64)>),
}

impl TimeRanges {
    /// Whether the spans are times on the recording's clock that all begin before `time`.
    pub fn begins_before(&self, time: u64) -> bool {
        let is_early = |span: &RangeInclusive<u64>| (1..time).contains(span.start());
        matches!(&self.0, Spans::Nanoseconds(spans) if spans.iter().all(is_early))
    }

    /// Whether [`TimeRanges::resolve`] counts from the first sample instead of the clock's zero.
    pub(crate) fn is_from_start(&self) -> bool {
        matches!(self.0, Spans::FromStart(_))
    }

    /// The spans in nanoseconds, in order and without overlap. `whole` lasts from the first sample
    /// to the last.
    pub(crate) fn resolve(
        &self,
        whole: Option<&RangeInclusive<u64>>,
    ) -> Result<Vec<RangeInclusive<u64>>, Error> {
        let mut spans = match (&self.0, whole) {
            (Spans::Nanoseconds(spans) | Spans::FromStart(spans), _) => spans.clone(),
            (Spans::Percent(spans), Some(whole)) => {
                spans.iter().map(|&(from, to)| part_of(whole, from, to)).collect()
            }
            (Spans::Percent(_), None) => {
                return Err(Error::CannotSelect {
                    what: "a percentage of time",
                    remedy: "the input does not say in advance when it ends",
                });
            }
        };
        spans.sort_by_key(|span| *span.start());
        spans.dedup_by(|later, earlier| {
            let is_joined = *later.start() <= earlier.end().saturating_add(1);
            if is_joined {
                *earlier = *earlier.start()..=*earlier.end().max(later.end());
            }
            is_joined
        });
        Ok(spans)
    }
}

/// Neighbouring parts share no instant, so that together they hold each sample once.
fn part_of(whole: &RangeInclusive<u64>, from: f64, to: f64) -> RangeInclusive<u64> {
    let length = whole.end().saturating_sub(*whole.start()) as f64;
    let at = |percent: f64| whole.start().saturating_add((length * percent / 100.0).round() as u64);
    at(from)..=if to >= 100.0 { *whole.end() } else { at(to).saturating_sub(1) }
}

impl FromStr for TimeRanges {
    type Err = SelectionError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let each = |span: fn(&str) -> Option<RangeInclusive<u64>>| {
            let spans: Option<Vec<_>> = text.split_whitespace().map(span).collect();
            spans.filter(|spans| !spans.is_empty())
        };
        let spans = if text.contains('%') {
            text.split(',').map(percent_span).collect::<Option<_>>().map(Spans::Percent)
        } else if text.contains(|c: char| c == '+' || c.is_alphabetic()) {
            each(span_from_start).map(Spans::FromStart)
        } else {
            each(seconds_span).map(Spans::Nanoseconds)
        };
        spans.map(Self).ok_or(SelectionError(
            "START,STOP from the first sample (2s,5s) or in seconds as perf script prints them, \
             or a part such as 10%/2 or 0%-10%",
        ))
    }
}

fn seconds_span(text: &str) -> Option<RangeInclusive<u64>> {
    span(text.split_once(',').unwrap_or((text, "")), |bound| parse_seconds(bound.as_bytes()))
}

fn span_from_start(text: &str) -> Option<RangeInclusive<u64>> {
    let bounds = [",", "..", "-"].into_iter().find_map(|separator| text.split_once(separator));
    span(bounds.unwrap_or((text, "")), parse_duration)
}

/// A span of which either bound may be empty, and is then open.
fn span(
    (start, stop): (&str, &str),
    parse: impl Fn(&str) -> Option<u64>,
) -> Option<RangeInclusive<u64>> {
    let bound = |text: &str, open| if text.is_empty() { Some(open) } else { parse(text) };
    Some(bound(start, 0)?..=bound(stop, u64::MAX)?).filter(|span| !span.is_empty())
}

/// Reads `1.5s`, `500ms` or `+2` as nanoseconds.
fn parse_duration(text: &str) -> Option<u64> {
    let text = text.strip_prefix('+').unwrap_or(text);
    let with_unit = UNITS.iter().find_map(|&(name, unit)| Some((text.strip_suffix(name)?, unit)));
    let (number, unit) = with_unit.unwrap_or((text, NANOSECONDS));
    let billionths = u128::from(parse_seconds(number.as_bytes())?);
    u64::try_from(billionths * u128::from(unit) / u128::from(NANOSECONDS)).ok()
}

fn percent_span(text: &str) -> Option<(f64, f64)> {
    let percent = |text: &str| text.trim().strip_suffix('%')?.parse::<f64>().ok();
    let (from, to) = if let Some((from, to)) = text.split_once('-') {
        (percent(from)?, percent(to)?)
    } else {
        let (size, ordinal) = text.split_once('/').unwrap_or((text, "1"));
        let (size, ordinal) = (percent(size)?, f64::from(ordinal.trim().parse::<u32>().ok()?));
        (size * (ordinal - 1.0), size * ordinal)
    };
    (0.0 <= from && from < to && to <= 100.0).then_some((from, to))
}

/// Reads `12.5` as nanoseconds, without the rounding of floating point.
pub(crate) fn parse_seconds(text: &[u8]) -> Option<u64> {
    let mut parts = text.splitn(2, |&byte| byte == b'.');
    let (whole, fraction) = (parts.next()?, parts.next().unwrap_or_default());
    let scale = 10_u64.pow(9_u32.checked_sub(fraction.len().try_into().ok()?)?);
    let fraction = if fraction.is_empty() { 0 } else { parse_digits(fraction)? };
    parse_digits(whole)?.checked_mul(NANOSECONDS)?.checked_add(fraction * scale)
}

pub(crate) fn parse_digits(text: &[u8]) -> Option<u64> {
    let add =
        |sum: u64, &digit| sum.checked_mul(10)?.checked_add(char::from(digit).to_digit(10)?.into());
    if text.is_empty() { None } else { text.iter().try_fold(0, add) }
}

/// Shows nanoseconds in the form that [`TimeRanges`] reads.
pub(crate) struct Seconds(pub(crate) u64);

impl fmt::Display for Seconds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{:09}", self.0 / NANOSECONDS, self.0 % NANOSECONDS)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spans(text: &str) -> Vec<RangeInclusive<u64>> {
        text.parse::<TimeRanges>().unwrap().resolve(Some(&(1000..=2000))).unwrap()
    }

    #[test]
    fn times_in_seconds() {
        assert_eq!(spans("1.5,2"), [1_500_000_000..=2_000_000_000]);
        assert_eq!(spans(",0.000000007 3,"), [0..=7, 3_000_000_000..=u64::MAX]);
    }

    #[test]
    fn times_from_the_start() {
        for text in ["500ms,2s", "+0.5,+2", "0.5s-2s", "500000us..2s", "0.5,2s"] {
            assert_eq!(spans(text), [500_000_000..=2_000_000_000], "{text}");
            assert!(text.parse::<TimeRanges>().unwrap().is_from_start(), "{text}");
        }
        assert_eq!(spans("1min,"), [60_000_000_000..=u64::MAX]);
    }

    #[test]
    fn spans_that_overlap_are_joined() {
        assert_eq!(spans("5ns,9ns 1ns,6ns 20ns,30ns"), [1..=9, 20..=30]);
    }

    #[test]
    fn times_in_percent() {
        assert_eq!(spans("10%/2"), [1100..=1199]);
        assert_eq!(spans("0%-10%,90%-100%"), [1000..=1099, 1900..=2000]);
        assert_eq!(spans("25%"), [1000..=1249]);
    }

    #[test]
    fn nonsense_is_refused() {
        for text in ["", "2,1", "a,b", "1.0000000001,", "10%/0", "10%/11", "20%-10%", "nan%"] {
            assert!(text.parse::<TimeRanges>().is_err(), "{text}");
        }
        for text in ["", "3-1", "-1", "a"] {
            assert!(text.parse::<CpuRange>().is_err(), "{text}");
        }
    }
}
