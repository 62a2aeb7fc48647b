//! Logs that are wrong, damaged or past the limits.

use callgrind_fmt::Reader;
use decisions::{Decisions, Explanation, Warning};
use inlinegrind_tests::piped;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};
use regex::{Captures, Regex};
use symbols::binary::Finder;

use crate::{LOGS, errors, read, text_of, why};

fn warnings_for(profile: &str, log: &str) -> String {
    errors(&piped(&mut why([profile, "--decisions", "-"]), log))
}

/// Adds 3 to the number that each match of `pattern` captures second.
fn shifted(log: &str, pattern: &str) -> String {
    let shift = |it: &Captures| format!("{}{}", &it[1], it[2].parse::<u32>().unwrap() + 3);
    Regex::new(pattern).unwrap().replace_all(log, shift).into_owned()
}

#[test]
fn a_log_from_before_an_edit_gets_a_warning() {
    for (log, profile, position) in [
        ("clang.txt", "clang.callgrind.gz", r"(hot\.cpp:)(\d+)"),
        ("gcc.txt", "gcc.callgrind.gz", r"(hot\.cpp:)(\d+)"),
        ("rustc.txt.gz", "rustc.callgrind.gz", r"(hot\.rs:)(\d+)"),
        ("jdk25.xml.gz", "jdk25.callgrind.gz", r"( bci=')(\d+)"),
    ] {
        let warnings = warnings_for(profile, &shifted(&text_of(log), position));
        assert!(
            warnings.contains("warning: the logs seem to be from another build"),
            "{log}: {warnings}"
        );
    }
}

#[test]
fn a_log_of_another_program_gets_a_warning_that_strict_minds() {
    let output =
        why(["jdk17.callgrind.gz", "--decisions", "gcc.txt", "--strict"]).output().unwrap();
    assert!(errors(&output).contains("no call in the profile is in the logs"), "{output:?}");
    assert_eq!((output.status.code(), output.stdout.len()), (Some(2), 0));
}

#[test]
fn mistakes_are_named() {
    for (arguments, message) in [
        (&["--decisions", "remake.sh"][..], "no inlining decisions in remake.sh"),
        (&["--decisions", "gcc.callgrind.gz"], "callgrind"),
        (&["--decisions", "missing.log"], "cannot open missing.log"),
        (&["--decisions", "gcc.txt", "--tree", "absent"], "no function named absent"),
        (&["-", "--decisions", "-"], "cannot both be standard input"),
        (&["gcc.callgrind.gz", "--decisions", "gcc.txt", "--sort", "Dr"], "Dr"),
    ] {
        let output = why(arguments).output().unwrap();
        assert!(errors(&output).contains(message), "{output:?}");
        assert_eq!(output.status.code(), Some(2));
    }
}

#[test]
fn control_characters_stay_off_the_terminal() {
    let log = "a.c:1:2: missed:   not inlinable: m\x07/1 -> f\x1bc/2, bad\x08 reason\n";
    let output = piped(&mut why(["--decisions", "-"]), log);
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(text.contains(r"f\u{1b}c") && !text.contains(['\x07', '\x08', '\x1b']), "{text}");
}

#[test]
fn a_structured_log_that_is_cut_off_gives_what_is_whole() {
    for (name, cut_after) in
        [("gcc.json.gz", "function not inlin"), ("clang.yaml.gz", "NeverInline")]
    {
        let log = text_of(name);
        let (trees, warnings) = read(&log[..log.find(cut_after).unwrap() + cut_after.len()]);
        assert_eq!(trees[0], read(&log).0[0], "{name}");
        assert!(
            matches!(warnings[..], [Warning::Damaged { .. } | Warning::SkippedLines { .. }]),
            "{name}"
        );
    }
}

proptest! {
    #![proptest_config(Config { cases: 10, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() })]

    #[test]
    fn mutated_logs_give_well_formed_trees(edits in prop::collection::vec(any::<(Index, Index, u8)>(), 1..30)) {
        for (name, profile) in LOGS.into_iter().chain([("go.txt", "go.callgrind.gz")]) {
            // The end of a long log has the program's own methods.
            let text = text_of(name);
            let mut log = text.as_bytes().to_vec();
            log.drain(100.min(log.len())..log.len().saturating_sub(20_000).max(100));
            for (at, from, byte) in &edits {
                let (at, from) = (at.index(log.len()), from.index(log.len()));
                match byte % 3 {
                    0 => log[at] = *byte,
                    1 => drop(log.splice(at..at, log[from..].iter().take(usize::from(*byte)).copied().collect::<Vec<_>>())),
                    _ => drop(log.drain(at..(at + usize::from(byte % 16)).min(log.len()))),
                }
            }
            let mut decisions = Decisions::new();
            decisions.read(&log[..]).unwrap();
            let (profile, _) = Reader::new().read(text_of(profile).as_bytes()).unwrap();
            let explanation = Explanation::new(&profile, 0, &decisions, &Finder::default(), &Default::default());
            for tree in decisions.trees().chain(explanation.trees()) {
                prop_assert_eq!(tree.calls.first().map_or(0, |call| call.depth), 0);
                prop_assert!(tree.calls.windows(2).all(|pair| pair[1].depth <= pair[0].depth + 1));
            }
        }
    }
}
