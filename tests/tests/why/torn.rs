//! Logs that other output and other threads have got into.

use std::collections::HashSet;

use decisions::Warning;
use inlinegrind_tests::piped;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::{errors, java_paths, read, text_of, why};

/// A log in which lines that start with `@` or spaces are indented to the margin.
fn paths(lines: &[&str]) -> (Vec<String>, Vec<Warning>) {
    let indent = |line: &&str| {
        if line.starts_with(['@', ' ']) {
            format!("{:30}{line}\n", "")
        } else {
            format!("{line}\n")
        }
    };
    let (trees, warnings) = read(lines.iter().map(indent).collect::<String>());
    (java_paths(&trees), warnings)
}

#[test]
fn a_programs_output_is_counted_and_changes_nothing() {
    for name in ["clang.txt", "gcc.txt", "rustc.txt.gz", "jdk25.txt.gz", "node20.txt"] {
        let log = text_of(name);
        let (clean, warnings) = read(&log);
        let own = warnings
            .iter()
            .map(|it| if let Warning::SkippedLines { count, .. } = it { *count } else { 0 });
        let count = own.sum::<u64>() + log.lines().count() as u64;
        let (mixed, warnings) = read(log.replace('\n', "\nprogress: 50%\n"));
        assert_eq!(mixed, clean, "{name}");
        assert_eq!(warnings[0], Warning::SkippedLines { count, first: 2 }, "{name}");
    }
}

#[test]
fn the_children_of_a_torn_site_do_not_go_to_its_sibling() {
    let (paths, warnings) = paths(&[
        "90   7       3       A::run (99 bytes)",
        "@ 3   A::first (30 bytes)   inline",
        "@ 9   A::sec91   2       3       B::old (5 bytes)   made not entrant",
        "ond (30 bytes)   inline",
        "  @ 1   A::child (5 bytes)   inline",
    ]);
    assert_eq!(paths, ["C1 compilation 7 A.run > 3 first"]);
    assert_eq!(
        warnings,
        [Warning::SkippedLines { count: 2, first: 3 }, Warning::Unplaced { count: 1 }]
    );
}

#[test]
fn c2s_tree_finds_its_heading_behind_those_of_c1() {
    let (paths, _) = paths(&[
        "90   7       4       A::hot (99 bytes)",
        "91   8       3       A::warm (99 bytes)",
        "@ 3   A::f (9 bytes)   inline",
        "@ 5   A::g (9 bytes)   inline (hot)",
        "  @ 1   A::h (9 bytes)   force inline by annotation",
        "@ 20   A::i (9 bytes)   accessor",
        "  @ 2   A::j (9 bytes)   inline",
    ]);
    let (warm, hot) = ("C1 compilation 8 A.warm", "C2 compilation 7 A.hot");
    let expected =
        [(warm, "3 f"), (warm, "3 f > 2 j"), (hot, "5 g"), (hot, "5 g > 1 h"), (hot, "20 i")];
    assert_eq!(paths, expected.map(|(host, path)| format!("{host} > {path}")));
}

#[test]
fn an_overtaken_tree_goes_to_the_method_that_is_known_to_make_its_calls() {
    let (paths, warnings) = paths(&[
        "80   5       3       A::slow (99 bytes)",
        "@ 3   A::f (9 bytes)   inline",
        "90   7       4       A::slow (99 bytes)",
        "91   8       4       A::quick (99 bytes)",
        "@ 3   A::f (9 bytes)   inline (hot)",
        "@ 8   A::unheard (9 bytes)   inline (hot)",
    ]);
    assert_eq!(paths, ["C1 compilation 5 A.slow > 3 f", "C2 compilation 7 A.slow > 3 f"]);
    assert_eq!(warnings, [Warning::Unplaced { count: 1 }]);
}

#[test]
fn xlog_keeps_threads_apart() {
    let site = |thread, text| format!("[0.1s][{thread}][jit,inlining   ] {:30}{text}\n", "");
    let log = "[0.1s][11][jit,compilation]    7       3       A::one (99 bytes)\n\
               [0.1s][12][jit,compilation]    8       3       A::two (99 bytes)\n"
        .to_owned()
        + &site(11, "@ 3   A::f (9 bytes)   inline")
        + &site(12, "@ 4   A::g (9 bytes)   inline")
        + &site(11, "  @ 1   A::h (9 bytes)   inline");
    let expected = [
        "C1 compilation 7 A.one > 3 f",
        "C1 compilation 7 A.one > 3 f > 1 h",
        "C1 compilation 8 A.two > 4 g",
    ];
    assert_eq!(java_paths(&read(log).0), expected);
}

#[test]
fn the_inside_of_a_late_inline_does_not_go_to_the_last_site() {
    let site = |text| format!("[11][jit,inlining] {:30}{text}\n", "");
    let log = "[11][jit,compilation]    7       4       A::run (99 bytes)\n".to_owned()
        + &site("@ 3   java.lang.StringBuilder::append (8 bytes)   inline (hot)")
        + &site("@ 9   java.lang.StringBuilder::toString (35 bytes)   inline (hot)")
        + &site("  @ 2   A::inside (9 bytes)   inline (hot)");
    assert_eq!(read(log).1, [Warning::Unplaced { count: 1 }]);
}

proptest! {
    #![proptest_config(Config { cases: 48, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() })]

    /// HotSpot prints a line in pieces, and another thread's line can come between any two.
    #[test]
    fn tearing_a_real_log_never_moves_a_site(tears in prop::collection::vec(any::<prop::sample::Index>(), 1..40)) {
        let mut log = text_of("jdk25.txt.gz");
        let truth: HashSet<_> = java_paths(&read(&log).0).into_iter().collect();
        let mut places: Vec<_> = tears.iter().map(|tear| tear.index(log.len())).collect();
        places.sort_unstable();
        for place in places.into_iter().rev() {
            log.insert_str(place, "912   33       3       Other::old (5 bytes)   made not entrant: not used\n");
        }
        let paths = java_paths(&read(&log).0);
        prop_assert!(paths.len() > truth.len() / 2);
        let moved: Vec<_> = paths.iter().filter(|path| !truth.contains(*path)).collect();
        prop_assert!(moved.is_empty(), "{moved:#?}");
    }
}

#[test]
fn the_valid_lines_of_a_build_are_not_skipped() {
    let lines = [
        "Cannot consider 0x10 {0x29 <FeedbackCell[many closures]>} for inlining (no feedback vector)",
        "Inlinee contains 2 calls without local exception handler; linking to surrounding exception handler.",
        "Budget used: 31/920 -- 1 candidate(s) for inlining:",
        "a.c:9:5: optimized: loop vectorized using 16 byte vectors",
        "a.c:9:5: missed: couldn't vectorize loop",
        "a.c: In function 'main':",
        "a.c:3:9: warning: unused variable 'x' [-Wunused-variable]",
        "a.c:9:5: remark: vectorized loop (vectorization width: 4) [-Rpass=loop-vectorize]",
        "    return std::max(a, b);",
        "           ^~~~~~~~",
        "1 warning generated.",
        "   Compiling hot v0.1.0",
        "note: hot.rs:3:1 regalloc (missed): 2 spills generated in function",
        "    Finished `release` profile [optimized] target(s) in 0.52s",
        "CompileCommand: compileonly Hot*.* bool compileonly = true",
        "[0.857s][info][jfr,startup] Started recording 1.",
    ];
    assert_eq!(read(lines.join("\n")), (vec![], vec![]));
    for name in ["clang22.txt", "clang22.yaml.gz", "gcc15.txt", "generic-gcc15.txt", "go.txt"] {
        assert_eq!(read(text_of(name)).1, [], "{name}");
    }
}

#[test]
fn strict_minds_a_torn_line_but_not_a_programs_output() {
    let log = text_of("node26.txt");
    let run =
        |log: &str| piped(&mut why(["node26.callgrind.gz", "--decisions", "-", "--strict"]), log);
    let whole = run(&log);
    assert!(whole.status.success(), "{whole:?}");
    assert!(errors(&whole).contains("skipped 1 line of other output"), "{whole:?}");
    let torn = run(&log.replacen("for inlining", "for in50%\nlining", 1));
    assert_eq!(torn.status.code(), Some(2), "{torn:?}");
}
