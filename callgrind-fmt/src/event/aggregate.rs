//! The one rule by which values combine.

use std::fmt;
use std::str::FromStr;

use super::EventError;

/// Stands for a missing value in stored rows, and so is not a legal value.
pub(crate) const NO_VALUE: i64 = i64::MIN;

/// How two values of an event become one, be they lines, calls, parts or files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Aggregate {
    /// Values add up.
    #[default]
    Sum,
    /// The smallest value stays.
    Min,
    /// The largest value stays.
    Max,
    /// One sum divided by another. It has no values of its own: see [`Events::value`].
    ///
    /// [`Events::value`]: super::Events::value
    Ratio,
}

/// A value left the range ±(2⁶³ − 1).
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a value overflows 64 bits")]
pub struct Overflow;

impl Aggregate {
    /// Combines two values, either of which may be missing.
    pub fn combine(self, a: Option<i64>, b: Option<i64>) -> Result<Option<i64>, Overflow> {
        match (a, b) {
            _ if self == Self::Ratio => Ok(None),
            (Some(NO_VALUE), _) | (_, Some(NO_VALUE)) => Err(Overflow),
            (Some(a), Some(b)) => self.combine_stored(a, b).map(Some),
            _ => Ok(a.or(b)),
        }
    }

    /// The stored value that changes nothing when it is combined with another.
    pub(crate) fn blank(self) -> i64 {
        if self == Self::Sum { 0 } else { NO_VALUE }
    }

    #[inline]
    pub(crate) fn combine_stored(self, a: i64, b: i64) -> Result<i64, Overflow> {
        match self {
            Self::Sum => a.checked_add(b).filter(|&sum| sum != NO_VALUE).ok_or(Overflow),
            Self::Min if a != NO_VALUE && b != NO_VALUE => Ok(a.min(b)),
            // `NO_VALUE` is below every value.
            Self::Min | Self::Max => Ok(a.max(b)),
            Self::Ratio => Ok(NO_VALUE),
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Sum => "sum",
            Self::Min => "min",
            Self::Max => "max",
            Self::Ratio => "ratio",
        }
    }
}

impl FromStr for Aggregate {
    type Err = EventError;

    fn from_str(name: &str) -> Result<Self, EventError> {
        let mut all = [Self::Sum, Self::Min, Self::Max, Self::Ratio].into_iter();
        all.find(|aggregate| aggregate.name() == name)
            .ok_or_else(|| EventError::UnknownAggregate(name.to_owned()))
    }
}

impl fmt::Display for Aggregate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// An aggregated value, ready to be shown.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    /// A sum, a minimum or a maximum.
    Integer(i64),
    /// The quotient of a `ratio` event.
    Ratio(f64),
}

impl Value {
    /// The value as a float, which rounds integers above 2⁵³.
    pub fn as_f64(self) -> f64 {
        match self {
            Self::Integer(value) => value as f64,
            Self::Ratio(value) => value,
        }
    }
}
