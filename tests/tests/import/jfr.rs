use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use converters::{Options, jfr};
use inlinegrind_tests::{by_stack, fixture, program, stdout_of};
use serde_json::Value;
use stacks::{Index, Stacks};

use crate::{gunzip, import, import_with_warnings, parse_folded, refusal, sum_by_key};

/// A class up to any `$`, a method, a line, a bytecode index, and whether it was inlined.
type Step = (String, String, i64, i64, bool);

fn outer_class(class: &str) -> String {
    class.split('$').next().unwrap().replace('/', ".")
}

fn ours(stacks: &Stacks) -> BTreeMap<Vec<Step>, i64> {
    let samples = stacks.events().iter().position(|event| event.name == "Samples").unwrap();
    let sampled = by_stack(stacks).into_iter().filter(|(_, values)| values[samples] > Some(0));
    sum_by_key(sampled.map(|(stack, values)| {
        let scopes = stack.iter().flat_map(|&id| stacks.frame(id).scopes().iter().enumerate());
        let steps = scopes.map(|(depth, scope)| {
            let (class, method) =
                scope.function.name.split('(').next().unwrap().rsplit_once('.').unwrap();
            let index = match scope.location.index {
                Some(Index::Bytecode(index)) => index.into(),
                // The JVM's index for the entry of a method, before its first bytecode.
                None => -1,
                Some(_) => panic!("{scope:?}"),
            };
            (outer_class(class), method.to_owned(), scope.location.line.into(), index, depth > 0)
        });
        (steps.collect(), values[samples].unwrap())
    }))
}

/// Reads what `jfr-stacks.jq` makes of `jfr print --json`.
fn theirs(json_lines: &str) -> BTreeMap<Vec<Step>, i64> {
    sum_by_key(json_lines.lines().map(|line| {
        let stack: Value = serde_json::from_str(line).unwrap();
        let steps = stack["frames"].as_array().unwrap().iter().enumerate().map(|(depth, frame)| {
            let (text, number) =
                (|key| frame.get::<&str>(key).unwrap(), |key: &str| frame[key].as_i64().unwrap());
            let (class, method) =
                (text("class").as_str().unwrap(), text("method").as_str().unwrap());
            // A stack that was cut off may start in an inlined method, which then has no host.
            let is_inlined = frame["inlined"] == true && depth > 0;
            (
                outer_class(class),
                method.to_owned(),
                number("line").max(0),
                number("index"),
                is_inlined,
            )
        });
        (steps.collect(), stack["samples"].as_i64().unwrap())
    }))
}

#[test]
fn each_stack_has_the_samples_that_jfr_prints() {
    let import = jfr::read(&gunzip("chain.jfr.gz")[..], &Options::default()).unwrap();
    let expected = theirs(&fs::read_to_string(fixture("import/chain.jfr.json")).unwrap());
    assert_eq!((ours(&import.stacks), import.warnings), (expected, vec![]));
}

#[test]
fn the_chain_is_whole_and_inlined() {
    insta::assert_snapshot!(import(gunzip("chain.jfr.gz"), &["--to", "folded"]));
}

#[test]
fn positions_are_bytecode_indexes() {
    insta::assert_snapshot!(import(
        gunzip("chain.jfr.gz"),
        &["--fold", "main|Lambda", "--focus", "action", "--no-stacks"]
    ));
}

#[test]
fn a_repeated_chunk_counts_once_and_a_cut_off_one_is_reported() {
    let chunk = gunzip("chain.jfr.gz");
    let once = parse_folded(&import(&chunk, &["--to", "folded"]));
    assert_eq!(parse_folded(&import(chunk.repeat(2), &["--to", "folded"])), once);

    // The last byte of the header's start time makes it another chunk.
    let mut other = chunk.clone();
    other[39] ^= 1;
    let twice: BTreeMap<_, _> =
        once.iter().map(|(stack, count)| (stack.clone(), 2 * count)).collect();
    assert_eq!(parse_folded(&import([&chunk[..], &other].concat(), &["--to", "folded"])), twice);

    let (folded, warning) =
        import_with_warnings([&chunk, &chunk[..100]].concat(), &["--to", "folded"]);
    assert_eq!(parse_folded(&folded), once);
    assert!(
        warning.contains(&format!("cut off or damaged at offset {}", chunk.len())),
        "{warning}"
    );
}

#[test]
fn a_chunk_that_claims_to_be_huge_is_refused() {
    let mut chunk = gunzip("chain.jfr.gz");
    chunk[8] = 0x7f;
    assert_eq!(
        refusal(chunk, &[]),
        "standard input: the chunk at offset 0 exceeds the limit of 256 MiB\n"
    );
}

#[test]
#[ignore = "needs a JDK and jq"]
fn a_fresh_recording_has_the_samples_that_jfr_prints() {
    let folder = tempfile::tempdir().unwrap();
    let (recording, json) = (folder.path().join("r.jfr"), folder.path().join("r.json"));
    // Run from source, the recording has the compiler's deep and varied stacks too.
    let mut java = Command::new("java");
    java.args(["-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints"]);
    java.arg("-XX:StartFlightRecording=filename=r.jfr,settings=profile");
    stdout_of(java.arg(program("import/Chain.java")).arg("1000").current_dir(&folder));

    let print = ["print", "--json", "--stack-depth", "2048", "--events", "jdk.ExecutionSample"];
    fs::write(&json, stdout_of(Command::new("jfr").args(print).arg(&recording))).unwrap();
    let expected =
        stdout_of(Command::new("jq").arg("-cf").arg(fixture("import/jfr-stacks.jq")).arg(json));
    let stacks = jfr::read(fs::File::open(recording).unwrap(), &Options::default()).unwrap().stacks;
    assert_eq!(ours(&stacks), theirs(&expected));
}
