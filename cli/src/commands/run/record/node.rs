//! Records Node.js with V8's own sampler, whose log has inline chains and lines.

use anyhow::ensure;

use super::{Recorded, add_up, growing, import};
use crate::commands::run::Session;
use crate::commands::run::job::Job;
use crate::readers::import::options;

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
    let logging_node = node.with_flags_at(0, outputs).with_flags_at(0, flags);
    let options = options(session.readers.finder(None)?);
    let read = |log| import(node, log, &options, session.messages);
    let (ending, logs) = growing::read_during(|| logging_node.run(), session.scratch, LOG, read)?;
    ensure!(!logs.is_empty(), "node left no log, since it did not start");
    Ok(Recorded { profile: add_up(logs, &options.finder, session)?, ending, logs: Vec::new() })
}
