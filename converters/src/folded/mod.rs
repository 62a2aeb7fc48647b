//! Folded stacks: `main;parse_[i];read 12`, the text that flame graph tools share.
//!
//! `_[i]` marks a function that was inlined into the one before it. The format has no escapes, so
//! a semicolon in a name is written as a fullwidth one, which reading turns back.

mod count;
mod names;
mod read;
mod write;

pub(crate) use count::align_scales;
pub use read::read;
pub(crate) use read::starts;
pub use write::write;

const INLINED: &str = "_[i]";
const KERNEL: &str = "_[k]";
/// A space without width. It ends a name that would otherwise be taken to end in a mark, a
/// position or a count.
const VERBATIM: char = '\u{200b}';
const SEMICOLON_IN_NAME: &str = "\u{ff1b}";
