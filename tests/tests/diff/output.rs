//! The table, the JSON and the Markdown.

use std::fs;

use inlinegrind_tests::fixture;
use insta::assert_snapshot;

use crate::Folder;

/// `old.out` and `new.out` are Valgrind's profiles of `checksum.c`, with their inlined calls.
fn checksums() -> Folder {
    let folder = Folder::new();
    folder.copy("toolkit/checksum", "checksum");
    for (name, side) in [("checksum.out", "old"), ("checksum-slower.out", "new")] {
        folder.copy(&format!("toolkit/{name}"), name);
        folder.stdout(&format!("inline {name} -o {side}.out"));
    }
    folder
}

#[test]
fn help() {
    assert_snapshot!(Folder::new().transcript(&["diff --help"]));
}

#[test]
fn exact_counts() {
    assert_snapshot!(checksums().transcript(&[
        "diff old.out new.out",
        "diff old.out old.out --fail-above 0%",
        "diff old.out new.out --top 3 --inclusive --fail-above 2%",
        "diff --old old.out old.out --new new.out new.out new.out",
        "diff old.out new.out --markdown --fail-above 50%",
        "diff old.out old.out --markdown",
        "diff old.out new.out --json -n 1 --fail-above fold=100",
    ]));
}

#[test]
fn minima_maxima_and_ratios_have_both_values_and_no_difference() {
    let old = fs::read_to_string(fixture("toolkit/depths.out")).unwrap();
    let new = old.replace("900", "950").replace("=send", "=post").replace("3700 6", "3700 3");
    assert_snapshot!(Folder::with(&old, &new).transcript(&[
        "diff old.out new.out --sort largest",
        "diff old.out new.out --sort mean --fail-above 10%",
        "diff --old old.out old.out --new new.out --sort smallest",
        "diff old.out new.out --sort largest --markdown",
        "diff old.out new.out --json -n 1",
    ]));
}

#[test]
fn a_changed_number_of_calls_is_shown() {
    let build =
        |calls| format!("events: Ir\nfn=main\n1 5\ncfn=put\ncalls={calls} 1\n2 90\nfn=put\n1 90\n");
    let table = Folder::with(&build(3), &build(30)).stdout("diff old.out new.out");
    assert!(table.lines().any(|row| row.contains("3 to 30") && row.ends_with("put")), "{table}");
}

#[test]
fn a_refactoring_has_nothing_to_report() {
    let old = "events: Ir\nfn=parse\n1 900000\nfn=main\n1 100000\n";
    let new = "events: Ir\nfn=read\n1 600000\nfn=split\n1 300020\nfn=main\n1 100000\n";
    let report = Folder::with(old, new).stdout("diff old.out new.out --markdown --fail-above 1%");
    let (first_lines, _) = report.split_once("<details>").unwrap();
    assert!(first_lines.starts_with("### Passed: No notable change in Ir\n"), "{report}");
    assert!(!first_lines.contains('`'), "{report}");
}

#[test]
fn names_stay_text() {
    let names = ["operator|(a, b)", "``x`` <img src=x> @all", "clear\x1b[2J", r"a\|b [c](d) *e*"];
    let build = |cost: u32| {
        let functions = names.map(|name| format!("fn={name}\n1 {cost}\n"));
        format!("events: <b>\nfl=_my_*file*.c\n{}", functions.concat())
    };
    let transcript = Folder::with(&build(1), &build(9)).transcript(&[
        "diff old.out new.out --fail-above clear=0",
        "diff old.out new.out --markdown --fail-above img=0",
        "diff old.out new.out --json",
    ]);
    assert!(!transcript.contains('\x1b'));
    assert_snapshot!(transcript.split("$ callgrind-diff old.out new.out --json").next().unwrap());
}

#[test]
fn no_line_passes_the_width() {
    let folder = Folder::with_prices();
    folder.copy("diff/old.out.gz", "a/a-benchmark-with-a-long-name.out");
    folder.copy("diff/new.out.gz", "b/a-benchmark-with-a-long-name.out");
    let views =
        ["old.out new.out --decisions gcc.log --raw", "old.out new.out --source total", "a b"];
    for (view, width) in views.iter().flat_map(|view| [30, 60, 80].map(|width| (view, width))) {
        let text = folder.stdout(&format!("diff {view} --width {width}"));
        assert!(text.lines().all(|line| line.chars().count() <= width), "{width}:\n{text}");
    }
}

#[test]
fn errors() {
    let folder = Folder::with("events: Ir\nfn=f\n1 5\n", "events: Dr\nfn=f\n1 5\n");
    folder.write("bad.out", "events: Ir\nfn=f\n1 five\n");
    folder.write("empty/notes.txt", "Nothing ran.\n");
    assert_snapshot!(folder.transcript(&[
        "diff old.out new.out",
        "diff old.out bad.out",
        "diff - -",
        "diff old.out empty",
        "diff empty empty",
        "diff old.out old.out --focus f",
        "diff --old old.out old.out --new old.out --profile",
    ]));
}

#[test]
fn an_event_that_is_gone_stays_visible() {
    let folder = Folder::with("events: Ir Dr Dw\nfn=f\n1 9 5 7\n", "events: Ir Dr\nfn=f\n1 9 0\n");
    for flags in ["", " --markdown"] {
        let text = folder.stdout(&format!("diff old.out new.out{flags}"));
        assert!(
            text.contains("Total Dr: 5 to 0") && text.contains("Total Dw: 7 to not recorded"),
            "{text}"
        );
    }
    assert_eq!(folder.json("diff old.out new.out")["unshared_events"][0]["old"], 7);
}
