//! Allocations, waits, CPU time and async-profiler's events.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use converters::Warning;
use inlinegrind_tests::fixture;
use serde_json::Value;
use stacks::Stacks;

use crate::{
    by_label, event, gunzip, import_with_warnings, parse_folded, read, sum_by_key, thread_name,
};

/// What `jfr-costs.jq` made of `jfr print --json` for the events of these `types`: the `figure`
/// of each thread.
fn printed(recording: &str, types: &[&str], figure: &str) -> Vec<(String, i64)> {
    let lines = fs::read_to_string(fixture(&format!("import/{recording}.jfr.json"))).unwrap();
    let rows = lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let rows = rows.filter(|row| types.iter().any(|name| row["type"] == *name));
    let figures =
        Vec::from_iter(rows.map(|row| {
            (row["thread"].as_str().unwrap().to_owned(), row[figure].as_i64().unwrap())
        }));
    assert!(!figures.is_empty(), "{recording} has no {types:?}");
    figures
}

fn stacks_of(recording: &str) -> Stacks {
    read(gunzip(&format!("{recording}.jfr.gz"))).stacks
}

fn folded(recording: &str, args: &[&str]) -> BTreeMap<String, i64> {
    let bytes = gunzip(&format!("{recording}.jfr.gz"));
    parse_folded(&import_with_warnings(bytes, &[&["--to", "folded"], args].concat()).0)
}

#[test]
fn each_thread_has_the_totals_that_jfr_prints() {
    let cases: [(_, _, &[_], _); 12] = [
        ("jdk25", "Samples", &["jdk.ExecutionSample"], "sum"),
        ("jdk25", "cpu_time", &["jdk.CPUTimeSample"], "sum"),
        ("jdk25", "CpuTimeSamples", &["jdk.CPUTimeSample"], "events"),
        ("jdk25", "allocated", &["jdk.ObjectAllocationSample"], "sum"),
        ("jdk25", "lock_wait", &["jdk.JavaMonitorEnter"], "sum"),
        ("jdk25", "parked", &["jdk.ThreadPark"], "sum"),
        ("jdk25", "monitor_wait", &["jdk.JavaMonitorWait"], "sum"),
        ("jdk25", "slept", &["jdk.ThreadSleep"], "sum"),
        ("async", "Samples", &["jdk.ExecutionSample"], "sum"),
        ("async", "WallSamples", &["profiler.WallClockSample"], "sum"),
        (
            "async",
            "allocated",
            &["jdk.ObjectAllocationInNewTLAB", "jdk.ObjectAllocationOutsideTLAB"],
            "sum",
        ),
        ("async", "lock_wait", &["jdk.JavaMonitorEnter"], "sum"),
    ];
    for (recording, event, types, figure) in cases {
        let expected = sum_by_key(printed(recording, types, figure));
        assert_eq!(
            by_label(&stacks_of(recording), event, thread_name),
            expected,
            "{recording} {event}"
        );
    }
}

#[test]
fn a_later_chunk_can_bring_other_kinds_of_cost() {
    let (first, second) = (gunzip("chain.jfr.gz"), gunzip("jdk25.jfr.gz"));
    let joined = read([&first[..], &second].concat()).stacks;
    let (first, second) = (read(first).stacks, read(second).stacks);
    let mut expected = second.totals().unwrap();
    expected[0] = Some(expected[0].unwrap() + first.totals().unwrap()[0].unwrap());
    assert_eq!((joined.events(), joined.totals().unwrap()), (second.events(), expected));
}

#[test]
fn the_longest_wait_is_that_which_jfr_prints() {
    let longest = printed("jdk25", &["jdk.JavaMonitorEnter", "jdk.ThreadPark"], "max");
    let stacks = stacks_of("jdk25");
    let total = stacks.totals().unwrap()[event(&stacks, "longest_wait")];
    assert_eq!(total, longest.iter().map(|&(_, wait)| wait).max());
}

#[test]
fn lost_samples_are_counted() {
    let sum = |name, figure| {
        printed("jdk25", &[name], figure).iter().map(|&(_, count)| count as u64).sum::<u64>()
    };
    let count = sum("jdk.CPUTimeSamplesLost", "sum");
    let total = count + sum("jdk.CPUTimeSample", "events");
    assert_eq!(read(gunzip("jdk25.jfr.gz")).warnings, [Warning::LostSamples { count, total }]);
}

#[test]
fn a_class_selects_the_overload_that_allocates_it() {
    for (class, method) in
        [("long[]", "Costs.format(java.util.Date)"), ("byte[]", "Costs.format(java.sql.Date)")]
    {
        let label = format!("class={class}");
        let stacks =
            folded("jdk25", &["--by=allocated", "--label", &label, "--focus=Costs.format"]);
        let leaves =
            stacks.keys().map(|stack| stack.rsplit(';').next().unwrap().trim_end_matches("_[i]"));
        assert_eq!(BTreeSet::from_iter(leaves), [method].into());
    }
}

#[test]
fn a_wait_is_on_its_line_with_the_class_of_its_lock() {
    let stacks = stacks_of("jdk25");
    let lock_wait = event(&stacks, "lock_wait");
    let waits = stacks.rows().filter(|row| row.values[lock_wait] != Some(0)).map(|row| {
        let leaf = crate::chain(stacks.frame(row.stack[row.stack.len() - 1]));
        (leaf, row.labels.values("class").collect::<String>())
    });
    let expected = ("Costs.withdraw():36".to_owned(), "Costs$Account".to_owned());
    assert_eq!(Vec::from_iter(waits), [expected.clone(), expected]);
}

#[test]
fn time_follows_the_order_of_the_program() {
    let stacks = stacks_of("jdk25");
    let slices = |name| {
        let column = event(&stacks, name);
        stacks.rows().filter(move |row| row.values[column] != Some(0)).map(|row| row.slice.unwrap())
    };
    // The program waits for the lock for 60 ms, and then again. Only then does it compute.
    let waits = Vec::from_iter(slices("lock_wait"));
    let width = stacks.slice_width().unwrap();
    assert!(u64::from(waits[0].abs_diff(waits[1]) + 1) * width >= 60_000_000);
    assert!(slices("Samples").min() > waits.into_iter().max());
}

#[test]
fn native_frames_are_not_taken_for_java() {
    let stacks = stacks_of("async");
    let describe = |name: &str| {
        let frame = stacks.frames().iter().find(|frame| frame.scopes()[0].function.name == name);
        let frame = frame.expect(name);
        (frame.object.as_ref().unwrap().path.as_str(), frame.scopes()[0].function.file.as_deref())
    };
    assert_eq!(describe("start_thread"), ("libc.so.6", None));
    assert_eq!(describe("Thread::call_run"), ("libjvm.so", None));
    assert_eq!(
        describe("jdk.internal.misc.Unsafe.park(boolean, long)"),
        ("[jvm]", Some("jdk/internal/misc/Unsafe.java"))
    );
}

#[test]
#[ignore = "needs a JDK"]
fn the_command_is_kept_and_cost_without_a_stack_is_reported() {
    let folder = tempfile::tempdir().unwrap();
    let settings = "+jdk.JVMInformation#enabled=true,\
                    +jdk.ThreadSleep#enabled=true,+jdk.ThreadSleep#stackTrace=false";
    let mut java = std::process::Command::new("java");
    java.arg(format!("-XX:StartFlightRecording:filename=r.jfr,settings=none,{settings}"));
    inlinegrind_tests::stdout_of(
        java.arg(inlinegrind_tests::program("import/Costs.java")).current_dir(&folder),
    );
    let import = read(fs::read(folder.path().join("r.jfr")).unwrap());
    let command = import.stacks.command.unwrap();
    assert!(command.starts_with("java ") && command.ends_with("Costs.java"), "{command}");
    let warnings = Vec::from_iter(import.warnings.iter().map(Warning::to_string));
    assert_eq!(warnings, ["100.0% of slept has no stack, and is charged to [unknown]"]);
}

#[test]
#[ignore = "needs a JDK"]
fn a_recording_of_allocations_alone_converts_and_two_measures_are_never_added() {
    let events_with = |names: &[&str]| {
        let folder = tempfile::tempdir().unwrap();
        let settings =
            names.iter().map(|name| format!(",+jdk.ObjectAllocation{name}#enabled=true"));
        let mut java = std::process::Command::new("java");
        java.arg(format!(
            "-XX:StartFlightRecording:filename=r.jfr,settings=none{}",
            String::from_iter(settings)
        ));
        inlinegrind_tests::stdout_of(
            java.arg(inlinegrind_tests::program("import/Costs.java")).current_dir(&folder),
        );
        let stacks = read(fs::read(folder.path().join("r.jfr")).unwrap()).stacks;
        Vec::from_iter(stacks.events().iter().map(|event| event.name.clone()))
    };
    assert_eq!(events_with(&["InNewTLAB", "OutsideTLAB"]), ["allocated"]);
    assert_eq!(events_with(&["InNewTLAB", "Sample"]), ["allocated", "allocated_tlab"]);
}
