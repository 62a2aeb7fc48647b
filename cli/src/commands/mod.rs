//! One module for each command: its flags, and a `run` that calls the libraries.

pub mod diff;
pub mod export;
pub mod filter;
pub mod fmt;
pub mod import;
pub mod inline;
pub mod merge;
pub mod perf;
pub mod report;
pub mod run;
pub mod view;
pub mod why;
