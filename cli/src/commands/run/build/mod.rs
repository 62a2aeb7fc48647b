//! Gets the programs that a build tool would run, so that they are recorded and the build is not.
//!
//! The tool is given the user's own command, with a runner of ours. That only notes each program
//! with its arguments, folder and variables, so the tool's rules for those need not be known here.

mod cargo;
mod go;
mod rustc;

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::{env, io};

use anyhow::{Context, ensure};

pub(super) use self::rustc::wrap_rustc;
use super::Session;
use super::job::{Ending, Job};

/// The file, beside the runner, that has a line for each job.
const JOBS: &str = "jobs";

/// What came of a build.
pub(super) enum Built {
    /// The tool has said why.
    Failed(Ending),
    /// There is at least one job. The logs are the compiler's, or folders of them.
    Jobs { jobs: Vec<Job>, logs: Vec<PathBuf> },
}

/// The programs that `job` stands for. Unless it runs a build tool, that is the job itself.
pub(super) fn jobs(job: Job, session: &Session) -> anyhow::Result<Built> {
    job.check()?;
    let built = match job.name() {
        "cargo" => cargo::build(&job, session)?,
        "go" => go::build(&job, session)?,
        _ => None,
    };
    Ok(built.unwrap_or_else(|| Built::Jobs { jobs: vec![job], logs: Vec::new() }))
}

/// The runner: notes `command` in `scratch`.
pub(super) fn note_job(scratch: &Path, command: &[OsString]) -> anyhow::Result<u8> {
    let mut job = Job::new(command);
    if cargo::is_doctest(&job) {
        return Err(job.command().exec().into());
    }
    go::keep_program(&mut job)?;
    job.folder = Some(env::current_dir()?);
    job.variables = env::vars_os().collect();
    let line = serde_json::to_string(&job)? + "\n";
    File::options()
        .create(true)
        .append(true)
        .open(scratch.join(JOBS))?
        .write_all(line.as_bytes())?;
    Ok(0)
}

/// The jobs that the runner has noted for the build tool `tool`.
fn noted_jobs(tool: &Job, scratch: &Path) -> anyhow::Result<Vec<Job>> {
    let path = scratch.join(JOBS);
    ensure!(path.exists(), "`{tool}` ran no program that could be recorded");
    let jobs = serde_json::Deserializer::from_reader(BufReader::new(File::open(path)?));
    jobs.into_iter().collect::<Result<_, _>>().context("cannot read what the build would run")
}

fn create_folder(folder: PathBuf) -> io::Result<PathBuf> {
    fs::create_dir_all(&folder).map(|()| folder)
}
