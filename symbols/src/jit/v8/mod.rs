//! Reads V8's log: where its code lay, what was inlined there, and where its ticks fell.

mod callers;
mod library;
mod log;
mod names;
mod script;
mod setbacks;
mod source_info;
mod ticks;

pub(super) use names::perf_symbol;
pub use names::{SameNamed, name_in_script, script_function};
pub use ticks::read_v8_ticks;
