//! A walk of frame pointers skips the caller of a function that has no frame, and gets it back.

#![cfg(target_arch = "x86_64")]

use inlinegrind_tests::recording::{Builder, Event, Sample};
use inlinegrind_tests::{command, piped, program};
use tempfile::TempDir;

use crate::support::run;

const LOAD_ADDRESS: u64 = 0x5555_0000_0000;

/// The built program, with its addresses as objdump gives them.
struct Program(TempDir);

impl Program {
    fn build() -> Self {
        let folder = TempDir::new().unwrap();
        let source = program("convert/frameless.c");
        let flags = "-O2 -g -fPIE -pie -fno-omit-frame-pointer";
        run(folder.path(), &format!("cc {flags} {} -o app", source.display()));
        Self(folder)
    }

    /// The address and text of each instruction of `function`.
    fn instructions(&self, function: &str) -> Vec<(u64, String)> {
        let listing =
            run(self.0.path(), &format!("objdump --no-show-raw-insn --disassemble={function} app"));
        let lines = listing.lines().filter_map(|line| line.trim().split_once(":\t"));
        lines
            .map(|(at, text)| (LOAD_ADDRESS + u64::from_str_radix(at, 16).unwrap(), text.into()))
            .collect()
    }

    fn start(&self, function: &str) -> u64 {
        self.instructions(function)[0].0
    }

    /// The return address of the call in `function` that has this index.
    fn after_call(&self, function: &str, index: usize) -> u64 {
        let instructions = self.instructions(function);
        let mut calls = instructions.windows(2).filter(|pair| pair[0].1.starts_with("call"));
        calls.nth(index).unwrap()[1].0
    }

    /// Converts a sample for each of `chains`, which have the leaf first.
    fn convert(&self, chains: &[&[u64]], flags: &str) -> String {
        let app = self.0.path().join("app");
        let mut recording = Builder::new([Event::new("cycles")]);
        recording.exec(1, "app").mmap(1, LOAD_ADDRESS, 0x10000, 0, app.to_str().unwrap());
        for chain in chains {
            recording.sample(&Sample::new(1, 1, chain));
        }
        let output =
            piped(command("perf-callgrind").args(flags.split_whitespace()), recording.file());
        String::from_utf8(output.stdout).unwrap()
    }

    fn folded(&self, chains: &[&[u64]]) -> String {
        self.convert(chains, "--to folded")
    }
}

#[test]
fn a_direct_call_names_the_skipped_function() {
    let app = Program::build();
    let chain = [app.start("leaf"), app.after_call("main", 0)];
    assert_eq!(app.folded(&[&chain]), "main;once;step_[i];leaf 1\n");
    // It is the very stack that an unwinder finds, with the same lines and addresses.
    let whole = [app.start("leaf"), app.after_call("once", 0), app.after_call("main", 0)];
    assert_eq!(app.convert(&[&chain], ""), app.convert(&[&whole], ""));
}

#[test]
fn of_several_calls_none_gets_the_cost() {
    let app = Program::build();
    let chain = [app.start("leaf"), app.after_call("main", 1)];
    assert_eq!(app.folded(&[&chain]), "main;twice;leaf 1\n");
    let lines = piped(
        command("callgrind-report").args(["--by=line", "--inclusive"]),
        app.convert(&[&chain], ""),
    );
    let lines = String::from_utf8(lines.stdout).unwrap();
    assert!(lines.contains("no line, in twice") && !lines.contains("leaf();"), "{lines}");
}

#[test]
fn what_cannot_be_known_is_shown_as_such() {
    let app = Program::build();
    let through_pointer = [app.start("leaf"), app.after_call("main", 2)];
    assert_eq!(app.folded(&[&through_pointer]), "main;[caller may be missing];leaf 1\n");
    let never_called = [app.start("other_leaf"), app.after_call("main", 0)];
    assert_eq!(app.folded(&[&never_called]), "main;once;[caller may be missing];other_leaf 1\n");
}

#[test]
fn other_stacks_show_where_a_pointer_leads() {
    let app = Program::build();
    let in_leaf = [app.start("leaf"), app.after_call("main", 2)];
    let in_frame = [app.after_call("pointed_at", 0), app.after_call("main", 2)];
    assert_eq!(app.folded(&[&in_leaf, &in_frame]), "main;pointed_at 1\nmain;pointed_at;leaf 1\n");
}

#[test]
fn a_leaf_that_is_not_called_by_name_is_a_callback() {
    let app = Program::build();
    let chain = [app.start("other_leaf"), app.after_call("main", 3)];
    assert_eq!(app.folded(&[&chain]), "main;calls_back;other_leaf 1\n");
}
