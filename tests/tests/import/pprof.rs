use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use callgrind_fmt::{Aggregate, Event};
use converters::{Options, Warning, pprof};
use inlinegrind_tests::{command, fixture, root, stdout_of};
use stacks::Stacks;

use crate::{
    by_label, decompress, gunzip, import, import_file, parse_folded, read, run, sum_by_key,
};

/// Reads the output of `pprof -traces` as folded stacks.
pub(crate) fn parse_traces(traces: &str) -> BTreeMap<String, i64> {
    let blocks =
        traces.split("-----------+").skip(1).map(|block| block.split_once('\n').unwrap().1);
    sum_by_key(blocks.filter_map(|block| block.trim().split_once(' ')).map(|(count, names)| {
        let names = names.lines().rev().map(|name| name.trim().replace(" (inline)", "_[i]"));
        (names.collect::<Vec<_>>().join(";"), count.parse().unwrap())
    }))
}

fn samples(path: &Path) -> BTreeMap<String, i64> {
    parse_folded(&import_file(path, &["--to", "folded", "--by", "Samples"]))
}

#[test]
fn a_go_profile_has_the_stacks_that_pprof_prints() {
    let expected = parse_traces(&fs::read_to_string(fixture("import/cpu.traces")).unwrap());
    assert_eq!(samples(&fixture("import/cpu.pprof")), expected);
    let chain = "main.start;main.level1_[i];main.level2_[i];main.level3_[i];main.action";
    assert!(expected.keys().any(|stack| stack.ends_with(chain)));
}

#[test]
fn a_go_profile_keeps_its_lines_and_units() {
    insta::assert_snapshot!(import(
        gunzip("cpu.pprof"),
        &["--ignore", "malloc|Preempt", "--no-stacks"]
    ));
}

#[test]
fn the_default_sample_type_comes_first() {
    let profile = import(gunzip("heap.pprof"), &[]);
    assert!(profile.contains("\nevents: inuse_space alloc_objects alloc_space inuse_objects\n"));
    assert!(profile.contains("\nevent: inuse_space : inuse_space (bytes)\n"));
}

#[test]
fn writing_and_reading_again_loses_nothing() {
    for name in ["cpu.pprof", "heap.pprof", "labels.pprof", "chain.cpuprofile.gz"] {
        let ours = run(gunzip(name), &["--to", "pprof"]).stdout;
        assert_eq!(import(&ours, &[]), import(gunzip(name), &["--time-slices=0"]), "{name}");
        assert_eq!(ours, run(gunzip(name), &["--to", "pprof"]).stdout);
    }
}

#[test]
fn a_maximum_is_left_out_with_a_warning() {
    let mut largest = Event::new("largest");
    largest.aggregate = Aggregate::Max;
    let mut gzipped = Vec::new();
    let mut stacks = Stacks::new(vec![largest, Event::new("Samples")]);
    stacks.add(&[], &[Some(9), Some(1)]).unwrap();
    let warnings = pprof::write(&stacks, &mut gzipped);
    assert_eq!(warnings.unwrap(), [Warning::EventLeftOut("largest".to_owned())]);
    assert_eq!(
        **pprof::read(&decompress(&gzipped)[..], &Options::default()).unwrap().stacks.events(),
        [Event::new("Samples")]
    );
}

/// Reads the lines such as `30 (75.00%): large` that `pprof -tags` prints under `key`.
fn parse_tags(tags: &str, key: &str) -> BTreeMap<String, i64> {
    let (_, values) = tags.split_once(&format!(" {key}: Total")).expect(tags);
    let lines = values.lines().skip(1).map_while(|line| line.split_once("%): "));
    let count = |text: &str| text.split_whitespace().next().unwrap().parse::<f64>().unwrap() as i64;
    sum_by_key(lines.map(|(figures, value)| (value.to_owned(), count(figures))))
}

#[test]
fn labels_have_the_samples_that_pprof_prints() {
    let expected =
        parse_tags(&fs::read_to_string(fixture("import/labels.tags")).unwrap(), "tenant");
    let stacks = read(gunzip("labels.pprof")).stacks;
    assert_eq!(by_label(&stacks, "Samples", |labels| labels.values("tenant").collect()), expected);

    let large =
        import(gunzip("labels.pprof"), &["--label=tenant=large", "--to=folded", "--by=Samples"]);
    assert_eq!(parse_folded(&large).values().sum::<i64>(), expected["large"]);
}

#[test]
fn threads_and_labels_survive_being_written() {
    let describe = |labels: &stacks::Labels| {
        format!("{:?} {:?}", labels.thread, Vec::from_iter(labels.values("class")))
    };
    let original = read(gunzip("jdk25.jfr.gz")).stacks;
    let back = read(run(gunzip("jdk25.jfr.gz"), &["--to", "pprof"]).stdout).stacks;
    for event in ["allocated", "lock_wait", "cpu_time"] {
        assert_eq!(by_label(&back, event, describe), by_label(&original, event, describe));
    }
}

#[test]
#[ignore = "needs go"]
fn pprof_reads_the_threads_that_we_write() {
    let ours = tempfile::NamedTempFile::new().unwrap();
    fs::write(&ours, run(gunzip("async.jfr.gz"), &["--to", "pprof"]).stdout).unwrap();
    let tags = go_pprof(ours.path(), &["-tags", "-sample_index=WallSamples"]);
    let expected =
        by_label(&read(gunzip("async.jfr.gz")).stacks, "WallSamples", crate::thread_name);
    let mut printed = parse_tags(&tags, "thread");
    printed.retain(|_, samples| *samples != 0);
    assert_eq!(printed, expected);
}

#[test]
fn caveats_survive_being_written() {
    let original = read(gunzip("inside.jfr.gz")).stacks.caveats;
    let back = read(run(gunzip("inside.jfr.gz"), &["--to", "pprof"]).stdout).stacks.caveats;
    assert_eq!(Vec::from_iter(back.iter().map(ToString::to_string)), [original[0].to_string()]);
}

#[test]
#[ignore = "needs go"]
fn pprof_compares_what_we_write_back_with_the_original() {
    for name in ["cpu.pprof", "heap.pprof"] {
        let (original, ours) =
            (fixture("import").join(name), tempfile::NamedTempFile::new().unwrap());
        let saved = run(fs::read(&original).unwrap(), &[]).stdout;
        let mut export = inlinegrind_tests::command("callgrind-export");
        fs::write(&ours, inlinegrind_tests::piped(export.args(["--to", "pprof"]), saved).stdout)
            .unwrap();

        // The types, in their order, are the line that follows `Samples:`.
        let header = |path: &Path| {
            let raw = go_pprof(path, &["-raw"]).replace("[dflt]", "");
            let types = raw.lines().skip_while(|line| *line != "Samples:").nth(1);
            let period = raw.lines().filter(|line| line.starts_with("Period"));
            Vec::from_iter(period.chain(types).map(str::to_owned))
        };
        assert_eq!(header(ours.path()), header(&original));
        let change = go_pprof(ours.path(), &["-top", "-diff_base", original.to_str().unwrap()]);
        assert!(change.contains("accounting for 0, 0% of"), "{change}");
    }
}

pub(crate) fn go_pprof(profile: &Path, args: &[&str]) -> String {
    stdout_of(Command::new("go").args(["tool", "pprof"]).args(args).arg(profile))
}

#[test]
#[ignore = "needs go"]
fn pprof_reads_the_stacks_that_we_write() {
    let folder = tempfile::tempdir().unwrap();
    let ours = folder.path().join("ours.pb.gz");
    let sources = [
        ("callgrind-import", fixture("import/cpu.pprof")),
        ("callgrind-import", fixture("import/chain.jfr.gz")),
        ("perf-callgrind", root().join("example/perf.data")),
    ];
    for (converter, source) in sources {
        stdout_of(command(converter).arg(&source).args(["--to", "pprof", "-o"]).arg(&ours));
        let folded =
            stdout_of(command(converter).arg(&source).args(["--to=folded", "--by=Samples"]));
        let traces = go_pprof(&ours, &["-traces", "-taghide=.", "-sample_index=samples"]);
        assert_eq!(parse_traces(&traces), parse_folded(&folded), "{}", source.display());
    }
}

#[test]
#[ignore = "needs go"]
fn pprof_shows_the_same_lines_for_ours_as_for_the_original() {
    let folder = tempfile::tempdir().unwrap();
    let ours = folder.path().join("ours.pb.gz");
    for original in [fixture("import/cpu.pprof"), fixture("import/heap.pprof")] {
        import_file(&original, &["--to", "pprof", "-o", ours.to_str().unwrap()]);
        let table = |profile| {
            let text = go_pprof(profile, &["-top", "-lines"]);
            text[text.find("Showing nodes").unwrap()..].to_owned()
        };
        assert_eq!(table(&ours), table(&original));
    }
}
