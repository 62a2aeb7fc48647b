//! Events, their aggregate functions and their values.

mod aggregate;
mod columns;
mod formula;
mod set;
mod unit;
mod values;

use std::fmt;
use std::str::FromStr;

pub(crate) use aggregate::NO_VALUE;
pub use aggregate::{Aggregate, Overflow, Value};
pub(crate) use columns::Columns;
pub use formula::{Formula, Term};
pub use set::Events;
pub use unit::Unit;
pub use values::Values;

/// Something that a profile counts or measures.
///
/// It parses from, and displays as, the text of an `event:` line:
///
/// ```
/// use callgrind_fmt::{Aggregate, Event};
///
/// let event: Event = "largest(max) = count : Largest write".parse()?;
/// assert_eq!((event.name.as_str(), event.aggregate), ("largest", Aggregate::Max));
/// # Ok::<(), callgrind_fmt::EventError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event {
    /// The short name, as the `events:` line and formulas spell it.
    pub name: String,
    /// The label that viewers show.
    pub long_name: Option<String>,
    /// How two values become one.
    pub aggregate: Aggregate,
    /// How a derived event follows from the others. A recorded event has no formula.
    pub formula: Option<Formula>,
}

/// Why an event, or a list of events, is not well defined.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say what each variant and field is")]
pub enum EventError {
    #[error("`{0}` is not an event name: write NAME[(AGGREGATE)] [= FORMULA] [: LONG NAME]")]
    BadName(String),
    #[error("unknown aggregate `{0}`: use sum, min, max or ratio")]
    UnknownAggregate(String),
    #[error("cannot read the formula `{0}`: write a sum of events, such as `a + 10 * b - c`")]
    BadFormula(String),
    #[error("the formula of `{0}` divides, so it must be declared as `{0}(ratio)`")]
    DivisionNeedsRatio(String),
    #[error("the ratio `{0}` needs a formula that divides, such as `{0}(ratio) = a / b`")]
    RatioNeedsDivision(String),
    #[error("the formula of `{event}` uses the unknown event `{term}`; the events are {known}")]
    UnknownTerm { event: String, term: String, known: String },
    #[error("the formula of `{event}` uses the ratio `{term}`, which no formula can")]
    RatioAsTerm { event: String, term: String },
    #[error(
        "the ratio `{event}` divides sums, and `{term}` is not one: \
         define `total = {term}` and use that"
    )]
    RatioOfExtreme { event: String, term: String },
    #[error("the formula of `{0}` is circular")]
    Circular(String),
    #[error("there are two events named `{0}`")]
    Duplicate(String),
    #[error("there is no recorded event")]
    NoneRecorded,
    #[error("there are more than {} events", Events::MAX)]
    TooMany,
    #[error("there is no event `{name}`; the events are {known}")]
    Unknown { name: String, known: String },
    #[error("the event `{0}` conflicts with the earlier `{1}`")]
    Conflict(String, String),
}

impl EventError {
    pub(crate) fn unknown(name: &str, events: &[Event]) -> Self {
        Self::Unknown { name: name.to_owned(), known: names(events) }
    }

    /// The event whose definition is at fault.
    pub(crate) fn event(&self) -> Option<&str> {
        match self {
            Self::DivisionNeedsRatio(event)
            | Self::RatioNeedsDivision(event)
            | Self::Circular(event)
            | Self::UnknownTerm { event, .. }
            | Self::RatioAsTerm { event, .. }
            | Self::RatioOfExtreme { event, .. } => Some(event),
            _ => None,
        }
    }
}

/// The short and long names of [`Event::of_code`].
const OF_CODE: [(&str, &str); 2] = [("bytes", "Machine code"), ("copies", "Copies of functions")];

fn names(events: &[Event]) -> String {
    events.iter().map(|event| event.name.as_str()).collect::<Vec<_>>().join(", ")
}

impl Event {
    /// A recorded event whose values add up.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), long_name: None, aggregate: Aggregate::Sum, formula: None }
    }

    /// Like [`Event::new`], but with the name made legal and the original kept as the long name.
    pub fn legalized(name: &str) -> Self {
        let legal = Self::legal_name(name);
        Self { long_name: (legal != name).then(|| name.to_owned()), ..Self::new(legal) }
    }

    /// A name of letters, digits and `_` that every reader accepts: `cpu-clock` gives `cpu_clock`.
    pub fn legal_name(name: &str) -> String {
        let words = name.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let legal = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_");
        if legal.starts_with(|c: char| !c.is_ascii_digit()) { legal } else { format!("_{legal}") }
    }

    /// Whether cost lines have a column for this event.
    pub fn is_recorded(&self) -> bool {
        self.formula.is_none()
    }

    /// Whether this event counts samples. In a profile that has one, the count of a call is its
    /// number of samples, since sampling cannot count calls.
    pub fn counts_samples(&self) -> bool {
        self.name.eq_ignore_ascii_case("samples")
    }

    /// The events of a profile of code size: the bytes of machine code, and the copies of functions.
    pub fn of_code() -> [Self; 2] {
        OF_CODE.map(|(name, long)| Self { long_name: Some(long.to_owned()), ..Self::new(name) })
    }

    /// Whether this is one of [`Event::of_code`], which are exact and say nothing about a run.
    pub fn describes_code(&self) -> bool {
        self.long_name.as_deref().is_some_and(|long| OF_CODE.contains(&(&self.name, long)))
    }

    /// Whether the two differ in nothing but their long names.
    pub(crate) fn is_defined_like(&self, other: &Self) -> bool {
        (&self.name, self.aggregate, &self.formula)
            == (&other.name, other.aggregate, &other.formula)
    }

    /// The definition with its aggregate spelled out, and without its long name.
    fn definition(&self) -> String {
        let formula = self.formula.as_ref().map(|formula| format!(" = {formula}"));
        format!("{}({}){}", self.name, self.aggregate, formula.unwrap_or_default())
    }

    /// Parses an `event:` line, in which none of the names in `whole` is split.
    pub(crate) fn parse(text: &str, whole: &[String]) -> Result<Self, EventError> {
        let text = text.trim();
        let ends_name = |c: char| c.is_whitespace() || "(=:".contains(c);
        let known = whole.iter().filter(|name| {
            text.strip_prefix(*name).is_some_and(|rest| rest.chars().next().is_none_or(ends_name))
        });
        let length = known.map(String::len).max().or_else(|| text.find(ends_name));
        let (name, rest) = text.split_at(length.unwrap_or(text.len()));
        let (rest, long_name) = rest.split_once(':').unwrap_or((rest, ""));
        let (aggregate, formula) = rest.split_once('=').map_or((rest, None), |(a, f)| (a, Some(f)));

        let bad_name = || EventError::BadName(format!("{name}{aggregate}").trim().to_owned());
        let aggregate = match aggregate.trim() {
            _ if name.is_empty() => return Err(bad_name()),
            "" => Aggregate::Sum,
            word => {
                let inner = word.strip_prefix('(').and_then(|word| word.strip_suffix(')'));
                inner.ok_or_else(bad_name)?.trim().parse()?
            }
        };
        Ok(Self {
            name: name.to_owned(),
            long_name: Some(long_name.trim().to_owned()).filter(|name| !name.is_empty()),
            aggregate,
            formula: formula.map(str::parse).transpose()?,
        })
    }
}

impl FromStr for Event {
    type Err = EventError;

    fn from_str(text: &str) -> Result<Self, EventError> {
        Self::parse(text, &[])
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        if self.aggregate != Aggregate::Sum {
            write!(f, "({})", self.aggregate)?;
        }
        if let Some(formula) = &self.formula {
            write!(f, " = {formula}")?;
        }
        self.long_name.iter().try_for_each(|long_name| write!(f, " : {long_name}"))
    }
}
