//! What can go wrong, and what is worth a warning.

use std::io;
use std::path::PathBuf;

use thiserror::Error;

/// Why a recording cannot be read. The caller adds the name of the input.
#[derive(Debug, Error)]
#[non_exhaustive]
pub enum Error {
    /// The input cannot be read.
    #[error(transparent)]
    Io(#[from] io::Error),

    /// A perf.data file that arrives as a stream has to be copied, and cannot be.
    #[error("cannot copy it to a temporary file; name the file itself, or set TMPDIR")]
    Spool(#[source] io::Error),

    /// There is not a single byte.
    #[error("it is empty; if it comes from perf, see what perf said")]
    Empty,

    /// The input is something else.
    #[error("it is neither a perf.data file nor the output of `perf script`")]
    NotARecording,

    /// The lines of a text end in carriage returns alone.
    #[error("its lines end in carriage returns; convert them with tr '\\r' '\\n'")]
    CarriageReturns,

    /// A part of a `perf record --threads` directory cannot be read.
    #[error("cannot read {}, a part of a `perf record --threads` directory", path.display())]
    Part {
        /// The part.
        path: PathBuf,
        /// The cause.
        source: io::Error,
    },

    /// The input is the index of a `perf record --threads` directory, apart from its samples.
    #[error("it is one part of a `perf record --threads` directory; name the directory instead")]
    PartOfDirectory,

    /// The description of the events, without which no sample can be read, is unusable.
    #[error("its header is damaged at offset {offset}: {cause}; record again")]
    Header {
        /// Where in the input.
        offset: u64,
        /// What is wrong.
        cause: &'static str,
    },

    /// The input is past one of the limits that keep time and memory in bounds.
    #[error("{what} is over the limit of {limit}")]
    Limit {
        /// What is too large.
        what: &'static str,
        /// The most that is allowed.
        limit: u64,
    },

    /// The samples are hidden in a processor trace.
    #[error("it holds a hardware trace, which only perf can decode")]
    HardwareTrace,

    /// The stacks were recorded with `--call-graph dwarf` for code that cannot be unwound here.
    #[error("only x86-64 and AArch64 stacks can be unwound, and these are from {architecture}")]
    CannotUnwind {
        /// What the code was built for.
        architecture: String,
    },

    /// perf gives a plugin no access to the stacks of `--call-graph dwarf`.
    #[error("perf hides the stacks of a DWARF recording from plugins")]
    StacksOutOfReach,

    /// No event has a field that was asked for.
    #[error("no event has a field `{name}`; the known fields are {}", known.join(", "))]
    UnknownField {
        /// The field.
        name: String,
        /// The fields that events do have.
        known: Vec<String>,
    },

    /// The selection needs something that was not recorded.
    #[error("cannot select by {what}: {remedy}")]
    CannotSelect {
        /// What is missing: `time`, `a percentage of time`, `CPU` or `process`.
        what: &'static str,
        /// What the input would need.
        remedy: &'static str,
    },

    /// [`Options::check_events`](crate::Options::check_events) did not accept the events.
    #[error(transparent)]
    Refused(Box<dyn std::error::Error + Send + Sync>),

    /// There are samples, but the selection takes none.
    #[error("the selection matches none of its {samples} samples; it holds\n{contents}")]
    NothingSelected {
        /// How many samples there are.
        samples: u64,
        /// Their commands, processes, threads, CPUs and times, a line for each.
        contents: String,
    },
}

/// Something that was lost or looks wrong in a recording that could be read.
#[derive(Clone, Debug, Error, PartialEq)]
#[non_exhaustive]
pub enum Warning {
    /// The input ends early, or turns into something that is not records.
    #[error(
        "the recording {cause} at offset {offset}{}; every whole sample before that is used",
        part.as_ref().map(|part| format!(" of {}", part.display())).unwrap_or_default()
    )]
    CutOff {
        /// The first byte that could not be used.
        offset: u64,
        /// Which file of a `perf record --threads` directory.
        part: Option<PathBuf>,
        /// What happened there.
        cause: &'static str,
    },

    /// The kernel had to drop samples.
    #[error("{lost} samples ({:.1}%) were lost while recording", share * 100.0)]
    Lost {
        /// How many.
        lost: u64,
        /// Their fraction of all samples, kept and lost.
        share: f64,
    },

    /// The kernel paused sampling because it took too much time.
    #[error(
        "the kernel throttled sampling, which hid about {:.1}% of the samples (pauses: {times})",
        share * 100.0
    )]
    Throttled {
        /// How often.
        times: u64,
        /// The estimated fraction of samples that were not taken.
        share: f64,
    },

    /// Some records make no sense.
    #[error("skipped {what}: {count}, the first at offset {offset}")]
    Skipped {
        /// How many.
        count: u64,
        /// What they are.
        what: &'static str,
        /// Where the first is.
        offset: u64,
    },

    /// Some lines of text are not part of any sample.
    #[error("skipped lines that are not `perf script` output: {count}, the first is line {line}")]
    SkippedLines {
        /// How many.
        count: u64,
        /// The first, from 1.
        line: u64,
    },

    /// The text has no periods, so costs are counts of samples.
    #[error("the text has no periods, so each sample counts as 1")]
    NoPeriods,

    /// RawFrame pointers were followed through code that does not keep them.
    #[error(
        "{:.0}% of the call chains end, or turn to junk, before their first caller",
        share * 100.0
    )]
    JunkStacks {
        /// The fraction of samples.
        share: f64,
    },

    /// The copies of the stack were too short to reach the outermost callers.
    #[error(
        "{:.1}% of the stacks are deeper than the {size} bytes that perf copied, so their \
         outermost callers are missing",
        share * 100.0
    )]
    ShortStacks {
        /// The fraction of samples.
        share: f64,
        /// The size of each copy.
        size: u64,
    },

    /// Some processes of a `--call-graph dwarf` recording run 32-bit code.
    #[error("{count} stacks of 32-bit processes cannot be unwound, so their callers are missing")]
    NotUnwound {
        /// How many samples.
        count: u64,
    },

    /// Unsigned values of a field did not fit a signed cost.
    #[error("values of `{field}` above {} count as that number: {count}", i64::MAX)]
    ValuesClamped {
        /// The field.
        field: String,
        /// How many values.
        count: u64,
    },

    /// Nothing was sampled.
    #[error("the recording has no samples")]
    NoSamples,

    /// The last sample of a text lacks its end. It is used as far as it goes.
    #[error("the text may be cut off: its last sample, on line {line}, lacks its end")]
    MaybeCutOff {
        /// Where the sample starts, from 1.
        line: u64,
    },

    /// The text has runtime addresses, but nothing that would place them in their binaries.
    #[error(
        "the text has neither mappings nor offsets into functions, \
         so some code has no lines or inlined calls"
    )]
    NoSymbolOffsets,

    /// Unwinding came to code that it could not get past.
    #[error(
        "{:.1}% of the stacks end before their outermost caller, most often in {}, \
         whose unwind table is missing or of no use",
        share * 100.0,
        object.display()
    )]
    StacksEndEarly {
        /// The fraction of samples.
        share: f64,
        /// The object in which most of them end.
        object: PathBuf,
    },

    /// Some threads were off their CPUs when the recording began or ended.
    #[error(
        "open waits: {}{at_start} at the start of the recording, which are left out, \
         and {at_end} at its end, which count until then",
        if *may_be_new_threads && *at_start > 0 { "up to " } else { "" }
    )]
    OpenWaits {
        /// The threads that first appear with a switch in.
        at_start: u64,
        /// The threads that last appear with a switch out.
        at_end: u64,
        /// Whether the input hides the birth of threads, which also first appear with a switch in.
        may_be_new_threads: bool,
    },

    /// Some of the records that begin and end waits were lost.
    #[error(
        "lost waits: {unpaired} lack their start or their end and are left out, \
         and {across_losses} span lost records and may be too long"
    )]
    LostWaits {
        /// The waits of which only one end was recorded.
        unpaired: u64,
        /// The waits during which records were lost, so that they may be several in truth.
        across_losses: u64,
    },
}

impl Warning {
    /// The fraction of the samples that is affected, from 0 to 1, if that was measured.
    pub fn share(&self) -> Option<f64> {
        match *self {
            Self::Lost { share, .. }
            | Self::Throttled { share, .. }
            | Self::JunkStacks { share }
            | Self::ShortStacks { share, .. }
            | Self::StacksEndEarly { share, .. } => Some(share),
            _ => None,
        }
    }

    /// A warning if any samples were `lost`, beside those that were `kept`.
    pub(crate) fn lost(lost: u64, kept: u64) -> Option<Self> {
        (lost > 0).then(|| Self::Lost { lost, share: lost as f64 / (lost as f64 + kept as f64) })
    }
}
