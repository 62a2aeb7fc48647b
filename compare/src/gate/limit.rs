//! Limits on how much a cost may grow.

use std::fmt;
use std::str::FromStr;

use callgrind_fmt::Value;

/// How much a cost may grow. It parses from `2%`, `1500`, or either after `FUNCTION=`.
#[derive(Clone, Debug, PartialEq)]
pub struct Limit {
    /// The function whose cost is limited. Without one, it is the total.
    pub function: Option<String>,
    amount: f64,
    is_percentage: bool,
}

/// The text of a [`Limit`] is malformed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("write a percentage such as 2%, an amount such as 1500, or either after FUNCTION=")]
pub struct LimitError;

impl Limit {
    pub(super) const fn percent(amount: f64) -> Self {
        Self { function: None, amount, is_percentage: true }
    }

    /// Whether a cost grew by more than the limit. Any growth from 0 is above every percentage.
    pub fn is_exceeded(&self, old: Value, new: Value) -> bool {
        let growth = match (old, new) {
            // A difference of 1 must count, however large the two are.
            (Value::Integer(old), Value::Integer(new)) => {
                (i128::from(new) - i128::from(old)) as f64
            }
            _ => new.as_f64() - old.as_f64(),
        };
        if self.is_percentage {
            // The tolerance keeps exactly 2.3% from being above the float nearest to 2.3%.
            growth * 100.0 > self.amount * old.as_f64().abs() * (1.0 + 4.0 * f64::EPSILON)
        } else {
            growth > self.amount
        }
    }
}

impl FromStr for Limit {
    type Err = LimitError;

    fn from_str(text: &str) -> Result<Self, LimitError> {
        let (function, limit) = match text.rsplit_once('=') {
            Some(("", _)) => return Err(LimitError),
            Some((function, limit)) => (Some(function.trim().to_owned()), limit.trim()),
            None => (None, text.trim()),
        };
        let amount = limit.strip_suffix('%').unwrap_or(limit).trim().parse().ok();
        let amount =
            amount.filter(|amount: &f64| amount.is_finite() && *amount >= 0.0).ok_or(LimitError)?;
        Ok(Self { function, amount, is_percentage: limit.ends_with('%') })
    }
}

impl fmt::Display for Limit {
    /// The amount alone.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.amount, if self.is_percentage { "%" } else { "" })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_is_exceeded_only_above_it() {
        let exceeds = |limit: &str, old, new| {
            limit
                .parse::<Limit>()
                .expect("it is valid")
                .is_exceeded(Value::Integer(old), Value::Integer(new))
        };
        assert!(!exceeds("2.3%", 1000, 1023) && exceeds("2.3%", 1000, 1024));
        assert!(
            !exceeds("0%", 5, 5) && exceeds("0%", 1 << 60, (1 << 60) + 1) && exceeds("500%", 0, 1)
        );
        assert!(!exceeds("10", 5, 15) && exceeds("10", 5, 16) && !exceeds("0", 5, 4));
        assert_eq!(
            "operator===1%".parse::<Limit>().expect("it is valid").function.as_deref(),
            Some("operator==")
        );
        assert!(["", "-1%", "NaN", "=2%", "f="].iter().all(|bad| bad.parse::<Limit>().is_err()));
    }
}
