//! Time off the CPU, from switch records and from `perf record --off-cpu`.

use std::collections::BTreeMap;
use std::process::Command;

use inlinegrind_tests::recording::{Builder, CONTEXT_USER, Event, Sample};
use inlinegrind_tests::{command, piped, stdout_of};
use serde_json::{Value, json};

use crate::{Converted, app, compile, convert};

const MS: u64 = 1_000_000;
const START: u64 = 2000 * MS;

/// Thread 7 runs for 1 ms, sleeps for 30 and 10, is preempted for 2, and waits 5 without a stack.
fn sleeper() -> Builder {
    sleeper_with(["cpu-clock", "context-switches/period=1/"].map(Event::new))
}

fn sleeper_with(clock_and_switches: [Event; 2]) -> Builder {
    let mut builder = app(clock_and_switches);
    builder.at(START).sample(&Sample::new(7, MS, &[0x1100]));
    let switch = Sample { event: 1, ..Sample::new(7, 1, &[0x1200]) };
    for (out, length, is_preempted) in [(10, 30, false), (50, 10, false), (70, 2, true)] {
        builder.at(START + out * MS - 1).sample(&switch);
        builder.at(START + out * MS).switch_out(7, 7, is_preempted);
        builder.at(START + (out + length) * MS).switch_in(7, 7);
    }
    builder.at(START + 80 * MS).switch_out(7, 7, false).at(START + 85 * MS).switch_in(7, 7);
    builder
}

/// The totals of the events of waits, in milliseconds.
fn totals(converted: &Converted) -> Value {
    let report = piped(command("callgrind-report").arg("--json"), &converted.output).stdout;
    let report: Value = serde_json::from_slice(&report).expect(&converted.messages);
    let total = |event| report["totals"][event].as_u64().map(|total| total / MS);
    json!(["off_cpu", "preempted", "longest_wait", "wall"].map(total))
}

#[test]
fn switches_give_waits_from_a_file_and_a_pipe() {
    for input in [sleeper().file(), sleeper().pipe()] {
        assert_eq!(totals(&convert(&input, &[])), json!([47, 2, 30, 48]));
        assert_eq!(
            convert(&input, &["--to=folded", "--by=off_cpu"]).output,
            "[unknown in app] 42000000\n[waiting, no stack] 5000000\n"
        );
    }
}

#[test]
fn events_are_known_by_what_they_count_and_not_by_their_names() {
    let clock = Event::new("cpu-clock").renamed("busy");
    let input = sleeper_with([clock, Event::new("context-switches").renamed("naps")]).file();
    let converted = convert(&input, &[]);
    assert_eq!(totals(&converted), json!([47, 2, 30, 48]));
    assert!(converted.output.contains("event: busy : busy (nanoseconds)\n"));
    let folded = convert(&input, &["--to=folded", "--by=off_cpu"]).output;
    assert_eq!(folded, "[unknown in app] 42000000\n[waiting, no stack] 5000000\n");

    let impostors = ["cpu-clock", "cs"].map(|name| Event::new("cycles").renamed(name));
    let input = sleeper_with(impostors).file();
    assert_eq!(totals(&convert(&input, &[])), json!([47, 2, 30, null]));
    let folded = convert(&input, &["--to=folded", "--by=off_cpu"]).output;
    assert_eq!(folded, "[waiting, no stack] 47000000\n");
}

#[test]
fn a_span_of_time_takes_its_part_of_a_wait() {
    let flags = ["--time=20ms,55ms", "--to=folded", "--by=off_cpu"];
    assert_eq!(convert(sleeper().file(), &flags).output, "[unknown in app] 25000000\n");

    // A saved profile has slices of 2^21 ns, and the first wait lasts through all of these five.
    let saved = convert(sleeper().file(), &[]).output;
    let flags = ["--time=21ms,31ms", "--to=folded", "--by=off_cpu"];
    let folded = piped(command("callgrind-export").args(flags), saved).stdout;
    assert_eq!(String::from_utf8(folded).unwrap(), format!("[unknown in app] {}\n", 5 << 21));
}

#[test]
fn open_and_lost_waits_are_counted() {
    let mut builder = app([Event::new("cycles")]);
    builder.fork(7, 7, 9).at(START).switch_in(7, 7).switch_in(7, 9);
    // The switch between these two is lost, and the second lasts until the end.
    builder.switch_out(7, 7, false).record(2, &[100, 0]).at(START + MS).switch_out(7, 7, false);
    // A recording of whole CPUs shows a thread leaving after its exit.
    builder.exit(7, 9).at(START + 4 * MS).switch_out(7, 9, false);
    let converted = convert(builder.file(), &[]);
    assert_eq!(totals(&converted), json!([3, 0, 3, null]));
    insta::assert_snapshot!(converted.messages, @r"
    perf-callgrind: open waits: 1 at the start of the recording, which are left out, and 1 at its end, which count until then
    perf-callgrind: warning: lost waits: 1 lack their start or their end and are left out, and 0 span lost records and may be too long; give perf record a larger buffer (-m 4096)
    ");
}

#[test]
fn text_of_whole_cpus_gives_waits() {
    let text = "\
app 7 [000] 1.000000: sched:sched_switch: prev_comm=app prev_pid=7 ==> next_pid=0
\t1200 nap+0x10 (/gone/app)

app 7 [000] 1.000001: PERF_RECORD_SWITCH_CPU_WIDE OUT preempt  next pid/tid:     0/0
swapper 0 [000] 1.000002: PERF_RECORD_SWITCH_CPU_WIDE IN           prev pid/tid:     7/7
swapper 0 [001] 1.004000: PERF_RECORD_SWITCH_CPU_WIDE OUT          next pid/tid:     7/7
app 7 [001] 1.004001: PERF_RECORD_SWITCH_CPU_WIDE IN           prev pid/tid:     0/0
";
    assert_eq!(convert(text, &["--to=folded", "--by=preempted"]).output, "nap 4000000\n");
}

#[test]
fn both_forms_of_off_cpu_samples_give_waits() {
    let dummy_time = u64::MAX << 32;
    let mut old = app([Event::new("offcpu-time")]);
    old.at(dummy_time).sample(&Sample::new(7, 900 * MS, &[0x1200]));
    assert_eq!(totals(&convert(old.file(), &[])), json!([900, 0, null, null]));

    // Thread 9 of process 7 waits. A single wait and a sum have the two ids in opposite orders.
    let packed = |ids: u64, length: u64| {
        let words = [ids, length, 2, CONTEXT_USER, 0x1200, 0];
        let raw = words.into_iter().flat_map(u64::to_le_bytes).collect();
        Sample { event: 1, raw, ..Sample::default() }
    };
    let mut new = app([Event::new("cpu-clock"), Event::new("offcpu-time").with_payload()]);
    new.fork(7, 7, 9);
    new.at(START).sample(&Sample::new(7, MS, &[0x1100])).switch_out(7, 7, false);
    new.at(START + 600 * MS).switch_in(7, 7).sample(&packed(7 << 32 | 9, 600 * MS));
    new.at(dummy_time).sample(&packed(9 << 32 | 7, 700 * MS));
    assert_eq!(totals(&convert(new.file(), &[])), json!([1300, 0, 600, 1301]));
    let folded = convert(new.pipe(), &["--to=folded", "--by=off_cpu", "--split=thread"]).output;
    assert_eq!(folded, "app (7/9);[unknown in app] 1300000000\n");
}

#[test]
#[ignore = "needs perf, and the right to trace"]
fn each_thread_waits_as_long_as_the_switches_that_perf_prints() {
    let folder = tempfile::tempdir().unwrap();
    let program = compile("cc", "sleepers.c", "-pthread", folder.path(), "sleepers");
    let path = folder.path().join("perf.data");
    for event in ["context-switches/period=1/", "sched:sched_switch"] {
        let record =
            format!("record -q -N -m 1024 -e {event} --switch-events --call-graph dwarf -o");
        stdout_of(Command::new("perf").args(record.split(' ')).args([&path, &program]));
        let script = "script --ns --show-switch-events -G -F tid,time -i";
        let switches = stdout_of(Command::new("perf").args(script.split(' ')).arg(&path));

        let flags = ["--to=folded", "--by=off_cpu", "--split=thread", "--only=^take_nap$"];
        let folded = stdout_of(command("perf-callgrind").args(flags).arg(&path));
        let mut ours = BTreeMap::new();
        for line in folded.lines() {
            let tid = line.split(['/', ')']).nth(1).unwrap();
            *ours.entry(tid).or_default() +=
                line.rsplit(' ').next().unwrap().parse::<u64>().unwrap();
        }
        assert_eq!(ours, time_switched_out(&switches), "{event}: {folded}");
        assert_eq!(folded.matches(";take_nap ").count(), 2, "{event}: {folded}");
    }
}

/// By thread id, the nanoseconds from each switch out to the next switch in.
fn time_switched_out(script: &str) -> BTreeMap<&str, u64> {
    let (mut left_at, mut totals) = (BTreeMap::new(), BTreeMap::new());
    for line in script.lines() {
        let words = Vec::from_iter(line.split_whitespace());
        let [tid, time, "PERF_RECORD_SWITCH", direction, ..] = words[..] else { continue };
        let time: u64 = time.replace(['.', ':'], "").parse().unwrap();
        if direction == "OUT" {
            left_at.insert(tid, time);
        } else if let Some(left) = left_at.remove(tid) {
            *totals.entry(tid).or_default() += time - left;
        }
    }
    totals
}
