//! The shapes of JSON output, as serialisable types. They hold full names and exact integers.

mod values;

pub use self::values::{JsonEvents, JsonRow, JsonValue};
