//! Turns stacks into a callgrind profile, and the stack table of a profile back into stacks.
//!
//! The graph itself is derived by `callgrind-fmt`, since merging and filtering need to do that too.

mod load;
mod save;
pub mod steps;

pub use callgrind_fmt::stack_table::ROOT;

pub use self::load::LoadError;
pub use crate::header::describe_mode;
