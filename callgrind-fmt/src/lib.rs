//! Reads, writes, merges and compares callgrind profiles without loss.
