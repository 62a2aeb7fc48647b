//! One event of a profile, for showing costs and ranking rows by them.

use std::cmp::Ordering;

use callgrind_fmt::{Aggregate, Event, EventError, Profile, Unit, Value};

/// How numbers are written for people.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Notation {
    /// Rounded, with a unit: `657ms`.
    #[default]
    Units,
    /// With all digits, as the file has them: `657,000,000`.
    Raw,
}

impl Notation {
    /// An integer in this notation.
    pub fn integer(self, value: impl Into<i128>, unit: Unit) -> String {
        match self {
            Self::Units => unit.format(value),
            Self::Raw => Unit::exact(value),
        }
    }

    /// `657ms`, `0.750` for a ratio, or `.` for no value.
    pub fn value(self, value: Option<Value>, unit: Unit) -> String {
        match value {
            None => ".".to_owned(),
            Some(Value::Integer(value)) => self.integer(value, unit),
            Some(Value::Ratio(ratio)) if ratio != 0.0 && ratio.abs() < 0.01 => {
                format!("{ratio:.2e}")
            }
            Some(Value::Ratio(ratio)) => format!("{ratio:.3}"),
        }
    }
}

/// A fraction as `12.3%`.
pub fn percent(share: f64) -> String {
    // Adding 0 turns -0 into 0.
    format!("{:.1}%", share * 100.0 + 0.0)
}

/// One event of a profile. Its methods take rows, which hold a value for each of the events.
#[derive(Clone, Copy, Debug)]
pub struct Metric<'a> {
    profile: &'a Profile,
    /// The index of the event in the profile's events.
    pub index: usize,
    notation: Notation,
}

impl<'a> Metric<'a> {
    /// The event with this name or, without a name, the first whose total is not 0.
    pub fn named(profile: &'a Profile, name: Option<&str>) -> Result<Self, EventError> {
        let index = match name {
            Some(name) => profile.events().index_of(name)?,
            None => Event::default_index(profile.totals().iter()),
        };
        Ok(Self { profile, index, notation: Notation::default() })
    }

    /// Each event of `profile`.
    pub fn all(profile: &'a Profile) -> impl Iterator<Item = Self> {
        let notation = Notation::default();
        (0..profile.events().len()).map(move |index| Self { profile, index, notation })
    }

    /// This event, with its values written in `notation`.
    #[must_use]
    pub fn with_notation(self, notation: Notation) -> Self {
        Self { notation, ..self }
    }

    /// The event.
    pub fn event(self) -> &'a Event {
        &self.profile.events()[self.index]
    }

    /// The event's name as its profiler spells it.
    pub fn name(self) -> &'a str {
        self.event().shown_name()
    }

    /// What the event measures.
    pub fn unit(self) -> Unit {
        self.profile.events().unit(self.index)
    }

    /// Whether the event's values add up, so that percentages mean something.
    pub fn is_sum(self) -> bool {
        self.event().aggregate == Aggregate::Sum
    }

    /// The event's value in `row`.
    pub fn value(self, row: &[Option<i64>]) -> Option<Value> {
        self.profile.events().value(self.index, row)
    }

    /// The event's value in `row`, as text.
    pub fn text(self, row: &[Option<i64>]) -> String {
        self.notation.value(self.value(row), self.unit())
    }

    /// One value of the event, as text.
    pub fn format(self, value: impl Into<i128>) -> String {
        self.notation.integer(value, self.unit())
    }

    /// The value and its percentage: `657ms (5.6%)`.
    pub fn text_with_share(self, row: &[Option<i64>]) -> String {
        match self.share(row) {
            Some(share) => format!("{} ({})", self.text(row), percent(share)),
            None => self.text(row),
        }
    }

    /// The fraction of the profile's total, if the event is a sum whose total is not 0.
    pub fn share(self, row: &[Option<i64>]) -> Option<f64> {
        let total = self.profile.totals().get(self.index)?;
        let value = self.value(row)?;
        (self.is_sum() && total != 0).then(|| value.as_f64() / total as f64)
    }

    /// Puts the more remarkable row first: the larger sum of either sign, the lower minimum, or the
    /// higher maximum or ratio. A row without a value comes last.
    pub fn compare(self, a: &[Option<i64>], b: &[Option<i64>]) -> Ordering {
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
