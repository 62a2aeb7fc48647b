//! `callgrind-diff`.
