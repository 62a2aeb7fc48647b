//! Recordings that are cut off or damaged.

use std::fs;

use inlinegrind_tests::recording::{Builder, Event, Sample};
use perf_ingest::{Options, Warning};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};

use crate::{KERNEL, app, cycles, error, read, stream, try_read};

const SAMPLE_SIZE: usize = 80;
const DATA_SIZE_FIELD: std::ops::Range<usize> = 48..56;

fn three_samples() -> Builder {
    let mut builder = app(cycles());
    (1..=3)
        .fold(&mut builder, |builder, period| builder.sample(&Sample::new(7, period, &[0x1100])));
    builder
}

fn end_of_records(file: &[u8]) -> usize {
    let word = |at: usize| u64::from_le_bytes(file[at..at + 8].try_into().unwrap()) as usize;
    word(40) + word(48)
}

#[track_caller]
fn assert_cut(bytes: &[u8], samples: usize, at: usize) {
    let read = read(bytes);
    assert_eq!(read.samples.len(), samples);
    let warnings = &read.recording.warnings;
    assert!(
        matches!(warnings[..], [Warning::CutOff { offset, .. }] if offset == at as u64),
        "{warnings:?}"
    );
}

#[test]
fn any_cut_gives_every_whole_sample_and_one_warning() {
    let (file, pipe) = (three_samples().file(), three_samples().pipe());
    for (bytes, end) in [(&file, end_of_records(&file)), (&pipe, pipe.len())] {
        for missing in (1..2 * SAMPLE_SIZE).filter(|missing| missing % SAMPLE_SIZE != 0) {
            let broken = missing.div_ceil(SAMPLE_SIZE);
            assert_cut(&bytes[..end - missing], 3 - broken, end - broken * SAMPLE_SIZE);
        }
    }
    for length in end_of_records(&file)..file.len() {
        assert_cut(&file[..length], 3, end_of_records(&file));
    }
}

#[test]
fn a_killed_recorder_leaves_its_samples() {
    let mut file = three_samples().file();
    file.truncate(end_of_records(&file));
    file[DATA_SIZE_FIELD].fill(0);
    assert_cut(&file, 3, file.len());
    assert_eq!(read(&file).samples[2], "cycles 3 app: app+1100");
}

#[test]
fn reading_stops_where_records_turn_to_zeros() {
    let mut pipe = three_samples().pipe();
    let last = pipe.len() - SAMPLE_SIZE;
    pipe[last..].fill(0);
    assert_cut(&pipe, 2, last);
}

#[test]
fn a_sample_of_an_unknown_event_is_not_charged_to_another() {
    let mut builder = app([Event::new("cycles"), Event::new("faults")]);
    let mut pipe =
        builder.sample(&Sample::new(7, 1, &[0x1100])).sample(&Sample::new(7, 2, &[0x1100])).pipe();
    let last = pipe.len() - SAMPLE_SIZE;
    pipe[last + 8] = 99;
    let read = read(pipe);
    assert_eq!(read.samples, ["cycles 1 app: app+1100"]);
    let expected = format!(
        "skipped records of an event that the header does not list: 1, the first at offset {last}"
    );
    assert_eq!(read.warnings, [expected]);
}

#[test]
fn absurd_sizes_in_the_header_allocate_nothing() {
    let mut builder = three_samples();
    let mut file = builder.build_id("/opt/example/app", &[0xab; 20]).file();
    let length = file.windows(21).position(|id| id[..20] == [0xab; 20]).unwrap() + 20;
    file[length] = 21;
    assert_eq!(read(&file).recording.objects().next().unwrap().1.build_id, Some(vec![0xab; 20]));

    let end = end_of_records(&file);
    file[end + 8..end + 16].fill(0x7f);
    assert_cut(&file, 3, end);
    file[32..40].fill(0x7f);
    assert_eq!(
        error(&file),
        "its header is damaged at offset 24: the events are not within the file; record again"
    );
}

#[test]
fn other_files_are_refused() {
    assert!(error("").starts_with("it is empty"));
    let source = fs::read(inlinegrind_tests::program("recordings/busy.c")).unwrap();
    for other in [
        &b"\x7fELF\x02\x01\x01\0\0\0"[..],
        b"events: Ir\nfn=main\n16 20\ntotals: 20\n",
        b"main;parse 12\n",
        &source,
    ] {
        assert_eq!(error(other), "it is neither a perf.data file nor the output of `perf script`");
    }
}

/// Inputs that between them use every part of a sample.
fn seeds() -> Vec<Vec<u8>> {
    let field = "\tfield:int fd;\toffset:0;\tsize:4;\tsigned:1;";
    let mut builder = app([
        Event::new("cycles").with_counters().with_weights().with_branch_calls(),
        Event::new("sys:write").with_fields(field),
        Event::new("clock").with_registers(0x1c0).with_stack_copies(),
    ]);
    builder.kernel(KERNEL, 1 << 20).build_id("/opt/example/app", &[1; 20]).fork(7, 8, 8).round();
    for event in 0..3 {
        builder.sample(&Sample {
            event,
            counters: vec![5, 6],
            branch_calls: vec![0x1300],
            raw: vec![1; 4],
            registers: vec![0x8000, 0x8000, 0x1100],
            stack: [0x8010_u64, 0x1200, 0, 0].map(u64::to_le_bytes).concat(),
            ..Sample::new(8, 1, &[KERNEL, 0x1100, 0x1200])
        });
    }
    builder.record(2, &[100, 3]).record(5, &[1, 100, 100]).record(6, &[2, 100, 100]).exit(8, 8);
    vec![
        builder.file(),
        builder.pipe(),
        builder.compress(100).pipe(),
        crate::text::WITH_MAPPINGS.into(),
    ]
}

proptest! {
    #![proptest_config(Config { cases: 3000, rng_seed: RngSeed::Fixed(1), ..Config::default() })]

    #[test]
    fn mutated_input_is_read_or_refused(
        mut bytes in prop::sample::select(seeds()),
        edits in prop::collection::vec((any::<Index>(), prop_oneof![any::<u8>(), Just(0), Just(0xff)], 1..9_usize), 1..5),
    ) {
        for (place, byte, length) in edits {
            let place = place.index(bytes.len());
            bytes.iter_mut().skip(place).take(length).for_each(|old| *old = byte);
        }
        let mut options = Options::default();
        options.fields = vec!["period".to_owned()];
        // Describing the samples follows every id in them.
        if let Ok(read) = try_read(stream(&bytes), &options) {
            prop_assert!(!read.samples.is_empty() || !read.warnings.is_empty());
        }
    }
}
