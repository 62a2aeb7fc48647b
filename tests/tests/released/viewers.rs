//! Programs that know nothing of the stack table show the same figures with it as without it.

use std::path::Path;
use std::process::Command;

use inlinegrind_tests::{command, stdout_of};
use tempfile::TempDir;

const CONVERSIONS: [&str; 4] = [
    "perf-callgrind example/perf.data",
    "perf-callgrind example/perf.data --split thread --inline own",
    "callgrind-import tests/fixtures/import/chain.jfr.gz",
    "callgrind-import tests/fixtures/import/cpu.pprof",
];

/// Requires that `view` shows the same for each conversion with and without `--no-stacks`.
fn assert_blind_to_stacks(view: impl Fn(&Path) -> String) {
    let folder = TempDir::new().unwrap();
    // Both files get one name, since a viewer may show it.
    let profile = folder.path().join("callgrind.out");
    for conversion in CONVERSIONS {
        let [(whole, with), (graph, without)] = ["", "--no-stacks"].map(|flag| {
            let mut words = conversion.split(' ').chain(flag.split_whitespace());
            let text = stdout_of(command(words.next().unwrap()).args(words));
            std::fs::write(&profile, &text).unwrap();
            (text, view(&profile))
        });
        assert!(whole.len() > graph.len(), "{conversion} has written no stacks");
        assert!(with.matches('%').count() > 5, "{conversion} is shown without figures:\n{with}");
        assert_eq!(with, without, "{conversion}");
    }
}

/// What a viewer prints, complaints included.
fn output_of(viewer: &mut Command) -> String {
    let output = viewer.output().unwrap();
    assert!(output.status.success(), "{viewer:?}: {output:?}");
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

#[test]
#[ignore = "needs valgrind"]
fn callgrind_annotate_shows_the_same() {
    for inclusive in ["--inclusive=no", "--inclusive=yes"] {
        assert_blind_to_stacks(|profile| {
            let mut annotate = Command::new("callgrind_annotate");
            // Rows of equal cost come in the order of a Perl hash.
            annotate.env("PERL_HASH_SEED", "0");
            annotate.args(["--auto=no", "--threshold=100", "--tree=both", inclusive]);
            output_of(annotate.arg(profile))
        });
    }
}

#[test]
#[ignore = "needs gprof2dot"]
fn gprof2dot_shows_the_same() {
    assert_blind_to_stacks(|profile| {
        let mut gprof2dot = Command::new("gprof2dot");
        gprof2dot.args(["--format=callgrind", "--node-thres=0", "--edge-thres=0"]);
        output_of(gprof2dot.env("PYTHONHASHSEED", "0").arg(profile))
    });
}
