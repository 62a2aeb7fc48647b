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

#[test]
fn a_guard_means_a_part_of_a_name_only_if_no_benchmark_has_the_name() {
    let folder = Folder::new();
    for (side, cost) in [("main", 100), ("pr", 200)] {
        folder.write(&format!("{side}/a.out"), profile("sort", 100));
        folder.write(&format!("{side}/b.out"), profile("resort_all", cost));
    }
    let code = |limit| folder.outcome(&format!("diff main pr --fail-above {limit}")).0;
    assert_eq!(["sort=0%", "resort=0%"].map(code), [0, 1]);
}

#[test]
fn the_files_of_a_benchmarks_threads_and_processes_are_added_up() {
    let folder = Folder::new();
    for (side, pid, worker) in [("main", 71, 0), ("pr", 95, 30)] {
        for (pid, thread, cost) in [(pid, 1, 500), (pid, 2, worker), (pid + 1, 1, 100)] {
            let text = profile("work", cost)
                .replace("events", &format!("pid: {pid}\npart: 1\nthread: {thread}\nevents"));
            folder.write(&format!("{side}/callgrind.job.{pid}.t{thread}.p1.out"), text);
        }
    }
    let document = folder.json("diff main pr --fail-above 5%");
    let [benchmark] = &document["benchmarks"].as_array().unwrap()[..] else { panic!("{document}") };
    assert_eq!(benchmark["name"], "callgrind.job.out");
    assert_eq!(
        benchmark["totals"]["Ir"],
        serde_json::json!({"old": 600, "new": 630, "change": 30})
    );
    assert_eq!(document["passed"], true);
}

#[test]
fn linked_folders_are_followed_and_a_broken_link_is_an_error() {
    let folder = suite();
    for (side, cost) in [("main", 100), ("pr", 900)] {
        folder.write(&format!("{side}-more/walk.out"), profile("walk", cost));
        std::os::unix::fs::symlink(format!("../{side}-more"), folder.path(&format!("{side}/more")))
            .unwrap();
    }
    assert_eq!(folder.outcome("diff main pr --fail-above 50%").0, 1);
    fs::remove_dir_all(folder.path("pr-more")).unwrap();
    let (code, messages) = folder.outcome("diff main pr --fail-above 50%");
    assert!(code == 2 && messages.contains("pr/more"), "{messages}");
}

#[test]
fn the_markdown_of_a_large_suite_fits_a_comment_and_starts_with_the_worst() {
    let folder = Folder::new();
    for case in 0..700 {
        let name = format!("{}{case}.out", "a_long_name_".repeat(8));
        folder.write(&format!("main/{name}"), profile("work", 1_000));
        folder.write(&format!("pr/{name}"), profile("work", 1_000 + case));
    }
    let report = folder.stdout("diff main pr --markdown --top 0");
    assert!(report.len() <= 65_536 && report.contains("more, none of them worse"));
    assert!(report.lines().nth(2).unwrap().ends_with("_699.out`"), "{}", &report[..300]);
}
