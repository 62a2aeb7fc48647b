//! The parts that this program plays when perf or a build tool starts it in another's place.
//!
//! Each has a name, which is the one that the program is started under.

use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs, io};

use super::build::{note_job, wrap_rustc};
use super::record::hold;
use crate::shell::{Messages, Outcome, exit_code};

/// Waits until perf watches, and then becomes the program.
pub(super) const HOLDER: &str = "inlinegrind-holder";
/// Notes how a build tool would run a program, and does not run it.
pub(super) const RUNNER: &str = "inlinegrind-runner";
/// Runs rustc, and keeps its remarks off the terminal.
pub(super) const RUSTC_WRAPPER: &str = "inlinegrind-rustc";

/// Plays the part that `started_as` names, if it names one.
pub(crate) fn act_as(started_as: &Path) -> Option<ExitCode> {
    let arguments: Vec<OsString> = env::args_os().skip(1).collect();
    let result = match started_as.file_name()?.to_str()? {
        HOLDER => hold(&arguments),
        RUNNER => note_job(started_as.parent()?, &arguments),
        RUSTC_WRAPPER => wrap_rustc(&arguments),
        _ => return None,
    };
    let messages = Messages::new("inlinegrind run", false);
    Some(ExitCode::from(exit_code(result.map(Outcome::Status), &messages)))
}

/// Makes a link in `folder` that starts this program in `role`, and returns its path.
pub(super) fn link(folder: &Path, role: &str) -> io::Result<PathBuf> {
    let (link, program) = (folder.join(role), env::current_exe()?);
    if fs::read_link(&link).is_ok_and(|target| target != program) {
        fs::remove_file(&link)?;
    }
    if !link.is_symlink() {
        symlink(program, &link)?;
    }
    Ok(link)
}
