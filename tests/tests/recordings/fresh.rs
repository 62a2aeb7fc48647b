//! Recordings that the real perf makes, against what it reads in them.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use inlinegrind_tests::{command, stdout_of};
use perf_ingest::{ObjectKind, Options, Recording, Sample, Source};
use serde_json::Value;
use tempfile::TempDir;

use crate::{Totals, add, compile, file_name};

/// `busy.c`, built in a folder of its own, where it is recorded as `perf.data`.
pub(crate) struct Busy(TempDir);

impl Busy {
    pub(crate) fn build(flags: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        compile("cc", "busy.c", &format!("-pthread -ldl {flags}"), folder.path(), "busy app");
        for library in ["first.so", "second.so"] {
            compile(
                "cc",
                "busy.c",
                "-shared -fPIC -fno-omit-frame-pointer",
                folder.path(),
                library,
            );
        }
        Self(folder)
    }

    pub(crate) fn folder(&self) -> &Path {
        self.0.path()
    }

    pub(crate) fn perf(&self, words: &str) -> Command {
        let mut perf = Command::new("perf");
        perf.current_dir(self.folder()).args(words.split_whitespace());
        perf
    }

    pub(crate) fn record(&self, flags: &str) -> PathBuf {
        let path = self.folder().join("perf.data");
        if fs::remove_file(&path).is_err() {
            fs::remove_dir_all(&path).ok();
        }
        let mut perf = self.perf(&format!("record -q -N -o perf.data {flags}"));
        if flags.ends_with("-o -") {
            perf.stdout(File::create(&path).unwrap());
        }
        stdout_of(perf.args(["./busy app", "./first.so", "./second.so"]));
        path
    }

    /// perf's totals for each event, command and object of the sampled instruction.
    fn totals(&self, is_pipe: bool) -> Totals {
        let input = if is_pipe { "-" } else { "perf.data" };
        let mut perf = self.perf(&format!("script -G -F comm,period,event,ip,dso -i {input}"));
        if is_pipe {
            perf.stdin(File::open(self.folder().join("perf.data")).unwrap());
        }
        let line = regex::Regex::new(r"^ *(.*?) +(\d+) +(\S+): +\w+ \((.*)\)$").unwrap();
        let mut totals = Totals::new();
        for text in stdout_of(&mut perf).lines() {
            let (_, [comm, period, event, object]) = line.captures(text).expect(text).extract();
            add(
                &mut totals,
                format!("{event} {comm} {}", file_name(object.as_ref())),
                period.parse().unwrap(),
            );
        }
        totals
    }
}

fn our_totals(path: &Path) -> Totals {
    let mut totals = Totals::new();
    let count = |sample: &Sample<'_>, recording: &Recording| {
        let object =
            recording.frame(recording.stack(sample.stack)[0]).object.map(|id| recording.object(id));
        let object = object.filter(|object| object.kind != ObjectKind::Anonymous);
        let object = object.map_or("[unknown]".to_owned(), |object| file_name(&object.path));
        let (event, comm) =
            (&recording.events[sample.event].name, &recording.thread(sample.thread).comm);
        add(&mut totals, format!("{event} {comm} {object}"), sample.period);
    };
    perf_ingest::read(Source::Path(path), &Options::default(), &(), count).unwrap();
    totals
}

#[test]
#[ignore = "needs perf"]
fn every_kind_of_recording_gives_the_totals_of_perf() {
    let busy = Busy::build("-fno-omit-frame-pointer");
    for flags in [
        "-e cpu-clock:u",
        "-e cpu-clock:u -g -z",
        "-e cpu-clock:u -g -o -",
        "-e cpu-clock:u -g -z -o -",
        "-e cpu-clock:u -g --threads",
        "-e cpu-clock:u -g --threads -z",
        "-e cpu-clock:u -c 500000",
        "-e cpu-clock:u -g --buildid-mmap",
        "-e cpu-clock:u --call-graph dwarf -z",
        "-e cpu-clock:u,page-faults:u -g -d -W --sample-cpu",
        "-e {cpu-clock,page-faults}:Su -g",
        "-e cpu-clock:Su --no-inherit",
        "-e syscalls:sys_enter_write -e cpu-clock:u -g",
        "-e syscalls:sys_enter_write -o -",
    ] {
        let ours = our_totals(&busy.record(flags));
        assert!(!ours.is_empty(), "{flags}");
        assert_eq!(ours, busy.totals(flags.ends_with("-o -")), "{flags}");
    }
}

/// The cost of the folded stacks that `include` accepts.
fn cost(folded: &str, include: impl Fn(&str) -> bool) -> f64 {
    let stacks = folded.lines().map(|line| line.rsplit_once(' ').unwrap());
    stacks.filter(|(stack, _)| include(stack)).map(|(_, cost)| cost.parse::<f64>().unwrap()).sum()
}

fn folded(path: &Path) -> String {
    stdout_of(command("perf-callgrind").args(["--to", "folded"]).arg(path))
}

#[test]
#[ignore = "needs perf and g++"]
fn a_cpp_program_without_frame_pointers_is_unwound_to_main() {
    let folder = tempfile::tempdir().unwrap();
    let program = compile("g++", "tree.cc", "-fomit-frame-pointer", folder.path(), "tree");
    let path = folder.path().join("perf.data");
    let record = "record -q -N -m 1024 -e page-faults:u -c 1 --call-graph dwarf -o".split(' ');
    stdout_of(Command::new("perf").args(record).args([&path, &program]));
    let folded = folded(&path);
    // Every page fault is sampled, and the map and the strings cannot grow without some.
    let in_program = |stack: &str| stack.contains("Numbered::name") || stack.contains("_Rb_tree");
    assert!(cost(&folded, in_program) > 0.0, "{folded}");
    let is_cut = |stack: &str| in_program(stack) && !stack.contains(";main;");
    assert_eq!(cost(&folded, is_cut), 0.0, "{folded}");
}

#[test]
#[ignore = "needs perf"]
fn unwinds_from_the_vdso_signal_handlers_and_unloaded_libraries() {
    let busy = Busy::build("-fomit-frame-pointer");
    let folded = folded(&busy.record("-m 1024 -e page-faults:u -c 1 --call-graph dwarf,16384"));
    // Each of these causes a page fault, and the one of `read_clock` happens in the vDSO.
    for function in [";read_clock", ";handler", ";run_library"] {
        assert!(folded.contains(function), "{function}");
        assert_eq!(
            cost(&folded, |stack| stack.contains(function) && !stack.contains(";main;")),
            0.0,
            "{folded}"
        );
    }
    let in_clock = |stack: &str| stack.contains("[vdso]") || stack.contains("clock_gettime");
    assert!(cost(&folded, in_clock) > 0.0);
    assert_eq!(
        cost(&folded, |stack| in_clock(stack) && !stack.contains(";main;")),
        0.0,
        "{folded}"
    );
}

/// The total of each event of a profile.
pub(crate) fn totals_in(profile: &Path) -> Value {
    let report = stdout_of(command("callgrind-report").arg("--json").arg(profile));
    serde_json::from_str::<Value>(&report).unwrap()["totals"].take()
}

fn range_of(field: &str, recording: &Path) -> [Value; 2] {
    let profile = recording.with_extension("out");
    let events = [format!("--event=low(min) = {field}"), format!("--event=high(max) = {field}")];
    stdout_of(command("perf-callgrind").args(events).arg(recording).arg("-o").arg(&profile));
    let totals = totals_in(&profile);
    [totals["low"].clone(), totals["high"].clone()]
}

#[test]
#[ignore = "needs perf, and the right to trace"]
fn a_tracepoint_gives_the_range_of_its_field() {
    let busy = Busy::build("");
    for flags in ["-e syscalls:sys_enter_write -g", "-e syscalls:sys_enter_write -o -"] {
        assert_eq!(range_of("count", &busy.record(flags)), [100, 700]);
    }
}

/// A uprobe, which is removed again.
struct Probe(String);

impl Drop for Probe {
    fn drop(&mut self) {
        Command::new("perf").args(["probe", "-q", "-d", &self.0]).status().ok();
    }
}

#[test]
#[ignore = "needs perf, and the right to trace"]
fn a_uprobe_gives_the_range_of_a_signed_variable() {
    let busy = Busy::build("-fno-omit-frame-pointer");
    let probe = Probe(format!("inlinegrind:observe{}", std::process::id()));
    // perf probe cannot take a path with a space.
    fs::hard_link(busy.folder().join("busy app"), busy.folder().join("busy")).unwrap();
    stdout_of(busy.perf("probe -q -x ./busy").arg(format!("{}=observe level", probe.0)));
    assert_eq!(range_of("level", &busy.record(&format!("-g -e {}", probe.0))), [-400, 200]);
}
