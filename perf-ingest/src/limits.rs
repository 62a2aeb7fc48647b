//! The bounds on what input may ask for. All are far above what perf writes.

const MIB: usize = 1 << 20;

/// Frames in one stack. A record of 64 KiB, the most that the format allows, holds no more.
pub(crate) const MAX_STACK_DEPTH: usize = 8192;

/// Events in one recording. Linux has a few thousand tracepoints.
pub(crate) const MAX_EVENTS: usize = 1 << 14;

/// Ids of events, of which there is one for each event on each CPU or thread. perf holds a file
/// descriptor for each.
pub(crate) const MAX_EVENT_IDS: usize = 1 << 21;

/// The descriptions of tracepoints in a pipe, which can include the kernel's symbols.
pub(crate) const MAX_TRACING_DATA: usize = 64 * MIB;

/// What one compressed record may expand to.
pub(crate) const MAX_EXPANSION: usize = 256 * MIB;

/// A perf.data file that arrives as a stream, and so has to be copied to a temporary file.
pub(crate) const MAX_SPOOLED_SIZE: u64 = 64 << 30;

/// One line of `perf script` text.
pub(crate) const MAX_LINE_LENGTH: usize = MIB;

/// Refuses `amount` of `what` if it is over `limit`.
pub(crate) fn check(what: &'static str, amount: usize, limit: usize) -> Result<(), crate::Error> {
    if amount > limit { Err(crate::Error::Limit { what, limit: limit as u64 }) } else { Ok(()) }
}
