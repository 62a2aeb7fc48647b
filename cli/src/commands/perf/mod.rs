//! `perf-callgrind`.
