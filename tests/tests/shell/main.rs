//! What all commands share: how they treat `-o`, and files that are meant for another command.

#![allow(clippy::unwrap_used, reason = "a failure here is a failed test")]

mod formats;
mod output;
mod sharing;

use std::process::Command;

/// Runs a command that must fail with the exit code 2 and no output, and gives its message.
#[track_caller]
fn refusal(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr).into_owned();
    assert_eq!(output.status.code(), Some(2), "{command:?}: {errors}");
    assert!(output.stdout.is_empty(), "{command:?}");
    errors
}
