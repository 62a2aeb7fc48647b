//! What can go wrong in a conversion.

use std::path::PathBuf;
use std::{fmt, io};

use callgrind_fmt::Caveat;
use callgrind_fmt::{EventError, Overflow};
use inlinegrind_text::LineError;
use symbols::binary::OpenError;
use symbols::warning::percent;
use symbols::{WarningKind, jit};

use crate::Format;
use crate::compiler::ImportError;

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
        "the format is none of folded stacks, pprof, .cpuprofile, .heapprofile, DevTools trace, \
         V8 log, JFR, BOLT YAML and ELF"
    )]
    Unrecognised,
    #[error("this is a perf recording: convert it with perf-callgrind")]
    PerfRecording,
    #[error(
        "this is a callgrind profile already: \
         read it with callgrind-report, or convert it with callgrind-export"
    )]
    Callgrind,
    #[error("cannot read it as {format}: {cause}")]
    Invalid { format: Format, cause: String },
    #[error("{what} exceeds the limit of {limit} {unit}")]
    Limit { what: String, limit: u64, unit: &'static str },
    #[error(transparent)]
    TooManyFrames(#[from] crate::TooManyFrames),
    #[error("there are no samples: {advice}")]
    NoSamples { advice: &'static str },
    /// The names of the event types that a JFR file does hold, each with its number of events.
    #[error(
        "there are no samples: record with settings=profile while Java code runs, allocates or waits. \
         The recording holds {}",
        if events.is_empty() { "no events".to_owned() } else { list_counts(events) }
    )]
    NoCost { events: Vec<(String, u64)> },
    #[error(
        "the values of `{0}` do not add up, so this format cannot hold them: choose another event"
    )]
    NotASum(String),
    #[error("a flame graph cannot show the negative values of `{0}`")]
    Negative(String),
    #[error("there is nothing to draw: no stack has any `{0}`")]
    NothingToDraw(String),
    #[error(transparent)]
    BoltYaml(#[from] ImportError),
    #[error("cannot open {}", path.display())]
    Binary { path: PathBuf, source: OpenError },
    #[error("a binary can be named for BOLT YAML and pprof, but this is {0}")]
    NeedsNoBinary(Format),
    #[error("the event `{0}` has another unit here than in the earlier inputs")]
    DifferentUnits(String),
    #[error(transparent)]
    Merge(Box<callgrind_fmt::Error>),
}

impl From<LineError> for Error {
    fn from(error: LineError) -> Self {
        match error {
            LineError::Io(error) => Self::Io(error),
            LineError::TooLong { line, limit } => {
                Self::Limit { what: format!("line {line}"), limit: limit as u64 >> 20, unit: "MiB" }
            }
        }
    }
}

impl Format {
    /// The error for input that is not what this format requires.
    pub(crate) fn invalid(self, cause: impl fmt::Display) -> Error {
        Error::Invalid { format: self, cause: cause.to_string() }
    }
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
    #[error(
        "counts with more digits than can be kept, and so rounded: {count}, the first on line {first}"
    )]
    RoundedCounts { count: u64, first: u64 },
    #[error(
        "every line ends in two numbers, as in a differential profile; \
         the last is the first event, and the other is the event that ends in `Before`"
    )]
    TwoCounts,
    #[error("`{event}` is a difference, so its two sides are the events `{plus}` and `{minus}`")]
    Subtracted { event: String, plus: String, minus: String },
    #[error("cut off or damaged at offset {offset} ({cause}); what follows is not in the profile")]
    CutOff { offset: u64, cause: &'static str },
    #[error("{count} of {total} samples have no stack, and are charged to [unknown]")]
    WithoutStack { count: u64, total: u64 },
    #[error(
        "{count} of {total} stacks lack their outermost frames: \
         run java with -XX:FlightRecorderOptions:stackdepth=2048"
    )]
    TruncatedStacks { count: u64, total: u64 },
    #[error("{count} of {total} locations have no function, and no binary to look it up in")]
    Unsymbolised { count: u64, total: u64 },
    #[error("`{0}` is left out, since pprof would add up its values")]
    EventLeftOut(String),
    #[error("cut off in line {0}; what followed is not in the profile")]
    CutOffInLine(u64),
    #[error("the counts have fractions, so the profile's values are {factor} times as large")]
    ScaledCounts { factor: i64 },
    #[error(
        "the JVM lost {count} of {total} CPU-time samples ({}), whose time has no stack: \
         a longer jdk.CPUTimeSample#throttle avoids that",
        percent(share(*count, *total))
    )]
    LostSamples { count: u64, total: u64 },
    #[error(
        "the JVM lost {bytes} bytes of events: a larger -XX:FlightRecorderOptions:memorysize avoids that"
    )]
    LostEvents { bytes: u64 },
    /// Of the events that have such cost, this one has the greatest share of it.
    #[error(
        "{} of {event} has no stack, and is charged to [unknown]",
        percent(share(*cost, *total))
    )]
    CostWithoutStack { event: String, cost: u64, total: u64 },
    /// The names of JFR's event types, each with its number of events.
    #[error("events that are not read: {}", list_counts(.0))]
    UnreadEvents(Vec<(String, u64)>),
    #[error("no frames are dropped, since the profile's `{field}` is not understood: {cause}")]
    BadFramePattern { field: &'static str, cause: String },
    /// A binary could not supply the names that a pprof profile lacks, or not all of them.
    #[error("{text}")]
    Symbols { kind: WarningKind, text: String },
    #[error(
        "{}: the profile has no build id for it, so its names are wrong if it has been rebuilt",
        .0.display()
    )]
    UnverifiedBinary(PathBuf),
    #[error("{script} is shown without its source map: {cause}")]
    SourceMap { script: String, cause: String },
    #[error(
        "{0} is shown without lines: its functions started elsewhere when it ran, \
         so it was compiled in memory or has been edited"
    )]
    OtherScript(String),
    #[error("it has no event `{0}`, so it adds nothing to the first event of the inputs before it")]
    MissingEvent(String),
    #[error("{0}")]
    BoltYaml(String),
}

impl Warning {
    /// Whether this only tells how the input was understood, how to get more detail, or what the
    /// profiler lacks in any run.
    pub fn is_advice(&self) -> bool {
        matches!(
            self,
            Self::TwoCounts
                | Self::Subtracted { .. }
                | Self::ScaledCounts { .. }
                | Self::UnreadEvents(_)
                | Self::GeneratedCode(jit::Warning::TicksWithoutAddress { .. })
                | Self::Symbols { kind: WarningKind::NoDebugInfo, .. }
        )
    }

    /// What this says against the figures of the profile, which is saved in it.
    pub(crate) fn caveat(&self) -> Option<Caveat> {
        match *self {
            Self::CutOff { .. }
            | Self::CutOffInLine(_)
            | Self::LostEvents { .. }
            | Self::GeneratedCode(jit::Warning::CutOffInLine(_)) => Some(Caveat::CutOff),
            Self::LostSamples { count, total } => Some(Caveat::SamplesLost(share(count, total))),
            _ => None,
        }
    }

    /// For a loss that was measured, a few words for it and its share of the profile, from 0 to 1.
    pub fn loss(&self) -> Option<(&'static str, f64)> {
        let (subject, part, total) = match *self {
            Self::WithoutStack { count, total } => ("samples without a stack", count, total),
            Self::CostWithoutStack { cost, total, .. } => ("cost without a stack", cost, total),
            Self::TruncatedStacks { count, total } => ("stacks that were cut off", count, total),
            Self::LostSamples { count, total } => ("lost samples", count, total),
            Self::GeneratedCode(jit::Warning::UnknownTicks { count, total }) => {
                ("ticks in unknown code", count, total)
            }
            _ => return None,
        };
        Some((subject, share(part, total)))
    }
}

fn share(part: u64, total: u64) -> f64 {
    part as f64 / total as f64
}

fn list_counts(counts: &[(String, u64)]) -> String {
    let items: Vec<_> = counts.iter().map(|(name, count)| format!("{count} {name}")).collect();
    items.join(", ")
}
