//! Costs as the figures in front of a row.

use anstyle::Style;
use views::{Metric, percent};

use super::layout::Span;
use crate::toolkit::heat;

/// The width of `100.0%`.
pub(super) const PERCENT_WIDTH: usize = 6;
/// No figure with a unit is wider than this.
const ROUNDED_WIDTH: usize = 7;

/// Formats the costs of one event.
#[derive(Clone, Copy)]
pub(crate) struct Figures<'a> {
    pub(crate) metric: Metric<'a>,
    pub(crate) total: i64,
}

impl Figures<'_> {
    /// The width of the widest value, with the mark of an estimate.
    pub(super) fn width(self) -> usize {
        self.metric.format(self.total).len().max(ROUNDED_WIDTH) + 1
    }

    /// A value and its percentage of the total. `~` marks an estimate.
    pub(super) fn value_and_share(self, value: i64, is_estimate: bool) -> [Span; 2] {
        let style = heat(self.share(value));
        let mark = if is_estimate { "~" } else { "" };
        [(format!("{mark}{}", self.metric.format(value)), style), (self.percent(value), style)]
    }

    /// A percentage that is only an estimate.
    pub(super) fn rough_share(self, value: f64) -> Span {
        let share = if self.total == 0 { 0.0 } else { value / self.total as f64 };
        let text = if share < 0.0005 { "<0.1%".to_owned() } else { format!("~{}", percent(share)) };
        (text, Style::new().bold())
    }

    pub(super) fn percent(self, value: i64) -> String {
        self.share(value).map(percent).unwrap_or_default()
    }

    fn share(self, value: i64) -> Option<f64> {
        (self.total != 0).then(|| value as f64 / self.total as f64)
    }
}
