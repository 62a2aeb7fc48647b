//! The cost columns and the labels that all views share.

use anstyle::{AnsiColor, Style};
use callgrind_fmt::{Entry, Name, Profile};

use crate::toolkit::{Cell, Column, Metric, Table, inlining_mark};

/// The events that the user sees.
pub(super) struct Shown<'a> {
    /// The event that rows are ranked by.
    pub(super) rank: Metric<'a>,
    pub(super) metrics: Vec<Metric<'a>>,
    /// Whether `calls=` holds numbers of samples, since sampling cannot count calls.
    pub(super) is_sampled: bool,
}

impl<'a> Shown<'a> {
    pub(super) fn new(
        profile: &'a Profile,
        sort: Option<&str>,
        show: &[String],
    ) -> anyhow::Result<Self> {
        let named = |name: &String| Metric::named(profile, Some(name));
        let metrics: Vec<Metric<'_>> = match show {
            [all] if all == "all" && named(all).is_err() => Metric::all(profile).collect(),
            _ => show.iter().map(named).collect::<anyhow::Result<_>>()?,
        };
        let rank = match (sort, metrics.first()) {
            (None, Some(first)) => *first,
            _ => Metric::named(profile, sort)?,
        };
        let by_default = |metric: &Metric<'_>| {
            metric.index == rank.index || !metric.is_sum() || !metric.event().is_recorded()
        };
        let metrics = if show.is_empty() {
            Metric::all(profile).filter(by_default).collect()
        } else {
            metrics
        };
        let is_sampled = profile.events().iter().any(callgrind_fmt::Event::counts_samples);
        Ok(Self { rank, metrics, is_sampled })
    }

    /// How many events, from the first on, it takes to show these. A formula may use any.
    pub(super) fn events_needed(&self) -> usize {
        let needed = |metric: &Metric<'_>| {
            if metric.event().is_recorded() { metric.index + 1 } else { usize::MAX }
        };
        self.metrics.iter().map(needed).fold(needed(&self.rank), usize::max)
    }

    /// Whether a row has anything to show.
    pub(super) fn has_cost(&self, row: &[Option<i64>]) -> bool {
        let has_value = |metric: &Metric<'_>| {
            metric.value(row).is_some_and(|value| !metric.is_sum() || value.as_f64() != 0.0)
        };
        self.metrics.iter().chain([&self.rank]).any(has_value)
    }

    /// Whether a row has a cost of at least `percent` of `whole`. Only sums have percentages.
    pub(super) fn reaches(&self, row: &[Option<i64>], whole: &[Option<i64>], percent: f64) -> bool {
        let size = |row| self.rank.value(row).map_or(0.0, |value| value.as_f64().abs());
        self.has_cost(row) && (!self.rank.is_sum() || size(row) * 100.0 >= size(whole) * percent)
    }

    /// Adds a column for each event, and one for the percentage of the ranking event.
    pub(super) fn add_columns(&self, table: &mut Table, title: &str) {
        for (index, metric) in self.metrics.iter().enumerate() {
            match (index, self.metrics.len()) {
                (0, 1) => table.column(title, Column::Number),
                (0, _) => table.column(format!("{title} {}", metric.event().name), Column::Number),
                _ => table.column(&metric.event().name, Column::Number),
            };
            table.column("%", Column::Number);
        }
    }

    /// The cells under the columns of [`Shown::add_columns`], which are blank without a row.
    pub(super) fn cells(&self, row: Option<&[Option<i64>]>) -> Vec<Cell> {
        let cells = self.metrics.iter().flat_map(|metric| match row {
            Some(row) => [metric.value_cell(row), metric.share_cell(row)],
            None => Default::default(),
        });
        cells.collect()
    }
}

pub(super) fn name_cell(entry: &Entry) -> Cell {
    Cell::from(&entry.name).between("", inlining_mark(entry.inlining))
}

pub(super) fn object_cell(object: &Name) -> Cell {
    if object.is_unknown() {
        Cell::default()
    } else {
        Cell::dim(String::from_utf8_lossy(object.basename()))
    }
}

/// The colour that tells inlined calls from real ones.
pub(super) fn callee_style(is_inlined: bool) -> Style {
    if is_inlined { AnsiColor::Cyan } else { AnsiColor::Magenta }.on_default()
}
