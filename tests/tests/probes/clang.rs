//! Our sample profiles in the hands of clang.

use std::fs;

use tempfile::tempdir;

use crate::tools::{PROBES, clang, profile, transcript};

const INLINED: &str = "'mix' inlined into 'hot'";
const STRICTLY: [&str; 4] = ["-mllvm", "-salvage-stale-profile=false", "-Werror", "-Rpass=inline"];

/// Whether clang inlines the hot call without a profile, with ours, and with ours after `spoil`.
fn inlines(flag: &str, spoil: fn(&str) -> String) -> [bool; 3] {
    let folder = tempdir().unwrap();
    let binary = folder.path().join("refused");
    let build = |more: &[&str]| {
        transcript(clang("refused.c", &binary).arg(flag).args(STRICTLY).args(more))
            .contains(INLINED)
    };
    let unaided = build(&[]);
    let profile = profile(&binary, "10000000", &["--to", "llvm-profile"]);
    let with_profile = format!("-fprofile-sample-use={}", profile.display());
    let aided = build(&[&with_profile]);
    fs::write(&profile, spoil(&fs::read_to_string(&profile).unwrap())).unwrap();
    [unaided, aided, build(&[&with_profile])]
}

#[test]
#[ignore = "needs clang-19 and perf"]
fn a_profile_by_probes_gets_a_hot_call_inlined_if_its_checksums_are_right() {
    let spoil = |text: &str| text.replace("!CFGChecksum: ", "!CFGChecksum: 1");
    assert_eq!(inlines(PROBES, spoil), [false, true, false]);
}

#[test]
#[ignore = "needs clang-19 and perf"]
fn a_profile_by_lines_gets_a_hot_call_inlined_if_its_lines_are_right() {
    let spoil = |text: &str| text.replace("\n ", "\n 9");
    assert_eq!(inlines("-fdebug-info-for-profiling", spoil), [false, true, false]);
}

#[test]
#[ignore = "needs clang-19 and perf"]
fn clang_finds_the_inlined_copies_of_a_cpp_program_in_both_kinds() {
    for flag in [PROBES, "-fdebug-info-for-profiling"] {
        let folder = tempdir().unwrap();
        let binary = folder.path().join("sorting");
        transcript(clang("sorting.cpp", &binary).arg(flag));
        let profile = profile(&binary, "500000", &["--to", "llvm-profile"]);
        let mut build = clang("sorting.cpp", &binary);
        build.arg(flag).args(STRICTLY).arg(format!("-fprofile-sample-use={}", profile.display()));
        let remarks = transcript(&mut build);
        let replayed = |line: &&str| line.contains("to match profiling context");
        let mut replays = remarks.lines().filter(replayed);
        assert!(replays.any(|line| line.contains("insertion_sort")), "{flag}: {remarks}");
    }
}
