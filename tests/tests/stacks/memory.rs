//! Memory follows the result, not the length of the input.

use std::process::Command;

use inlinegrind_tests::{built, stdout_of};

/// Runs `command` on `count` copies of `text` after `head`, with a heap that cannot hold them all.
fn totals(head: &str, text: &str, count: usize, command: &str) -> String {
    let lines = count * text.lines().count();
    let input = format!("{{ printf '{head}'; yes '{text}' | head -n {lines}; }}");
    let script = format!("{input} | (ulimit -d 60000; exec {}/{command})", built().display());
    let profile = stdout_of(Command::new("sh").args(["-c", &script]));
    profile.lines().last().unwrap().to_owned()
}

#[test]
fn repeated_records_are_added_up_as_they_are_read() {
    let call = "fn=a\n1 1\ncfn=b\ncalls=1 0\n2 1";
    assert_eq!(totals("events: Ir\n", call, 400_000, "callgrind-fmt"), "totals: 400000");
}

#[test]
fn parts_are_added_up_as_they_are_merged() {
    assert_eq!(totals("", "events: Ir\nfn=a\n1 1", 150_000, "callgrind-merge"), "totals: 150000");
}
