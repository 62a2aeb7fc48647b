//! What can go wrong in a conversion.

use std::io;

use callgrind_fmt::{EventError, Overflow};
use symbols::jit;

use crate::Format;

/// Why a profile cannot be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say what each variant and field is")]
pub enum Error {
    #[error("input or output failed")]
    Io(#[from] io::Error),
    #[error(transparent)]
    Overflow(#[from] Overflow),
    #[error(transparent)]
    Event(#[from] EventError),
    #[error(transparent)]
    GeneratedCode(#[from] jit::Error),
    #[error("the input is empty")]
    Empty,
    #[error(
        "the format is none of folded stacks, pprof, .cpuprofile, V8 log, JFR and BOLT YAML; \
         name one with --from to learn what is wrong"
    )]
    Unrecognised,
    #[error("this is a perf recording: convert it with perf-callgrind")]
    PerfRecording,
    #[error(
        "this is a callgrind profile already, and holds no stacks to convert: \
         read it with callgrind-report"
    )]
    Callgrind,
    #[error("cannot read it as {format}: {cause}")]
    Invalid { format: Format, cause: String },
    #[error("{what} exceeds the limit of {limit} {unit}")]
    Limit { what: String, limit: u64, unit: &'static str },
    #[error("there are no samples: {advice}")]
    NoSamples { advice: &'static str },
    #[error(
        "the values of `{0}` do not add up, so this format cannot hold them: choose another event"
    )]
    NotASum(String),
    #[error("a flame graph cannot show the negative values of `{0}`")]
    Negative(String),
    #[error("there is nothing to draw: no stack has any `{0}`")]
    NothingToDraw(String),
}

/// Something that was skipped, lost or left unresolved.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say what each variant and field is")]
pub enum Warning {
    #[error(transparent)]
    GeneratedCode(#[from] jit::Warning),
    #[error(
        "lines skipped for not being a stack and a count: {count}, the first being line {first}"
    )]
    SkippedLines { count: u64, first: u64 },
    #[error("counts rounded to whole numbers: {count}, the first on line {first}")]
    RoundedCounts { count: u64, first: u64 },
    #[error(
        "every line ends in two numbers, as in a differential profile; \
         the last was taken as the count and the other as part of a name"
    )]
    TwoCounts,
    #[error("cut off or damaged at offset {offset} ({cause}); what follows is not in the profile")]
    CutOff { offset: u64, cause: &'static str },
    #[error("{count} of {total} samples have no stack, and are charged to [unknown]")]
    WithoutStack { count: u64, total: u64 },
    #[error(
        "{count} of {total} stacks lack their outermost frames: \
         run java with -XX:FlightRecorderOptions:stackdepth=2048"
    )]
    TruncatedStacks { count: u64, total: u64 },
    #[error(
        "{count} of {total} locations have no function: \
         add the names with `pprof -symbolize=local -proto BINARY PROFILE`"
    )]
    Unsymbolised { count: u64, total: u64 },
    #[error("`{0}` is left out, since pprof would add up its values")]
    EventLeftOut(String),
}
