//! The inlinegrind commands: their flags and their text.
//!
//! This library exists so that the binaries, the perf plugin and the manual page generator can
//! share code. It is not an interface for other programs, which should use `callgrind-fmt`,
//! `perf-ingest` and `inline-attrib`.

#![allow(missing_docs, reason = "nothing here is a public interface")]

#[doc(hidden)]
pub mod commands;
mod compiler;
mod convert;
#[doc(hidden)]
pub mod program;
mod readers;
mod search;
#[doc(hidden)]
pub mod shell;
mod source_maps;
mod toolkit;
