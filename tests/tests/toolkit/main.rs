//! callgrind-fmt, -merge, -filter and -report, as a user runs them.

#![allow(clippy::unwrap_used, reason = "a failure here is a failed test")]

mod bad_input;
mod commands;
mod corpus;
mod exact;
mod names;
mod oracles;
mod places;
mod views;

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use inlinegrind_tests::{command, fixture, program, stdout_of};
use serde_json::Value;
use tempfile::TempDir;

/// A folder with the fixtures, `checksum.c`, and `inlined.out`, which is `checksum.out` with its
/// inlined calls.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(TempDir::new().unwrap());
        // The source goes first, so that it is not newer than the binary.
        let fixtures = fs::read_dir(fixture("toolkit")).unwrap().map(|entry| entry.unwrap().path());
        for file in [program("toolkit/checksum.c")].into_iter().chain(fixtures) {
            fs::copy(&file, folder.0.path().join(file.file_name().unwrap())).unwrap();
        }
        folder.stdout("inline checksum.out -o inlined.out");
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        fs::write(self.path(name), text).unwrap();
    }

    /// `line` is a command without its `callgrind-`, and words that have `~` for a space.
    fn command(&self, line: &str) -> Command {
        let mut words = line.split(' ').map(|word| word.replace('~', " "));
        let mut command = command(&format!("callgrind-{}", words.next().unwrap()));
        command.args(words).current_dir(self.0.path());
        command
    }

    fn output(&self, line: &str) -> Output {
        self.command(line).output().unwrap()
    }

    #[track_caller]
    fn stdout(&self, line: &str) -> String {
        stdout_of(&mut self.command(line))
    }

    #[track_caller]
    fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.stdout(&format!("{line} --json"))).unwrap()
    }

    /// What a user would see after typing each of `lines`.
    fn transcript(&self, lines: &[&str]) -> String {
        let run = |line: &&str| {
            let Output { status, stdout, stderr } = self.output(line);
            let code =
                status.code().filter(|&code| code != 0).map(|code| format!("[exit {code}]\n"));
            let text = String::from_utf8([stderr, stdout].concat()).unwrap();
            format!("$ callgrind-{}\n{text}{}", line.replace('~', " "), code.unwrap_or_default())
        };
        lines.iter().map(run).collect::<Vec<_>>().join("\n")
    }
}

/// The first object in a JSON array whose `key` is `value`.
#[track_caller]
fn find<'a>(array: &'a Value, key: &str, value: impl Into<Value>) -> &'a Value {
    let value = value.into();
    array.as_array().unwrap().iter().find(|object| object[key] == value).unwrap()
}
