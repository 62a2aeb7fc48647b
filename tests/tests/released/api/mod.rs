//! Every public item of the four libraries at the first release, under the path that it had.
//!
//! Nothing here runs. The test is that it compiles: an item that is moved, renamed or given
//! another signature is an error in one of these files. Entries are added at a release, and are
//! never changed or removed.

#![allow(dead_code, reason = "these items only have to compile")]
#![allow(clippy::type_complexity, reason = "the types are spelled as the libraries spell them")]

#[macro_use]
mod macros;

mod callgrind_fmt;
mod converters;
mod inline_attrib;
mod inline_attrib_decisions;
mod inline_attrib_views;
mod perf_ingest;
