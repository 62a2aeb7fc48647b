//! Turns an address into its inline chain and its instruction.

pub mod binary;
pub mod blocks;
pub mod code;
pub mod dwarf;
pub mod jit;
pub mod probes;
pub mod source;
pub mod symbolize;
pub mod warning;

pub use warning::Warning;
