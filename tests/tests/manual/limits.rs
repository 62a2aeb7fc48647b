//! Input without end is refused quickly, and in little memory.

use std::process::Command;

use inlinegrind_tests::{built, root};

/// Runs a pipeline with a cap on the heap and the CPU time of each process, and gives the error.
fn refusal(pipeline: &str) -> String {
    let path = format!("{}:{}", built().display(), std::env::var("PATH").unwrap());
    let mut shell = Command::new("sh");
    // Each thread's stack counts as data.
    shell.current_dir(root()).env("PATH", path).env("NO_COLOR", "1").env("RAYON_NUM_THREADS", "2");
    let capped = format!("ulimit -d 1200000; ulimit -t 60; {pipeline}");
    let output = shell.args(["-c", &capped]).output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr).into_owned();
    assert_eq!(output.status.code(), Some(2), "{pipeline}: {errors}");
    assert!(output.stdout.is_empty(), "{pipeline}");
    errors
}

#[test]
fn endless_lines_are_refused() {
    let refusals = [
        ("events: Ir\\nfn=", "callgrind-report"),
        ("events: Ir\\nfn=", "gzip -1 | callgrind-fmt"),
        ("events: Ir\\nfn=", "callgrind-merge"),
        ("events: Ir\\nfn=", "callgrind-inline"),
        ("app 1 1.0: 1 cycles: 10 main (app)\\n", "perf-callgrind"),
        ("main;work 1\\n", "callgrind-import --from folded"),
        ("", "callgrind-import --from pprof"),
        ("a.c:1:1: missed: not inlinable: a/1 -> b/2, x\\n", "callgrind-why --decisions -"),
    ]
    .map(|(start, command)| {
        refusal(&format!("{{ printf '{start}'; tr '\\0' x </dev/zero; }} | {command}"))
    });
    insta::assert_snapshot!(refusals.concat());
}

#[test]
fn a_stack_without_end_is_refused() {
    let text = "{ echo 'app 1 1.0: 1 cycles:'; yes '\t10 main (app)'; } | perf-callgrind";
    let folded =
        "{ yes 'f;' | head -n 100000 | tr -d '\\n'; echo 'g 1'; } | callgrind-import --from folded";
    insta::assert_snapshot!([text, folded].map(refusal).concat());
}
