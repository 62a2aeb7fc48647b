//! callgrind-diff, as a user runs it, and the statistics behind it.

#![allow(clippy::unwrap_used, reason = "a failure here is a failed test")]

mod builds;
mod gate;
mod inlining;
mod lines;
mod noise;
mod output;
mod planted;
mod suites;

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use inlinegrind_tests::{command, fixture, stdout_of};
use serde_json::Value;
use tempfile::TempDir;

/// A folder to run commands in.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// A folder with `old.out` and `new.out`, which hold these texts.
    fn with(old: &str, new: &str) -> Self {
        let folder = Self::new();
        folder.write("old.out", old);
        folder.write("new.out", new);
        folder
    }

    /// A folder with `old.out` and `new.out`, imported from these folded stacks.
    fn with_stacks(old: &str, new: &str) -> Self {
        let folder = Self::new();
        for (side, stacks) in [("old", old), ("new", new)] {
            folder.write("stacks.folded", stacks);
            folder.stdout(&format!("import stacks.folded -o {side}.out"));
        }
        folder
    }

    /// A folder with Valgrind's profiles of two builds of `prices.cc`, and the log of the second.
    fn with_prices() -> Self {
        let folder = Self::new();
        folder.copy("diff/old.out.gz", "old.out");
        folder.copy("diff/new.out.gz", "new.out");
        folder.copy("diff/gcc.log", "gcc.log");
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    fn copy(&self, fixture_path: &str, name: &str) {
        self.write(name, fs::read(fixture(fixture_path)).unwrap());
    }

    /// `line` is a command without its `callgrind-`, and its arguments.
    fn command(&self, line: &str) -> Command {
        let mut words = line.split(' ');
        let mut command = command(&format!("callgrind-{}", words.next().unwrap()));
        command.args(words).current_dir(self.0.path());
        command
    }

    #[track_caller]
    fn stdout(&self, line: &str) -> String {
        stdout_of(&mut self.command(line))
    }

    /// The JSON of a command, whether or not its gate passes.
    #[track_caller]
    fn json(&self, line: &str) -> Value {
        let output = self.command(&format!("{line} --json")).output().unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{errors}"))
    }

    /// The exit code of a command, and its messages.
    fn outcome(&self, line: &str) -> (i32, String) {
        let output = self.command(line).output().unwrap();
        (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
    }

    /// What a user would see after typing each of `lines`.
    fn transcript(&self, lines: &[&str]) -> String {
        let run = |line: &&str| {
            let Output { status, stdout, stderr } = self.command(line).output().unwrap();
            let code = status.code().filter(|&code| code != 0);
            let code = code.map(|code| format!("[exit {code}]\n")).unwrap_or_default();
            let text = String::from_utf8([stdout, stderr].concat()).unwrap();
            format!("$ callgrind-{line}\n{text}{code}")
        };
        lines.iter().map(run).collect::<Vec<_>>().join("\n")
    }
}

/// The object of this name in a JSON array.
#[track_caller]
fn named<'a>(array: &'a Value, name: &str) -> &'a Value {
    array.as_array().unwrap().iter().find(|object| object["name"] == name).unwrap()
}

/// The sorted names of the functions that a diff's JSON calls significant.
fn significant(document: &Value) -> Vec<&str> {
    let functions = document["functions"].as_array().unwrap().iter();
    let significant = functions.filter(|function| function["significant"] == true);
    let mut names: Vec<_> = significant.map(|it| it["name"].as_str().unwrap()).collect();
    names.sort_unstable();
    names
}
