//! Charges the cost of inlined code to its call site.

pub mod decisions;
pub mod jit;
pub mod probes;
