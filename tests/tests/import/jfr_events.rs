//! Allocations, waits, CPU time and async-profiler's events.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use callgrind_fmt::Caveat;
use converters::Warning;
use inlinegrind_tests::{command, fixture, piped};
use serde_json::Value;
use stacks::{Function, Stacks};

use crate::{
    by_label, event, gunzip, import_with_warnings, parse_folded, read, refusal, sum_by_key,
    thread_name,
};

/// What `jfr-costs.jq` made of `jfr print --json` for the events of these `types`: the `figure`
/// of each thread.
fn printed(recording: &str, types: &[&str], figure: &str) -> Vec<(String, i64)> {
    let lines = fs::read_to_string(fixture(&format!("import/{recording}.jfr.json"))).unwrap();
    let rows = lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let rows = rows.filter(|row| types.iter().any(|name| row["type"] == *name));
    let figures = Vec::from_iter(rows.map(|row| {
        (row["thread"].as_str().unwrap_or_default().to_owned(), row[figure].as_i64().unwrap())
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

fn total(stacks: &Stacks, name: &str) -> i64 {
    stacks.totals().unwrap()[event(stacks, name)].unwrap()
}

/// Asserts that an event of the thread `main` is within a tenth of what the JVM's counter said.
#[track_caller]
fn assert_near_the_counter(name: &str) {
    let counters = fs::read_to_string(fixture("import/inside.counters.json")).unwrap();
    let counted = serde_json::from_str::<Value>(&counters).unwrap()[name].as_i64().unwrap();
    let ours = by_label(&stacks_of("inside"), name, thread_name)["main"];
    assert!((ours - counted).abs() < counted / 10, "{ours} is not {counted}");
}

#[test]
fn cpu_time_inside_the_jvm_is_shown_by_default() {
    assert_near_the_counter("cpu_time");
    let (stacks, by_default) = (stacks_of("inside"), folded("inside", &[]));
    let (all, sampled) = (total(&stacks, "cpu_time"), 10_000_000 * total(&stacks, "Samples"));
    assert_eq!(by_default[Function::UNSAMPLED], all - sampled);
    assert_eq!(stacks.caveats, [Caveat::Unsampled((all - sampled) as f64 / all as f64)]);
}

#[test]
fn lost_samples_have_the_mean_cpu_time() {
    let sum = |name, figure| printed("jdk25", &[name], figure).iter().map(|it| it.1).sum::<i64>();
    let sampled = sum("jdk.CPUTimeSample", "sum");
    let lost =
        sum("jdk.CPUTimeSamplesLost", "sum") * (sampled / sum("jdk.CPUTimeSample", "events"));
    let stacks = folded("jdk25", &[]);
    assert_eq!((stacks[Function::UNSAMPLED], stacks.values().sum()), (lost, sampled + lost));
}

#[test]
fn what_was_allocated_before_the_recording_is_left_out() {
    assert_near_the_counter("allocated");
}

#[test]
fn collections_exceptions_and_deoptimizations_are_read() {
    let stacks = stacks_of("inside");
    let collections = |figure| printed("inside", &["jdk.GarbageCollection"], figure)[0].1;
    let pauses = [(Function::GARBAGE_COLLECTOR.to_owned(), collections("sum"))];
    assert_eq!(folded("inside", &["--by=gc_pause"]), pauses.into());
    let causes = by_label(&stacks, "Collections", |labels| labels.values("cause").collect());
    assert_eq!(causes, [("Allocation Failure".to_owned(), collections("events"))].into());
    assert_eq!(total(&stacks, "Exceptions"), 50_000);
    let untaken = folded("inside", &["--by=Deoptimizations", "--label=reason=unstable_if"]);
    assert_eq!(untaken["InsideJvm.surprise(int)"], 1);
}

#[test]
fn waiting_threads_batches_and_native_allocations_of_async_profiler_are_read() {
    let import = read(gunzip("agent.jfr.gz"));
    let totals = ["Samples", "WallSamples", "native_allocated"].map(|it| total(&import.stacks, it));
    assert_eq!(totals, [1, 1003, 8192]);
    assert_eq!(import.warnings, [Warning::UnreadEvents(vec![("shop.Order".into(), 1)])]);
    let last_half: i64 = folded("agent", &["--by=WallSamples", "--time=50s,100s"]).values().sum();
    assert!((460..=540).contains(&last_half), "{last_half}");
}

#[test]
fn a_batch_without_a_span_lasts_for_its_samples() {
    let stacks = stacks_of("async");
    let (wall, width) = (event(&stacks, "WallSamples"), stacks.slice_width().unwrap());
    let most = stacks.rows().map(|row| row.values.get(wall).unwrap()).max().unwrap();
    assert!(width < 20_000_000 && most <= 2, "{most} samples in {width} ns");
}

#[test]
fn a_refusal_names_the_events_that_the_recording_holds() {
    let message = refusal(gunzip("no-cost.jfr.gz"), &[]);
    assert!(message.ends_with("holds 1 profiler.Free, 2 shop.Order\n"), "{message}");
}

#[test]
fn calls_have_no_count_that_adds_up_several_kinds_of_sample() {
    let has_counts = |recording: &str, function| {
        let profile = import_with_warnings(gunzip(recording), &[]).0;
        let calls = piped(command("callgrind-report").args(["--calls", function]), profile).stdout;
        let calls = String::from_utf8(calls).unwrap();
        calls.lines().find(|line| line.contains("Caller")).unwrap().contains("Samples  Caller")
    };
    assert!(has_counts("chain.jfr.gz", "Chain.action"));
    assert!(!has_counts("jdk25.jfr.gz", "Costs.work"));
}

#[test]
fn each_thread_has_the_totals_that_jfr_prints() {
    let cases: [(_, _, &[_], _); 14] = [
        ("jdk25", "Samples", &["jdk.ExecutionSample"], "sum"),
        ("inside", "Samples", &["jdk.ExecutionSample"], "sum"),
        ("inside", "file_wait", &["jdk.FileWrite"], "sum"),
        ("inside", "socket_wait", &["jdk.SocketRead", "jdk.SocketWrite"], "sum"),
        ("inside", "Deoptimizations", &["jdk.Deoptimization"], "events"),
        ("jdk25", "CpuTimeSamples", &["jdk.CPUTimeSample"], "events"),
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
    let samples = event(&second, "Samples");
    expected[samples] = Some(expected[samples].unwrap() + total(&first, "Samples"));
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
    let waits = stacks.rows().filter(|row| row.values.get(lock_wait) != Some(0)).map(|row| {
        let leaf = crate::chain(stacks.frame(row.stack.innermost().unwrap()));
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
        stacks
            .rows()
            .filter(move |row| row.values.get(column) != Some(0))
            .map(|row| row.slice.unwrap())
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
