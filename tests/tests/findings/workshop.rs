//! Builds and measures programs in a temporary folder.

use std::fs;
use std::path::Path;
use std::process::Command;

use callgrind_fmt::{Grouping, Reader, Summary};
use inlinegrind_tests::{command, program, stdout_of};
use serde_json::Value;
use tempfile::TempDir;

pub(crate) struct Workshop(TempDir);

impl Workshop {
    /// A folder with copies of these files of `tests/programs/findings`.
    pub(crate) fn with(sources: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        for source in sources {
            fs::copy(program("findings").join(source), folder.path().join(source)).unwrap();
        }
        Self(folder)
    }

    pub(crate) fn path(&self) -> &Path {
        self.0.path()
    }

    pub(crate) fn read(&self, file: &str) -> String {
        fs::read_to_string(self.path().join(file)).unwrap()
    }

    /// Runs a line of shell that must succeed, and gives its standard output.
    #[track_caller]
    pub(crate) fn shell(&self, line: &str) -> String {
        stdout_of(Command::new("sh").args(["-ec", line]).current_dir(self.path()))
    }

    /// Runs one of our commands, which must succeed.
    #[track_caller]
    pub(crate) fn ours(&self, line: &str) -> String {
        let mut words = line.split_whitespace();
        stdout_of(command(words.next().unwrap()).args(words).current_dir(self.path()))
    }

    /// Counts the instructions of `./app` into the file `profile`, with more `flags` for Valgrind.
    pub(crate) fn measure(&self, flags: &str) {
        let valgrind = "valgrind -q --tool=callgrind --dump-instr=yes --callgrind-out-file=raw";
        // Binding at the start keeps the loader's work out of each function's first call.
        self.shell(&format!("LD_BIND_NOW=1 {valgrind} {flags} ./app >/dev/null"));
        self.ours("callgrind-inline raw -o profile");
    }

    /// The findings of the file `profile`.
    #[track_caller]
    pub(crate) fn findings(&self, flags: &str) -> Vec<Value> {
        let json = self.ours(&format!("callgrind-why profile --json {flags}"));
        serde_json::from_str::<Value>(&json).unwrap()["findings"].as_array().unwrap().clone()
    }

    /// Builds `app` with a line of shell, and counts its instructions.
    #[track_caller]
    pub(crate) fn build_and_measure(&self, line: &str) {
        self.shell(line);
        self.measure("");
    }

    /// The total of the first event in the file `profile`.
    pub(crate) fn total(&self) -> i64 {
        let (profile, _) = Reader::new().read(self.read("profile").as_bytes()).unwrap();
        profile.totals().get(0).unwrap()
    }

    /// The inclusive cost of each of these functions in the file `profile`.
    pub(crate) fn costs(&self, functions: &[String]) -> Vec<i64> {
        let (profile, _) = Reader::new().read(self.read("profile").as_bytes()).unwrap();
        let summary = Summary::new(&profile, Grouping::Function).unwrap();
        let cost = |function: &String| {
            let is_named = |name: &str| {
                name.split(['(', '\'']).next().unwrap().rsplit("::").next() == Some(function)
            };
            let entry = summary.entries().iter().find(|entry| is_named(&entry.name.to_str()));
            entry.unwrap_or_else(|| panic!("{function} did not run")).inclusive[0].unwrap()
        };
        functions.iter().map(cost).collect()
    }
}
