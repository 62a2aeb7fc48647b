//! Real builds under Valgrind, each with one planted change.

use std::process::Command;

use inlinegrind_tests::{program, stdout_of};
use serde_json::Value;

use crate::{Folder, named};

impl Folder {
    /// Runs the program `name`, and leaves `NAME.raw` and, with its inlined calls, `NAME.out`.
    fn measure(&self, name: &str, arguments: &[&str]) {
        let mut valgrind = Command::new("valgrind");
        valgrind.args(["-q", "--tool=callgrind", "--dump-instr=yes"]);
        valgrind.arg(format!("--callgrind-out-file={name}.raw")).arg(format!("./{name}"));
        valgrind.args(arguments).current_dir(self.0.path()).output().unwrap();
        self.stdout(&format!("inline {name}.raw -o {name}.out"));
    }

    /// Builds `work.c` with each set of flags, and measures it under the name that goes with them.
    fn of_builds(builds: &[(&str, &str)]) -> Self {
        let folder = Self::new();
        for (name, flags) in builds {
            let mut gcc = Command::new("gcc");
            gcc.args(["-O2", "-g", "-w"])
                .args(flags.split_whitespace())
                .arg(program("diff/work.c"));
            stdout_of(gcc.arg("-o").arg(folder.path(name)));
            folder.measure(name, &[]);
        }
        folder
    }

    fn build_ledger(&self, name: &str, mangling: &str) {
        let mut rustc = Command::new("rustc");
        rustc.env("RUSTC_BOOTSTRAP", "1").args([
            "-O",
            "-g",
            "--edition=2024",
            "-Zunstable-options",
        ]);
        rustc.arg(format!("-Csymbol-mangling-version={mangling}")).arg(program("diff/ledger.rs"));
        stdout_of(rustc.arg("-o").arg(self.path(name)));
    }
}

fn charge_of(document: &Value, callee: &str) -> i64 {
    let mut changes = document["inlining"].as_array().unwrap().iter();
    let change = changes.find(|change| change["callee"] == callee).unwrap();
    change["cost"]["change"].as_i64().unwrap()
}

#[test]
fn a_lost_inline_is_charged_with_its_calls_and_not_with_more_work() {
    let folder = Folder::of_builds(&[
        ("old", ""),
        ("out", "-DSTEP=noinline"),
        ("fil", "-DSTEP=noinline -DFILL=90000"),
        ("tur", "-DSTEP=noinline -DTURNS=18000"),
    ]);
    let document = folder.json("diff old.out out.out");
    let total = document["totals"]["Ir"]["change"].as_i64().unwrap();
    let charge = charge_of(&document, "step");
    assert!((charge - total).abs() < total / 10, "{charge} of {total}");
    assert_eq!(document["causes"][0]["callee"], "step");

    let document = folder.json("diff old.out fil.out");
    assert!(charge_of(&document, "prepare").abs() < 20);
    assert_eq!(document["causes"][0]["name"], "fill");
    let table = folder.stdout("diff old.out fil.out");
    assert!(table.starts_with("Most of the change is in fill"), "{table}");

    // The calls that came with the longer loop are not the doing of the lost inline.
    let document = folder.json("diff old.out tur.out");
    assert!((charge_of(&document, "step") - charge).abs() < charge / 10, "{document:#}");
    assert_eq!(document["causes"][0]["kind"], "function");
}

#[test]
fn a_guard_covers_a_function_that_is_inlined_into_a_recursion() {
    let folder = Folder::of_builds(&[("old", ""), ("new", "-DPROBES=40")]);
    assert_eq!(folder.outcome("diff old.out new.out --fail-above visit=10%").0, 1);
    assert_eq!(folder.outcome("diff old.out old.out --fail-above visit=0%").0, 0);

    let functions = &folder.json("report new.out")["functions"];
    let [visit, probe] = ["visit", "probe"].map(|name| named(functions, name));
    let cost = |function: &Value, kind: &str| function[kind]["Ir"].as_i64().unwrap();
    assert_eq!(cost(visit, "inclusive"), cost(visit, "self") + cost(probe, "inclusive"));

    let lines = folder.stdout("diff old.out new.out --source descend");
    let recursive = lines.lines().find(|line| line.contains("descend(depth + 1)")).unwrap();
    assert!(recursive.contains('≤') && lines.contains("upper bound"), "{lines}");
}

#[test]
fn a_run_against_itself_has_no_change_whether_or_not_its_inlined_calls_were_added() {
    let folder = Folder::of_builds(&[("app", "")]);
    for files in ["app.out app.raw", "app.raw app.out"] {
        let document = folder.json(&format!("diff {files}"));
        assert_eq!(document["inlining"], serde_json::json!([]));
        assert_eq!(document["functions"], serde_json::json!([]));
        assert_eq!(document["inlining_unknown"].as_array().unwrap().len(), 1);
        let report = folder.stdout(&format!("diff {files} --markdown"));
        assert!(report.contains("Whether inlining changed cannot be told"), "{report}");
    }
}

#[test]
fn a_program_that_crashed_does_not_pass_after_any_command() {
    let folder = Folder::of_builds(&[
        ("old", ""),
        ("abo", "-DEND=abort()"),
        ("seg", "-DEND=__builtin_trap()"),
    ]);
    for (name, cause) in [("abo", "it called abort"), ("seg", "never reached exit")] {
        folder.stdout(&format!("merge {name}.out -o merged.out"));
        folder.stdout("filter merged.out --exclude-function ^abort$|below -o filtered.out");
        for file in [&format!("{name}.raw"), "merged.out", "filtered.out"] {
            let (code, messages) = folder.outcome(&format!("diff old.out {file} --fail-above 50%"));
            assert!(code == 1 && messages.contains(cause), "{file}: {messages}");
        }
    }
}

#[test]
fn rust_functions_pair_up_across_manglings_and_a_guard_covers_an_async_body() {
    let folder = Folder::new();
    folder.build_ledger("old", "legacy");
    folder.build_ledger("new", "v0");
    folder.measure("old", &[]);
    folder.measure("new", &[]);
    let document = folder.json("diff old.out new.out");
    for function in document["functions"].as_array().unwrap() {
        let is_own = function["file"].as_str().unwrap().ends_with("ledger.rs");
        assert!(!is_own || function["status"] == "changed", "{function}");
    }
    let guard = "diff old.out new.out --fail-above ledger::settle=5% --fail-above post=5%";
    assert_eq!(folder.outcome(guard).0, 0);

    folder.measure("new", &["twice"]);
    let checks = &folder.json(guard)["gate"]["checks"];
    assert_eq!([&checks[0]["passed"], &checks[1]["passed"]], [false, false]);
}
