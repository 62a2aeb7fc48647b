//! Code that does not run from the file, or under the process id, that one would expect.

use std::fs;

use inlinegrind_tests::recording::{Builder, Event, Sample};
use inlinegrind_tests::{command, fixture, piped};
use object::{Object, ObjectSymbol};
use tempfile::TempDir;

use crate::support::build_id;

/// Where the chain fixture, which is not position-independent, is loaded.
const BASE: u64 = 0x40_0000;

fn address_of_action() -> u64 {
    let bytes = fs::read(fixture("convert/chain")).unwrap();
    object::File::parse(&*bytes).unwrap().symbol_by_name("action").unwrap().address()
}

fn folded(recording: &Builder, flags: &[&str]) -> String {
    let mut convert = command("perf-callgrind");
    convert.arg("--to=folded").arg("--binaries").arg(fixture("convert")).args(flags);
    String::from_utf8(piped(&mut convert, recording.file()).stdout).unwrap()
}

#[test]
fn a_program_that_runs_from_a_memfd_is_found_by_its_build_id() {
    let mut recording = Builder::new([Event::new("cycles")]);
    let id = build_id(&fixture("convert/chain"));
    recording.mmap_build(1, BASE, 0x1000, "/memfd:payload (deleted)", &id);
    recording.sample(&Sample::new(1, 1, &[address_of_action()]));
    assert_eq!(folded(&recording, &[]), "action 1\n");
}

#[test]
fn a_program_keeps_its_names_in_anonymous_memory_but_an_unloaded_library_does_not() {
    let after_remapping = |is_library: bool| {
        let mut recording = Builder::new([Event::new("cycles")]);
        if is_library {
            recording.mmap(1, 0x1000, 0x1000, 0, "/opt/example/host");
        }
        recording.mmap(1, BASE, 0x1000, 0, "/opt/example/chain").mmap(1, BASE, 0x1000, 0, "//anon");
        folded(recording.sample(&Sample::new(1, 1, &[address_of_action()])), &[])
    };
    assert_eq!(after_remapping(false), "action 1\n");
    assert_eq!(after_remapping(true), "[unknown in [anon]] 1\n");
}

#[test]
fn the_perf_map_of_a_container_is_the_one_that_covers_the_addresses() {
    let root = TempDir::new().unwrap();
    fs::create_dir(root.path().join("tmp")).unwrap();
    let write = |name: &str, text: &str| fs::write(root.path().join(name), text).unwrap();
    let mut recording = Builder::new([Event::new("cycles")]);
    recording.mmap(4711, 0x7000, 0x1000, 0, "//anon").sample(&Sample::new(
        4711,
        1,
        &[0x7010, 0x7110],
    ));
    let sysroot = ["--sysroot", root.path().to_str().unwrap()];

    write("tmp/perf-1.map", "7000 20 stranger\n");
    assert_eq!(folded(&recording, &sysroot), "[unknown in [anon]];[unknown in [anon]] 1\n");
    write("tmp/perf-8.map", "7000 20 inner\n7100 20 outer\n");
    assert_eq!(folded(&recording, &sysroot), "outer;inner 1\n");
    write("named", "7000 20 first\n7100 20 second\n");
    let named = root.path().join("named");
    assert_eq!(folded(&recording, &["--perf-map", named.to_str().unwrap()]), "second;first 1\n");
}

#[test]
fn a_local_perf_map_does_not_replace_the_names_in_text() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("perf-7.map"), "7000 20 stale\n").unwrap();
    let text = "app 7 1.0: 1 cycles:\n\t7010 fresh+0x10 (/tmp/perf-7.map)\n\n";
    let output = piped(
        command("perf-callgrind").args(["--to=folded", "--binaries"]).arg(folder.path()),
        text,
    );
    assert_eq!(output.stdout, b"fresh 1\n");
}

#[test]
fn text_with_mappings_names_moved_code_too() {
    let mapping = |name| {
        format!(
            "app 1 1.0: PERF_RECORD_MMAP2 1/1: [{BASE:#x}(0x1000) @ 0 00:00 0 0]: r-xp {name}\n"
        )
    };
    let sample = format!(
        "app 1 1.1: 1 cycles:\n\t{:x} [unknown] (/tmp/perf-1.map)\n\n",
        address_of_action()
    );
    let text = [mapping("/opt/example/chain"), mapping("//anon"), sample].concat();
    let mut convert = command("perf-callgrind");
    convert.arg("--to=folded").arg("--binaries").arg(fixture("convert"));
    assert_eq!(piped(&mut convert, text).stdout, b"action 1\n");
}
