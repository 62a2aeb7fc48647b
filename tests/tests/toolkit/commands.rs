//! The output of each command.

use std::fs;
use std::process::Command;

use inlinegrind_tests::{built, piped, stdout_of};
use insta::assert_snapshot;

use crate::Folder;

#[test]
fn help() {
    let lines = ["fmt --help", "merge --help", "filter --help", "report --help"];
    assert_snapshot!(Folder::new().transcript(&lines));
}

#[test]
fn fmt() {
    assert_snapshot!(Folder::new().transcript(&[
        "fmt threads.out",
        "fmt --expand depths.out",
        "fmt --stock depths.out",
        "fmt --stock --expand threads.out",
        "fmt --check threads.out",
    ]));
}

#[test]
fn fmt_is_a_fixed_point_from_either_form() {
    let folder = Folder::new();
    for file in ["inlined.out", "checksum.out", "depths.out", "names.out", "threads.out"] {
        let canonical = folder.stdout(&format!("fmt {file}"));
        for form in [canonical.clone(), folder.stdout(&format!("fmt --expand {file}"))] {
            assert_eq!(
                piped(&mut folder.command("fmt"), form).stdout,
                canonical.as_bytes(),
                "{file}"
            );
        }
    }
}

#[test]
fn merge() {
    let folder = Folder::new();
    folder.write("empty.out", "");
    folder.write("cycles.out", "events: cycles\nfn=f\n1 8\n");
    folder.write("instructions.out", "events: instructions\nfn=f\n1 20\n");
    folder.write("summed.out", "events: largest\nfn=f\n1 20\n");
    assert_snapshot!(folder.transcript(&[
        "merge depths.out empty.out depths.out",
        "merge instructions.out cycles.out --event IPC(ratio)~=~instructions~/~cycles",
        "merge depths.out summed.out",
        "merge empty.out",
        "merge cycles.out instructions.out --event x=nothing",
    ]));
}

#[test]
fn a_tree_of_merges_gives_the_bytes_of_one() {
    let folder = Folder::new();
    let inputs = ["inlined.out", "depths.out", "checksum-slower.out", "threads.out", "names.out"];
    fs::create_dir(folder.path("fleet")).unwrap();
    for (number, input) in inputs.iter().cycle().take(23).enumerate() {
        fs::copy(folder.path(input), folder.path(&format!("fleet/{number}.out"))).unwrap();
    }
    let script = r#"
        mkdir partial
        find fleet -name '*.out' -print0 | xargs -0 -n 4 -P 3 sh -c 'callgrind-merge "$@" -o "$(mktemp partial/XXXXXX)"' sh
        callgrind-merge partial/* -o tree.out
        callgrind-merge fleet/*.out | cmp - tree.out
        ls partial | wc -l"#;
    let path = format!("{}:{}", built().display(), std::env::var("PATH").unwrap());
    let mut shell = Command::new("sh");
    let partials =
        stdout_of(shell.args(["-ec", script]).env("PATH", path).current_dir(folder.path("")));
    assert_eq!(partials.trim(), "6");
}

#[test]
fn filter() {
    assert_snapshot!(Folder::new().transcript(&[
        "filter threads.out --drop addresses,jumps --rename-function s/<.*>// --remap /build=/home --thread 1",
        "filter threads.out --part 2 --events cpu(ms) --drop lines --rename-object s|.*/|| --rename-file s/main/m/",
        "filter depths.out --events spread,mean --function ^main$",
        "filter depths.out --exclude-function flush --events bytes",
        "filter depths.out --events nothing",
        "filter depths.out --function nothing",
        "filter threads.out --thread 9",
        "filter depths.out --rename-function a=b",
    ]));
}

#[test]
fn report() {
    assert_snapshot!(Folder::new().transcript(&[
        "report inlined.out",
        "report inlined.out checksum-slower.out --inclusive --top 2",
        "report depths.out",
        "report depths.out --by file --show writes,bytes",
        "report depths.out --sort smallest --show smallest",
        "report threads.out --by object --show all",
        "report threads.out --event worst(max)=cpu(ms) --json",
        "report names.out",
        "report names.out --width 80",
        "report inlined.out --calls depth",
        "report inlined.out --calls mix",
        "report inlined.out --calls fold --json",
        "report inlined.out --calls d",
        "report inlined.out --calls nothing",
        "report inlined.out --sort nothing",
    ]));
}

#[test]
fn json_has_exact_integers_and_null_for_no_value() {
    let text = "event: low(min)\nevent: r(ratio) = n / zero\nevents: n zero low\nfn=f\n1 9007199254740993\n";
    let output = piped(&mut Folder::new().command("report --json"), text);
    let totals = r#""totals":{"n":9007199254740993,"zero":0,"low":null,"r":null}"#;
    assert!(String::from_utf8(output.stdout).unwrap().contains(totals));
}
