//! Describes the events, so that the page combines and writes their values rightly.

use callgrind_fmt::{Aggregate, Events, Term, Unit};

use crate::data;

pub(crate) fn describe(events: &Events) -> Vec<data::Event> {
    let resolve = |terms: &[Term]| {
        let resolve = |term: &Term| Some((term.factor, events.index_of(&term.event).ok()?));
        terms.iter().filter_map(resolve).collect()
    };
    let described = events.iter().enumerate().map(|(index, event)| {
        let ratio = event.formula.as_ref().filter(|_| event.aggregate == Aggregate::Ratio);
        data::Event {
            name: event.name.clone(),
            label: event.shown_name().to_owned(),
            description: event.long_name.clone(),
            aggregate: event.aggregate.to_string(),
            describes_code: event.describes_code(),
            unit: unit(events.unit(index)),
            dividend: resolve(ratio.map(|ratio| ratio.terms()).unwrap_or_default()),
            divisor: resolve(ratio.and_then(|ratio| ratio.divisor()).unwrap_or_default()),
        }
    });
    described.collect()
}

fn unit(unit: Unit) -> data::Unit {
    let (kind, scale) = match unit {
        Unit::Fraction(parts) => ("fraction", parts),
        Unit::Nanoseconds(each) => ("nanoseconds", each),
        Unit::Bytes(each) => ("bytes", each),
        _ => ("count", 1),
    };
    data::Unit { kind, scale }
}
