//! `callgrind-import`, the formats that converters write, and generated code.

#![allow(clippy::unwrap_used, reason = "a failure here is a failed test")]

mod bad_input;
mod cpuprofile;
mod flame_graph;
mod folded;
mod jfr;
mod jfr_events;
mod jitdump;
mod limits;
mod pprof;
mod pprof_messages;
mod selection;
mod several;
mod size;
mod source_maps;
mod v8_log;

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;
use std::path::Path;
use std::process::Output;

use flate2::read::GzDecoder;
use inlinegrind_tests::{by_stack, command, fixture, piped, stdout_of};
use stacks::{Frame, Labels, Stacks};

/// The decompressed bytes of a fixture.
fn gunzip(name: &str) -> Vec<u8> {
    decompress(&fs::read(fixture("import").join(name)).unwrap())
}

fn decompress(gzipped: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    GzDecoder::new(gzipped).read_to_end(&mut bytes).unwrap();
    bytes
}

fn import_file(path: &Path, args: &[&str]) -> String {
    stdout_of(command("callgrind-import").arg(path).args(args))
}

fn run(input: impl AsRef<[u8]>, args: &[&str]) -> Output {
    piped(command("callgrind-import").args(args), input)
}

/// The output of an import that must succeed without a warning.
#[track_caller]
fn import(input: impl AsRef<[u8]>, args: &[&str]) -> String {
    let (output, warnings) = import_with_warnings(input, args);
    assert_eq!(warnings, "");
    output
}

#[track_caller]
fn import_with_warnings(input: impl AsRef<[u8]>, args: &[&str]) -> (String, String) {
    let Output { status, stdout, stderr } = run(input, args);
    let warnings = String::from_utf8(stderr).unwrap();
    assert!(status.success(), "{warnings}");
    (String::from_utf8(stdout).unwrap(), warnings)
}

/// The message of an import that must fail without output.
#[track_caller]
fn refusal(input: impl AsRef<[u8]>, args: &[&str]) -> String {
    let Output { status, stdout, stderr } = run(input, args);
    assert_eq!((status.code(), stdout.len()), (Some(2), 0));
    String::from_utf8(stderr).unwrap().replace("callgrind-import: error: ", "")
}

/// What the library makes of `input`, by default.
fn read(input: impl AsRef<[u8]>) -> converters::Import {
    converters::import(input.as_ref(), &converters::Options::default()).unwrap()
}

/// The index of the event with this name.
fn event(stacks: &Stacks, name: &str) -> usize {
    stacks.events().iter().position(|event| event.name == name).expect(name)
}

/// The totals of one event that are not 0, by what `key` makes of each row's labels.
fn by_label(stacks: &Stacks, name: &str, key: impl Fn(&Labels) -> String) -> BTreeMap<String, i64> {
    let event = event(stacks, name);
    let rows = stacks.rows().map(|row| (key(row.labels), row.values.get(event).unwrap_or(0)));
    sum_by_key(rows.filter(|&(_, value)| value != 0))
}

fn thread_name(labels: &Labels) -> String {
    labels.thread.as_ref().map(|thread| thread.name.clone()).unwrap_or_default()
}

fn parse_folded(text: &str) -> BTreeMap<String, i64> {
    let lines = text.lines().map(|line| line.rsplit_once(' ').unwrap());
    sum_by_key(lines.map(|(stack, count)| (stack.to_owned(), count.parse().unwrap())))
}

fn sum_by_key<K: Ord>(pairs: impl IntoIterator<Item = (K, i64)>) -> BTreeMap<K, i64> {
    let mut sums = BTreeMap::new();
    pairs.into_iter().for_each(|(key, value)| *sums.entry(key).or_default() += value);
    sums
}

/// A frame as `host:LINE+inlined:LINE`.
fn chain(frame: &Frame) -> String {
    let scopes = frame.scopes().iter().map(|s| format!("{}:{}", s.function.name, s.location.line));
    scopes.collect::<Vec<_>>().join("+")
}

/// The values of one event, by stacks of [`chain`]s.
fn chains(stacks: &Stacks, event: usize) -> BTreeMap<String, i64> {
    sum_by_key(by_stack(stacks).iter().map(|(stack, values)| {
        let frames: Vec<String> = stack.iter().map(|&id| chain(stacks.frame(id))).collect();
        (frames.join(" "), values[event].unwrap())
    }))
}

/// Checks that there are stacks in `action`, and that none leaves out one of its callers.
#[track_caller]
fn assert_whole_chains(folded: &str) {
    let unmarked = folded.replace("_[i]", "");
    let in_action: Vec<&str> = unmarked.lines().filter(|line| line.contains(";action")).collect();
    assert!(!in_action.is_empty(), "{folded}");
    for stack in in_action {
        assert!(stack.contains(";start;level1;level2;level3;action"), "{stack}");
    }
}
