//! A checked list of events, and arithmetic on rows of their values.

use std::ops::Deref;
use std::sync::Arc;

use super::{Aggregate, Event, EventError, NO_VALUE, Overflow, Term, Value, names};
use crate::Name;

/// The events of a profile, with their formulas resolved. Cloning is cheap.
///
/// A *row* holds an `Option<i64>` for each event, in this order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Events(Arc<Resolved>);

#[derive(Debug, PartialEq, Eq)]
struct Resolved {
    events: Vec<Event>,
    aggregates: Vec<Aggregate>,
    /// For each event, its terms and its divisor.
    formulas: Vec<(Sum, Sum)>,
    /// The derived events but for ratios, each after those that it uses.
    derived: Vec<usize>,
}

/// Pairs of a factor and an event index.
type Sum = Vec<(i64, usize)>;

impl Events {
    /// The most events that a profile may have.
    pub const MAX: usize = 1024;

    /// Checks names and formulas. The order is kept.
    pub fn new(events: impl IntoIterator<Item = Event>) -> Result<Self, EventError> {
        let mut events: Vec<Event> = events.into_iter().take(Self::MAX + 1).collect();
        if events.len() > Self::MAX {
            return Err(EventError::TooMany);
        }
        for event in &mut events {
            let says_more = |name: &String| !["", &event.name].contains(&name.trim());
            let long_name = event.long_name.take().filter(says_more);
            event.long_name = long_name.map(|name| Name::from(name.trim()).to_string());
        }
        (0..events.len()).try_for_each(|index| check(&events[index], &events[..index]))?;
        let formulas = events.iter().map(|event| resolve(event, &events));
        let formulas = formulas.collect::<Result<Vec<_>, _>>()?;
        let derived = evaluation_order(&events, &formulas)?;
        if !events.iter().any(Event::is_recorded) {
            return Err(EventError::NoneRecorded);
        }
        let aggregates = events.iter().map(|event| event.aggregate).collect();
        Ok(Self(Arc::new(Resolved { events, aggregates, formulas, derived })))
    }

    /// Events as mere columns of a table that is still being filled. Their names and formulas are
    /// not looked at, so each keeps the values that it is given.
    pub(crate) fn unchecked(events: Vec<Event>) -> Self {
        let aggregates = events.iter().map(|event| event.aggregate).collect();
        let formulas = vec![Default::default(); events.len()];
        Self(Arc::new(Resolved { events, aggregates, formulas, derived: Vec::new() }))
    }

    /// The index of the event with this name, or else of the one that is shown under it.
    pub fn index_of(&self, name: &str) -> Result<usize, EventError> {
        self.iter()
            .position(|event| event.name == name)
            .or_else(|| self.iter().position(|event| event.shown_name() == name))
            .ok_or_else(|| EventError::unknown(name, self))
    }

    /// The row that holds no cost.
    pub fn empty_row(&self) -> Vec<Option<i64>> {
        self.values(&[]).to_vec()
    }

    /// Combines `values` into `row`, each event by its aggregate.
    pub fn combine(
        &self,
        row: &mut [Option<i64>],
        values: impl IntoIterator<Item = Option<i64>>,
    ) -> Result<(), Overflow> {
        for ((slot, value), aggregate) in row.iter_mut().zip(values).zip(&self.0.aggregates) {
            *slot = aggregate.combine(*slot, value)?;
        }
        Ok(())
    }

    /// Lowers the sums in `row` to those in `bound`, where these are positive.
    pub fn cap(&self, row: &mut [Option<i64>], bound: &[Option<i64>]) {
        for ((value, &bound), &aggregate) in row.iter_mut().zip(bound).zip(&self.0.aggregates) {
            if aggregate == Aggregate::Sum && bound > Some(0) {
                *value = bound.min(*value);
            }
        }
    }

    /// Fills in the derived events of a single measurement from its recorded ones.
    ///
    /// Do this before rows are combined, since a formula holds for each line and not for their
    /// aggregate.
    pub fn derive(&self, row: &mut [Option<i64>]) -> Result<(), Overflow> {
        let mut stored = Vec::new();
        self.store(row.iter().copied(), &mut stored)?;
        self.derive_stored(&mut stored, |_| false)?;
        row.iter_mut().zip(self.values(&stored).iter()).for_each(|(slot, value)| *slot = value);
        Ok(())
    }

    /// The value of an event in an aggregated row. This is where a ratio is divided.
    pub fn value(&self, event: usize, row: &[Option<i64>]) -> Option<Value> {
        if self.get(event)?.aggregate != Aggregate::Ratio {
            return row.get(event).copied().flatten().map(Value::Integer);
        }
        let total = |sum: &Sum| {
            sum.iter().try_fold(0i128, |total, &(factor, term)| {
                let value = row.get(term).copied().flatten().unwrap_or(0);
                total.checked_add(i128::from(factor) * i128::from(value))
            })
        };
        let (dividend, divisor) = &self.0.formulas[event];
        let divisor = total(divisor).filter(|&divisor| divisor != 0)?;
        Some(Value::Ratio(total(dividend)? as f64 / divisor as f64))
    }

    /// Whether the event's formula holds for combined lines too, so that it can be worked out at
    /// any time.
    pub(crate) fn is_linear(&self, event: usize) -> bool {
        let is_sum = |event: usize| self.0.aggregates[event] == Aggregate::Sum;
        let (terms, _) = &self.0.formulas[event];
        !terms.is_empty() && is_sum(event) && terms.iter().all(|&(_, term)| is_sum(term))
    }

    #[inline]
    pub(crate) fn blank(&self, event: usize) -> Option<i64> {
        self.0.aggregates.get(event).map(|aggregate| aggregate.blank())
    }

    /// Extends a stored row with blanks to `width` events.
    pub(crate) fn widen(&self, stored: &mut Vec<i64>, width: usize) {
        let missing = self.0.aggregates.iter().take(width).skip(stored.len());
        stored.extend(missing.map(|aggregate| aggregate.blank()));
    }

    /// A stored row without the blanks at its end.
    #[inline]
    pub(crate) fn trim<'a>(&self, stored: &'a [i64]) -> &'a [i64] {
        let mut pairs = stored.iter().zip(&self.0.aggregates);
        let last = pairs.rposition(|(&value, aggregate)| value != aggregate.blank());
        &stored[..last.map_or(0, |last| last + 1)]
    }

    /// Turns a row into its stored form.
    #[inline]
    pub(crate) fn store(
        &self,
        row: impl IntoIterator<Item = Option<i64>>,
        stored: &mut Vec<i64>,
    ) -> Result<(), Overflow> {
        stored.clear();
        for (value, &aggregate) in row.into_iter().zip(&self.0.aggregates) {
            stored.push(aggregate.combine(value, None)?.unwrap_or(aggregate.blank()));
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn combine_stored(&self, into: &mut Vec<i64>, row: &[i64]) -> Result<(), Overflow> {
        if into.len() < row.len() {
            self.widen(into, row.len());
        }
        self.combine_in_place(into, row)
    }

    /// As [`Events::combine_stored`], where `into` is known to be long enough.
    #[inline]
    pub(crate) fn combine_in_place(&self, into: &mut [i64], row: &[i64]) -> Result<(), Overflow> {
        for ((slot, &value), aggregate) in into.iter_mut().zip(row).zip(&self.0.aggregates) {
            *slot = aggregate.combine_stored(*slot, value)?;
        }
        Ok(())
    }

    /// Evaluates the formulas on a stored row, but for those whose values it `has` already.
    #[inline]
    pub(crate) fn derive_stored(
        &self,
        stored: &mut Vec<i64>,
        has: impl Fn(usize) -> bool,
    ) -> Result<(), Overflow> {
        for &event in &self.0.derived {
            self.widen(stored, self.len());
            if !has(event) || self.is_linear(event) {
                stored[event] = self.evaluate(event, stored)?;
            }
        }
        Ok(())
    }

    /// The stored value that the formula of `event` gives on one line.
    pub(crate) fn evaluate(&self, event: usize, stored: &[i64]) -> Result<i64, Overflow> {
        let mut total = 0i128;
        for &(factor, term) in &self.0.formulas[event].0 {
            let Some(value) = self.values(stored).get(term) else {
                return Ok(self.0.aggregates[event].blank());
            };
            total = total.checked_add(i128::from(factor) * i128::from(value)).ok_or(Overflow)?;
        }
        i64::try_from(total).ok().filter(|&total| total != NO_VALUE).ok_or(Overflow)
    }

    /// These events and then those that only `other` has. Those of one name must be defined alike.
    pub(crate) fn union(&self, other: &Self) -> Result<Self, EventError> {
        if self == other {
            return Ok(self.clone());
        }
        let mut events = self.to_vec();
        for event in other.iter() {
            match events.iter_mut().find(|known| known.name == event.name) {
                None => events.push(event.clone()),
                // The greater label, so that the order of the two does not matter.
                Some(known) if known.is_defined_like(event) => {
                    known.long_name = known.long_name.take().max(event.long_name.clone());
                }
                Some(known) => {
                    return Err(EventError::Conflict(event.definition(), known.definition()));
                }
            }
        }
        Self::new(events)
    }

    /// The order of a file's columns: sums, then the events that may lack a value, then formulas.
    pub(crate) fn in_column_order(&self) -> Result<Self, EventError> {
        let mut events = self.to_vec();
        events.sort_by_key(|event| match event.formula {
            None => u8::from(event.aggregate != Aggregate::Sum),
            Some(_) => 2,
        });
        Self::new(events)
    }
}

impl Deref for Events {
    type Target = [Event];

    fn deref(&self) -> &[Event] {
        &self.0.events
    }
}

fn check(event: &Event, earlier: &[Event]) -> Result<(), EventError> {
    let name = event.name.clone();
    let divides = event.formula.as_ref().is_some_and(|formula| formula.divisor().is_some());
    let is_separator = |c: char| c.is_whitespace() || (!event.is_recorded() && "(=:".contains(c));
    if name.is_empty() || name.contains(is_separator) {
        Err(EventError::BadName(name))
    } else if earlier.iter().any(|other| other.name == name) {
        Err(EventError::Duplicate(name))
    } else if divides && event.aggregate != Aggregate::Ratio {
        Err(EventError::DivisionNeedsRatio(name))
    } else if !divides && event.aggregate == Aggregate::Ratio {
        Err(EventError::RatioNeedsDivision(name))
    } else {
        Ok(())
    }
}

fn resolve(event: &Event, events: &[Event]) -> Result<(Sum, Sum), EventError> {
    let resolve_term = |Term { factor, event: term }: &Term| {
        let index = events.iter().position(|other| other.name == *term);
        let is_ratio = event.aggregate == Aggregate::Ratio;
        let (event, term) = (event.name.clone(), term.clone());
        match index.map(|index| (index, events[index].aggregate)) {
            None => Err(EventError::UnknownTerm { event, term, known: names(events) }),
            Some((_, Aggregate::Ratio)) => Err(EventError::RatioAsTerm { event, term }),
            Some((_, Aggregate::Min | Aggregate::Max)) if is_ratio => {
                Err(EventError::RatioOfExtreme { event, term })
            }
            Some((index, _)) => Ok((*factor, index)),
        }
    };
    let sum = |terms: &[Term]| terms.iter().map(resolve_term).collect::<Result<Sum, _>>();
    match &event.formula {
        Some(formula) => Ok((sum(formula.terms())?, sum(formula.divisor().unwrap_or_default())?)),
        None => Ok(Default::default()),
    }
}

fn evaluation_order(events: &[Event], formulas: &[(Sum, Sum)]) -> Result<Vec<usize>, EventError> {
    let is_evaluated = |event: &Event| !event.is_recorded() && event.aggregate != Aggregate::Ratio;
    let mut waiting: Vec<bool> = events.iter().map(is_evaluated).collect();
    let mut order = Vec::new();
    while let Some(first) = waiting.iter().position(|&waits| waits) {
        let is_ready = |&event: &usize| {
            waiting[event] && formulas[event].0.iter().all(|&(_, term)| !waiting[term])
        };
        let circular = || EventError::Circular(events[first].name.clone());
        let next = (first..events.len()).find(is_ready).ok_or_else(circular)?;
        waiting[next] = false;
        order.push(next);
    }
    Ok(order)
}
