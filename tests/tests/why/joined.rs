//! Committed logs joined with profiles of the same builds.

use std::fs;

use inlinegrind_tests::{fixture, piped, stdout_of};
use serde_json::{Value, json};

use crate::{LOGS, errors, sites, text_of, why};

#[test]
fn every_compiler_has_the_big_call_first_with_its_reason() {
    for (log, profile) in LOGS {
        let (caller, reason) = match &log[..3] {
            "cla" | "rus" => ("step", "too costly to inline"),
            "gcc" => ("step", "max-inline-insns-auto limit reached"),
            "jdk" => ("action", "hot method too big"),
            _ if log == "node26.txt" => ("action", "exceeds bytecode limit"),
            _ => ("action", "bytecode is too large"),
        };
        let top = &sites(&mut why([profile, "--decisions", log]))[0];
        let has = |key: &str, part| top[key].to_string().contains(part);
        assert!(
            has("callee", "big") && has("caller", caller) && has("messages", reason),
            "{log}: {top}"
        );
        assert_eq!(top["outcome"], "called", "{log}");
        assert_eq!(top["joined_by"], if log.starts_with("node") { "name" } else { "position" });
    }
}

#[test]
fn no_log_is_taken_for_another_builds() {
    for (log, profile) in LOGS {
        let output = why([profile, "--calls", "--decisions", log]).output().unwrap();
        // A command that fails, or that joins nothing, would not give the warning either.
        assert!(output.status.success(), "{log}: {}", errors(&output));
        assert!(String::from_utf8_lossy(&output.stdout).contains("big"), "{log}");
        assert!(!errors(&output).contains("another build"), "{log}: {}", errors(&output));
    }
}

#[test]
fn json_has_the_site_and_its_cost() {
    let top = &sites(&mut why(["clang.callgrind.gz", "--decisions", "clang.txt"]))[0];
    // `big` is 320 instructions without a branch, and `step` runs 1,000 times.
    let expected = json!({
        "caller": "hash::step(unsigned int)",
        "callee": "hash::big(unsigned int)",
        "file": "/opt/example/why/hot.cpp",
        "line": 19,
        "cost": 320_000,
        "outcome": "called",
        "messages": ["too costly to inline (cost=1240, threshold=337)"],
        "host": "main",
        "column": 50,
        "bytecode_index": null,
        "cost_is_estimate": false,
        "inclusive": 320_000,
        "joined_by": "position",
        "source": null,
        "note": null,
        "reason": "too costly to inline (cost=1240, threshold=337)",
        "remedy": "mark it always_inline, or use -mllvm -inline-threshold=1241",
        "compiler": "clang",
        "prospect": "changeable",
        // Each of the 1,000 calls is taken to cost 8 instructions.
        "gain": 8000.0,
        "bytecode_size": null,
        "receivers": [],
    });
    assert_eq!(*top, expected);
}

#[test]
fn list_of_calls() {
    insta::assert_snapshot!(stdout_of(&mut why([
        "gcc.callgrind.gz",
        "--decisions",
        "gcc.txt",
        "--calls",
        "-n6"
    ])));
}

#[test]
fn native_tree() {
    let arguments = ["clang.callgrind.gz", "--decisions", "clang.yaml.gz", "--tree", "main", "-n1"];
    insta::assert_snapshot!(stdout_of(&mut why(arguments)));
}

#[test]
fn java_tree() {
    let arguments = ["jdk25.callgrind.gz", "--decisions", "jdk25.txt.gz", "--tree", "Hot.start"];
    insta::assert_snapshot!(stdout_of(why(arguments).args(["--width", "140"])));
}

#[test]
fn the_chain_is_whole_and_explained_on_both_jits() {
    for (log, profile) in LOGS.into_iter().filter(|(log, _)| log.starts_with(['j', 'n'])) {
        let sites = sites(&mut why([profile, "--decisions", log, "--tree", "start"]));
        for (depth, callee) in ["level1", "level2", "level3", "action"].into_iter().enumerate() {
            let site = &sites[depth];
            assert!(site["callee"].to_string().contains(callee), "{log}: {site}");
            assert_eq!((&site["depth"], &site["outcome"]), (&json!(depth), &json!("inlined")));
            assert!(site["messages"][0].as_str().unwrap().starts_with("inline"), "{log}: {site}");
        }
    }
}

#[test]
fn a_late_inline_that_ran_is_late() {
    for (log, outcome) in
        [("jdk25.txt.gz", "late"), ("jdk25.xml.gz", "late"), ("jdk25.xlog.gz", "inlined")]
    {
        let sites = sites(&mut why(["jdk25.callgrind.gz", "--decisions", log]));
        let is_box = |site: &&Value| site["callee"] == "java.lang.Integer.valueOf(int)";
        assert_eq!(sites.iter().find(is_box).unwrap()["outcome"], outcome, "{log}");
    }
}

#[test]
fn a_call_without_a_message_says_so() {
    let sites = sites(&mut why(["gcc.callgrind.gz", "--decisions", "gcc.txt"]));
    let site = sites.iter().find(|site| site["callee"] == "negate(unsigned int)").unwrap();
    assert_eq!((&site["messages"], &site["note"]), (&json!([]), &json!("no decision recorded")));
}

#[test]
fn a_profile_without_columns_or_inlining_joins_by_line() {
    let profile = "events: Ir\nfl=/src/hot.cpp\nfn=main\n31 5\n\
        cfn=hash::big(unsigned int)\ncalls=1 12\n19 80\n\nfn=hash::big(unsigned int)\n12 80\n";
    let output = piped(&mut why(["--decisions", "gcc.txt", "--json"]), profile);
    let site = &serde_json::from_slice::<Value>(&output.stdout).unwrap()["sites"][0];
    assert_eq!(site["joined_by"], "position");
    assert_eq!(
        site["messages"],
        json!(["not inlinable: --param max-inline-insns-auto limit reached"])
    );
}

#[test]
fn a_callee_that_hides_its_caller_is_joined_by_name() {
    let profile = "events: Ir\nob=libc.so.6\nfn=__libc_start_call_main\n\
        cob=app\ncfn=hash::big(unsigned int)\ncalls=1 0\n0 80\n\nob=app\nfn=hash::big(unsigned int)\n12 80\n";
    let output = piped(&mut why(["--decisions", "clang.txt", "--json"]), profile);
    let site = &serde_json::from_slice::<Value>(&output.stdout).unwrap()["sites"][0];
    assert_eq!(
        ["reason", "source", "joined_by", "prospect"].map(|key| site[key].as_str().unwrap()),
        [
            "too costly to inline (cost=1240, threshold=337)",
            "decided in main",
            "name",
            "changeable"
        ]
    );
}

#[test]
fn what_ran_decides_the_outcome() {
    let log = text_of("clang.txt").replace(
        "'_ZL9forbiddenj' not inlined into 'main' because it should never be inlined (cost=never): \
         noinline function attribute",
        "'_ZL9forbiddenj' inlined into 'main' with (cost=5, threshold=337)",
    );
    let output = piped(&mut why(["clang.callgrind.gz", "--decisions", "-", "--json"]), log);
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    let is_forbidden = |site: &&Value| site["callee"] == "forbidden(unsigned int)";
    let site = report["sites"].as_array().unwrap().iter().find(is_forbidden).unwrap();
    assert_eq!(site["outcome"], "called");
    assert_eq!(site["note"], "the log disagrees with what ran");
}

#[test]
fn a_folder_is_searched_for_logs() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("src")).unwrap();
    for name in ["clang.txt", "clang.yaml.gz", "clang.callgrind.gz", "remake.sh"] {
        fs::copy(fixture("why").join(name), folder.path().join("src").join(name)).unwrap();
    }
    fs::write(folder.path().join("hot.o"), b"\x7fELF\0\0\0").unwrap();
    let from_folder =
        sites(why(["--strict", "clang.callgrind.gz", "--decisions"]).arg(folder.path()));
    assert_eq!(
        from_folder,
        sites(&mut why(["clang.callgrind.gz", "--decisions", "clang.yaml.gz"]))
    );
}
