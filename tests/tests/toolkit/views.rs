//! `--source`, `--asm`, `--inlines` and `--graph`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use inlinegrind_tests::stdout_of;
use insta::assert_snapshot;
use object::{Object, ObjectSymbol};
use serde_json::Value;

use crate::{Folder, find};

#[test]
fn source() {
    assert_snapshot!(Folder::new().transcript(&[
        "report inlined.out --source digest",
        "report inlined.out --source checksum.c --context 0",
        "report inlined.out --source digest --context 0 --min-percent 10",
        "report --source inlined.out --top 2 --context 1",
        "report inlined.out --source mix --json",
        "report inlined.out --source nothing",
    ]));
}

#[test]
fn asm() {
    assert_snapshot!(Folder::new().transcript(&[
        "report inlined.out --asm digest --context 1",
        "report inlined.out --asm mix",
        "report checksum.out --asm digest --context 0 --min-percent 8",
    ]));
}

#[test]
fn asm_of_aarch64() {
    let folder = Folder::new();
    folder.write("arm.out", entry_profile(&folder, "checksum-aarch64", "digest"));
    assert_snapshot!(folder.transcript(&["report arm.out --asm digest --context 99"]));
}

/// A profile with one sample, on the first instruction of a function.
pub(crate) fn entry_profile(folder: &Folder, binary: &str, function: &str) -> String {
    let bytes = fs::read(folder.path(binary)).unwrap();
    let address = object::File::parse(&*bytes).unwrap().symbol_by_name(function).unwrap().address();
    format!("positions: instr\nevents: Ir\nob={binary}\nfn={function}\n{address:#x} 1\n")
}

#[test]
fn inlines() {
    assert_snapshot!(Folder::new().transcript(&[
        "report --inlines inlined.out",
        "report inlined.out --inlines --min-percent 30",
        "report inlined.out --inlines fold",
        "report inlined.out --inlines fold --json",
        "report checksum.out --inlines",
    ]));
}

#[test]
fn inlines_show_pseudo_probes() {
    let folder = Folder::new();
    folder.write(
        "probes.out",
        "events: Samples\n#: inlinegrind 1\n#: object 1 name=app\n#: file 1 name=???\n\
         #: routine 1 object=1 file=1 guid=0xdb956436e78dd5fa hash=0x10000ffffffff name=main\n\
         #: routine 2 object=1 file=1 guid=0x5cf8c24cdb18bdac parent=1 site=1:0:0 index=4 name=leaf\n\
         #: node 1\nfn=main\n0 1\n#: node 2\ncfn=leaf'main\ncalls=9 0\n0 9\n#: node 2\nfn=leaf'main\n0 9\n",
    );
    assert_snapshot!(
        folder.transcript(&["report probes.out --inlines", "report probes.out --inlines --json"])
    );
}

#[test]
fn graph() {
    assert_snapshot!(Folder::new().transcript(&[
        "report inlined.out --graph",
        "report inlined.out --graph --min-percent 60",
        "report names.out --graph",
    ]));
}

#[test]
fn all_views_agree_on_the_cost_of_an_inlined_function() {
    let folder = Folder::new();
    let cost = |object: &Value, key: &str| object[key]["Ir"].as_i64().unwrap_or(0);
    let sum = |array: &Value, key: &str| {
        array.as_array().unwrap().iter().map(|item| cost(item, key)).sum::<i64>()
    };
    let expected =
        cost(find(&folder.json("report inlined.out")["functions"], "name", "fold"), "inclusive");

    let lines = &folder.json("report inlined.out --source digest")["listings"][0]["lines"];
    assert_eq!(cost(find(&find(lines, "line", 26)["callees"], "name", "fold"), "cost"), expected);
    assert_eq!(
        sum(&folder.json("report inlined.out --source fold")["listings"][0]["lines"], "inclusive"),
        expected
    );
    assert_eq!(
        sum(&folder.json("report inlined.out --asm fold")["copies"][0]["instructions"], "self"),
        expected
    );
    assert_eq!(
        cost(
            find(&folder.json("report inlined.out --inlines")["nodes"], "name", "fold"),
            "inclusive"
        ),
        expected
    );
}

#[test]
fn without_files_the_views_show_what_the_profile_holds() {
    let folder = Folder::new();
    folder.stdout("filter inlined.out --drop addresses -o lines.out");
    ["checksum", "checksum.c"].iter().for_each(|name| fs::remove_file(folder.path(name)).unwrap());
    assert_snapshot!(folder.transcript(&[
        "report inlined.out --source fold",
        "report inlined.out --asm fold",
        "report inlined.out --inlines",
        "report lines.out --asm fold",
    ]));
}

fn warnings(folder: &Folder, line: &str) -> String {
    let output = folder.output(line);
    assert!(output.status.success());
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn moved_sources_are_found() {
    let folder = Folder::new();
    fs::create_dir_all(folder.path("moved/example")).unwrap();
    fs::rename(folder.path("checksum.c"), folder.path("moved/example/checksum.c")).unwrap();
    for flag in ["--source-dir moved", "--source-dir moved/example", "--remap /opt=moved"] {
        assert!(
            folder
                .stdout(&format!("report inlined.out --source mix --strict {flag}"))
                .contains("x >> 15")
        );
    }
}

#[test]
fn only_regular_files_are_read_as_sources() {
    let folder = Folder::new();
    folder.write("device.out", "events: Ir\nfl=/dev/zero\nfn=f\n1 1\n");
    assert!(warnings(&folder, "report device.out --source f").contains("the source was not found"));
}

#[test]
fn a_rebuilt_binary_gets_a_warning_and_is_not_disassembled() {
    let folder = Folder::new();
    fs::rename(folder.path("checksum-rebuilt"), folder.path("checksum")).unwrap();
    for view in ["checksum.out --asm digest", "inlined.out --asm mix", "inlined.out --inlines"] {
        let line = format!("report {view}");
        assert!(warnings(&folder, &line).contains("is not the build that was recorded"), "{line}");
        assert!(!folder.stdout(&line).contains("%e"), "{line}");
    }
}

#[test]
fn rusts_library_is_found_in_rust_src() {
    let folder = Folder::new();
    let library = folder.path("rust/lib/rustlib/src/rust/library");
    fs::create_dir_all(&library).unwrap();
    fs::create_dir(folder.path("rust/bin")).unwrap();
    fs::write(library.join("cmp.rs"), "fn max() {}\n").unwrap();
    let sysroot = folder.path("rust");
    let script = format!(
        "#!/bin/sh\n[ $1 = -vV ] && echo commit-hash: abc123 || echo '{}'\n",
        sysroot.display()
    );
    folder.write("rust/bin/rustc", script);
    fs::set_permissions(folder.path("rust/bin/rustc"), PermissionsExt::from_mode(0o755)).unwrap();

    folder.write("rust.out", "events: Ir\nfl=/rustc/abc123/library/cmp.rs\nfn=max\n1 1\n");
    let mut report = folder.command("report rust.out --source max --strict");
    assert!(stdout_of(report.env("PATH", folder.path("rust/bin"))).contains("fn max() {}"));
}
