//! Recordings and text that perf 6.12 and 7.3 made of a stripped program with a debug link.

use std::fs;

use inlinegrind_tests::{command, fixture, stdout_of};
use perf_ingest::{Decoded, Feed, Options, Resolved};

use crate::{convert, describe};

fn folded(name: &str, flags: &[&str]) -> String {
    let path = fixture("recordings").join(name);
    stdout_of(command("perf-callgrind").arg("--to=folded").args(flags).arg(path))
}

#[test]
fn text_with_runtime_addresses_gives_the_stacks_of_its_recording() {
    for name in ["perf-6.12", "perf-6.12-i386", "perf-7.3-dwarf"] {
        let direct = folded(&format!("{name}.data"), &["--strict"]);
        assert!(direct.starts_with("_start;outer;middle_[i];leaf "), "{name}: {direct}");
        assert_eq!(folded(&format!("{name}.txt"), &["--strict"]), direct, "{name}");
    }
}

#[test]
fn a_wait_gets_its_deferred_stack_from_the_recording_and_from_its_text() {
    let text = fs::read_to_string(fixture("recordings/perf-7.3-deferred.txt")).unwrap();
    let flags = ["--by=off_cpu", "--only=^(_start|nap)$", "--focus=^nap$"];
    for name in ["perf-7.3-deferred.data", "perf-7.3-deferred.txt"] {
        let folded = folded(name, &flags);
        let waited: u64 =
            folded.strip_prefix("_start;nap ").expect(&folded).trim().parse().unwrap();
        // perf's own text has the times of the one voluntary switch, in microseconds.
        let mut lines = text.lines().skip_while(|line| !line.trim_end().ends_with("SWITCH OUT"));
        let mut time = || -> u64 {
            let word = lines.next().unwrap().split_whitespace().nth(2).unwrap();
            word.replace(['.', ':'], "").parse().unwrap()
        };
        let (out, back) = (time(), time());
        assert!((waited / 1000).abs_diff(back - out) <= 1, "{name}: {waited}");
    }
}

#[test]
fn a_binary_that_contradicts_the_text_is_not_used() {
    let folder = fixture("recordings");
    let text = fs::read_to_string(folder.join("perf-6.12.txt")).unwrap();
    let flags = ["--to=folded", "--binaries", folder.to_str().unwrap()];
    // Another build may have other names at the same addresses, or the same names at others.
    let renamed = text.replace("leaf", "twig");
    let moved = text.replace("leaf+0x", "leaf+0x1");
    for (text, leaf) in [(renamed, "twig"), (moved, "leaf")] {
        let converted = convert(text, &flags);
        assert!(
            converted.output.starts_with(&format!("_start;outer;{leaf} ")),
            "{}",
            converted.output
        );
        assert!(converted.messages.contains("is not the build that was recorded"));
    }
}

#[test]
fn perf_hands_a_plugin_the_user_frames_after_the_deferred_marker() {
    let mut attr = [0; 128];
    attr[24] = 1 << 5;
    let mut sample = Decoded::default();
    (sample.event, sample.attr, sample.comm) = (b"cycles", &attr, b"app");
    (sample.misc, sample.ip, sample.period) = (2, 0x1100, 5);
    let chain = [-640_i64 as u64, 0x1100, 0x1200];
    sample.chain = &chain;
    let resolve = |offset| {
        let mut found = Resolved::default();
        (found.object, found.offset) = (b"/app", offset);
        Some(found)
    };
    let mut seen = String::new();
    let mut feed = Feed::new(&Options::default(), None).unwrap();
    feed.push(&sample, resolve, |sample, recording| seen = describe(sample, recording)).unwrap();
    assert_eq!(seen, "cycles 5 app: app+1100 ^app+1200");
}
