//! Chooses the profiler for a program, and has it make a profile.

mod growing;
mod java;
mod node;
mod perf;
mod python;
mod valgrind;
mod watch;

use std::fs;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{bail, ensure};
use callgrind_fmt::Profile;
use converters::{Options, Sum};
use stacks::Stacks;
use symbols::Finder;

pub(super) use self::perf::{SamplingFlags, attach, hold};
use super::Session;
use super::job::{Ending, Job};
use crate::readers::import;
use crate::shell::{Input, Messages};

/// What a run has left.
pub(super) struct Recorded {
    pub(super) profile: Profile,
    pub(super) ending: Ending,
    /// The logs of the runtime's compiler.
    pub(super) logs: Vec<PathBuf>,
}

/// The profilers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Recorder {
    Perf,
    /// perf, with Python's functions in its stacks.
    Python,
    Valgrind,
    Jfr,
    V8,
}

impl Recorder {
    /// The best profiler for `job`, or with `is_exact` the one that counts.
    pub(super) fn for_job(job: &Job, is_exact: bool) -> anyhow::Result<Self> {
        let recorder = match job.name().trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
            "java" => Self::Jfr,
            "node" | "nodejs" => Self::V8,
            "python" => Self::Python,
            _ => Self::Perf,
        };
        if !is_exact {
            return Ok(recorder);
        }
        ensure!(
            matches!(recorder, Self::Perf | Self::Python),
            "--exact cannot name the code that {} generates, so run without it",
            job.name()
        );
        ensure!(valgrind::is_installed(), "--exact needs Valgrind: install the package valgrind");
        Ok(Self::Valgrind)
    }

    /// Runs `job`. Where perf cannot be used, this becomes Valgrind and says so.
    pub(super) fn record(&mut self, job: &Job, session: &Session) -> anyhow::Result<Recorded> {
        let sampled = match self {
            Self::Jfr => return java::record(job, session),
            Self::V8 => return node::record(job, session),
            Self::Valgrind => return valgrind::record(job, session),
            Self::Python => python::record(job, session)?,
            Self::Perf => perf::record(job, session)?,
        };
        let refusal = match sampled {
            Ok(recorded) => return Ok(recorded),
            Err(refusal) => refusal,
        };
        if !valgrind::is_installed() {
            bail!("{refusal}, or install the package valgrind");
        }
        session.messages.note(format_args!(
            "{refusal}. Valgrind counts instructions (Ir) instead, which is slower and shows \
             neither waiting nor the kernel"
        ));
        *self = Self::Valgrind;
        self.record(job, session)
    }
}

/// The files in `folder` that have content and whose names end with `end`, in order.
fn files_ending(end: &str, folder: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_name().to_string_lossy().ends_with(end) && entry.metadata()?.len() > 0 {
            files.push(entry.path());
        }
    }
    files.sort();
    Ok(files)
}

/// Reads one file that a runtime's own profiler writes for `job`.
fn import(
    job: &Job,
    file: impl Read + Send + 'static,
    options: &Options,
    messages: &Messages,
) -> anyhow::Result<Stacks> {
    let reader = Box::new(BufReader::new(file));
    import::read(Input { name: job.name().to_owned(), reader, format: None }, options, messages)
}

/// The profile of all that a runtime's own profiler wrote.
fn add_up(files: Vec<Stacks>, finder: &Finder, session: &Session) -> anyhow::Result<Profile> {
    let mut sum = Sum::default();
    for stacks in files {
        session.messages.warn_all(sum.add(stacks)?);
    }
    session.readers.finish(sum.finish(), finder, session.messages)
}
