//! What can go wrong in reading about generated code.

use std::io;

use callgrind_fmt::Overflow;

/// How many inlined calls may nest. Compilers stop at a few dozen.
pub(super) const MAX_INLINE_DEPTH: usize = 1000;

/// Why a description of generated code cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Reading failed.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// A line is longer than the limit.
    #[error("line {line} is longer than the limit of {} MiB", limit >> 20)]
    LineTooLong {
        /// Counted from 1.
        line: u64,
        /// In bytes.
        limit: u64,
    },
    /// A stack or a chain of inlined calls is deeper than the limit.
    #[error("line {line}: {what} exceeds the limit of {limit} frames")]
    TooDeep {
        /// Counted from 1.
        line: u64,
        /// What is too deep.
        what: &'static str,
        /// The most frames that it may have.
        limit: usize,
    },
    /// The file does not start as a jitdump file does.
    #[error("not a jitdump file")]
    NotJitdump,
    /// The file has no `code-creation` record.
    #[error("not a V8 log that describes code: run node with --log-code or --prof")]
    NoV8Code,
    /// The log has no `tick` record.
    #[error("the log has no ticks: run node with --prof")]
    NoTicks,
    /// There are more ticks than can be counted.
    #[error(transparent)]
    Overflow(#[from] Overflow),
    /// The ticks cannot be joined with the log's other events.
    #[error(transparent)]
    Merge(#[from] callgrind_fmt::Error),
}

impl Error {
    pub(super) fn inlined_too_deeply(line: u64) -> Self {
        Self::TooDeep { line, what: "a chain of inlined calls", limit: MAX_INLINE_DEPTH }
    }
}

/// Something that was skipped or is missing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Warning {
    /// Some lines could not be read.
    #[error("lines skipped as damaged: {count}, the first being line {first}")]
    DamagedLines {
        /// How many.
        count: u64,
        /// Counted from 1.
        first: u64,
    },
    /// A jitdump file has no whole record at this offset.
    #[error("cut off or damaged at offset {0}; code loaded later has no name")]
    CutOff(u64),
    /// A log ends in the middle of the line with this number.
    #[error("cut off in line {0}; what followed is not in the profile")]
    CutOffInLine(u64),
    /// A record of a jitdump file is larger than the limit.
    #[error(
        "the record at offset {offset} exceeds the limit of {} MiB; code loaded later has no name",
        limit >> 20
    )]
    RecordTooLarge {
        /// Where the record starts.
        offset: u64,
        /// In bytes.
        limit: u64,
    },
    /// V8 did not log which code came from where.
    #[error(
        "the log shows neither inlined functions nor lines: \
         run node with --log-source-position --log-source-code"
    )]
    NoSourcePositions,
    /// V8 did not log the scripts, whose text gives the lines.
    #[error("the log shows no lines: run node with --log-source-code")]
    NoScripts,
    /// V8's mid-tier compiler inlines, but does not log where.
    #[error(
        "V8 logs no positions for code from Maglev, so stacks lack the functions inlined there: \
         run node with --no-maglev"
    )]
    NoMaglevPositions,
    /// V8's buffer of ticks was full this many times.
    #[error("V8 dropped ticks {0} time(s); a longer --prof-sampling-interval avoids that")]
    DroppedTicks(u64),
    /// Some ticks fell outside all code and libraries in the log.
    #[error("{count} of {total} ticks are in code that the log does not describe")]
    UnknownTicks {
        /// How many.
        count: u64,
        /// The number of all ticks.
        total: u64,
    },
    /// V8 logs no address for a tick that it takes while a frame is being set up or torn down.
    #[error("V8 logged no address for {count} of {total} ticks, which are charged to [unknown]")]
    TicksWithoutAddress {
        /// How many.
        count: u64,
        /// The number of all ticks.
        total: u64,
    },
    /// A library that ticks fell in cannot be read, or is not the one that ran.
    #[error("native code in {path} has no names: {cause}")]
    UnnamedLibrary {
        /// As the log gives it.
        path: String,
        /// Why not.
        cause: String,
    },
}
