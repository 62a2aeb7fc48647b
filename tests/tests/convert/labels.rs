//! The labels and the time of a recording's rows, and the sum of several recordings.

use std::fs;

use inline_attrib::perf::{Settings, read};
use inlinegrind_tests::recording::{Builder, Event, Sample};
use inlinegrind_tests::{command, stdout_of};
use perf_ingest::{Options, Source};
use tempfile::TempDir;

const SECOND: u64 = 1_000_000_000;

/// For `seconds`, a worker has a sample of `cycles` every millisecond. It ends with one of `faults`.
fn recording(seconds: u64) -> Vec<u8> {
    let mut builder = Builder::new(["cycles", "faults"].map(Event::new));
    builder.exec(1, "app").mmap(1, 0x1000, 0x1000, 0, "/opt/example/app");
    builder.fork(1, 1, 2).comm(1, 2, "worker");
    let sample = Sample { tid: 2, ..Sample::new(1, 10, &[0x1010]) };
    for millisecond in 0..seconds * 1000 {
        builder.at(50 * SECOND + millisecond * 1_000_000).sample(&sample);
    }
    builder.sample(&Sample { event: 1, ..sample }).file()
}

#[test]
fn rows_follow_threads_events_and_slices_but_not_samples() {
    let bytes = recording(3);
    let source = Source::Stream(Box::new(&bytes[..]));
    let stacks = read(source, Settings::default(), Options::default()).unwrap().stacks;
    let width = stacks.slice_width().unwrap();
    assert_eq!(width, 1 << 26);

    let mut expected = vec![0; 45];
    (0..3000).for_each(|millisecond| expected[(millisecond * 1_000_000 / width) as usize] += 1);
    let of_event =
        |event| stacks.rows().filter(move |row| row.labels.sampled.as_deref() == Some(event));
    let mut found: Vec<_> =
        of_event("cycles").map(|row| (row.slice.unwrap(), row.samples)).collect();
    found.sort_unstable();
    assert_eq!(found, Vec::from_iter((0..).zip(expected)));

    let fault = of_event("faults").next().unwrap();
    assert_eq!((fault.slice, fault.samples), (Some(44), 1));
    assert_eq!(fault.labels.process.as_ref().unwrap().to_string(), "app (1)");
    assert_eq!(fault.labels.thread.as_ref().unwrap().to_string(), "worker (2)");
}

#[test]
fn several_recordings_are_added_up() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("a.data"), recording(1)).unwrap();
    fs::write(folder.path().join("b.data"), recording(2)).unwrap();
    let folded = |flags: &str| {
        let mut convert = command("perf-callgrind");
        stdout_of(convert.current_dir(&folder).args(["--to=folded", "a.data", "b.data", flags]))
    };
    assert_eq!(folded("--split=thread"), "worker (1/2);[unknown in app] 30000\n");
    assert_eq!(folded("--time=1s,"), "[unknown in app] 10000\n");

    let mut convert = command("perf-callgrind");
    let output = convert.current_dir(&folder).args(["a.data", "b.data", "--tid=9"]).output();
    let error = String::from_utf8(output.unwrap().stderr).unwrap();
    assert!(error.contains("error: a.data: the selection matches none of its 1001"), "{error}");
}
