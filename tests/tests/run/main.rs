//! `inlinegrind run`, end to end.
//!
//! The sampled programs spend nearly all of their time in one place, so no test depends on where
//! a few samples fall.

#![allow(clippy::unwrap_used, reason = "a failure here is a failed test")]

mod native;
mod runtimes;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use inlinegrind_tests::{command, program, stdout_of};
use tempfile::TempDir;

/// A folder to run in, which has its own folders for temporary files and caches.
struct Project(TempDir);

impl Project {
    fn new() -> Self {
        let project = Self(TempDir::new().unwrap());
        fs::create_dir(project.path("tmp")).unwrap();
        project
    }

    /// A project in which `copies.cc` has been built as `app`.
    fn with_app() -> Self {
        let project = Self::new();
        let source = program("run/copies.cc");
        stdout_of(
            Command::new("g++").args(["-O2", "-g", "-o"]).arg(project.path("app")).arg(source),
        );
        project
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    /// `inlinegrind` with the words of `line`.
    fn command(&self, line: &str) -> Command {
        let mut command = command("inlinegrind");
        command.args(line.split_whitespace()).current_dir(&self.0);
        command.env("TMPDIR", self.path("tmp")).env("XDG_CACHE_HOME", self.path("cache"));
        command
    }

    /// Runs a command that must succeed and leave no temporary file, and gives both of its outputs.
    #[track_caller]
    fn run(&self, line: &str) -> (String, String) {
        self.check(self.command(line).output().unwrap(), 0)
    }

    #[track_caller]
    fn check(&self, output: Output, status: i32) -> (String, String) {
        let [data, messages] =
            [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        assert_eq!(output.status.code(), Some(status), "{messages}");
        assert_eq!(fs::read_dir(self.path("tmp")).unwrap().count(), 0);
        (data, messages)
    }

    fn profile(&self) -> String {
        fs::read_to_string(self.path("callgrind.out")).unwrap()
    }

    /// The name of the function with the most self cost.
    fn hottest(&self, flags: &str) -> String {
        let report: serde_json::Value =
            serde_json::from_str(&self.run(&format!("report --json -n 1 {flags}")).0).unwrap();
        report["functions"][0]["name"].as_str().unwrap().to_owned()
    }
}
