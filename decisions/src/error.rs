//! What can go wrong with a log, and what is worth a warning.

use std::{fmt, io};

use crate::limits::{MAX_DEPTH, MAX_ENTRIES, MAX_RECORD_SIZE, MAX_TEXT_SIZE};

/// A log that cannot be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Reading failed.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// A line, YAML document or JSON record is over the limit.
    #[error(
        "line {line}: a line or record is longer than {} MiB; is this an inlining log?",
        MAX_RECORD_SIZE >> 20
    )]
    TooLong {
        /// Where it was found.
        line: u64,
    },
    /// Inlined calls are nested deeper than the limit.
    #[error("line {line}: inlined calls are nested more than {MAX_DEPTH} deep")]
    TooDeep {
        /// Where it was found.
        line: u64,
    },
    /// The logs together hold more call sites, messages or names than the limit.
    #[error(
        "the logs hold more than the limit of {} million call sites, messages or names; \
         give only the logs of the code that is hot",
        MAX_ENTRIES / 1_000_000
    )]
    TooLarge,
    /// The distinct names and messages of the logs together are longer than the limit.
    #[error(
        "the distinct names and messages in the logs pass the limit of {} MiB; \
         give only the logs of the code that is hot",
        MAX_TEXT_SIZE >> 20
    )]
    TooMuchText,
}

/// Something that was left out, or that makes the result doubtful.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Warning {
    /// Lines that are no whole decision: other output, or lines torn by compiler threads.
    SkippedLines {
        /// How many.
        count: u64,
        /// The number of the first.
        first: u64,
    },
    /// Whole HotSpot decisions that were left without a parent rather than hung on a guessed one.
    Unplaced {
        /// How many.
        count: u64,
    },
    /// A structured log is damaged or cut off. What came before was read.
    Damaged {
        /// What is wrong, and where.
        cause: String,
    },
    /// The file is binary, or UTF-16 without a byte-order mark.
    NotText,
    /// A file or folder holds no decision.
    NoDecisions,
    /// A file in a folder could not be read to its end.
    Unreadable {
        /// What went wrong.
        cause: String,
    },
    /// No function of the profile is in the logs.
    NothingInCommon,
    /// The logs have many of one file's calls at another position, or with the other outcome.
    OtherBuild {
        /// The source file.
        file: String,
        /// The calls that differ.
        differing: usize,
        /// The file's calls that both the logs and the profile have.
        shared: usize,
    },
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::SkippedLines { count: 1, first } => {
                write!(f, "skipped 1 line that is other output or torn (line {first})")
            }
            Self::SkippedLines { count, first } => write!(
                f,
                "skipped {count} lines that are other output or torn (the first is line {first})"
            ),
            Self::Unplaced { count } => write!(
                f,
                "the log leaves the caller of {count} site{} in doubt, so only names can be \
                 joined there; -XX:+LogCompilation leaves no doubt",
                if *count == 1 { "" } else { "s" }
            ),
            Self::Damaged { cause } => write!(f, "read only up to the damage: {cause}"),
            Self::NotText => f.write_str("it is binary, or UTF-16 without a byte-order mark"),
            Self::NoDecisions => f.write_str("it holds no inlining decisions"),
            Self::Unreadable { cause } => write!(f, "cannot be read: {cause}"),
            Self::NothingInCommon => f.write_str(
                "no call in the profile is in the logs: they seem to be from another build \
                 or program",
            ),
            Self::OtherBuild { file, differing, shared } => write!(
                f,
                "the logs seem to be from another build: they give another position or outcome \
                 for {differing} of the {shared} calls in {file} that they share with the profile"
            ),
        }
    }
}
