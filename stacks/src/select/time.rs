//! Spans of time, counted from the start of a run, and the slices that stand for them.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

const SYNTAX: &str = "expected START,STOP from the start of the run, such as 2s,5s or 500ms, \
                      or a part of the run, such as 10%/2 or 50%-100%";

/// One or more spans of a run.
///
/// `START,STOP` counts from the start of the run, in seconds unless a unit follows, and either end
/// may be left out. Spaces separate several. `10%/2` is the second tenth of the run, and
/// `0%-10%,90%-100%` the first and the last.
#[derive(Clone, Debug, PartialEq)]
pub struct TimeSpans {
    text: String,
    spans: Vec<Span>,
}

#[derive(Clone, Debug, PartialEq)]
enum Span {
    Nanoseconds(Range<f64>),
    Percent(Range<f64>),
}

/// Text that is no span of time.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{SYNTAX}")]
pub struct TimeSpansError;

impl fmt::Display for TimeSpans {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl FromStr for TimeSpans {
    type Err = TimeSpansError;

    fn from_str(text: &str) -> Result<Self, TimeSpansError> {
        let spans: Option<Vec<Span>> = if text.contains('%') {
            text.split(',').map(|span| percent_span(span).map(Span::Percent)).collect()
        } else {
            text.split_whitespace().map(|span| time_span(span).map(Span::Nanoseconds)).collect()
        };
        let spans = spans.filter(|spans| !spans.is_empty()).ok_or(TimeSpansError)?;
        Ok(Self { text: text.to_owned(), spans })
    }
}

fn time_span(text: &str) -> Option<Range<f64>> {
    let ends = [",", "..", "-"].iter().find_map(|separator| text.split_once(separator));
    let (start, stop) = ends.unwrap_or((text, ""));
    let end = |text: &str, open| if text.is_empty() { Some(open) } else { nanoseconds(text) };
    Some(end(start, 0.0)?..end(stop, f64::INFINITY)?).filter(|span| !span.is_empty())
}

fn nanoseconds(text: &str) -> Option<f64> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let scale = match unit {
        "ns" => 1.0,
        "us" | "µs" => 1e3,
        "ms" => 1e6,
        "" | "s" => 1e9,
        "m" | "min" => 60e9,
        "h" => 3600e9,
        _ => return None,
    };
    number.parse::<f64>().ok().filter(|&number| number >= 0.0).map(|number| number * scale)
}

fn percent_span(text: &str) -> Option<Range<f64>> {
    let percent = |text: &str| text.trim().strip_suffix('%')?.parse::<f64>().ok();
    let span = if let Some((start, stop)) = text.split_once('-') {
        percent(start)?..percent(stop)?
    } else {
        let (size, ordinal) = text.split_once('/').unwrap_or((text, "1"));
        let (size, ordinal) = (percent(size)?, f64::from(ordinal.trim().parse::<u32>().ok()?));
        size * (ordinal - 1.0)..size * ordinal
    };
    Some(span).filter(|span| 0.0 <= span.start && span.start < span.end && span.end <= 100.0)
}

impl TimeSpans {
    pub(super) fn is_from_start(&self) -> bool {
        self.spans.iter().all(|span| matches!(span, Span::Nanoseconds(_)))
    }

    /// Chooses among `count` slices of this `width`.
    ///
    /// A slice is taken if its middle is in a span, so that neighbouring spans share no slice. A
    /// span too short to hold any middle takes the one slice around its own.
    pub(super) fn slices(&self, width: u64, count: u64) -> Slices {
        let in_slices = |span: &Span| match span {
            Span::Nanoseconds(span) => span.start / width as f64..span.end / width as f64,
            Span::Percent(span) => {
                span.start * count as f64 / 100.0..span.end * count as f64 / 100.0
            }
        };
        let mut taken: Vec<Range<u64>> = Vec::new();
        for span in self.spans.iter().map(in_slices) {
            let mut slices = (span.start - 0.5).ceil() as u64..(span.end - 0.5).ceil() as u64;
            if slices.start.min(count) == slices.end.min(count) {
                let middle = span.start.midpoint(span.end.min(count as f64).max(span.start)) as u64;
                slices = middle..middle.saturating_add(1);
            }
            taken.push(slices.start..slices.end.min(count));
        }
        taken.retain(|slices| !slices.is_empty());
        taken.sort_by_key(|slices| slices.start);
        Slices { width, count, taken }
    }
}

/// The slices of time that a selection took. They seldom end exactly where its spans do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slices {
    width: u64,
    /// The number of slices in the run.
    count: u64,
    taken: Vec<Range<u64>>,
}

impl Slices {
    pub(super) fn contains(&self, slice: u32) -> bool {
        self.taken.iter().any(|slices| slices.contains(&slice.into()))
    }

    /// The time at which a slice starts, with enough digits to tell it from its neighbours.
    fn start_of(&self, slice: u64) -> String {
        let digits = 10_usize.saturating_sub(self.width.ilog10() as usize).min(9);
        format!("{:.digits$}s", slice as f64 * self.width as f64 / 1e9)
    }
}

impl fmt::Display for Slices {
    /// Shows, for example, `0.537s to 1.074s (slices 9 to 16 of 38, each 0.067s long)`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.taken.is_empty() {
            return write!(f, "no slice, since the run ends by {}", self.start_of(self.count));
        }
        let list = |show: &dyn Fn(&Range<u64>) -> String| {
            self.taken.iter().map(show).collect::<Vec<_>>().join(" and ")
        };
        let times = list(&|it| format!("{} to {}", self.start_of(it.start), self.start_of(it.end)));
        let numbers = list(&|it| format!("{} to {}", it.start + 1, it.end));
        write!(f, "{times} (slices {numbers} of {}, each {} long)", self.count, self.start_of(1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The slices that `text` takes of ten that are a second long.
    fn taken(text: &str) -> Vec<u32> {
        let spans: TimeSpans = text.parse().expect("the span is valid");
        let slices = spans.slices(1_000_000_000, 10);
        (0..12).filter(|&slice| slices.contains(slice)).collect()
    }

    #[test]
    fn every_spelling_takes_the_same_slices() {
        for text in ["2,5", "2s,5s", "+2,+5", "2000ms..5s", "2s-5s", "20%-50%", "1.6,5.4"] {
            assert_eq!(taken(text), [2, 3, 4], "{text}");
        }
        assert_eq!(taken("8,"), [8, 9]);
        assert_eq!(taken(",1 9s"), [0, 9]);
        assert_eq!(taken("20%/2"), [2, 3]);
    }

    #[test]
    fn a_short_span_takes_the_slice_around_it_and_a_late_one_takes_none() {
        assert_eq!(taken("3.1,3.2"), [3]);
        assert_eq!(taken("9.9,"), [9]);
        assert_eq!(taken("10,"), [0; 0]);
    }

    #[test]
    fn nonsense_is_refused() {
        for text in ["", "5,2", "a,b", "2x,", "10%/0", "10%/11", "nan%", "nan,", "1,2,3"] {
            assert_eq!(text.parse::<TimeSpans>(), Err(TimeSpansError), "{text}");
        }
    }
}
