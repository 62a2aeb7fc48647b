//! Counts a program's instructions with Valgrind, with its calling contexts.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use callgrind_fmt::{Caveat, Contexts, Error, Profile, Reader};
use inline_attrib::Reattribution;
use stacks::Inlining;
use symbols::Finder;

use super::{Recorded, files_ending, watch};
use crate::commands::run::job::Job;
use crate::commands::run::{Session, sum};
use crate::shell::{Input, Messages};
use crate::toolkit::report_warnings;

const FLAGS: [&str; 5] = [
    "--vgdb=no",
    "--tool=callgrind",
    "--dump-instr=yes",
    "--separate-callers=100",
    "--trace-children=yes",
];

/// The counts so far are saved before each of these functions. A child would inherit them, so that
/// they were in two files, and a new program would start without them.
const DUMP_BEFORE: [&str; 9] = [
    "fork",
    "vfork",
    "posix_spawn",
    "posix_spawn@*",
    "posix_spawnp",
    "posix_spawnp@*",
    "execve",
    "execveat",
    "fexecve",
];

/// Valgrind takes several times as long as this to start a program.
const POLL_INTERVAL: Duration = Duration::from_millis(20);

pub(super) fn is_installed() -> bool {
    which::which("valgrind").is_ok()
}

pub(super) fn record(job: &Job, session: &Session) -> anyhow::Result<Recorded> {
    let Session { scratch, readers, messages, .. } = *session;
    let [written, kept, logs] = ["written", "kept", "logs"].map(|name| scratch.join(name));
    [&written, &kept, &logs].into_iter().try_for_each(fs::create_dir)?;
    let by_process =
        |folder: &Path| format!("{}/%p", folder.display().to_string().replace('%', "%%"));
    let outputs = [
        format!("--callgrind-out-file={}", by_process(&written)),
        format!("--log-file={}", by_process(&logs)),
    ];
    let dump_flags = DUMP_BEFORE.map(|function| format!("--dump-before={function}"));
    let flags = FLAGS.map(str::to_owned).into_iter().chain(dump_flags).chain(outputs);
    let valgrind = job.under("valgrind", flags.map(OsString::from));
    let mut moved = 0;
    let keep = || keep_early_dumps(&written, &kept, &mut moved);
    let ending = watch::during(|| valgrind.run(), POLL_INTERVAL, keep)?;
    let fates = read_logs(files_ending("", &logs)?, messages)?;

    let finder = readers.finder(None)?;
    let dumps = [files_ending("", &kept)?, files_ending("", &written)?].concat();
    ensure!(!dumps.is_empty(), "Valgrind left no profile, for the reason above");
    let mut profile = match attribute(&dumps, Contexts::Unfold, &finder, messages) {
        Err(error)
            if matches!(
                error.downcast_ref(),
                Some(Error::TooManyStacks | Error::TooManyContexts)
            ) =>
        {
            messages.warn(format_args!("{}, so this is a call graph alone", error.root_cause()));
            attribute(&dumps, Contexts::Join, &finder, messages)?
        }
        result => result?,
    };
    symbols::identity::identify(&mut profile, &finder);
    if ending.failure().is_none() {
        for caveat in &fates {
            messages.warn(caveat);
            profile.add_caveat(caveat);
        }
    }
    Ok(Recorded { profile, ending, logs: Vec::new() })
}

/// The sum of the dumps, with inlined code charged to its calls.
fn attribute(
    files: &[PathBuf],
    contexts: Contexts,
    finder: &Finder,
    messages: &Messages,
) -> anyhow::Result<Profile> {
    let mut dumps = Vec::new();
    for file in files {
        let read = Reader::new().contexts(contexts).read(Input::open(Some(file))?.reader);
        let mut dump = report_warnings("Valgrind's profile", read, messages)?;
        // The functions that ran only hint at how a process ended, and here that is known.
        dump.remove_caveats(|it| matches!(it, Caveat::NoExit | Caveat::ProgramFailed(_)));
        dumps.push(dump);
    }
    // The sum is checked against each binary, which a dump of a few instructions could not be.
    let counted = sum(dumps, &Messages::muted())?;
    let attributed = Reattribution::new(counted, finder, &Inlining::default())
        .and_then(|(reattribution, warnings)| Ok((reattribution.into_profile()?, warnings)));
    let (profile, warnings) = attributed.context("cannot charge inlined code to its calls")?;
    messages.report(&warnings);
    Ok(profile)
}

/// Moves each `PID.N` to a name of its own. After an `exec`, the same process counts from 1 again.
fn keep_early_dumps(written: &Path, kept: &Path, moved: &mut u64) -> anyhow::Result<()> {
    for dump in files_ending("", written)?.iter().filter(|dump| dump.extension().is_some()) {
        *moved += 1;
        fs::rename(dump, kept.join(moved.to_string()))?;
    }
    Ok(())
}

/// What the log of each process says against the profile. Valgrind's own errors are passed on.
fn read_logs(logs: Vec<PathBuf>, messages: &Messages) -> anyhow::Result<Vec<Caveat>> {
    let (mut signals, mut has_uncounted) = (BTreeSet::new(), false);
    for log in logs {
        let log = fs::read(log)?;
        let log = String::from_utf8_lossy(&log);
        let is_error = |line: &&str| line.contains("algrind: ") || line.starts_with("vex ");
        messages.warn_all(log.lines().filter(|line| !line.contains("Command: ")).filter(is_error));
        signals.extend(fatal_signal(&log).map(str::to_owned));
        has_uncounted |= !log.contains("== Collected :");
    }
    // This is how the writer in a pipeline learns that it is done.
    signals.remove("SIGPIPE");
    let failures = signals.iter().map(|it| Caveat::ChildFailed(format!("it was ended by {it}")));
    Ok(failures.chain(has_uncounted.then_some(Caveat::Uncounted)).collect())
}

/// The name in `Process terminating with default action of signal 11 (SIGSEGV)`.
fn fatal_signal(log: &str) -> Option<&str> {
    let (_, rest) = log.split_once("Process terminating with default action of signal ")?;
    rest.split(['(', ')']).nth(1)
}
