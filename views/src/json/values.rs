//! Events and their values.

use callgrind_fmt::{Events, Value};
use serde::{Serialize, Serializer};

/// An exact integer, a float for a ratio, or `null`.
#[derive(Clone, Copy, Debug)]
pub struct JsonValue(pub Option<Value>);

impl Serialize for JsonValue {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            None => serializer.serialize_none(),
            Some(Value::Integer(value)) => serializer.serialize_i64(value),
            Some(Value::Ratio(value)) => serializer.serialize_f64(value),
        }
    }
}

/// An object with the value of each event under the event's name.
#[derive(Clone, Copy, Debug)]
pub struct JsonRow<'a>(pub &'a Events, pub &'a [Option<i64>]);

impl Serialize for JsonRow<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(events, row) = self;
        let names = events.iter().map(|event| &event.name);
        let values = (0..events.len()).map(|index| JsonValue(events.value(index, row)));
        serializer.collect_map(names.zip(values))
    }
}

/// A list with the `name` and the `aggregate` of each event.
#[derive(Clone, Copy, Debug)]
pub struct JsonEvents<'a>(pub &'a Events);

impl Serialize for JsonEvents<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct JsonEvent<'a> {
            name: &'a str,
            aggregate: String,
        }

        serializer.collect_seq(
            self.0.iter().map(|event| JsonEvent {
                name: &event.name,
                aggregate: event.aggregate.to_string(),
            }),
        )
    }
}

/// The keys `self` and `inclusive`, and `upper_bound` if the latter is one.
#[derive(Clone, Copy, Debug, Serialize)]
pub(super) struct JsonCosts<'a> {
    #[serde(rename = "self")]
    own: JsonRow<'a>,
    inclusive: JsonRow<'a>,
    #[serde(skip_serializing_if = "is_false")]
    upper_bound: bool,
}

impl<'a> JsonCosts<'a> {
    pub(super) fn new(
        events: &'a Events,
        own: &'a [Option<i64>],
        inclusive: &'a [Option<i64>],
        upper_bound: bool,
    ) -> Self {
        Self { own: JsonRow(events, own), inclusive: JsonRow(events, inclusive), upper_bound }
    }
}

pub(super) fn is_false(value: &bool) -> bool {
    !value
}
