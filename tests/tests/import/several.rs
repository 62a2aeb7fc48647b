//! Several inputs, added up.

use std::fs;
use std::process::Output;

use inlinegrind_tests::command;

use crate::cpuprofile::profile_of;
use crate::{gunzip, import, parse_folded};

/// The output and the messages for these inputs, which are named by their numbers.
fn import_all(inputs: &[&[u8]], args: &[&str]) -> (String, String) {
    let folder = tempfile::tempdir().unwrap();
    let mut import = command("callgrind-import");
    for (number, input) in (1..).zip(inputs) {
        fs::write(folder.path().join(format!("{number}")), input).unwrap();
        import.arg(format!("{number}"));
    }
    let Output { stdout, stderr, .. } = import.args(args).current_dir(&folder).output().unwrap();
    (String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap())
}

#[test]
fn a_recording_given_twice_counts_twice() {
    let recording = gunzip("async.jfr.gz");
    let args = ["--to=folded", "--by=WallSamples"];
    let mut expected = parse_folded(&import(&recording, &args));
    expected.values_mut().for_each(|count| *count *= 2);
    assert_eq!(parse_folded(&import_all(&[&recording, &recording], &args).0), expected);
}

#[test]
fn the_order_of_the_inputs_does_not_matter() {
    let (first, second) = (gunzip("chain.cpuprofile.gz"), gunzip("page.trace.gz"));
    let (profile, messages) = import_all(&[&first, &second], &[]);
    assert!(profile.contains("crunch") && profile.contains("action") && messages.is_empty());
    assert_eq!(profile, import_all(&[&second, &first], &[]).0);
}

#[test]
fn same_named_functions_from_different_inputs_stay_apart() {
    let inputs =
        [&[("run", 2, 6)][..], &[("run", 5, 6)], &[("run", 2, 6), ("run", 5, 6)]].map(profile_of);
    let (folded, _) = import_all(&inputs.each_ref().map(String::as_bytes), &["--to=folded"]);
    assert_eq!(folded, "run:2 2\nrun:5 2\n");
}

#[test]
fn folded_stacks_are_brought_to_one_scale() {
    let (folded, _) = import_all(&[b"a 2\n", b"a 0.5\n", b"a 1\n"], &["--to=folded"]);
    assert_eq!(folded, "a 3500\n");
}

#[test]
fn an_input_that_adds_nothing_to_the_first_event_is_named() {
    let (_, messages) = import_all(&[&gunzip("cpu.pprof"), b"a 1\n"], &[]);
    assert!(messages.contains("warning: 2: it has no event `cpu`"), "{messages}");
}

#[test]
fn a_bad_input_is_named_and_nothing_is_written() {
    let (output, messages) = import_all(&[b"a 1\n", b""], &[]);
    assert_eq!((&*output, &*messages), ("", "callgrind-import: error: 2: the input is empty\n"));
}
