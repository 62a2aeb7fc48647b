//! A selection means the same for a recording and for its profile, and before and after a filter.

use inlinegrind_tests::{command, piped};

/// A second of samples, a millisecond apart. The thread `early` has the first 400.
fn recording() -> String {
    let sample = |index: u32| {
        let thread = if index < 400 { "early 7/8" } else { "[late] 7/9" };
        format!("{thread} 100.{:06}: 1 cycles:\n\t401010 work+0x10 (app)\n\n", index * 1000)
    };
    (0..1000).map(sample).collect()
}

fn run(line: &str, input: &str) -> String {
    let mut words = line.split_whitespace();
    String::from_utf8(piped(command(words.next().unwrap()).args(words), input).stdout).unwrap()
}

fn count(program: &str, flags: &str, input: &str) -> u64 {
    let folded = run(&format!("{program} --to folded {flags}"), input);
    folded.lines().map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap()).sum()
}

#[test]
fn flags_select_alike_from_a_recording_and_its_profile() {
    let profile = run("perf-callgrind --time-slices 4096", &recording());
    for (flags, expected) in [
        ("--comm [late]", 600),
        ("--comm [e]arly", 0),
        ("--comm e?r*", 400),
        ("--time 500µs,", 999),
        ("--time 0.0995,0.1995", 100),
    ] {
        assert_eq!(count("perf-callgrind", flags, &recording()), expected, "{flags}");
        assert_eq!(count("callgrind-export", flags, &profile), expected, "{flags}");
    }
}

#[test]
fn neighbouring_spans_share_no_sample() {
    let coarse = run("perf-callgrind --time-slices 2", &recording());
    for (program, input) in [("perf-callgrind", recording()), ("callgrind-export", coarse)] {
        let spans = ["0s,0.1s", "0.1s,0.2s", "0.2s,0.7s", "0.7s,"];
        let counts = spans.map(|span| count(program, &format!("--time {span}"), &input));
        assert_eq!(counts.iter().sum::<u64>(), 1000, "{program}: {counts:?}");
    }
}

#[test]
fn a_percentage_is_of_the_whole_run_after_a_filter_too() {
    let profile = run("perf-callgrind", &recording());
    let filtered = run("callgrind-filter --comm early", &profile);
    assert!(filtered.contains("desc: Caveat: only a part was kept: --comm early\n"));
    for span in ["0%-25%", "25%-50%", "50%-100%"] {
        let at_once = count("callgrind-export", &format!("--comm early --time {span}"), &profile);
        assert_eq!(
            count("callgrind-export", &format!("--time {span}"), &filtered),
            at_once,
            "{span}"
        );
    }
}
