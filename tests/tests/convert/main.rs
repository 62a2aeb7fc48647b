//! `perf-callgrind` and `callgrind-inline`: from addresses to lines and inlined calls.

#![allow(clippy::unwrap_used, reason = "a failure here is a failed test")]

mod behaviour;
mod chain;
mod contexts;
mod finding;
mod frameless;
mod kernel;
mod labels;
mod laws;
mod moved;
mod oracles;
mod support;
mod tasks;
mod versions;
