//! What the reader has to say about a file.

#![allow(missing_docs, reason = "the messages say what each variant and field is")]

use std::io;

use bstr::ByteSlice;

use crate::stack_table::StackTable;
use crate::{Error, EventError, Overflow};

/// The longest line that is read, in bytes. C++ template names reach a few hundred kB.
pub const MAX_LINE_LENGTH: usize = 16 << 20;

/// The most bytes of a bad line that a message repeats.
const EXCERPT_LENGTH: usize = 60;

/// Why a profile could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("the file is empty")]
    Empty,
    #[error("there is no `events:` line, so this is not a callgrind profile")]
    NoEvents,
    #[error("line {line}: {cause}")]
    Line { line: u64, cause: Malformed },
    #[error(transparent)]
    Profile(#[from] Error),
}

/// What is wrong with a line.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Malformed {
    #[error("`{0}` is not a line of the callgrind format")]
    UnknownLine(String),
    #[error("this is a perf recording: convert it with perf-callgrind first")]
    PerfData,
    #[error("the lines end in carriage returns alone: convert them with `tr '\\r' '\\n'`")]
    CarriageReturns,
    #[error("expected {expected}, found `{found}`")]
    Unexpected { expected: &'static str, found: String },
    #[error("the line ends where {0} should be")]
    Missing(&'static str),
    #[error("the number `{0}` is out of range")]
    OutOfRange(String),
    #[error("there are more values than the {0} that `events:` names")]
    TooManyValues(usize),
    #[error("the body starts before any `events:` line")]
    BodyBeforeEvents,
    #[error("`calls=` has no `cfn=` before it")]
    NoCallee,
    #[error("the `{0}` before this line must be followed by its position")]
    NoSourceLine(&'static str),
    #[error("format version {0} is not supported, only version 1")]
    Version(String),
    #[error("the extension comment uses the undeclared {kind} {id}")]
    Undeclared { kind: &'static str, id: u64 },
    #[error("the stack table declares {kind} {found} where {expected} should come next")]
    IdOutOfOrder { kind: &'static str, expected: u64, found: u64 },
    #[error("a stack is deeper than the limit of {} functions", StackTable::MAX_DEPTH)]
    StackTooDeep,
    #[error("the line is longer than the limit of {MAX_LINE_LENGTH} bytes")]
    TooLong,
    #[error("names made of other names grow past the limit of {0} bytes")]
    NamesTooLarge(usize),
    #[error(transparent)]
    Profile(#[from] Error),
}

/// Something odd about a file that could still be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Warning {
    #[error("the file is cut off here; using what comes before")]
    CutOff { line: u64 },
    #[error("the part ends without `totals:`, so the file may be cut off; using what it holds")]
    NoTotals { line: u64 },
    #[error(
        "`totals:` gives {stated} for {event}, but the lines add up to {found}, which is used; \
         the file may be damaged"
    )]
    TotalsDiffer { line: u64, event: String, stated: i64, found: i64 },
    #[error("a name id is used but never defined ({count} in all); such names are shown as ???")]
    UndefinedIds { line: u64, count: u64 },
    #[error("a line number is below 0 ({count} in all); it is read as 0")]
    NegativeLines { line: u64, count: u64 },
    #[error(
        "version {version} of the inlinegrind extension is unknown, so its comments are skipped"
    )]
    ExtensionVersion { line: u64, version: u64 },
    #[error(
        "Xdebug did not finish this run with `summary:`, so it was aborted or the file is cut off; using what it holds"
    )]
    Unfinished { line: u64 },
    #[error(
        "the graph is not the one that the stacks give, so it was edited or damaged; using the graph without the stacks"
    )]
    StacksDiffer { line: u64 },
    #[error(
        "the definition of {event} holds for cost lines, not for stacks; using the graph without the stacks"
    )]
    StacksRedefined { line: u64, event: String },
}

impl Warning {
    /// Whether the file seems to lack some of the cost that was measured.
    pub fn is_cut_off(&self) -> bool {
        matches!(
            self,
            Self::CutOff { .. }
                | Self::NoTotals { .. }
                | Self::TotalsDiffer { .. }
                | Self::Unfinished { .. }
        )
    }

    /// The number of the line that the warning is about, or of the first such line.
    pub fn line(&self) -> u64 {
        match *self {
            Self::CutOff { line }
            | Self::NoTotals { line }
            | Self::TotalsDiffer { line, .. }
            | Self::UndefinedIds { line, .. }
            | Self::NegativeLines { line, .. }
            | Self::Unfinished { line }
            | Self::StacksDiffer { line }
            | Self::StacksRedefined { line, .. }
            | Self::ExtensionVersion { line, .. } => line,
        }
    }
}

/// The result of parsing part of a line. The box keeps it small enough for registers.
pub(super) type Parsed<T> = Result<T, Fault>;

#[derive(Debug)]
pub(super) struct Fault(pub(super) Box<Malformed>);

impl<T: Into<Malformed>> From<T> for Fault {
    #[cold]
    fn from(cause: T) -> Self {
        Self(Box::new(cause.into()))
    }
}

impl From<Overflow> for Malformed {
    fn from(overflow: Overflow) -> Self {
        Self::Profile(overflow.into())
    }
}

impl From<EventError> for Malformed {
    fn from(error: EventError) -> Self {
        Self::Profile(error.into())
    }
}

/// The start of some text, for a message.
pub(super) fn excerpt(text: &[u8]) -> String {
    match text.split_at_checked(EXCERPT_LENGTH) {
        Some((start, [_, ..])) => format!("{}...", start.to_str_lossy()),
        _ => text.to_str_lossy().into_owned(),
    }
}

/// Counts something that is said once, however often it happens.
#[derive(Default)]
pub(super) struct Tally {
    pub(super) first_line: u64,
    pub(super) count: u64,
}

impl Tally {
    pub(super) fn add(&mut self, line: u64) {
        if self.count == 0 {
            self.first_line = line;
        }
        self.count += 1;
    }
}
