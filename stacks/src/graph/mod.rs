//! Maps frames that carry their names to frames that refer to a profile's symbols, and back.
//!
//! The stacks and their rows are the same table on both sides. The graph itself is derived by
//! `callgrind-fmt`, since merging and filtering need to do that too.

pub mod interner;
mod load;
mod save;

pub use callgrind_fmt::stack_table::ROOT;

pub use self::load::LoadError;
pub use crate::header::describe_mode;
