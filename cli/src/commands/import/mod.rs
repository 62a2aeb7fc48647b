//! `callgrind-import`.
