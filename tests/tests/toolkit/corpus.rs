//! The files of other profilers.

use std::fs;

use inlinegrind_tests::corpus;
use serde_json::json;

use crate::{Folder, find};

fn link(folder: &Folder, file: &str) {
    std::os::unix::fs::symlink(corpus("callgrind").join(file), folder.path(file)).unwrap();
}

#[test]
#[ignore = "needs the corpus"]
fn every_file_gives_its_total_and_survives_a_round_trip() {
    let folder = Folder::new();
    let expected = fs::read_to_string(corpus("callgrind/EXPECTED.tsv")).unwrap();
    assert!(expected.lines().count() > 30);
    for row in expected.lines().skip(1) {
        let [file, event, total, ..] = row.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{row}")
        };
        link(&folder, file);
        if total == "error" {
            assert_eq!(folder.output(&format!("report {file}")).status.code(), Some(2), "{file}");
            continue;
        }
        let report = folder.json(&format!("report {file}"));
        assert_eq!(report["totals"][event].to_string(), total, "{file}");
        let total: i64 = total.parse().unwrap();
        for function in report["functions"].as_array().unwrap() {
            assert!(
                total < 0 || function["inclusive"][event].as_i64().unwrap() <= total,
                "{function}"
            );
        }
        let canonical = folder.stdout(&format!("fmt {file}"));
        folder.write("canonical.out", &canonical);
        assert_eq!(folder.stdout("fmt canonical.out"), canonical, "{file}");
        let is_clean = folder.output("fmt canonical.out --strict").status.success();
        assert_eq!(is_clean, !canonical.contains("desc: Caveat: the profile is cut off"), "{file}");
        assert_eq!(folder.json("report canonical.out"), report, "{file}");
    }
}

#[test]
#[ignore = "needs the corpus"]
fn the_requested_aggregates_come_out() {
    let folder = Folder::new();
    link(&folder, "aggregates.out");
    let report = folder.json("report aggregates.out");
    let row = |[flops, min, max, range]: [i64; 4]| json!({"flops": flops, "minExp": min, "maxExp": max, "range": range});
    assert_eq!(report["totals"], row([830, 10, 90, 80]));
    for (name, own, inclusive) in [
        ("main", [30, 10, 90, 80], [830, 10, 90, 80]),
        ("func1", [100, 15, 70, 55], [400, 15, 70, 55]),
        ("func2", [700, 10, 80, 70], [700, 10, 80, 70]),
    ] {
        let function = find(&report["functions"], "name", name);
        assert_eq!((&function["self"], &function["inclusive"]), (&row(own), &row(inclusive)));
    }
}

#[test]
#[ignore = "needs the corpus"]
fn a_call_that_is_active_across_a_dump_keeps_its_positions() {
    let folder = Folder::new();
    let [absolute, relative] =
        ["vg-activecall-posno.out", "vg-activecall-posyes.out"].map(|file| {
            link(&folder, file);
            let text = folder.stdout(&format!("fmt {file}"));
            text[text.find("events:").unwrap()..].to_owned()
        });
    assert_eq!(absolute, relative);
}
