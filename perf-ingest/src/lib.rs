//! Streams samples and their stacks from Linux perf recordings.
