//! Costs as JSON.

use std::io::{self, Write};

use callgrind_fmt::{Events, Value};
use serde::{Serialize, Serializer};
use serde_json::ser::Formatter;

/// An exact integer, a float for a ratio, or `null`.
pub(crate) struct JsonValue(pub(crate) Option<Value>);

impl Serialize for JsonValue {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            None => serializer.serialize_none(),
            Some(Value::Integer(value)) => serializer.serialize_i64(value),
            Some(Value::Ratio(value)) => serializer.serialize_f64(value),
        }
    }
}

/// An object with the value of each event under its name.
pub(crate) struct JsonRow<'a>(pub(crate) &'a Events, pub(crate) &'a [Option<i64>]);

impl Serialize for JsonRow<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(events, row) = self;
        let value = |index| JsonValue(events.value(index, row));
        serializer.collect_map(
            events.iter().enumerate().map(|(index, event)| (&event.name, value(index))),
        )
    }
}

/// The name and the aggregate of each event.
pub(crate) fn json_events(events: &Events) -> serde_json::Value {
    let describe = |event: &callgrind_fmt::Event| serde_json::json!({"name": event.name, "aggregate": event.aggregate.to_string()});
    events.iter().map(describe).collect()
}

/// Writes `value` on one line.
pub(crate) fn write_json(out: &mut dyn Write, value: &impl Serialize) -> anyhow::Result<()> {
    let mut serializer = serde_json::Serializer::with_formatter(&mut *out, NoControls);
    // As an I/O error, a closed pipe is recognised.
    value.serialize(&mut serializer).map_err(io::Error::from)?;
    Ok(writeln!(out)?)
}

/// Also escapes the control characters that JSON allows, since terminals act on those too.
struct NoControls;

impl Formatter for NoControls {
    fn write_string_fragment<W: ?Sized + Write>(
        &mut self,
        out: &mut W,
        mut text: &str,
    ) -> io::Result<()> {
        while let Some((at, control)) = text.char_indices().find(|(_, c)| c.is_control()) {
            write!(out, "{}\\u{:04x}", &text[..at], u32::from(control))?;
            text = &text[at + control.len_utf8()..];
        }
        out.write_all(text.as_bytes())
    }
}
