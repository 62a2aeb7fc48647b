//! `callgrind-report`.
