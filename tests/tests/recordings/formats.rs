//! The containers that perf writes, and the ways in which it states a sample's cost.

use std::fs;

use inlinegrind_tests::corpus;
use inlinegrind_tests::recording::{Builder, Event, Sample};
use perf_ingest::{Options, Source};

use crate::{Totals, add, app, convert, cycles, error, read, try_read};

fn two_events(architecture: &str) -> Builder {
    let mut builder =
        Builder::for_machine(architecture, [Event::new("cycles"), Event::new("faults").every(50)]);
    builder.comm(7, 7, "app").sample(&Sample::new(7, 300, &[0x1100, 0x1200]));
    builder.at(5).mmap(7, 0x1000, 0x1000, 0x1000, "/opt/example/app").at(9 << 30);
    builder.sample(&Sample { event: 1, ..Sample::new(7, 0, &[0x1300]) });
    builder
}

const TWO_EVENTS: [&str; 2] = ["cycles 300 app: app+1100 ^app+1200", "faults 50 app: app+1300"];

#[test]
fn files_and_pipes_of_both_byte_orders_agree() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("perf.data");
    for architecture in ["x86_64", "s390x"] {
        let plain = two_events(architecture);
        let mut packed = plain.clone();
        packed.compress(24);
        for bytes in [plain.file(), plain.pipe(), packed.file(), packed.pipe()] {
            fs::write(&path, &bytes).unwrap();
            for read in [read(&bytes), try_read(Source::Path(&path), &Options::default()).unwrap()]
            {
                assert_eq!(read.samples, TWO_EVENTS);
                assert_eq!(read.warnings, [""; 0]);
                assert_eq!(read.recording.architecture.as_deref(), Some(architecture));
            }
        }
    }
}

#[test]
fn a_big_endian_file_from_a_32_bit_machine_has_its_features() {
    let mut bytes = two_events("s390x").file();
    bytes[72..80].rotate_left(4);
    assert_eq!(read(bytes).samples, TWO_EVENTS);
}

#[test]
fn records_can_straddle_the_blocks_of_a_large_input() {
    let mut builder = app(cycles());
    for period in 0..40_000 {
        builder.sample(&Sample::new(7, period, &[0x1100; 9][..1 + period as usize % 9]));
    }
    let (file, pipe) = (read(builder.file()), read(builder.pipe()));
    assert_eq!(file.samples.len(), 40_000);
    assert!(
        file.samples == pipe.samples
            && file.samples == read(builder.compress(60_000).file()).samples
    );
}

#[test]
fn each_member_of_a_group_costs_the_rise_of_its_counter() {
    let mut builder = app([Event::new("cycles").with_counters(), Event::new("misses")]);
    for counters in [[100, 7], [250, 7], [300, 9]] {
        builder.sample(&Sample { counters: counters.to_vec(), ..Sample::new(7, 1, &[0x1100]) });
    }
    let costs = ["cycles 100", "misses 7", "cycles 150", "cycles 50", "misses 2"];
    assert_eq!(read(builder.file()).samples, costs.map(|cost| format!("{cost} app: app+1100")));
}

#[test]
fn the_parts_of_a_directory_are_merged_by_time() {
    let records =
        |builder: &Builder| builder.pipe()[Builder::new(cycles()).pipe().len()..].to_vec();
    let folder = tempfile::tempdir().unwrap();
    let write = |name, bytes| fs::write(folder.path().join(name), bytes).unwrap();
    write("data", app(cycles()).file());
    write(
        "data.0",
        records(
            Builder::new(cycles())
                .at(3 << 30)
                .sample(&Sample::new(7, 1, &[0x5100]))
                .round()
                .round(),
        ),
    );
    write(
        "data.1",
        records(Builder::new(cycles()).at(2 << 30).mmap(
            7,
            0x5000,
            0x1000,
            0,
            "/opt/example/late.so",
        )),
    );
    write("data.2", Vec::new());
    let read = try_read(Source::Path(folder.path()), &Options::default()).unwrap();
    assert_eq!(
        (read.samples, read.warnings),
        (vec!["cycles 1 app: late.so+100".to_owned()], vec![])
    );
}

#[test]
fn lost_samples_are_counted_once_with_their_share() {
    let mut builder = app(cycles());
    (0..6).fold(&mut builder, |builder, _| builder.sample(&Sample::new(7, 1, &[0x1100])));
    // The kernel reports an overflow and a drop by the hardware. perf repeats the first at time 0.
    builder.record(2, &[100, 3]).record(13, &[1]).at(0).record(13, &[3]);
    let warnings = read(builder.file()).warnings;
    assert!(
        matches!(&warnings[..], [only] if only.starts_with("4 samples (40.0%) were lost")),
        "{warnings:?}"
    );
}

#[test]
fn throttling_is_reported_with_its_share() {
    let mut builder = app([Event::new("cpu-clock").every(1_000_000)]);
    (0..6).fold(&mut builder, |builder, _| builder.sample(&Sample::new(7, 1, &[0x1100])));
    builder.record(5, &[5_000_000, 100, 100]).record(6, &[7_000_000, 100, 100]);
    let warnings = read(builder.file()).warnings;
    assert!(
        matches!(&warnings[..], [only] if only.contains("about 25.0% of the samples")),
        "{warnings:?}"
    );
}

#[test]
fn what_only_perf_can_decode_is_sent_to_perf() {
    let trace = app(cycles()).own_record(71, &[0; 40]).file();
    assert!(convert(trace, &[]).messages.contains("--dlfilter libcallgrind_dlfilter.so"));
    assert!(error(app(cycles()).own_record(71, &[0; 40]).file()).contains("only perf can decode"));

    let mut builder = Builder::for_machine(
        "riscv64",
        [Event::new("cycles").with_registers(1).with_stack_copies()],
    );
    builder.sample(&Sample {
        registers: vec![0x1100],
        stack: vec![0; 8],
        ..Sample::new(7, 1, &[0x1100])
    });
    assert!(error(builder.file()).ends_with("from riscv64"));
}

#[test]
#[ignore = "needs the corpus"]
fn every_file_of_the_corpus_gives_its_totals() {
    let table = fs::read_to_string(corpus("perf/EXPECTED.tsv")).unwrap();
    assert!(table.lines().count() > 20);
    for row in table.lines().skip(1) {
        let columns = Vec::from_iter(row.split('\t'));
        let expected = columns[1].split(';').map(|total| {
            let (event, numbers) = total.rsplit_once('=').unwrap();
            let (samples, period) = numbers.split_once('/').unwrap();
            (event.to_owned(), (samples.parse().unwrap(), period.parse().unwrap()))
        });
        let (path, mut totals) = (corpus("perf").join(columns[0]), Totals::new());
        let count = |sample: &perf_ingest::Sample<'_>, recording: &perf_ingest::Recording| {
            add(&mut totals, recording.events[sample.event].name.clone(), sample.period);
        };
        perf_ingest::read(Source::Path(&path), &Options::default(), &(), count).unwrap();
        assert_eq!(totals, expected.collect(), "{}", columns[0]);
    }
}
