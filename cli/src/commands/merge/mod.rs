//! `callgrind-merge`.
