//! `callgrind-fmt`.
