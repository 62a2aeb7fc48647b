//! Has Python describe its functions to perf, as far as its version can.

use std::process::Command;

use super::Recorded;
use super::perf::{self, Refusal};
use crate::commands::run::Session;
use crate::commands::run::job::Job;

const JITDUMP: &str = "PYTHON_PERF_JIT_SUPPORT";
const PERF_MAP: &str = "PYTHONPERFSUPPORT";
/// Each of these has Python write files for perf.
pub(super) const PERF_VARIABLES: [&str; 2] = [JITDUMP, PERF_MAP];

pub(super) fn record(python: &Job, session: &Session) -> anyhow::Result<Result<Recorded, Refusal>> {
    // Variables reach the interpreters that the program starts, which `-X` does not.
    let job = python.clone();
    let job = match minor_version(python) {
        Some(13..) => job.with_variable(JITDUMP, "1"),
        Some(12) => {
            session.messages.note("stacks end at the innermost Python function before Python 3.13");
            job.with_variable(PERF_MAP, "1")
        }
        _ => {
            session.messages.note("this Python cannot name its functions to perf, as 3.13 does, so the profile shows the interpreter's");
            job
        }
    };
    perf::record(&job, session)
}

/// The `N` of Python 3.N.
fn minor_version(python: &Job) -> Option<u32> {
    let output = Command::new(&python.program).arg("--version").output().ok()?;
    let version = str::from_utf8(&output.stdout).ok()?.strip_prefix("Python 3.")?;
    version.split('.').next()?.parse().ok()
}
