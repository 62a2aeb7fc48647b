//! Folded stacks: `main;parse_[i];read 12`, the text that flame graph tools share.
//!
//! `_[i]` marks a function that was inlined into the one before it. The format has no escapes, so
//! a semicolon in a name is written as a fullwidth one, which reading turns back.

mod read;
mod write;

pub use read::read;
pub(crate) use read::starts;
pub use write::write;
pub(crate) use write::{Folded, fold};

pub(crate) const INLINED: &str = "_[i]";
pub(crate) const SEMICOLON_IN_NAME: &str = "\u{ff1b}";
