//! `callgrind-inline`.
