//! The events of a converted recording: perf's own, `Samples`, and those made from sample fields.

use callgrind_fmt::{Aggregate, Event, Events, Overflow, Term};
use perf_ingest::{Recording, Sample};

use super::Error;
use stacks::Stacks;

const SAMPLES: &str = "Samples";

/// A factor and the index of the field that it multiplies. Without a field it is a constant.
type FieldTerm = (i64, Option<usize>);

/// An event whose value is worked out for each sample.
struct Computed {
    event: Event,
    terms: Vec<FieldTerm>,
    /// Whether it is there only because a ratio divides it.
    is_operand: bool,
}

pub(super) struct Columns {
    fields: Vec<String>,
    computed: Vec<Computed>,
    ratios: Vec<Event>,
}

impl Columns {
    pub(super) fn new(events: &[Event]) -> Result<Self, Error> {
        let mut columns = Self { fields: Vec::new(), computed: Vec::new(), ratios: Vec::new() };
        for event in events {
            let formula = event.formula.as_ref();
            let formula = formula.ok_or_else(|| Error::NoFormula(event.name.clone()))?;
            if event.aggregate != Aggregate::Ratio && formula.divisor().is_none() {
                let mut recorded = event.clone();
                recorded.formula = None;
                columns.compute(recorded, formula.terms(), false);
                continue;
            }
            columns.ratios.push(event.clone());
            for Term { event: name, .. } in formula.all_terms() {
                let is_defined = events.iter().any(|event| event.name == *name);
                if !is_defined && !columns.computed.iter().any(|known| known.event.name == *name) {
                    let term = Term { factor: 1, event: name.clone() };
                    columns.compute(Event::new(name), &[term], true);
                }
            }
        }
        Ok(columns)
    }

    fn compute(&mut self, event: Event, terms: &[Term], is_operand: bool) {
        let mut field_index = |name: &String| {
            self.fields.iter().position(|field| field == name).unwrap_or_else(|| {
                self.fields.push(name.clone());
                self.fields.len() - 1
            })
        };
        let index =
            |term: &Term| (term.factor, (term.event != SAMPLES).then(|| field_index(&term.event)));
        let terms = terms.iter().map(index).collect();
        self.computed.push(Computed { event, terms, is_operand });
    }

    pub(super) fn fields(&self) -> &[String] {
        &self.fields
    }

    /// How many values [`Columns::combine`] keeps.
    pub(super) fn width(&self) -> usize {
        self.computed.len()
    }

    /// Combines a sample into the computed values of its stack. One that lacks a field of a
    /// formula contributes no value to that event.
    pub(super) fn combine(
        &self,
        row: &mut [Option<i64>],
        sample: &Sample<'_>,
    ) -> Result<(), Overflow> {
        for (total, Computed { event, terms, .. }) in row.iter_mut().zip(&self.computed) {
            let product = |&(factor, field): &FieldTerm| {
                let value = field.map_or(Some(1), |field| *sample.values.get(field)?)?;
                Some(i128::from(factor) * i128::from(value))
            };
            let sum = terms.iter().try_fold(0_i128, |sum, t| Some(sum.saturating_add(product(t)?)));
            let value = sum.map(i64::try_from).transpose().map_err(|_| Overflow)?;
            *total = event.aggregate.combine(*total, value)?;
        }
        Ok(())
    }

    /// Stacks with these events and nothing in them.
    pub(super) fn empty_stacks(&self, recording: &Recording) -> Result<Stacks, Error> {
        let mut events = recorded_events(recording);
        let shown: Vec<_> = self.shown(&events).map(|at| self.computed[at].event.clone()).collect();
        events.extend(shown);
        Events::new(events.iter().chain(&self.ratios).cloned())?;
        let mut stacks = Stacks::new(events);
        stacks.derived = self.ratios.clone();
        Ok(stacks)
    }

    /// The computed values that get a column. A ratio of recorded events needs none of its own.
    pub(super) fn shown(&self, recorded: &[Event]) -> impl Iterator<Item = usize> {
        (0..self.computed.len()).filter(|&index| {
            let Computed { event, is_operand, .. } = &self.computed[index];
            !(*is_operand && recorded.iter().any(|known| known.name == event.name))
        })
    }
}

/// The indexes of the recording's events that can have samples.
pub(super) fn sampled(recording: &Recording) -> impl Iterator<Item = usize> {
    (0..recording.events.len()).filter(|&index| !recording.events[index].is_dummy)
}

/// An event for each that perf sampled, and `Samples`. Names that would be equal get a number.
pub(super) fn recorded_events(recording: &Recording) -> Vec<Event> {
    let mut events: Vec<Event> = Vec::new();
    for original in sampled(recording).map(|index| &recording.events[index].name) {
        let mut event = Event::legalized(original);
        let legal = event.name.clone();
        for number in 2.. {
            if event.name != SAMPLES && events.iter().all(|known| known.name != event.name) {
                break;
            }
            (event.name, event.long_name) = (format!("{legal}_{number}"), Some(original.clone()));
        }
        events.push(event);
    }
    events.push(Event::new(SAMPLES));
    events
}
