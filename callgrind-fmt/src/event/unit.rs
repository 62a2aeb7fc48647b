//! What the values of an event measure, and how people like to read them.

use super::{Aggregate, Event, Events};

/// Counts from here on are rounded and get a prefix such as `M`.
const FIRST_ROUNDED_COUNT: f64 = 1e6;

/// Each suffix with its size in the base unit, smallest first.
const TIME_SUFFIXES: [(&str, f64); 4] = [("ns", 1.0), ("us", 1e3), ("ms", 1e6), ("s", 1e9)];
const COUNT_SUFFIXES: [(&str, f64); 6] =
    [("", 1.0), ("M", 1e6), ("G", 1e9), ("T", 1e12), ("P", 1e15), ("E", 1e18)];
const BYTE_SUFFIXES: [(&str, f64); 6] = [
    ("B", 1.0),
    ("KiB", (1_u64 << 10) as f64),
    ("MiB", (1_u64 << 20) as f64),
    ("GiB", (1_u64 << 30) as f64),
    ("TiB", (1_u64 << 40) as f64),
    ("PiB", (1_u64 << 50) as f64),
];

/// What a value of 1 stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unit {
    /// One occurrence, or something that the profile does not say.
    #[default]
    Count,
    /// One divided by this number. A profile of fractions is scaled to keep them.
    Fraction(u64),
    /// This many nanoseconds.
    Nanoseconds(u64),
    /// This many bytes.
    Bytes(u64),
}

impl Unit {
    /// The unit that a word such as `ms` or `bytes` names.
    fn named(word: &str) -> Option<Self> {
        Some(match word.to_ascii_lowercase().as_str() {
            "ns" | "nanoseconds" => Self::Nanoseconds(1),
            "10ns" => Self::Nanoseconds(10),
            "us" | "µs" | "microseconds" => Self::Nanoseconds(1_000),
            "ms" | "milliseconds" => Self::Nanoseconds(1_000_000),
            "s" | "seconds" => Self::Nanoseconds(1_000_000_000),
            "bytes" => Self::Bytes(1),
            "kb" | "kilobytes" => Self::Bytes(1 << 10),
            "mb" | "megabytes" => Self::Bytes(1 << 20),
            "tenths" => Self::Fraction(10),
            "hundredths" => Self::Fraction(100),
            "thousandths" => Self::Fraction(1_000),
            "millionths" => Self::Fraction(1_000_000),
            "billionths" => Self::Fraction(1_000_000_000),
            _ => return None,
        })
    }

    /// Rounds `value` to three digits and adds its unit: `657ms`, `1.50MiB` or `12.3G`. A count
    /// below a million is exact: `12,345`.
    pub fn format(self, value: impl Into<i128>) -> String {
        let value = value.into();
        let size = value.unsigned_abs() as f64;
        let text = match self {
            _ if value == 0 => return "0".to_owned(),
            Self::Count if size < FIRST_ROUNDED_COUNT => return Self::exact(value),
            Self::Count => with_suffix(size, &COUNT_SUFFIXES),
            Self::Fraction(parts) => with_suffix(size / parts as f64, &COUNT_SUFFIXES),
            Self::Nanoseconds(each) => with_suffix(size * each as f64, &TIME_SUFFIXES),
            Self::Bytes(each) => with_suffix(size * each as f64, &BYTE_SUFFIXES),
        };
        if value < 0 { format!("-{text}") } else { text }
    }

    /// All the digits of `value`, with commas between its thousands and no unit.
    pub fn exact(value: impl Into<i128>) -> String {
        let value = value.into();
        let mut text = value.unsigned_abs().to_string();
        for place in (1..text.len()).rev().skip(2).step_by(3) {
            text.insert(place, ',');
        }
        if value < 0 { format!("-{text}") } else { text }
    }
}

fn with_suffix(size: f64, suffixes: &[(&str, f64)]) -> String {
    // A size that rounds up to the next unit is shown in that unit.
    let reached = suffixes.iter().rfind(|(_, unit)| size >= unit * 0.9995);
    let (suffix, unit) = reached.unwrap_or(&suffixes[0]);
    match size / unit {
        number if number >= 99.95 || (*unit == 1.0 && number.fract() == 0.0) => {
            format!("{}{suffix}", Unit::exact(number.round() as i128))
        }
        number if number >= 9.995 => format!("{number:.1}{suffix}"),
        number if number >= 0.9995 => format!("{number:.2}{suffix}"),
        number => format!("{number:.*}{suffix}", (2.0 - number.log10().floor()) as usize),
    }
}

/// Splits `time (microseconds)`, `Time_(10ns)` or `cpu(ms)` into a name and a unit that we know.
fn split_unit(label: &str) -> Option<(&str, Unit)> {
    let (name, unit) = label.strip_suffix(')')?.rsplit_once('(')?;
    Some((name.trim_end_matches([' ', '_']), Unit::named(unit)?))
}

impl Event {
    /// What the event's values measure.
    ///
    /// A long name says so by ending in the unit, as in `time (microseconds)`, `allocated (bytes)`
    /// or `weight (thousandths)`. Besides, the events of perf and of other profilers are known by
    /// name. [`Events::unit`] also knows the unit of a derived event.
    pub fn unit(&self) -> Unit {
        let mut labels = self.long_name.iter().chain([&self.name]);
        if let Some((_, unit)) = labels.find_map(|label| split_unit(label)) {
            return unit;
        }
        let is_clock = ["cpu_clock", "task_clock"].iter().any(|clock| self.name.starts_with(clock));
        match self.name.as_str() {
            _ if self.aggregate == Aggregate::Ratio => Unit::Count,
            _ if is_clock => Unit::Nanoseconds(1),
            "off_cpu" | "preempted" | "longest_wait" | "wall" | "lock_wait" | "parked" => {
                Unit::Nanoseconds(1)
            }
            "allocated" | "curB" | "totB" | "totFdB" => Unit::Bytes(1),
            // Single letters and pairs such as `s` and `mb` could stand for anything.
            name if name.len() > 2 || name == "ns" => Unit::named(name).unwrap_or_default(),
            _ => Unit::Count,
        }
    }

    /// The name as its profiler spells it, without a unit: `cpu-clock:u` for `cpu_clock_u`.
    pub fn shown_name(&self) -> &str {
        fn without_unit(label: &str) -> &str {
            split_unit(label).map(|(name, _)| name).filter(|it| !it.is_empty()).unwrap_or(label)
        }
        let original = self.long_name.as_deref().map(without_unit);
        let original = original.filter(|original| Self::legal_name(original) == self.name);
        original.unwrap_or_else(|| without_unit(&self.name))
    }

    /// The index of the event to show when the user names none: the first whose total is not 0.
    /// If all are 0, it is the first.
    pub fn default_index(totals: impl IntoIterator<Item = Option<i64>>) -> usize {
        totals.into_iter().position(|total| total.is_some_and(|total| total != 0)).unwrap_or(0)
    }
}

impl Events {
    /// The unit of the event with this index. A sum of events that share a unit has that unit.
    pub fn unit(&self, index: usize) -> Unit {
        let event = &self[index];
        let formula = event.formula.as_ref().filter(|formula| formula.divisor().is_none());
        let Some(formula) = formula.filter(|_| event.unit() == Unit::Count) else {
            return event.unit();
        };
        // A factor may well convert to another unit.
        let mut units = formula.terms().iter().map(|term| match self.index_of(&term.event) {
            Ok(index) if term.factor.unsigned_abs() == 1 => self[index].unit(),
            _ => Unit::Count,
        });
        let first = units.next().unwrap_or_default();
        if units.all(|unit| unit == first) { first } else { Unit::Count }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_rounded_to_three_digits() {
        let times =
            [0, 12, 1_500, 657_000_000, 999_900_000, -61_250_000_000, 7_200_000_000_000_i64];
        assert_eq!(
            times.map(|time| Unit::Nanoseconds(1).format(time)),
            ["0", "12ns", "1.50us", "657ms", "1.00s", "-61.2s", "7,200s"]
        );
        let counts = [999, -1_000, 999_999, 1_234_567, i64::MAX].map(|n| Unit::Count.format(n));
        assert_eq!(counts, ["999", "-1,000", "999,999", "1.23M", "9.22E"]);
        assert_eq!([1_000, 3 << 19].map(|n| Unit::Bytes(1).format(n)), ["1,000B", "1.50MiB"]);
        let fractions = [2_350, 450, 4, 3_000].map(|n| Unit::Fraction(1_000).format(n));
        assert_eq!(fractions, ["2.35", "0.450", "0.00400", "3"]);
    }

    #[test]
    fn events_know_their_units_and_spellings() -> Result<(), crate::EventError> {
        let events = Events::new([
            Event::legalized("cpu-clock:ppp"),
            "time : time (microseconds)".parse()?,
            Event::new("Memory_(bytes)"),
            "Ir : Instruction Fetch".parse()?,
            "slowest(max) = time".parse()?,
        ])?;
        let names: Vec<_> = events.iter().map(Event::shown_name).collect();
        assert_eq!(names, ["cpu-clock:ppp", "time", "Memory", "Ir", "slowest"]);
        let [ns, us] = [1, 1_000].map(Unit::Nanoseconds);
        assert_eq!(
            [0, 1, 2, 3, 4].map(|it| events.unit(it)),
            [ns, us, Unit::Bytes(1), Unit::Count, us]
        );
        assert_eq!(events.index_of("cpu-clock:ppp")?, 0);
        assert_eq!(Event::default_index([Some(0), None, Some(-3)]), 2);
        Ok(())
    }
}
