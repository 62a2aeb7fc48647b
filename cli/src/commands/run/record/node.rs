//! Records Node.js with V8's own sampler, whose log has inline chains and lines.

use anyhow::ensure;

use super::{Recorded, files_ending, import};
use crate::commands::run::Session;
use crate::commands::run::job::Job;

/// Maglev and Sparkplug log no positions, so their code could not be charged to lines.
const FLAGS: [&str; 5] =
    ["--prof", "--log-source-position", "--log-source-code", "--no-maglev", "--no-sparkplug"];

/// The megamorphic sites and the deoptimisations. V8 would also print the latter on standard output.
const FINDING_FLAGS: [&str; 3] = ["--log-ic", "--log-deopt", "--redirect-code-traces"];

/// V8 puts the isolate before this name, so workers and forked processes get logs of their own.
const LOG: &str = "v8.log";

pub(super) fn record(node: &Job, session: &Session) -> anyhow::Result<Recorded> {
    let outputs = [
        format!("--logfile={}", session.scratch.join(LOG).display()),
        format!("--redirect-code-traces-to={}", session.scratch.join("traces").display()),
    ];
    let flags = FLAGS.into_iter().chain(FINDING_FLAGS);
    let ending = node.with_flags_at(0, outputs).with_flags_at(0, flags).run()?;
    let files = files_ending(LOG, session.scratch)?;
    ensure!(!files.is_empty(), "node left no log, since it did not start");
    Ok(Recorded { profile: import(node, &files, session)?, ending, logs: Vec::new() })
}
