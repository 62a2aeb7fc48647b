//! A perf script plugin that writes callgrind profiles.
