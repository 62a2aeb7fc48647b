//! Any profile can go to any command that reads profiles. Another file gets an error that names the
//! command for it.

use std::fs;
use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use inlinegrind_tests::{command, fixture, piped, root, stdout_of};
use tempfile::NamedTempFile;

use crate::refusal;

const TOOLKIT: &str = "callgrind-report";
const PERF: &str = "perf-callgrind";
const IMPORT: &str = "callgrind-import";

/// Each command, and the command that messages name for the kind of file that it reads.
const COMMANDS: [(&str, &str); 12] = [
    ("perf-callgrind", PERF),
    ("callgrind-import", IMPORT),
    ("callgrind-report", TOOLKIT),
    ("callgrind-fmt", TOOLKIT),
    ("callgrind-fmt --check", TOOLKIT),
    ("callgrind-filter", TOOLKIT),
    ("callgrind-merge", TOOLKIT),
    ("callgrind-inline", TOOLKIT),
    ("callgrind-export", TOOLKIT),
    ("callgrind-view", TOOLKIT),
    ("callgrind-diff tests/fixtures/toolkit/checksum.out", TOOLKIT),
    ("callgrind-why --decisions tests/fixtures/why/gcc.txt --", TOOLKIT),
];

const PERF_SCRIPT: &str = "\
app 7 1.000250: 250000 cpu-clock:
\t    1139 parse+0x19 (/opt/example/app)
\t    1187 main+0x27 (/opt/example/app)
";

/// With `-F +srcline`, most lines are not frames as perf prints them otherwise.
const WITH_SOURCE_LINES: &str = "\
app 7 1.000250: 250000 cpu-clock:
\t    1139 digit+0x19
  app.c:3 (inlined)
\t    1139 parse+0x19 (/opt/example/app)
  app.c:9
";

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// As PowerShell saves it.
fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

/// Each sample file, with what a message must call it and must advise.
fn samples() -> Vec<(Vec<u8>, &'static str, &'static str)> {
    let read = |path| fs::read(fixture(path)).unwrap();
    let recording = fs::read(root().join("example/perf.data")).unwrap();
    vec![
        (read("toolkit/checksum.out"), "a callgrind profile", TOOLKIT),
        (read("why/gcc.callgrind.gz"), "a callgrind profile", TOOLKIT),
        (b"events: Ir\nfn=main\n1 2\n".into(), "a callgrind profile", TOOLKIT),
        (gzip(&recording), "a perf recording", PERF),
        (recording, "a perf recording", PERF),
        (PERF_SCRIPT.into(), "the text of `perf script`", PERF),
        (WITH_SOURCE_LINES.into(), "the text of `perf script`", PERF),
        (utf16(PERF_SCRIPT), "the text of `perf script`", PERF),
        (read("import/chain.jfr.gz"), "a JFR recording", IMPORT),
        (read("import/cpu.pprof"), "a pprof profile", IMPORT),
        (read("import/chain.cpuprofile.gz"), "a .cpuprofile", IMPORT),
        (read("import/ticks.log.gz"), "a V8 log", IMPORT),
        (read("probes/bolt22.yaml"), "BOLT YAML", IMPORT),
        (b"main;work 3\nmain 1\n".into(), "folded stacks", IMPORT),
        (utf16("main;work 3\r\nmain 1\r\n"), "folded stacks", IMPORT),
        (read("why/gcc.txt"), "a compiler's log", "callgrind-why --decisions"),
        (read("why/clang.txt"), "a compiler's log", "callgrind-why --decisions"),
        (read("why/clang.yaml.gz"), "a compiler's log", "callgrind-why --decisions"),
        (read("why/gcc.json.gz"), "a compiler's log", "callgrind-why --decisions"),
        (read("why/rustc.txt.gz"), "a compiler's log", "callgrind-why --decisions"),
        (read("why/jdk17.xml.gz"), "a compiler's log", "callgrind-why --decisions"),
        (read("toolkit/checksum"), "a program", IMPORT),
        (zstd::encode_all(PERF_SCRIPT.as_bytes(), 1).unwrap(), "compressed", "zstd -dc"),
    ]
}

#[test]
fn every_command_names_the_one_that_reads_the_file() {
    let file = NamedTempFile::new().unwrap();
    for (index, (bytes, kind, advice)) in samples().into_iter().enumerate() {
        fs::write(&file, &bytes).unwrap();
        let converts = |line: &str, reads| {
            reads == TOOLKIT && [PERF, IMPORT].contains(&advice) && !line.ends_with("--check")
        };
        for (line, _) in COMMANDS.iter().filter(|it| it.1 != advice && !converts(it.0, it.1)) {
            let mut words = line.split(' ');
            let message = refusal(command(words.next().unwrap()).args(words).arg(file.path()));

            let start = format!("{}: this is ", file.path().display());
            let said = message.split_once(&start).map_or("", |(_, said)| said);
            assert!(said.contains(kind) && said.contains(advice), "{line}, {index}: {message}");
        }
    }
}

#[test]
fn a_stream_is_recognised_too() {
    let output = piped(&mut command(PERF), "events: Ir\nfn=main\n1 2\n");
    assert_eq!(output.status.code(), Some(2));
    assert_eq!(
        String::from_utf8_lossy(&output.stderr),
        "perf-callgrind: error: standard input: this is a callgrind profile: \
         read it with callgrind-report, or convert it with callgrind-export\n"
    );
}

#[test]
fn a_recording_that_is_a_folder_is_recognised_too() {
    let folder = tempfile::tempdir().unwrap();
    fs::copy(root().join("example/perf.data"), folder.path().join("data")).unwrap();
    assert!(refusal(command(IMPORT).arg(folder.path())).contains("with perf-callgrind"));
    assert!(stdout_of(command(TOOLKIT).arg(folder.path())).contains("cpu-clock"));
}

#[test]
fn a_command_reads_any_profile_as_if_it_had_been_converted() {
    let converted = NamedTempFile::new().unwrap();
    for (converter, input) in [
        (PERF, root().join("example/perf.data")),
        (IMPORT, fixture("import/chain.jfr.gz")),
        (IMPORT, fixture("import/cpu.pprof")),
        (IMPORT, fixture("import/ticks.log.gz")),
    ] {
        stdout_of(command(converter).arg(&input).arg("-o").arg(converted.path()));
        for line in [
            "callgrind-fmt",
            "callgrind-merge",
            "callgrind-export --to folded",
            "callgrind-report --json --event twice=2*Samples",
        ] {
            let run = |path: &std::path::Path| {
                let mut words = line.split(' ');
                stdout_of(command(words.next().unwrap()).args(words).arg(path))
            };
            assert_eq!(run(&input), run(converted.path()), "{line} {}", input.display());
        }
    }
}

#[test]
fn the_name_of_the_output_chooses_its_format() {
    let folder = tempfile::tempdir().unwrap();
    for (name, flags, start) in [
        ("a.pb.gz", "", &b"\x1f\x8b"[..]),
        ("a.SVG", "", b"<?xml"),
        ("a.folded", "", b"main;work 3"),
        ("callgrind.out.7", "", b"# callgrind"),
        ("a.svg", "--to folded", b"main;work 3"),
    ] {
        for program in [IMPORT, "callgrind-export"] {
            let path = folder.path().join(name);
            piped(
                command(program).args(flags.split_whitespace()).arg("-o").arg(&path),
                "main;work 3\n",
            );
            assert!(fs::read(&path).unwrap().starts_with(start), "{program} -o {name}");
            fs::remove_file(path).unwrap();
        }
    }
}

#[test]
fn a_profile_in_the_place_of_a_log_is_named() {
    let swapped = ["--decisions", "tests/fixtures/why/gcc.callgrind.gz"];
    assert!(refusal(command("callgrind-why").args(swapped)).contains("a callgrind profile"));
}

#[test]
fn a_commands_own_format_passes_whatever_its_names_look_like() {
    for (name, input) in [
        (TOOLKIT, "events: Ir\nfn=a.c:1:1: missed: x;y 1\n1 2\n"),
        (IMPORT, "main;task 1.000250: run 3\n"),
        (IMPORT, "main;a.c:1:1: missed: x 3\n"),
        (IMPORT, "\tadd (int) 3\n"),
        (PERF, &PERF_SCRIPT.replace("parse", "Ljava/lang/String;::hash")),
        (PERF, &PERF_SCRIPT.replace("app 7", "events: 7")),
    ] {
        let output = piped(&mut command(name), input);
        assert!(output.status.success(), "{input}: {}", String::from_utf8_lossy(&output.stderr));
    }
}
