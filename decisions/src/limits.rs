//! How much a log may hold. Logs are streamed, so their size in bytes has no limit.

/// The longest line, YAML document or JSON record, in bytes.
pub(crate) const MAX_RECORD_SIZE: usize = 16 << 20;
/// The deepest nest of inlined calls.
pub(crate) const MAX_DEPTH: usize = 4096;
/// The most call sites, the most messages, and the most distinct names, in all logs together.
pub(crate) const MAX_ENTRIES: usize = 2_000_000;
/// The most bytes of distinct names, paths and messages, in all logs together.
pub(crate) const MAX_TEXT_SIZE: usize = 256 << 20;
