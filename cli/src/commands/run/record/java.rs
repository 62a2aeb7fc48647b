//! Records a JVM with its Flight Recorder, and keeps its compilation log.

use std::fs::File;

use anyhow::Context;
use callgrind_fmt::Caveat;

use super::{Recorded, add_up, files_ending, import};
use crate::commands::run::Session;
use crate::commands::run::job::Job;
use crate::readers::import::options;

const FLAGS: [&str; 4] = [
    "-XX:+UnlockDiagnosticVMOptions",
    // Without this, samples move to the next safepoint and out of inlined methods.
    "-XX:+DebugNonSafepoints",
    "-XX:+LogCompilation",
    // The recorder would greet the program's standard output.
    "-Xlog:jfr+startup=off",
];

const SETTINGS: &str =
    "settings=profile,dumponexit=true,locking-threshold=1ms,jdk.ThreadCPULoad#period=1s";

/// The recorder keeps within this size by dropping its oldest chunks, and does not say so.
const LARGEST_RECORDING: u64 = 1 << 30;

/// A recording within a few chunks of the limit may have lost some.
const FULL_RECORDING: u64 = LARGEST_RECORDING - (64 << 20);

pub(super) fn record(java: &Job, session: &Session) -> anyhow::Result<Recorded> {
    let scratch = session.scratch.display();
    let log = session.scratch.join("hotspot.log");
    let outputs = [
        format!("-XX:FlightRecorderOptions:stackdepth=2048,repository={scratch}/chunks"),
        format!(
            "-XX:StartFlightRecording:filename={scratch}/run.jfr,maxsize={LARGEST_RECORDING},{SETTINGS}"
        ),
        format!("-XX:LogFile={}", log.display()),
    ];
    let ending = java.with_flags_at(0, outputs).with_flags_at(0, FLAGS).run()?;
    let path = files_ending(".jfr", session.scratch)?.pop();
    let path = path.context("java left no recording: it was killed, or it is older than JDK 17")?;
    let recording = File::open(path)?;
    let is_full = recording.metadata()?.len() > FULL_RECORDING;

    let options = options(session.readers.finder(None)?);
    let mut stacks = import(java, recording, &options, session.messages)?;
    if is_full {
        session
            .messages
            .warn("the recording reached 1 GiB, so the start of the run may be missing");
        stacks.caveats.push(Caveat::CutOff);
    }
    Ok(Recorded {
        profile: add_up(vec![stacks], &options.finder, session)?,
        ending,
        logs: vec![log],
    })
}
