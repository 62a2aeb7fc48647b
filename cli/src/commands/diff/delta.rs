//! One event's old and new value.

use anstyle::{AnsiColor, Style};
use callgrind_fmt::{Aggregate, Diff, Pair, Value};

use crate::toolkit::{grouped, value_text};

#[derive(Clone, Copy)]
pub(super) struct Delta {
    pub(super) old: Option<Value>,
    pub(super) new: Option<Value>,
    is_sum: bool,
}

impl Delta {
    pub(super) fn new(diff: &Diff<'_>, event: usize, pair: &Pair) -> Self {
        let events = diff.events();
        let is_sum = events[event].aggregate == Aggregate::Sum;
        Self { old: events.value(event, &pair.old), new: events.value(event, &pair.new), is_sum }
    }

    /// New minus old, which means something for sums only.
    pub(super) fn change(self) -> Option<i128> {
        match (self.old?, self.new?) {
            (Value::Integer(old), Value::Integer(new)) if self.is_sum => {
                Some(i128::from(new) - i128::from(old))
            }
            _ => None,
        }
    }

    pub(super) fn is_changed(self) -> bool {
        self.old != self.new
    }

    /// How far apart the values are, for ranking.
    pub(super) fn size(self) -> f64 {
        let [old, new] = [self.old, self.new].map(|value| value.map_or(0.0, Value::as_f64));
        self.change().map_or(new - old, |change| change as f64).abs()
    }

    /// `+1,200`, or nothing.
    pub(super) fn change_text(self) -> String {
        let signed = |change| format!("{}{}", if change > 0 { "+" } else { "" }, grouped(change));
        self.change().map(signed).unwrap_or_default()
    }

    /// `+2.5%` of the old value, or nothing.
    pub(super) fn percent_text(self) -> String {
        match (self.change(), self.old.map(Value::as_f64)) {
            (Some(change), Some(old)) if change != 0 && old != 0.0 => {
                format!("{:+.2}%", change as f64 * 100.0 / old.abs())
            }
            _ => String::new(),
        }
    }

    /// `100 to 120 (+20, +20.00%)`.
    pub(super) fn sentence(self) -> String {
        let values = format!("{} to {}", value_text(self.old), value_text(self.new));
        match (self.change_text(), self.percent_text()) {
            (change, _) if change.is_empty() || !self.is_changed() => values,
            (change, percent) if percent.is_empty() => format!("{values} ({change})"),
            (change, percent) => format!("{values} ({change}, {percent})"),
        }
    }

    pub(super) fn style(self) -> Style {
        match self.change() {
            Some(1..) => AnsiColor::Red.on_default(),
            Some(..=-1) => AnsiColor::Green.on_default(),
            _ => Style::new(),
        }
    }
}
