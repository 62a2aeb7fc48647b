//! `callgrind-why`.
