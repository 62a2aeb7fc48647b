//! The events that the user defines by formulas over the fields of samples.

use callgrind_fmt::{Aggregate, Event, Overflow, Term};

use super::settings::Error;

/// The event that counts samples. In a formula, it stands for 1.
pub(super) const SAMPLES: &str = "Samples";

/// A factor and the index of the field that it multiplies. Without a field it is a constant.
type FieldTerm = (i64, Option<usize>);

/// An event whose value is worked out for each sample.
#[derive(Clone)]
struct Computed {
    event: Event,
    terms: Vec<FieldTerm>,
    /// Whether it is there only because a ratio divides it.
    is_operand: bool,
}

#[derive(Clone)]
pub(super) struct Formulas {
    fields: Vec<String>,
    computed: Vec<Computed>,
    ratios: Vec<Event>,
}

impl Formulas {
    pub(super) fn new(events: &[Event]) -> Result<Self, Error> {
        let mut formulas = Self { fields: Vec::new(), computed: Vec::new(), ratios: Vec::new() };
        for event in events {
            let formula = event.formula.as_ref();
            let formula = formula.ok_or_else(|| Error::NoFormula(event.name.clone()))?;
            if event.aggregate != Aggregate::Ratio && formula.divisor().is_none() {
                let mut recorded = event.clone();
                recorded.formula = None;
                formulas.compute(recorded, formula.terms(), false);
                continue;
            }
            formulas.ratios.push(event.clone());
            for Term { event: name, .. } in formula.all_terms() {
                let is_defined = events.iter().any(|event| event.name == *name);
                if !is_defined && !formulas.computed.iter().any(|known| known.event.name == *name) {
                    let term = Term { factor: 1, event: name.clone() };
                    formulas.compute(Event::new(name), &[term], true);
                }
            }
        }
        Ok(formulas)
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

    /// How many values [`Formulas::combine`] keeps.
    pub(super) fn width(&self) -> usize {
        self.computed.len()
    }

    /// Combines a sample's `fields` into the computed values of its stack. One that lacks a field
    /// of a formula contributes no value to that event.
    pub(super) fn combine(
        &self,
        row: &mut [Option<i64>],
        fields: &[Option<i64>],
    ) -> Result<(), Overflow> {
        for (total, Computed { event, terms, .. }) in row.iter_mut().zip(&self.computed) {
            let product = |&(factor, field): &FieldTerm| {
                let value = field.map_or(Some(1), |field| *fields.get(field)?)?;
                Some(i128::from(factor) * i128::from(value))
            };
            let sum = terms.iter().try_fold(0_i128, |sum, t| Some(sum.saturating_add(product(t)?)));
            let value = sum.map(i64::try_from).transpose().map_err(|_| Overflow)?;
            *total = event.aggregate.combine(*total, value)?;
        }
        Ok(())
    }

    /// Combines the computed values of one row into those of another.
    pub(super) fn merge(
        &self,
        row: &mut [Option<i64>],
        other: &[Option<i64>],
    ) -> Result<(), Overflow> {
        for ((total, &value), computed) in row.iter_mut().zip(other).zip(&self.computed) {
            *total = computed.event.aggregate.combine(*total, value)?;
        }
        Ok(())
    }

    /// The events that a viewer computes from the others.
    pub(super) fn ratios(&self) -> &[Event] {
        &self.ratios
    }

    /// The computed values that get a column, each with its index in a row. A ratio of `recorded`
    /// events needs none of its own.
    pub(super) fn shown(&self, recorded: &[Event]) -> Vec<(usize, Event)> {
        let is_recorded = |event: &Event| recorded.iter().any(|known| known.name == event.name);
        let computed = self.computed.iter().enumerate();
        let shown = computed.filter(|(_, it)| !(it.is_operand && is_recorded(&it.event)));
        shown.map(|(index, computed)| (index, computed.event.clone())).collect()
    }
}
