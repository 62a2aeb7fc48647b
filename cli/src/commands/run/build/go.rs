//! `go run` and `go test`.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;

use super::{Built, create_folder, noted_jobs};
use crate::commands::run::job::{self, Job};
use crate::commands::run::{Session, roles};
use crate::search::cache_folder;

/// The compiler's log, and the debug info that these two commands would leave out. The user's own
/// flags come later, and so take the place of these.
const BUILD_FLAGS: [&str; 4] = [
    "-gcflags=all=-dwarf=true",
    "-gcflags=./...=-dwarf=true -m=2",
    "-gcflags=-dwarf=true -m=2",
    "-ldflags=-s=0 -w=0",
];

/// Builds what `go` would run, if it would run something.
pub(super) fn build(go: &Job, session: &Session) -> anyhow::Result<Option<Built>> {
    if !go.arguments.first().is_some_and(|it| it == "run" || it == "test") {
        return Ok(None);
    }
    let runner = format!("-exec='{}'", roles::link(session.scratch, roles::RUNNER)?.display());
    let build = go.with_flags_at(1, BUILD_FLAGS.into_iter().chain([runner.as_str()]));
    // `go test` would report as passed the tests that have not run yet.
    let path = session.scratch.join("go.log");
    let log = File::create(&path)?;
    let ending = job::run(build.command().stdout(log.try_clone()?).stderr(log))?;
    if ending.is_last() {
        // The packages before the last one compiled, and have only remarks.
        let log = fs::read_to_string(&path)?;
        let last_package = log.rfind("\n# ").map_or(0, |at| at + 1);
        io::stderr().write_all(&log.as_bytes()[last_package..])?;
        return Ok(Some(Built::Failed(ending)));
    }
    let mut jobs = noted_jobs(go, session.scratch)?;
    for job in &mut jobs {
        job.has_frame_pointers = true;
        job.may_fail = !go.arguments.iter().any(|it| it == "-failfast");
    }
    Ok(Some(Built::Jobs { jobs, logs: vec![path] }))
}

/// Go removes what it has built, but findings and listings need the machine code. So the latest
/// program of each folder and name is kept in the cache, and runs from there.
pub(super) fn keep_program(job: &mut Job) -> anyhow::Result<()> {
    let built = PathBuf::from(&job.program);
    if !built.iter().any(|folder| folder.as_encoded_bytes().starts_with(b"go-build")) {
        return Ok(());
    }
    let project = std::env::current_dir()?;
    let cache = cache_folder().context("there is no home folder to keep Go's program in")?;
    let folder = cache.join("go").join(project.strip_prefix("/").unwrap_or(Path::new("")));
    let kept = create_folder(folder)?.join(job.name());
    fs::copy(built, &kept)?;
    job.program = kept.into();
    Ok(())
}
