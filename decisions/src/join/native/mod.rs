//! Finds the remarks of clang, GCC and rustc about a call.

mod fit;
mod index;
mod lost_caller;
mod search;
mod spelling;

pub(super) use index::Index;
