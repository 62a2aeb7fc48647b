//! Costs as the cells of a table.

use anstyle::{AnsiColor, Style};
use views::{Metric, percent};

use super::Cell;

/// The shares of the total from which a cost is shown in red and in yellow.
const HOT: f64 = 0.10;
const WARM: f64 = 0.01;

impl Cell {
    /// The value of `metric` in `row`, coloured by its share of the total.
    pub(crate) fn value(metric: Metric<'_>, row: &[Option<i64>]) -> Self {
        Self::styled(metric.text(row), heat(metric.share(row)))
    }

    /// The percentage of the total, coloured by its size. It is empty unless `metric` is a sum.
    pub(crate) fn share(metric: Metric<'_>, row: &[Option<i64>]) -> Self {
        let share = metric.share(row);
        Self::styled(share.map(percent).unwrap_or_default(), heat(share))
    }
}

/// The colour for a share of the total.
pub(crate) fn heat(share: Option<f64>) -> Style {
    match share.map(f64::abs) {
        Some(HOT..) => AnsiColor::Red.on_default().bold(),
        Some(WARM..) => AnsiColor::Yellow.on_default(),
        _ => Style::new(),
    }
}
