//! `callgrind-view`.
