//! From a perf recording to attributed stacks, or to a callgrind file.
//!
//! [`convert`] does it all in one call:
//!
//! ```
//! # std::env::set_current_dir("../example")?;
//! let mut callgrind = Vec::new();
//! let warnings = inline_attrib::perf::convert("perf.data", &mut callgrind)?;
//!
//! assert!(callgrind.starts_with(b"# callgrind format"));
//! assert!(warnings.of_reading.is_empty() && warnings.of_symbols.is_empty());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`read`] takes [`Settings`] and stops at the stacks, which can then be selected, merged and
//! exported. [`Attribution`] takes samples from any other source, such as perf's plugin interface.

mod attribution;
mod columns;
mod command;
mod counter;
mod formulas;
mod frameless;
mod gaps;
mod generated;
mod kernel;
mod labels;
mod perf_maps;
mod resolve;
mod settings;
mod sources;
mod tally;

use std::io::Write;
use std::path::Path;

use perf_ingest::{Options, Recording, Source};
use stacks::Stacks;
use symbols::Finder;

pub use self::attribution::Attribution;
pub use self::gaps::MINOR_SHARE;
pub use self::settings::{Error, Settings};

/// What was lost, or left without a name, on the way from a recording to its stacks.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Warnings {
    /// What is missing from the recording itself.
    pub of_reading: Vec<perf_ingest::Warning>,
    /// Which code lacks names, lines or inlined calls.
    pub of_symbols: Vec<symbols::Warning>,
}

/// A recording, with all of its samples attributed.
#[derive(Debug)]
#[non_exhaustive]
pub struct Attributed {
    /// The stacks, with whole inline chains, labels and slices of time.
    pub stacks: Stacks,
    /// The facts about the recorded machine, and the warnings of the reader.
    pub recording: Recording,
    /// Which code lacks names, lines or inlined calls.
    pub warnings: Vec<symbols::Warning>,
    /// Has the recording's binaries open, for whatever is done with the stacks next.
    pub finder: Finder,
}

/// Converts the recording at `path` to callgrind text, in which each inlined call is a callee.
pub fn convert(path: impl AsRef<Path>, out: impl Write) -> Result<Warnings, Error> {
    let path = path.as_ref();
    let settings = Settings::for_recording(path);
    let Attributed { stacks, recording, warnings, finder } =
        read(Source::Path(path), settings, Options::default())?;
    let profile = symbols::identity::identified_profile(stacks, &finder)?;
    profile.write(out).map_err(Error::Write)?;
    Ok(Warnings { of_reading: recording.warnings, of_symbols: warnings })
}

/// Reads a recording and attributes its samples. `options` selects them and reports progress.
pub fn read(
    source: Source<'_>,
    settings: Settings,
    mut options: Options,
) -> Result<Attributed, Error> {
    let mut attribution = Attribution::new(settings)?;
    attribution.configure(&mut options);
    let binaries = attribution.binaries();
    let recording = perf_ingest::read(source, &options, &*binaries, |sample, recording| {
        attribution.add(sample, recording);
    })?;
    // A progress bar lives as long as its callback.
    drop(options);
    let finder = attribution.finder().clone();
    let (stacks, warnings) = attribution.finish(&recording)?;
    Ok(Attributed { stacks, recording, warnings, finder })
}
