//! Records a JVM with its Flight Recorder, and keeps its compilation log.

use anyhow::ensure;

use super::{Recorded, files_ending, import};
use crate::commands::run::Session;
use crate::commands::run::job::Job;

const FLAGS: [&str; 5] = [
    "-XX:+UnlockDiagnosticVMOptions",
    // Without this, samples move to the next safepoint and out of inlined methods.
    "-XX:+DebugNonSafepoints",
    "-XX:FlightRecorderOptions:stackdepth=2048",
    "-XX:+LogCompilation",
    // The recorder would greet the program's standard output.
    "-Xlog:jfr+startup=off",
];

const SETTINGS: &str =
    "settings=profile,dumponexit=true,locking-threshold=1ms,jdk.ThreadCPULoad#period=1s";

pub(super) fn record(java: &Job, session: &Session) -> anyhow::Result<Recorded> {
    let (recording, log) = (session.scratch.join("run.jfr"), session.scratch.join("hotspot.log"));
    let outputs = [
        format!("-XX:StartFlightRecording:filename={},{SETTINGS}", recording.display()),
        format!("-XX:LogFile={}", log.display()),
    ];
    let ending = java.with_flags_at(0, outputs).with_flags_at(0, FLAGS).run()?;
    let files = files_ending(".jfr", session.scratch)?;
    ensure!(!files.is_empty(), "java left no recording: it was killed, or it is older than JDK 17");
    Ok(Recorded { profile: import(java, &files, session)?, ending, logs: vec![log] })
}
