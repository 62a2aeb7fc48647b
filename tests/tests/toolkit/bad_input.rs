//! Malformed, cut-off, empty and hostile files.

use std::fs;
use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use insta::assert_snapshot;

use crate::Folder;

#[test]
fn errors_and_warnings() {
    let folder = Folder::new();
    folder.write("bad.out", "events: Ir\nfn=f\n1 5\n2 five\n");
    folder.write("cut.out", "events: Ir\nfn=f\n1 5\ncfn=g\ncalls=1 1\n");
    folder.write("empty.out", "");
    assert_snapshot!(folder.transcript(&[
        "report bad.out",
        "fmt bad.out",
        "fmt --check bad.out",
        "report cut.out",
        "report cut.out --strict",
        "fmt --check cut.out",
        "report empty.out",
        "fmt --check empty.out",
        "filter absent.out",
        "report checksum.out --event x(median)",
        "report checksum.out --event x=cycles",
        "report checksum.out --event cycles(max)",
    ]));
}

#[test]
fn a_failure_leaves_the_output_file_alone() {
    let folder = Folder::new();
    folder.write("bad.out", "events: Ir\nnonsense\n");
    folder.write("result.out", "precious");
    assert_eq!(folder.output("merge checksum.out bad.out -o result.out").status.code(), Some(2));
    assert_eq!(fs::read_to_string(folder.path("result.out")).unwrap(), "precious");
}

#[test]
fn cut_off_gzip_gives_what_it_holds() {
    let folder = Folder::new();
    let mut encoder = GzEncoder::new(Vec::new(), Compression::none());
    encoder.write_all(format!("events: Ir\nfn=f\n{}", "1 1\n".repeat(100_000)).as_bytes()).unwrap();
    folder.write("cut.gz", &encoder.finish().unwrap()[..300_000]);
    let total = folder.json("report cut.gz")["totals"]["Ir"].as_u64().unwrap();
    assert!((70_000..75_000).contains(&total), "{total}");
    assert!(String::from_utf8(folder.output("report cut.gz").stderr).unwrap().contains("cut off"));
}

#[test]
fn no_view_prints_a_control_character() {
    let folder = Folder::new();
    for line in [
        "report names.out",
        "report names.out --json",
        "report names.out --by file",
        "report names.out --by line",
        "report names.out --width 70",
        "report names.out --calls say",
        "report names.out --calls s",
        "report names.out --source",
        "report names.out --asm say",
        "report names.out --inlines say",
        "report names.out --graph",
    ] {
        let transcript = folder.transcript(&[line]);
        assert!(transcript.contains("odd") || transcript.contains("title"), "{transcript}");
        assert!(!transcript.contains(|c: char| c.is_control() && c != '\n'), "{transcript:?}");
    }
}
