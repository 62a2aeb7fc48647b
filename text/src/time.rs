//! Lengths and spans of time, as people type them. The syntax extends that of perf.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use crate::parse_digits;

/// The nanoseconds in a second.
pub const SECOND: u64 = 1_000_000_000;

/// Each unit with its length in nanoseconds. One that ends another comes after it.
const UNITS: [(&str, u64); 8] = [
    ("ns", 1),
    ("us", 1000),
    ("µs", 1000),
    ("ms", 1_000_000),
    ("s", SECOND),
    ("min", 60 * SECOND),
    ("m", 60 * SECOND),
    ("h", 3600 * SECOND),
];

/// The end of a span that has none.
const OPEN: u64 = u64::MAX;

/// One or more spans of a run. Each holds its start and not its stop, so neighbours share nothing.
///
/// `START,STOP` counts from the start of the run, in seconds unless a unit follows, and either end
/// may be left out. Spaces separate several. `10%/2` is the second tenth of the run, and
/// `0%-10%,90%-100%` the first and the last.
#[derive(Clone, Debug, PartialEq)]
pub struct TimeSpans {
    typed: String,
    spans: Spans,
}

#[derive(Clone, Debug, PartialEq)]
enum Spans {
    Nanoseconds(Vec<Range<u64>>),
    Percent(Vec<Range<f64>>),
}

/// Text that is no span of time.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "expected START,STOP from the start of the run, such as 2s,5s or 500ms, or a part of the run, \
     such as 10%/2 or 50%-100%"
)]
pub struct TimeSpansError;

impl TimeSpans {
    /// Whether the spans are parts of the run, and so depend on its length.
    pub fn are_parts(&self) -> bool {
        matches!(self.spans, Spans::Percent(_))
    }

    /// Whether these are times as `perf script` prints them, for a run that began at `start` on
    /// that clock. Such times have no unit, and some lie past the start.
    pub fn are_on_clock(&self, start: u64) -> bool {
        let Spans::Nanoseconds(spans) = &self.spans else { return false };
        let mut bounds = spans.iter().flat_map(|span| [span.start, span.end]);
        !self.typed.contains(|c: char| c == '+' || c.is_alphabetic())
            && bounds.any(|bound| (start..OPEN).contains(&bound))
    }

    /// The spans in nanoseconds, in order and without overlap, for a run of this `length`.
    pub fn in_run_of(&self, length: u64) -> Vec<Range<u64>> {
        let at = |percent: f64| (length as f64 * percent / 100.0).round() as u64;
        // The last part holds the run's last instant too.
        let part = |it: &Range<f64>| at(it.start)..if it.end < 100.0 { at(it.end) } else { OPEN };
        let mut spans = match &self.spans {
            Spans::Nanoseconds(spans) => spans.clone(),
            Spans::Percent(parts) => parts.iter().map(part).collect(),
        };
        spans.sort_by_key(|span| span.start);
        spans.dedup_by(|later, earlier| {
            let is_joined = later.start <= earlier.end;
            if is_joined {
                earlier.end = earlier.end.max(later.end);
            }
            is_joined
        });
        spans
    }
}

impl FromStr for TimeSpans {
    type Err = TimeSpansError;

    fn from_str(text: &str) -> Result<Self, TimeSpansError> {
        let spans = if text.contains('%') {
            text.split(',').map(parse_part).collect::<Option<_>>().map(Spans::Percent)
        } else {
            let spans: Option<Vec<_>> = text.split_whitespace().map(parse_span).collect();
            spans.filter(|spans| !spans.is_empty()).map(Spans::Nanoseconds)
        };
        spans.map(|spans| Self { typed: text.to_owned(), spans }).ok_or(TimeSpansError)
    }
}

impl fmt::Display for TimeSpans {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.typed)
    }
}

fn parse_span(text: &str) -> Option<Range<u64>> {
    let bounds = [",", "..", "-"].into_iter().find_map(|separator| text.split_once(separator));
    let (start, stop) = bounds.unwrap_or((text, ""));
    let bound = |text: &str, open| if text.is_empty() { Some(open) } else { parse_duration(text) };
    Some(bound(start, 0)?..bound(stop, OPEN)?).filter(|span| !span.is_empty())
}

fn parse_part(text: &str) -> Option<Range<f64>> {
    let percent = |text: &str| text.trim().strip_suffix('%')?.parse::<f64>().ok();
    let part = if let Some((start, stop)) = text.split_once('-') {
        percent(start)?..percent(stop)?
    } else {
        let (size, ordinal) = text.split_once('/').unwrap_or((text, "1"));
        let (size, ordinal) = (percent(size)?, f64::from(ordinal.trim().parse::<u32>().ok()?));
        size * (ordinal - 1.0)..size * ordinal
    };
    Some(part).filter(|part| 0.0 <= part.start && part.start < part.end && part.end <= 100.0)
}

/// Reads `1.5s`, `500ms`, `+2` or `2` as nanoseconds.
pub fn parse_duration(text: &str) -> Option<u64> {
    let text = text.strip_prefix('+').unwrap_or(text);
    let with_unit = UNITS.iter().find_map(|&(name, unit)| Some((text.strip_suffix(name)?, unit)));
    let (number, unit) = with_unit.unwrap_or((text, SECOND));
    let billionths = u128::from(parse_seconds(number.as_bytes())?);
    u64::try_from(billionths * u128::from(unit) / u128::from(SECOND)).ok()
}

/// Reads `12.5` or `.5` as nanoseconds, without the rounding of floating point.
pub fn parse_seconds(text: &[u8]) -> Option<u64> {
    let mut parts = text.splitn(2, |&byte| byte == b'.');
    let (whole, fraction) = (parts.next()?, parts.next().unwrap_or_default());
    let scale = 10_u64.pow(9_u32.checked_sub(fraction.len().try_into().ok()?)?);
    let whole = if whole.is_empty() && !fraction.is_empty() { 0 } else { parse_digits(whole)? };
    let fraction = if fraction.is_empty() { 0 } else { parse_digits(fraction)? };
    whole.checked_mul(SECOND)?.checked_add(fraction * scale)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> TimeSpans {
        text.parse().unwrap()
    }

    /// The start and stop of each span, in a run of 1000 ns.
    fn spans(text: &str) -> Vec<(u64, u64)> {
        parse(text).in_run_of(1000).into_iter().map(|span| (span.start, span.end)).collect()
    }

    #[test]
    fn every_spelling_gives_the_same_span() {
        for text in ["500ms,2s", "+0.5,+2", "0.5s-2s", "500000us..2s", "500000µs,2", ".5,2"] {
            assert_eq!(spans(text), [(SECOND / 2, 2 * SECOND)], "{text}");
        }
        assert_eq!(spans("1min,"), [(60 * SECOND, OPEN)]);
        assert_eq!(spans(",0.000000007 3"), [(0, 7), (3 * SECOND, OPEN)]);
    }

    #[test]
    fn spans_that_overlap_are_joined() {
        assert_eq!(spans("5ns,9ns 1ns,6ns 20ns,30ns"), [(1, 9), (20, 30)]);
    }

    #[test]
    fn parts_are_shares_of_the_run() {
        assert_eq!(spans("10%/2"), [(100, 200)]);
        assert_eq!(spans("0%-10%,90%-100%"), [(0, 100), (900, OPEN)]);
        assert_eq!(spans("25%"), [(0, 250)]);
    }

    #[test]
    fn only_bare_times_past_the_start_are_on_the_clock() {
        let is_on_clock = |text| parse(text).are_on_clock(100 * SECOND);
        assert_eq!(["101,", "99,101", ",100.5"].map(is_on_clock), [true; 3]);
        assert_eq!(["2,5", "2,", "101s,", "+101,", "50%"].map(is_on_clock), [false; 5]);
    }

    #[test]
    fn nonsense_is_refused() {
        let times = ["", "2,1", "a,b", "2x,", "nan,", "1,2,3", "1.0000000001,", ".,"];
        for text in times.into_iter().chain(["10%/0", "10%/11", "20%-10%", "nan%"]) {
            assert_eq!(text.parse::<TimeSpans>(), Err(TimeSpansError), "{text}");
        }
    }
}
