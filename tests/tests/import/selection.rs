use std::fs;
use std::process::{Command, Stdio};

use inlinegrind_tests::{built, stdout_of};

use crate::folded::STACKS;
use crate::{import, import_with_warnings, refusal};

fn select(args: &[&str]) -> String {
    import(STACKS, &[&["--to", "folded"], args].concat())
}

#[test]
fn focus_and_ignore_see_inlined_functions() {
    assert_eq!(select(&["--focus", "^peek$", "--ignore", "read"]), "main;parse;peek_[i] 4\n");
    assert_eq!(select(&["--focus", "parse", "--focus", "read"]), "main;parse;peek_[i];read 8\n");
    assert_eq!(select(&["--focus", "compare", "--inline", "caller"]), "main 16\n");
}

#[test]
fn fold_charges_the_caller() {
    let expected = "main 1\nmain;parse 6\nmain;parse;read 8\nmain;sort_[i] 16\n";
    assert_eq!(select(&["--fold", "peek", "--fold", "compare"]), expected);
}

#[test]
fn inline_modes_apply_to_every_format() {
    assert_eq!(select(&["--inline", "caller"]), "main 17\nmain;parse 6\nmain;parse;read 8\n");
}

#[test]
fn a_selection_of_nothing_says_so() {
    let (output, warning) = import_with_warnings(STACKS, &["--to", "folded", "--focus", "absent"]);
    assert_eq!(output, "");
    assert!(warning.contains("leave no stack"), "{warning}");
}

#[test]
fn flags_that_cannot_work_are_refused() {
    let flags: [&[&str]; 4] = [
        &["--focus", "("],
        &["--library", "vendor"],
        &["--by", "Samples"],
        &["--to=folded", "--by=Ir"],
    ];
    insta::assert_snapshot!(flags.map(|args| refusal(STACKS, args)).concat());
}

#[test]
#[ignore = "needs script, from util-linux"]
fn a_terminal_gets_a_summary_and_the_profile_goes_to_a_file() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("stacks"), STACKS).unwrap();
    let mut script = Command::new("script");
    script.args(["--quiet", "--return", "--command", "\"$IMPORT\" stacks", "/dev/null"]);
    script.env("IMPORT", built().join("callgrind-import")).env("NO_COLOR", "1");
    let shown = stdout_of(script.current_dir(&folder).stdin(Stdio::null())).replace('\r', "");

    let name =
        shown.split([' ', '\n', ';']).find(|word| word.starts_with("callgrind.out.")).unwrap();
    assert_eq!(fs::read_to_string(folder.path().join(name)).unwrap(), import(STACKS, &[]));
    insta::assert_snapshot!(shown.replace(name, "callgrind.out.PID"));
}
