//! Costs as text.

use std::cmp::Ordering;

use anstyle::{AnsiColor, Style};
use callgrind_fmt::{Aggregate, Event, Profile, Value};

use super::Cell;

/// The shares of the total from which a cost is shown in red and in yellow.
const HOT: f64 = 0.10;
const WARM: f64 = 0.01;

/// One event of a profile, for showing and ranking rows by it.
#[derive(Clone, Copy)]
pub(crate) struct Metric<'a> {
    profile: &'a Profile,
    pub(crate) index: usize,
}

impl<'a> Metric<'a> {
    /// The event with this name, or the first.
    pub(crate) fn named(profile: &'a Profile, name: Option<&str>) -> anyhow::Result<Self> {
        let index = name.map_or(Ok(0), |name| profile.events().index_of(name))?;
        Ok(Self { profile, index })
    }

    pub(crate) fn all(profile: &'a Profile) -> impl Iterator<Item = Self> {
        (0..profile.events().len()).map(move |index| Self { profile, index })
    }

    pub(crate) fn event(self) -> &'a Event {
        &self.profile.events()[self.index]
    }

    /// Whether percentages mean anything.
    pub(crate) fn is_sum(self) -> bool {
        self.event().aggregate == Aggregate::Sum
    }

    pub(crate) fn value(self, row: &[Option<i64>]) -> Option<Value> {
        self.profile.events().value(self.index, row)
    }

    pub(crate) fn text(self, row: &[Option<i64>]) -> String {
        value_text(self.value(row))
    }

    /// `1,234 (5.6%)`.
    pub(crate) fn text_with_share(self, row: &[Option<i64>]) -> String {
        let share = self.share(row).map(|share| format!(" ({})", percent(share)));
        self.text(row) + &share.unwrap_or_default()
    }

    /// The fraction of the total, for a sum whose total is not 0.
    pub(crate) fn share(self, row: &[Option<i64>]) -> Option<f64> {
        let total =
            self.profile.totals().get(self.index).filter(|&total| self.is_sum() && total != 0)?;
        Some(self.value(row)?.as_f64() / total as f64)
    }

    /// The value, coloured by its share.
    pub(crate) fn value_cell(self, row: &[Option<i64>]) -> Cell {
        Cell::styled(self.text(row), self.heat(row))
    }

    /// The percentage, coloured by its size.
    pub(crate) fn share_cell(self, row: &[Option<i64>]) -> Cell {
        Cell::styled(self.share(row).map(percent).unwrap_or_default(), self.heat(row))
    }

    pub(crate) fn heat(self, row: &[Option<i64>]) -> Style {
        match self.share(row).map(f64::abs) {
            Some(HOT..) => AnsiColor::Red.on_default().bold(),
            Some(WARM..) => AnsiColor::Yellow.on_default(),
            _ => Style::new(),
        }
    }

    /// Puts the more remarkable row first: the larger sum of either sign, the lower minimum, or the
    /// higher maximum or ratio.
    pub(crate) fn compare(self, a: &[Option<i64>], b: &[Option<i64>]) -> Ordering {
        match (self.value(a), self.value(b)) {
            (Some(Value::Integer(a)), Some(Value::Integer(b))) => match self.event().aggregate {
                Aggregate::Sum => b.unsigned_abs().cmp(&a.unsigned_abs()),
                Aggregate::Min => a.cmp(&b),
                _ => b.cmp(&a),
            },
            (Some(a), Some(b)) => b.as_f64().total_cmp(&a.as_f64()),
            (a, b) => b.is_some().cmp(&a.is_some()),
        }
    }
}

/// `1,234`, `0.750`, or `.` for no value.
pub(crate) fn value_text(value: Option<Value>) -> String {
    match value {
        None => ".".to_owned(),
        Some(Value::Integer(value)) => grouped(value),
        Some(Value::Ratio(value)) if value != 0.0 && value.abs() < 0.01 => format!("{value:.2e}"),
        Some(Value::Ratio(value)) => format!("{value:.3}"),
    }
}

/// A number with commas between its thousands.
pub(crate) fn grouped(number: impl Into<i128>) -> String {
    let number = number.into();
    let mut text = number.unsigned_abs().to_string();
    for place in (1..text.len()).rev().skip(2).step_by(3) {
        text.insert(place, ',');
    }
    if number < 0 { format!("-{text}") } else { text }
}

/// A fraction as `12.3%`.
pub(crate) fn percent(share: f64) -> String {
    // Adding 0 turns -0 into 0.
    format!("{:.1}%", share * 100.0 + 0.0)
}

#[cfg(test)]
mod tests {
    use super::grouped;

    #[test]
    fn groups_thousands() {
        let texts = [0, 999, -999, 1000, -123_456, 1_234_567].map(grouped);
        assert_eq!(texts, ["0", "999", "-999", "1,000", "-123,456", "1,234,567"]);
    }
}
