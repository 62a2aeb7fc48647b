//! Columns and parts: several events, events made from fields, and tasks kept apart.

use inlinegrind_tests::recording::{Builder, Event, Sample};
use inlinegrind_tests::{command, piped};

fn convert(recording: &Builder, flags: &[&str]) -> String {
    let output = piped(command("perf-callgrind").args(flags), recording.file());
    let text = if output.status.success() { output.stdout } else { output.stderr };
    String::from_utf8(text).unwrap()
}

fn with_app(events: impl IntoIterator<Item = Event>) -> Builder {
    let mut recording = Builder::new(events);
    recording.exec(1, "app").mmap(1, 0x1000, 0x1000, 0, "/opt/example/app");
    recording
}

#[test]
fn events_get_legal_distinct_names_in_the_recordings_order() {
    let mut recording =
        with_app(["page-faults", "cycles:u", "cycles/u/", "Samples"].map(Event::new));
    for (event, period) in [(2, 30), (0, 10), (1, 20), (3, 40)] {
        recording.sample(&Sample { event, ..Sample::new(1, period, &[0x1010]) });
    }
    insta::assert_snapshot!(convert(&recording, &[]));
}

#[test]
fn formulas_are_worked_out_for_each_sample() {
    let mut recording = with_app([Event::new("loads").with_weights(), Event::new("cycles")]);
    for (weight, address) in [(5, 0x1010), (90, 0x1010), (7, 0x1020)] {
        recording.sample(&Sample { weight, ..Sample::new(1, 2, &[address, 0x1100]) });
    }
    recording.sample(&Sample { event: 1, ..Sample::new(1, 100, &[0x1030, 0x1100]) });
    let events = [
        "--event=worst(max) = weight : Worst latency",
        "--event=slack(min) = period - 2 * weight",
        "--event=mean(ratio) = weight / loads",
    ];
    insta::assert_snapshot!(convert(&recording, &events));
    insta::assert_snapshot!("fields", convert(&recording, &["--list-fields"]));
    insta::assert_snapshot!("unknown_field", convert(&recording, &["--event=worst(max) = wait"]));
}

#[test]
fn a_sum_too_large_is_an_error() {
    let mut recording = with_app([Event::new("cycles")]);
    recording.sample(&Sample::new(1, 1 << 62, &[0x1010])).sample(&Sample::new(
        1,
        1 << 62,
        &[0x1010],
    ));
    assert_eq!(convert(&recording, &[]), "perf-callgrind: error: a value overflows 64 bits\n");
}

#[test]
fn tasks_are_kept_apart_on_request() {
    let mut recording = with_app([Event::new("cycles")]);
    recording.fork(1, 1, 2).comm(1, 2, "worker").fork(1, 3, 3);
    for (pid, tid, period) in [(1, 1, 1), (1, 2, 10), (3, 3, 100)] {
        recording.sample(&Sample { tid, ..Sample::new(pid, period, &[0x1010]) });
    }
    let folded = |split| {
        convert(&recording, &["--to=folded", "--split", split]).replace(";[unknown in app]", "")
    };
    assert_eq!(folded("process"), "app (1) 11\napp (3) 100\n");
    assert_eq!(folded("thread"), "app (1/1) 1\napp (3/3) 100\nworker (1/2) 10\n");
    insta::assert_snapshot!(convert(&recording, &["--split", "thread"]));
}

#[test]
fn the_kinds_of_core_are_summed_up_first() {
    let mut recording = with_app(["cpu_atom/cycles/P", "cpu_core/cycles/P"].map(Event::new));
    recording.sample(&Sample::new(1, 1, &[0x1010]));
    recording.sample(&Sample { event: 1, ..Sample::new(1, 99, &[0x1010]) });
    let profile = convert(&recording, &[]);
    assert!(profile.contains("\nevents: cycles_P cpu_atom_cycles_P cpu_core_cycles_P Samples\n"));
    assert!(profile.contains("\nevent: cycles_P : cycles:P\n"), "{profile}");
    assert!(profile.contains("\ntotals: 100 1 99 2\n"), "{profile}");
}

#[test]
fn of_more_events_than_a_profile_can_have_the_sampled_ones_are_kept() {
    let mut recording = with_app((0..1100).map(|number| Event::new(&format!("event{number}"))));
    recording.sample(&Sample { event: 1050, ..Sample::new(1, 5, &[0x1010]) });
    assert!(convert(&recording, &[]).contains("\nevents: event1050 Samples\n"));
}
