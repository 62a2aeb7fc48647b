//! How the commands treat files, pipes and mistakes.

use std::fs;
use std::io::Write;
use std::process::Stdio;

use flate2::write::GzEncoder;
use inlinegrind_tests::recording::{Builder, Event, Sample};
use inlinegrind_tests::{command, fixture, piped, root, stdout_of};
use insta_cmd::assert_cmd_snapshot;
use tempfile::TempDir;

const CHAIN: &str = "tests/fixtures/convert/chain.data";

#[test]
fn help() {
    assert_cmd_snapshot!(command("perf-callgrind").arg("-h"));
    assert_cmd_snapshot!(command("callgrind-inline").arg("-h"));
}

#[test]
fn every_way_in_gives_the_same_bytes() {
    let expected = stdout_of(command("perf-callgrind").args(["--strict", "example/perf.data"]));
    assert_eq!(stdout_of(command("perf-callgrind").args(["-i", "example/perf.data"])), expected);
    assert_eq!(stdout_of(command("perf-callgrind").current_dir(root().join("example"))), expected);

    let data = fs::read(root().join("example/perf.data")).unwrap();
    let mut gzip = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(&data).unwrap();
    let gzipped = gzip.finish().unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, &gzipped).unwrap();
    assert_eq!(
        stdout_of(command("perf-callgrind").arg(file.path()).args(["--binaries", "example"])),
        expected
    );
    for bytes in [data, gzipped] {
        let output = piped(command("perf-callgrind").args(["--binaries", "example"]), bytes);
        assert_eq!(String::from_utf8_lossy(&output.stdout), expected);
    }
}

#[test]
fn mistakes_are_named() {
    assert_cmd_snapshot!("not_a_recording", command("perf-callgrind").arg("LICENSE-MIT"));
    assert_cmd_snapshot!("no_such_file", command("perf-callgrind").arg("nowhere.data"));
    assert_cmd_snapshot!(
        "no_default_file",
        command("perf-callgrind").current_dir(fixture("convert"))
    );
    assert_cmd_snapshot!(
        "no_such_folder",
        command("perf-callgrind").args([CHAIN, "--binaries", "nowhere"])
    );
    assert_cmd_snapshot!(
        "no_formula",
        command("perf-callgrind").args([CHAIN, "--event", "worst(max)"])
    );
    assert_cmd_snapshot!("no_probes", command("perf-callgrind").args([CHAIN, "--pseudo-probes"]));
}

#[test]
fn an_unknown_event_is_refused_while_the_pipe_is_still_open() {
    let mut recording = Builder::new([Event::new("cycles")]);
    recording.sample(&Sample::new(1, 1, &[0x1000]));
    let mut convert = command("perf-callgrind");
    convert.args(["--to=folded", "--by=misses"]).stdin(Stdio::piped()).stderr(Stdio::piped());
    let mut child = convert.spawn().unwrap();
    let mut pipe = child.stdin.take().unwrap();
    pipe.write_all(&recording.pipe()).unwrap();
    let messages = String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap();
    assert!(messages.contains("--by") && messages.contains("misses"), "{messages}");
}

#[test]
fn many_missing_objects_share_one_message_and_minor_losses_one_note() {
    let convert = |period_of_the_rest| {
        let mut recording = Builder::new([Event::new("cycles")]);
        recording.kernel_symbol(1 << 63, 16, "known");
        recording.sample(&Sample::new(1, period_of_the_rest, &[1 << 63]));
        for number in 1..=50 {
            recording.mmap(1, number << 12, 0x1000, 0, &format!("/gone/lib{number}.so"));
            recording.sample(&Sample::new(1, 1, &[number << 12]));
        }
        let output = piped(command("perf-callgrind").arg("--strict"), recording.file());
        (output.status.success(), String::from_utf8(output.stderr).unwrap())
    };
    let (passes, messages) = convert(10_000);
    assert!(!passes && messages.lines().count() == 2, "{messages}");
    assert!(messages.contains("lib1.so (and 49 more like it): no names for 0.5%"), "{messages}");
    let note = "perf-callgrind: minor losses, under 0.1% in all: missing binaries\n";
    assert_eq!(convert(1_000_000), (true, note.to_owned()));
}

#[test]
fn a_failure_leaves_the_output_file_as_it_was() {
    let folder = TempDir::new().unwrap();
    let out = folder.path().join("out");
    fs::write(&out, "before").unwrap();
    let without_binary = fs::read(root().join(CHAIN)).unwrap();
    for input in [&b"not a recording\n"[..], &without_binary] {
        let output = piped(command("perf-callgrind").arg("--strict").arg("-o").arg(&out), input);
        assert_eq!(output.status.code(), Some(2));
    }
    // A limit on the size of files stands in for a full disk.
    let mut limited = std::process::Command::new("sh");
    limited.current_dir(root()).args(["-c", "trap '' XFSZ; ulimit -f 1; exec \"$@\"", "-"]);
    limited
        .arg(command("perf-callgrind").get_program())
        .args(["example/perf.data", "-o"])
        .arg(&out);
    assert_eq!(limited.output().unwrap().status.code(), Some(2));

    assert_eq!(fs::read_to_string(&out).unwrap(), "before");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn a_kill_while_writing_leaves_nothing_behind() {
    let folder = TempDir::new().unwrap();
    // Unless it is ignored, the signal for a file that is too large kills in the middle of a write.
    let mut limited = std::process::Command::new("sh");
    limited.current_dir(root()).args(["-c", "ulimit -c 0; ulimit -f 1; exec \"$@\"", "-"]);
    limited.arg(command("perf-callgrind").get_program()).args(["example/perf.data", "-o"]);
    assert_eq!(limited.arg(folder.path().join("out")).status().unwrap().code(), None);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[test]
fn a_closed_pipe_ends_quietly_and_a_full_device_does_not() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let closed = command("perf-callgrind")
        .arg(CHAIN)
        .stdout(writer)
        .stderr(Stdio::piped())
        .output()
        .unwrap();
    assert_eq!((closed.status.code(), &closed.stderr[..]), (Some(0), &b""[..]));
    assert_cmd_snapshot!(command("perf-callgrind").args([CHAIN, "-o", "/dev/full"]));
}

#[test]
fn a_profile_without_addresses_says_how_to_get_them() {
    let profile = "events: Ir\nfl=a.c\nfn=main\n3 20\n";
    assert_cmd_snapshot!(command("callgrind-inline").pass_stdin(profile));
}
