//! The slices of a run that stand for spans of time.

use std::fmt;
use std::ops::Range;

use inlinegrind_text::time::TimeSpans;

/// The slices of time that a selection took. They seldom end exactly where its spans do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slices {
    width: u64,
    /// The number of slices in the run.
    count: u64,
    taken: Vec<Range<u64>>,
}

impl Slices {
    /// Chooses among `count` slices of this `width`. A slice is taken if its middle is in a span,
    /// so that neighbouring spans share none.
    pub(super) fn of(spans: &TimeSpans, width: u64, count: u64) -> Self {
        let first_from = |time: u64| time.saturating_sub(width / 2).div_ceil(width).min(count);
        let spans = spans.in_run_of(width.saturating_mul(count)).into_iter();
        let taken = spans.map(|span| first_from(span.start)..first_from(span.end));
        Self { width, count, taken: taken.filter(|slices| !slices.is_empty()).collect() }
    }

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
            let (end, width) = (self.start_of(self.count), self.start_of(1));
            return write!(f, "no slice: the run ends by {end}, and each slice is {width} long");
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
        let slices = Slices::of(&spans, 1_000_000_000, 10);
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
    fn neighbouring_spans_share_no_slice_however_short() {
        assert_eq!(["3,3.25", "3.25,3.5", "3.5,4"].map(taken), [vec![], vec![], vec![3]]);
        assert_eq!(taken("10,"), [0; 0]);
    }
}
