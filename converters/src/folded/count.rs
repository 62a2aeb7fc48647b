//! The number at the end of a line, which may have a fraction.
//!
//! The values of a profile are integers, so fractions are kept by choosing a smaller unit.

use callgrind_fmt::{Event, Overflow};
use stacks::Stacks;

use crate::rewrite::{SAMPLES, described_event};

/// Counts are read exactly to this many decimals.
const DECIMALS: u32 = 9;

/// A count as it was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Count {
    /// The value. It saturates far beyond what a profile can hold.
    pub(super) billionths: i128,
    /// Whether it had more decimals than are kept.
    pub(super) is_rounded: bool,
}

impl Count {
    /// Parses a decimal number such as `31`, `-0.5`, `6.` or `1.5e+06`.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let (mantissa, exponent) = match text.split_once(['e', 'E']) {
            Some((mantissa, exponent)) => (mantissa, exponent.parse::<i16>().ok()?),
            None => (text, 0),
        };
        let unsigned = mantissa.strip_prefix(['-', '+']).unwrap_or(mantissa);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let digits = || whole.bytes().chain(fraction.bytes());
        if digits().next().is_none() || !digits().all(|byte| byte.is_ascii_digit()) {
            return None;
        }

        // The digits before this index are worth a billionth or more.
        let kept = whole.len() as i64 + i64::from(exponent) + i64::from(DECIMALS);
        let mut size = 0_i128;
        let mut is_rounded = false;
        for (index, digit) in (0..).zip(digits().map(|byte| i128::from(byte - b'0'))) {
            if index < kept {
                size = size.saturating_mul(10).saturating_add(digit);
            } else {
                size = size.saturating_add((index == kept && digit >= 5).into());
                is_rounded |= digit != 0;
            }
        }
        let zeros = u32::try_from(kept - (whole.len() + fraction.len()) as i64).unwrap_or(0);
        size = size.saturating_mul(10_i128.saturating_pow(zeros));
        let billionths = if mantissa.starts_with('-') { -size } else { size };
        Some(Self { billionths, is_rounded })
    }
}

/// The unit in which counts are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Scale {
    Whole,
    Thousandths,
    Millionths,
    Billionths,
}

impl Scale {
    /// From the coarsest to the finest.
    pub(super) const ALL: [Self; 4] =
        [Self::Whole, Self::Thousandths, Self::Millionths, Self::Billionths];

    /// What a count of 1 becomes.
    pub(super) fn factor(self) -> i64 {
        1000_i64.pow(self as u32)
    }

    /// The size of the unit in billionths.
    fn size(self) -> i128 {
        10_i128.pow(DECIMALS) / i128::from(self.factor())
    }

    /// Whether a count is a whole number of this unit.
    pub(super) fn keeps(self, billionths: i128) -> bool {
        billionths % self.size() == 0
    }

    /// A count in this unit, rounded half away from zero.
    pub(super) fn convert(self, billionths: i128) -> Result<i64, Overflow> {
        let half = billionths.signum() * self.size() / 2;
        (billionths.saturating_add(half) / self.size()).try_into().map_err(|_| Overflow)
    }

    /// The event of the last count of a line and then, in a differential file, that of the first.
    pub(super) fn events(self, is_differential: bool) -> Vec<Event> {
        // A scaled event gets a name of its own, so that it is never added to an unscaled one.
        let (prefix, unit) = match self {
            Self::Whole => ("", None),
            Self::Thousandths => ("Milli", Some("thousandths")),
            Self::Millionths => ("Micro", Some("millionths")),
            Self::Billionths => ("Nano", Some("billionths")),
        };
        let suffixes = if is_differential { &["", "Before"][..] } else { &[""] };
        let event = |suffix: &&str| {
            let name = format!("{prefix}{SAMPLES}{suffix}");
            match unit {
                Some(unit) => described_event(&name, &format!("{SAMPLES}{suffix} ({unit})")),
                None => Event::new(name),
            }
        };
        suffixes.iter().map(event).collect()
    }

    /// The scale of `stacks`, if they have the events of folded stacks.
    fn of(stacks: &Stacks) -> Option<Self> {
        let events = stacks.events();
        Self::ALL.into_iter().find(|scale| scale.events(events.len() == 2) == **events)
    }
}

/// Brings two profiles of folded stacks to the finer of their scales. Others are left alone.
pub(crate) fn align_scales(first: &mut Stacks, second: &mut Stacks) -> Result<(), Overflow> {
    let Some(scales) = Scale::of(first).zip(Scale::of(second)) else { return Ok(()) };
    let (coarse, from, to) = match scales {
        (left, right) if left < right => (first, left, right),
        (left, right) if right < left => (second, right, left),
        _ => return Ok(()),
    };
    let factor = to.factor() / from.factor();
    let scaled = |value: Option<i64>| {
        value.map(|value| value.checked_mul(factor).ok_or(Overflow)).transpose()
    };
    let events = to.events(coarse.events().len() == 2);
    coarse.map_values(events, |_, values| values.iter().map(scaled).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_a_number_is_read_exactly() {
        let billionths = |text| Count::parse(text).map(|count| count.billionths);
        for text in ["1500", "1500.", "+1500.000", "1.5e+03", "15E2", ".15e4", "1500000e-3"] {
            assert_eq!(billionths(text), Some(1_500_000_000_000), "{text}");
        }
        assert_eq!(billionths("-0.45"), Some(-450_000_000));
        assert_eq!(Count::parse("15e-10"), Some(Count { billionths: 2, is_rounded: true }));
        assert_eq!(Count::parse("5e-11"), Some(Count { billionths: 0, is_rounded: true }));
        for text in ["", ".", "-", "e5", "1e", "1,5", "0x10", "inf", "1.2.3"] {
            assert_eq!(billionths(text), None, "{text}");
        }
    }
}
