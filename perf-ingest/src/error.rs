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
    #[error(
        "it holds a hardware trace, which only perf can decode; use the plugin: \
         perf script --itrace=i100usg --dlfilter libcallgrind_dlfilter.so"
    )]
    HardwareTrace,

    /// The stacks were recorded with `--call-graph dwarf` for code that cannot be unwound here.
    #[error(
        "only x86-64 and AArch64 stacks can be unwound, and these are from {architecture}; \
         let perf unwind them: perf script | perf callgrind"
    )]
    CannotUnwind {
        /// What the code was built for.
        architecture: String,
    },

    /// perf gives a plugin no access to the stacks of `--call-graph dwarf`.
    #[error(
        "perf hides the stacks of a --call-graph dwarf recording from plugins; \
         run `perf callgrind` on it instead"
    )]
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
        /// What is missing.
        what: &'static str,
        /// How to get it.
        remedy: &'static str,
    },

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
    #[error(
        "{lost} samples ({:.1}%) were lost while recording; \
         give perf record a larger buffer (-m 4096) or a lower rate (-F)",
        share * 100.0
    )]
    Lost {
        /// How many.
        lost: u64,
        /// Their fraction of all samples, kept and lost.
        share: f64,
    },

    /// The kernel paused sampling because it took too much time.
    #[error(
        "the kernel throttled sampling, which hid about {:.1}% of the samples (pauses: {times}); \
         give perf record a lower rate (-F)",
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
    #[error("the text has no periods, so each sample counts as 1; add `period` to perf script -F")]
    NoPeriods,

    /// Frame pointers were followed through code that does not keep them.
    #[error(
        "{:.0}% of the call chains end, or turn to junk, before their first caller; \
         build with -fno-omit-frame-pointer, or record with --call-graph dwarf",
        share * 100.0
    )]
    JunkStacks {
        /// The fraction of samples.
        share: f64,
    },

    /// The copies of the stack were too short to reach the outermost callers.
    #[error(
        "{:.1}% of the stacks are deeper than the {size} bytes that perf copied, so their \
         outermost callers are missing; record with --call-graph dwarf,{}",
        share * 100.0,
        (size * 4).min(65528)
    )]
    ShortStacks {
        /// The fraction of samples.
        share: f64,
        /// The size of each copy.
        size: u64,
    },

    /// Some processes of a `--call-graph dwarf` recording run 32-bit code.
    #[error(
        "{count} stacks of 32-bit processes cannot be unwound, so their callers are missing; \
         let perf unwind them: perf script | perf callgrind"
    )]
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
    #[error("the recording has no samples; run the program for longer, or raise the rate (-F)")]
    NoSamples,
}

impl Warning {
    /// A warning if any samples were `lost`, beside those that were `kept`.
    pub(crate) fn lost(lost: u64, kept: u64) -> Option<Self> {
        (lost > 0).then(|| Self::Lost { lost, share: lost as f64 / (lost as f64 + kept as f64) })
    }
}
