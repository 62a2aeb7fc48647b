//! Counts a program's instructions with Valgrind, with its calling contexts.

use std::ffi::OsString;

use anyhow::{Context, ensure};
use callgrind_fmt::{Contexts, Reader};
use stacks::Inlining;

use super::{Recorded, files_ending};
use crate::commands::run::job::Job;
use crate::commands::run::{Session, sum};
use crate::shell::Input;
use crate::toolkit::report_warnings;

const FLAGS: [&str; 7] = [
    "--quiet",
    "--vgdb=no",
    "--tool=callgrind",
    "--dump-instr=yes",
    "--separate-callers=100",
    "--trace-children=yes",
    // A child inherits its parent's counts, which would then be in both files.
    "--dump-before=fork",
];

pub(super) fn is_installed() -> bool {
    which::which("valgrind").is_ok()
}

pub(super) fn record(job: &Job, session: &Session) -> anyhow::Result<Recorded> {
    let Session { scratch, readers, messages, .. } = *session;
    let output =
        format!("--callgrind-out-file={}/%p", scratch.display().to_string().replace('%', "%%"));
    let flags = FLAGS.into_iter().chain([output.as_str()]).map(OsString::from);
    let ending = job.under("valgrind", flags).run()?;

    let finder = readers.finder(None)?;
    let mut dumps = Vec::new();
    for file in files_ending("", scratch)? {
        let read = Reader::new().contexts(Contexts::Unfold).read(Input::open(Some(&file))?.reader);
        let mut dump = report_warnings("Valgrind's profile", read, messages)?;
        symbols::identity::identify(&mut dump, &finder);
        dumps.push(dump);
    }
    ensure!(!dumps.is_empty(), "Valgrind left no profile, for the reason above");
    let counted = sum(dumps, messages)?;
    let attributed = inline_attrib::reattribute(&counted, &finder, &Inlining::default());
    let (mut profile, warnings) = attributed.context("cannot charge inlined code to its calls")?;
    messages.report(&warnings);
    symbols::identity::identify(&mut profile, &finder);
    Ok(Recorded { profile, ending, logs: Vec::new() })
}
