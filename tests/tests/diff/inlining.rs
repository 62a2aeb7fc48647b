//! Calls that went from inlined to called, or back.

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::{Folder, named};

/// A call that `total` makes to `tax`: its line, whether it is inlined, and its cost.
type Site = (u32, bool, u32);

/// A profile in which `total` is declared on `line` of a file in `folder`. With the event `Samples`
/// it is a sampled one.
fn profile(event: &str, folder: &str, line: u32, sites: &[Site]) -> String {
    let mut text = format!(
        "events: {event}\n#: inlinegrind 1\n#: object 1 name={folder}/app\n\
         #: file 1 name={folder}/a.cc\n#: routine 1 object=1 file=1 line={line} name=total\n\
         #: routine 2 object=1 file=1 line=1 name=tax\nob={folder}/app\nfl={folder}/a.cc\n"
    );
    for (id, &(line, is_inlined, cost)) in (3..).zip(sites) {
        let callee = if is_inlined { id } else { 2 };
        if is_inlined {
            text += &format!(
                "#: routine {id} object=1 file=1 line=1 parent=1 site=1:{line}:0 name=tax\n"
            );
        }
        text += &format!(
            "#: node 1\nfn=total\n#: node {callee}\ncfn=tax{callee}\ncalls={cost} 1\n{line} {cost}\n\
             #: node {callee}\nfn=tax{callee}\n2 {cost}\n"
        );
    }
    text
}

/// The new line and state of each change.
fn changes(folder: &Folder) -> Vec<(u64, String)> {
    let document = folder.json("diff old.out new.out");
    let describe = |it: &Value| (it["line"].as_u64().unwrap(), it["new"].as_str().unwrap().into());
    document["inlining"].as_array().unwrap().iter().map(describe).collect()
}

fn changes_between(event: &str, old: &[Site], new_line: u32, new: &[Site]) -> Vec<(u64, String)> {
    changes(&Folder::with(&profile(event, "/old", 8, old), &profile(event, "/new", new_line, new)))
}

#[test]
fn a_lost_inline_is_named_with_its_calls_and_reason() {
    let folder = Folder::with_prices();
    let document = folder.json("diff old.out new.out --decisions gcc.log");
    let [change] = &document["inlining"].as_array().unwrap()[..] else { panic!("{document}") };
    assert_eq!(change["file"], "/opt/example/new/prices.cc");
    assert_eq!(change["line"], 21);
    assert_eq!(change["calls"], json!({"old": 0, "new": 1000}));
    assert!(change["reason"].as_str().unwrap().contains("not inlinable"), "{change}");

    // Valgrind spells the real function with its return type, and debug info does not.
    let tax = named(&document["functions"], change["callee"].as_str().unwrap());
    assert_eq!(tax["status"], "changed");
    assert_eq!(tax["inlined"], json!({"old": "always", "new": "never"}));

    assert_snapshot!(folder.transcript(&[
        "diff old.out new.out --decisions gcc.log --width 100",
        "diff new.out old.out --width 100",
        "diff old.out new.out --decisions gcc.log --markdown --fail-event Ir=total=1%",
    ]));
}

#[test]
fn the_site_that_changed_is_found_after_lines_have_moved() {
    let old = [(10, true, 50), (11, true, 60), (12, false, 70)];
    let new = [(33, true, 50), (34, false, 65), (35, false, 70)];
    for event in ["Ir", "Samples"] {
        assert_eq!(changes_between(event, &old, 28, &new), [(34, "called".into())]);
    }
}

#[test]
fn lines_that_only_moved_are_no_change() {
    let old = [(10, true, 50), (11, false, 60)];
    assert_eq!(changes_between("Ir", &old, 8, &[(11, true, 50), (12, false, 60)]), []);
}

#[test]
fn a_call_that_merely_got_no_samples_is_no_change() {
    let both = [(10, true, 40), (20, false, 40)];
    assert_eq!(changes_between("Samples", &both, 8, &both[1..]), []);
    assert_eq!(changes_between("Samples", &both[..1], 8, &both), []);
    assert_eq!(changes_between("Samples", &[(10, true, 2)], 8, &[(20, false, 1)]), []);
}

#[test]
fn a_jit_has_changed_a_site_only_if_most_of_its_samples_moved() {
    let site = |called, inlined| [(10, false, called), (10, true, inlined)];
    assert_eq!(changes_between("Samples", &site(5, 195), 8, &site(40, 160)), []);
    assert_eq!(
        changes_between("Samples", &site(5, 195), 8, &site(260, 1)),
        [(10, "called".into())]
    );
}

#[test]
fn a_change_in_one_host_of_the_caller_is_found() {
    let old = "a;wrap_[i];tax_[i] 900\nb;wrap_[i];tax_[i] 100\n";
    let new = "a;wrap_[i];tax_[i] 900\nb;wrap_[i];tax 150\n";
    let document = Folder::with_stacks(old, new).json("diff old.out new.out");
    let change = &document["inlining"][0];
    assert_eq!([&change["caller"], &change["callee"]], ["wrap", "tax"]);
    assert_eq!(change["cost"], json!({"old": 100, "new": 150, "change": 50}));
    assert_eq!(change["calls"], Value::Null, "samples are not calls");
}

#[test]
fn valgrinds_own_files_get_advice() {
    let folder = Folder::new();
    folder.copy("toolkit/checksum.out", "raw.out");
    folder.copy("toolkit/checksum", "checksum");
    folder.stdout("inline raw.out -o inlined.out");
    let messages = |files| folder.outcome(&format!("diff {files} --strict"));
    for (files, advice) in [("raw.out raw.out", "on each"), ("raw.out inlined.out", "on the old")] {
        let (code, messages) = messages(files);
        assert!(
            code == 0 && messages.contains(&format!("callgrind-inline {advice}")),
            "{messages}"
        );
    }
    assert_eq!(messages("inlined.out inlined.out"), (0, String::new()));
}

#[test]
fn copies_that_moved_to_another_host_have_not_lost_their_inlining() {
    let old = "top;wrap;tax_[i] 170\ntop;wrap;tax 100\n";
    let new = "top;wrap_[i];tax_[i] 220\ntop;wrap;tax 50\n";
    let document = Folder::with_stacks(old, new).json("diff old.out new.out");
    assert!(document["inlining"].as_array().unwrap().iter().all(|it| it["callee"] != "tax"));
}
