use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use callgrind_fmt::{Aggregate, Event};
use converters::{Warning, pprof};
use inline_attrib::stacks::Stacks;
use inlinegrind_tests::{command, fixture, root, stdout_of};

use crate::{decompress, gunzip, import, import_file, parse_folded, run, sum_by_key};

/// Reads the output of `pprof -traces` as folded stacks.
fn parse_traces(traces: &str) -> BTreeMap<String, i64> {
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
    insta::assert_snapshot!(import(gunzip("cpu.pprof"), &["--ignore", "malloc|Preempt"]));
}

#[test]
fn the_default_sample_type_comes_first() {
    let profile = import(gunzip("heap.pprof"), &[]);
    assert!(profile.contains("\nevents: inuse_space alloc_objects alloc_space inuse_objects\n"));
    assert!(profile.contains("\nevent: inuse_space : inuse_space (bytes)\n"));
}

#[test]
fn writing_and_reading_again_loses_nothing() {
    for name in ["cpu.pprof", "heap.pprof", "chain.cpuprofile.gz"] {
        let ours = run(gunzip(name), &["--to", "pprof"]).stdout;
        assert_eq!(import(&ours, &[]), import(gunzip(name), &[]), "{name}");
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
        pprof::read(&decompress(&gzipped)[..]).unwrap().stacks.events(),
        [Event::new("Samples")]
    );
}

fn go_pprof(profile: &Path, args: &[&str]) -> String {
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
        let traces = go_pprof(&ours, &["-traces", "-sample_index=samples"]);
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
