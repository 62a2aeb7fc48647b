//! `callgrind-filter`.
