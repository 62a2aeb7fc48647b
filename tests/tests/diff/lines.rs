//! Functions and lines are recognised in another build.

use std::fs;

use inlinegrind_tests::program;
use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::{Folder, named};

/// The old line, the new line and the change in inclusive cost of each row of `--source`.
fn aligned(folder: &Folder, flags: &str) -> Value {
    let document = folder.json(&format!("diff old.out new.out --source {flags}"));
    let row = |it: &Value| json!([it["line"]["old"], it["line"]["new"], it["inclusive"]["change"]]);
    document["source"][0]["lines"].as_array().unwrap().iter().map(row).collect()
}

#[test]
fn source_shows_both_costs_on_aligned_lines() {
    let folder = Folder::with_prices();
    let old = fs::read_to_string(program("diff/prices.cc")).unwrap();
    let edited = old
        .replace("        sum += price ^", "        // One line within.\n        sum += price ^");
    folder.write("v1/prices.cc", &old);
    folder.write("v2/prices.cc", format!("// Two lines\n// above.\n{edited}"));
    let with_both = "total --old-source-dir v1 --source-dir v2";
    assert_eq!(aligned(&folder, with_both), aligned(&folder, "total"), "calls and costs suffice");
    assert_snapshot!(folder.transcript(&[&format!("diff old.out new.out --source {with_both}")]));
}

#[test]
fn texts_settle_which_line_is_new() {
    let old = "events: Ir\nfl=v1/a.c\nfn=f\n1 10\n2 20\n3 30\n";
    let new = "events: Ir\nfl=v2/a.c\nfn=f\n1 20\n2 7\n3 40\n4 60\n";
    let folder = Folder::with(old, new);
    folder.write("v1/a.c", "read();\nparse();\nprint();\n");
    folder.write("v2/a.c", "read();\ncheck();\nparse();\nprint();\n");
    assert_eq!(aligned(&folder, "f"), json!([[1, 1, 10], [null, 2, 7], [2, 3, 20], [3, 4, 30]]));
}

#[test]
fn a_profile_of_both_builds_has_each_line_once() {
    let build = |folder: &str, cost: u32| {
        format!("events: Ir\nfl={folder}/a.c\nfn=f\n5 {cost}\nfi={folder}/inc/b.h\n9 {cost}\n")
    };
    let folder = Folder::with(&build("/ci/17", 10), &build("/ci/18", 12));
    let both = folder.stdout("diff old.out new.out --profile");
    assert!(!both.contains("/ci/17"), "{both}");
    assert_eq!(both.matches(" 10 12\n").count(), 2, "{both}");
}

#[test]
fn a_profile_of_both_builds_has_both_costs_of_each_function() {
    let folder = Folder::with_prices();
    folder.stdout("diff old.out new.out --profile -o both.out");
    let [old, new, both] = ["old", "new", "both"].map(|name| {
        let report = folder.json(&format!("report {name}.out"));
        named(&report["functions"], "total(unsigned int)")["inclusive"].clone()
    });
    assert_ne!(old, new);
    assert_eq!(both, json!({"Ir_old": old["Ir"], "Ir_new": new["Ir"]}));

    // `audit` has only moved down two lines, so each of its lines has the same cost twice.
    folder.stdout("filter both.out --function audit -o audit.out");
    let audit = fs::read_to_string(folder.path("audit.out")).unwrap();
    let costs =
        audit.lines().filter(|line| line.starts_with(|c: char| c.is_ascii_digit() || c == '+'));
    let costs: Vec<Vec<_>> = costs.map(|line| line.split(' ').skip(1).collect()).collect();
    assert!(!costs.is_empty() && costs.iter().all(|it| it.len() == 2 && it[0] == it[1]), "{audit}");
}

#[test]
fn samples_are_not_called_calls_in_a_profile_of_both_builds() {
    let folder = Folder::with_stacks("main;work 700\n", "main;work 300\n");
    folder.stdout("diff old.out new.out --profile -o both.out");
    let text = fs::read(folder.path("both.out")).unwrap();
    let (profile, _) = callgrind_fmt::Reader::new().read(&text[..]).unwrap();
    assert_eq!(profile.call_counts(), callgrind_fmt::CallCounts::Samples);
}

#[test]
fn suffixes_and_return_types_do_not_hide_a_function() {
    let build = |names: [&str; 3], cost: u32| {
        let functions = names.map(|name| format!("fn={name}\n1 {cost}\n"));
        format!("events: Ir\nfl=a.cc\n{}", functions.concat())
    };
    let old = build(["work(int)", "max<int>(int, int)", "step(int)"], 5);
    let new =
        ["work(int) [clone .__uniq.2207]", "int max<int>(int, int) [clone .isra.0]", "step(long)"];
    let document = Folder::with(&old, &build(new, 6)).json("diff old.out new.out");
    let status = |name| &named(&document["functions"], name)["status"];
    let found = ["work(int)", new[1], "step(int)", "step(long)"].map(status);
    assert_eq!(found, ["changed", "changed", "removed", "added"]);
}

#[test]
fn unnamed_stubs_that_only_moved_are_no_change() {
    let build = |first: u32| {
        let second = first + 0x10;
        format!(
            "events: Ir\nob=app\nfn={first:#018x}\n0 40\nfn={second:#018x}\n0 9\nfn=main\n1 5\n"
        )
    };
    let document = Folder::with(&build(0x1030), &build(0x1040)).json("diff old.out new.out");
    assert_eq!(document["functions"], json!([]));
}
