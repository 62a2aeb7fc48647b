//! Converts attributed stacks to and from the formats of other profilers and compilers.

pub mod compiler;
