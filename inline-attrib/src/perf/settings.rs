//! What a caller can ask of the attribution of a recording, and how that can fail.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use callgrind_fmt::{Event, EventError, Overflow};
use symbols::SearchPaths;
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
    /// Perf maps for generated code, which go before those that are found by process id.
    pub perf_maps: Vec<PathBuf>,
    /// Whether pseudo probes go before DWARF in a binary that has both.
    pub pseudo_probes: bool,
    /// Further events, whose formulas are over the fields of samples.
    pub events: Vec<Event>,
    /// Whether each thread stands for a process where the input names none, so that the result can
    /// be split by task.
    pub needs_processes: bool,
    /// The most slices of time, if not [`stacks::DEFAULT_TIME_SLICES`]. With 0, no time is kept.
    pub time_slices: Option<u32>,
    /// An event that the caller will ask the result for. [`read`](super::read) fails as early as it
    /// can if there will be none of that name, since a pipe cannot be read a second time.
    pub required_event: Option<String>,
}

impl Settings {
    /// The defaults for the recording at `path`. Binaries are also looked for beside it, and kernel
    /// symbols in the copy that `perf record --kcore` makes.
    pub fn for_recording(path: &Path) -> Self {
        let mut settings = Self::default();
        let Ok(file) = fs::metadata(path) else { return settings };
        settings.search.set_input(path);
        settings.recorded_at = file.modified().ok().filter(|_| file.is_file());
        // Such a recording is a folder, which can also be named by the file `data` in it.
        let folder = path.parent().filter(|_| file.is_file() && path.ends_with("data"));
        let kallsyms = folder.unwrap_or(path).join("kcore_dir/kallsyms");
        settings.kallsyms = kallsyms.is_file().then_some(kallsyms);
        settings
    }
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
    #[error("no binary with samples has pseudo probes")]
    NoProbes,
    /// The events do not fit together.
    #[error(transparent)]
    Event(#[from] EventError),
    /// A sum is too large.
    #[error(transparent)]
    Overflow(#[from] Overflow),
    /// The recording cannot be read.
    #[error(transparent)]
    Read(#[from] perf_ingest::Error),
    /// The stacks cannot be made into a profile.
    #[error(transparent)]
    Profile(#[from] callgrind_fmt::Error),
    /// The profile cannot be written.
    #[error("cannot write the profile")]
    Write(#[source] std::io::Error),
}
