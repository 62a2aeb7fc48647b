//! Two folders of benchmarks.

use std::fs;

use insta::assert_snapshot;

use crate::{Folder, named};

fn profile(function: &str, cost: u32) -> String {
    format!("# callgrind format\nevents: Ir\nfl=app.c\nfn={function}\n1 {cost}\n")
}

/// The folders `main` and `pr`, with the logs and earlier runs that gungraun leaves among profiles.
fn suite() -> Folder {
    let folder = Folder::with_prices();
    for (side, prices) in [("main", "old.out"), ("pr", "new.out")] {
        folder.write(&format!("{side}/prices.out"), fs::read(folder.path(prices)).unwrap());
        folder.write(&format!("{side}/sort/small.out"), profile("sort", 1_000));
        folder.write(&format!("{side}/sort/small.log"), "==1== Collected : 1000\n");
    }
    folder.write("main/sort/small.out.old", profile("sort", 900));
    folder.write("main/parse.out", profile("parse", 2_000));
    folder.write("pr/parse.out", profile("parse", 2_500));
    folder.write("pr/print.out", profile("print", 300));
    folder
}

#[test]
fn a_suite_has_one_summary_table() {
    assert_snapshot!(suite().transcript(&[
        "diff main pr --width 100",
        "diff main pr --fail-above 5% --markdown",
        "diff main main --fail-above 0% --markdown",
    ]));
}

#[test]
fn a_missing_benchmark_fails_the_gate_and_a_new_one_does_not() {
    let folder = suite();
    assert_eq!(folder.outcome("diff main pr --fail-above 50%").0, 0);

    fs::remove_file(folder.path("pr/sort/small.out")).unwrap();
    let (code, messages) = folder.outcome("diff main pr --fail-above 50%");
    assert!(code == 1 && messages.contains("sort/small.out: the gate cannot pass"), "{messages}");
    let document = folder.json("diff main pr --fail-above 50%");
    let status = |name| &named(&document["benchmarks"], name)["status"];
    assert_eq!(
        ["sort/small.out", "print.out", "parse.out"].map(status),
        ["missing", "added", "compared"]
    );
    assert_eq!(document["passed"], false);
}

#[test]
fn a_ruined_file_is_not_passed_over() {
    for side in ["main", "pr"] {
        let folder = suite();
        folder.write(&format!("{side}/parse.out"), "");
        let (code, messages) = folder.outcome("diff main pr --fail-above 50%");
        assert!(code == 2 && messages.contains(&format!("{side}/parse.out")), "{messages}");
    }
}

#[test]
fn a_function_is_guarded_in_the_benchmarks_that_have_it() {
    let folder = suite();
    let code = |limit| folder.outcome(&format!("diff main pr --fail-above {limit}")).0;
    assert_eq!(["sort=0%", "parse=10%", "prase=10%"].map(code), [0, 1, 2]);
}
