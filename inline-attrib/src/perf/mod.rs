//! From the samples of a perf recording to attributed stacks.
//!
//! Samples are only counted while they stream past. Each distinct address is resolved once, at the
//! end, so time and memory follow the distinct stacks and not the samples.

mod columns;
mod gaps;
mod generated;
mod kernel;
mod resolve;
mod sources;
mod tally;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use callgrind_fmt::{Event, EventError, Overflow};
use perf_ingest::{Binaries, Recording, Sample};

use self::columns::Columns;
use self::generated::Generated;
use self::sources::Sources;
use self::tally::Tally;
use stacks::Stacks;
use symbols::Warning;
use symbols::binary::SearchPaths;
use symbols::jit::GeneratedCode;

/// What to make of a recording.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Settings {
    /// Where binaries and debug files may be.
    pub search: SearchPaths,
    /// When the recording was written. Without build ids, a binary newer than this was rebuilt.
    pub recorded_at: Option<SystemTime>,
    /// The recorded kernel's image.
    pub vmlinux: Option<PathBuf>,
    /// A copy of the recorded kernel's `/proc/kallsyms`.
    pub kallsyms: Option<PathBuf>,
    /// The name of V8's code log, and what it holds.
    pub v8_log: Option<(PathBuf, GeneratedCode)>,
    /// Whether pseudo probes go before DWARF in a binary that has both.
    pub pseudo_probes: bool,
    /// Further events, whose formulas are over the fields of samples.
    pub events: Vec<Event>,
    /// What to keep apart.
    pub split: Option<Split>,
}

/// The tasks whose costs are kept apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Split {
    /// Each process.
    Process,
    /// Each thread.
    Thread,
}

/// Why a recording cannot be attributed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file that the settings name is no use.
    #[error("cannot use {}: {cause}", path.display())]
    Unusable {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// An event in the settings has no formula.
    #[error("the event `{0}` needs a formula over sample fields, such as `{0}(max) = period`")]
    NoFormula(String),
    /// Pseudo probes were asked for in vain.
    #[error(
        "no binary with samples has pseudo probes; build with clang -fpseudo-probe-for-profiling"
    )]
    NoProbes,
    /// The events do not fit together.
    #[error(transparent)]
    Event(#[from] EventError),
    /// A sum is too large.
    #[error(transparent)]
    Overflow(#[from] Overflow),
}

/// Takes the samples of one recording, from whichever reader, and attributes them.
pub struct Attribution {
    sources: Arc<Sources>,
    generated: Generated,
    tally: Tally,
    /// How many of the recording's frames have had their objects looked for.
    frames_seen: usize,
    overflowed: bool,
}

impl Attribution {
    /// Checks the settings.
    pub fn new(mut settings: Settings) -> Result<Self, Error> {
        Ok(Self {
            generated: Generated::new(settings.v8_log.take()),
            tally: Tally::new(Columns::new(&settings.events)?, settings.split),
            sources: Arc::new(Sources::new(settings)),
            frames_seen: 0,
            overflowed: false,
        })
    }

    /// The fields to ask the reader for, in [`perf_ingest::Options::fields`].
    pub fn fields(&self) -> Vec<String> {
        self.tally.columns().fields().to_vec()
    }

    /// The object finder, for the reader to unwind with.
    pub fn binaries(&self) -> Arc<dyn Binaries + Send + Sync> {
        self.sources.clone()
    }

    /// Counts a sample.
    pub fn add(&mut self, sample: &Sample<'_>, recording: &Recording) {
        if recording.frames().len() > self.frames_seen {
            for &frame in recording.stack(sample.stack) {
                self.sources.preload(recording, recording.frame(frame));
            }
            self.frames_seen = recording.frames().len();
        }
        let code = self.generated.locate(sample, recording, &self.sources.finder);
        self.overflowed |= self.tally.add(sample, code).is_err();
    }

    /// Resolves the addresses of all that was counted.
    pub fn finish(self, recording: &Recording) -> Result<(Stacks, Vec<Warning>), Error> {
        if self.overflowed {
            return Err(Overflow.into());
        }
        let Self { sources, generated, tally, .. } = self;
        let mut stacks = tally.columns().empty_stacks(recording)?;
        stacks.command = recorded_command(recording);
        let resolved = resolve::frames(recording, &tally.frames(recording), &sources, &mut stacks)?;
        tally.fill(recording, &resolved.frames, &generated, &mut stacks)?;
        let mut warnings = gaps::warnings(resolved.gaps, &stacks)?;
        warnings.extend(generated.into_warnings());
        Ok((stacks, warnings))
    }
}

/// The program that perf ran: what follows `--`, or else perf's own command line.
fn recorded_command(recording: &Recording) -> Option<String> {
    let words = &recording.command_line;
    let first = words.iter().position(|word| word == "--").map_or(0, |dashes| dashes + 1);
    Some(words[first..].join(" ")).filter(|command| !command.is_empty())
}
