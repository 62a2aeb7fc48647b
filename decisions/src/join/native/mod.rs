//! Finds the remarks of clang, GCC and rustc about a call.

mod index;
mod search;
mod spelling;

pub(super) use index::Index;
