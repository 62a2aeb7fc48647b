//! The size of a program's code, checked against objdump and llvm-symbolizer.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use converters::size::{PADDING, UNNAMED};
use inlinegrind_tests::{by_stack, command, fixture, piped, program, stdout_of};
use serde_json::{Value, json};
use tempfile::TempDir;

fn shell(folder: &Path, line: &str) -> String {
    stdout_of(Command::new("sh").args(["-ec", line]).current_dir(folder))
}

/// A folder in which a line of shell has built `size.cpp`.
fn built(line: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::copy(program("import/size.cpp"), folder.path().join("size.cpp")).unwrap();
    shell(folder.path(), line);
    folder
}

fn ours(folder: &Path, line: &str) -> String {
    let mut words = line.split(' ');
    stdout_of(command(words.next().unwrap()).args(words).current_dir(folder))
}

/// The rows of a report on the size of `app`, by name.
fn rows(folder: &Path, by: &str) -> BTreeMap<String, Value> {
    ours(folder, "callgrind-import app -o size");
    let report = ours(folder, &format!("callgrind-report size --json --by {by}"));
    let report: Value = serde_json::from_str(&report).unwrap();
    let rows = report[format!("{by}s")].as_array().unwrap().iter();
    rows.map(|row| (row["name"].as_str().unwrap().to_owned(), row.clone())).collect()
}

fn hex(text: &str) -> i64 {
    i64::from_str_radix(text, 16).unwrap()
}

fn size_of_sections(folder: &Path) -> i64 {
    let headers = shell(folder, "llvm-objdump-19 --section-headers app");
    let code = headers.lines().filter(|line| line.ends_with("TEXT"));
    code.map(|line| hex(line.split_whitespace().nth(2).unwrap())).sum()
}

/// The bytes under each chain of lines in `size.cpp`, outermost first, as the two tools have them.
fn expected_chains(folder: &Path) -> BTreeMap<Vec<u64>, i64> {
    let mut chains = BTreeMap::new();
    for symbol in shell(folder, "llvm-nm-19 --print-size app").lines() {
        let [start, size, _, "often" | "never" | "main"] =
            symbol.split(' ').collect::<Vec<_>>()[..]
        else {
            continue;
        };
        let (start, end) = (hex(start), hex(start) + hex(size));
        let listing = shell(
            folder,
            &format!("llvm-objdump-19 -d --start-address={start} --stop-address={end} app"),
        );
        let addresses =
            listing.lines().filter_map(|line| Some(line.strip_prefix(' ')?.split_once(": ")?.0));
        let addresses = Vec::from_iter(addresses.map(|address| hex(address.trim())).chain([end]));
        let asked = String::from_iter(addresses.iter().map(|address| format!(" {address}")));
        let answers =
            shell(folder, &format!("llvm-symbolizer-19 --output-style=JSON --obj app {asked}"));
        let answers: Vec<Value> = serde_json::from_str(&answers).unwrap();
        for (ends, answer) in addresses.windows(2).zip(answers) {
            let scopes = answer["Symbol"].as_array().unwrap().iter().rev();
            let lines = scopes.map(|scope| scope["Line"].as_u64().unwrap()).collect();
            *chains.entry(lines).or_default() += ends[1] - ends[0];
        }
    }
    chains
}

#[test]
#[ignore = "needs g++, a cross compiler, clang and LLVM's tools"]
fn each_instruction_is_under_its_chain_and_the_total_is_that_of_the_sections() {
    for compiler in [
        "g++",
        "g++ -shared -fPIC",
        "clang++-19 -fuse-ld=lld",
        "clang++-19 --target=aarch64-linux-gnu -fuse-ld=lld -nostdlib -shared -fPIC",
    ] {
        let folder = built(&format!("{compiler} -O2 -g size.cpp -o app"));
        let binary = fs::read(folder.path().join("app")).unwrap();
        let stacks = converters::import(&binary[..], &Default::default()).unwrap().stacks;
        assert_eq!(
            stacks.totals().unwrap()[0],
            Some(size_of_sections(folder.path())),
            "{compiler}"
        );

        let mut chains = BTreeMap::new();
        for (stack, values) in by_stack(&stacks).iter().filter(|(_, values)| values[0] > Some(0)) {
            let scopes = stacks.frame(stack[0]).scopes();
            if ["often", "never", "main"].contains(&&*scopes[0].function.name) {
                let lines = Vec::from_iter(scopes.iter().map(|it| u64::from(it.location.line)));
                *chains.entry(lines).or_default() += values[0].unwrap();
            }
        }
        assert!(chains.len() > 10);
        assert_eq!(chains, expected_chains(folder.path()), "{compiler}");
    }
}

#[test]
#[ignore = "needs g++"]
fn copies_are_counted_by_function_and_by_template() {
    let folder = built("g++ -O2 -g size.cpp -o app");
    let functions = rows(folder.path(), "function");
    let instances = functions.iter().filter(|(name, _)| name.contains("scramble<"));
    let mut copies =
        Vec::from_iter(instances.clone().map(|(_, row)| row["self"]["copies"].as_i64()));
    copies.sort();
    assert_eq!(copies, [Some(1), Some(3)]);
    assert_eq!(functions["often"]["self"]["copies"], 1);
    assert!(functions[PADDING]["self"]["bytes"].as_i64() > Some(0));

    let bytes: i64 = instances.map(|(_, row)| row["self"]["bytes"].as_i64().unwrap()).sum();
    let generic = &rows(folder.path(), "generic")["scramble"];
    assert_eq!(generic["self"], json!({"bytes": bytes, "copies": 4}));
    let folders = rows(folder.path(), "folder");
    assert!(folders[&*folder.path().to_string_lossy()]["self"]["bytes"].as_i64() > Some(bytes));
}

#[test]
#[ignore = "needs g++ and binutils"]
fn a_debug_file_is_found_and_its_lack_is_said() {
    let folder = built("g++ -O2 -g size.cpp -o app");
    let folder = folder.path();
    let whole = rows(folder, "function");
    shell(
        folder,
        "objcopy --only-keep-debug app app.dbg; objcopy -g --add-gnu-debuglink=app.dbg app",
    );
    assert_eq!(rows(folder, "function"), whole);

    let said = |file: &str| {
        let output = command("callgrind-import").arg(file).current_dir(folder).output().unwrap();
        String::from_utf8(output.stderr).unwrap()
    };
    assert!(said("app.dbg").contains("holds no linked code"));
    shell(folder, "rm app.dbg");
    assert!(said("app").contains("no debug info"));
    assert_eq!(
        rows(folder, "function")["often"]["self"]["bytes"],
        whole["often"]["inclusive"]["bytes"]
    );

    shell(folder, "strip app");
    assert!(said("app").contains("it is stripped"));
    assert!(rows(folder, "function")[UNNAMED]["self"]["bytes"].as_i64() > Some(100));
}

#[test]
#[ignore = "needs g++"]
fn the_diff_names_the_inlining_that_grew_the_code_and_the_gate_fails() {
    let folder = built("g++ -O2 -g -DCALLED size.cpp -o old; g++ -O2 -g size.cpp -o new");
    let folder = folder.path();
    ours(folder, "callgrind-import old -o old.size");
    ours(folder, "callgrind-import new -o new.size");
    let diff: Value =
        serde_json::from_str(&ours(folder, "callgrind-diff old.size new.size --json")).unwrap();
    let first = &diff["inlining"][0];
    assert_eq!(
        (&first["caller"], &first["new"], &first["line"]),
        (&json!("often"), &json!("inlined"), &json!(18))
    );
    assert!(first["cost"]["new"].as_i64() > first["cost"]["old"].as_i64(), "{first}");
    assert_eq!(diff["method"], "exact");

    let gate = |old, new| {
        let mut diff = command("callgrind-diff");
        diff.args([old, new, "--fail-above", "1%"])
            .current_dir(folder)
            .output()
            .unwrap()
            .status
            .code()
    };
    assert_eq!([gate("old.size", "new.size"), gate("old.size", "old.size")], [Some(1), Some(0)]);
}

#[test]
#[ignore = "needs g++ and valgrind"]
fn size_stands_beside_cost() {
    let folder = built(
        "g++ -O2 -g size.cpp -o app; valgrind -q --tool=callgrind --dump-instr=yes --callgrind-out-file=raw ./app",
    );
    let folder = folder.path();
    ours(folder, "callgrind-inline raw -o cost");
    shell(
        folder,
        "mkdir copy other; cp app copy; cp app renamed; g++ -O1 -g size.cpp -o other/app",
    );
    for binary in ["app", "copy/app", "renamed"] {
        ours(folder, &format!("callgrind-import {binary} -o size"));
        let report: Value =
            serde_json::from_str(&ours(folder, "callgrind-report size cost --json")).unwrap();
        let functions = report["functions"].as_array().unwrap();
        let row = |name| functions.iter().find(|it| it["name"] == name).unwrap();
        let has = |name| ["bytes", "Ir"].map(|it| row(name)["inclusive"][it].as_i64() > Some(0));
        assert_eq!([has("often"), has("never")], [[true, true], [true, false]], "{binary}");
    }

    ours(folder, "callgrind-import other/app -o size");
    let refused = command("callgrind-report").args(["size", "cost"]).current_dir(folder).output();
    let message = String::from_utf8(refused.unwrap().stderr).unwrap();
    assert!(
        message.contains("other/app, which is not known to be the build that ran"),
        "{message}"
    );
}

#[test]
#[ignore = "needs g++ and valgrind"]
fn every_function_that_ran_has_a_size_however_valgrind_spells_it() {
    for contexts in ["", "--separate-callers=100"] {
        let folder = built(&format!(
            "g++ -O2 -DCALLED -g size.cpp -o app
             valgrind -q --tool=callgrind --dump-instr=yes {contexts} --callgrind-out-file=raw ./app"
        ));
        let folder = folder.path();
        assert!(fs::read_to_string(folder.join("raw")).unwrap().contains("unsigned int scramble<"));
        ours(folder, "callgrind-inline raw -o cost");
        ours(folder, "callgrind-import app -o size");
        let report: Value =
            serde_json::from_str(&ours(folder, "callgrind-report size cost --json")).unwrap();
        let ran = report["functions"].as_array().unwrap().iter().filter(|it| {
            it["name"].to_string().contains("scramble") && it["self"]["Ir"].as_i64() > Some(0)
        });
        let have_size = Vec::from_iter(ran.map(|it| it["self"]["bytes"].as_i64() > Some(0)));
        assert_eq!(have_size, [true], "{contexts}");
    }
}

#[test]
fn a_damaged_program_never_causes_a_panic() {
    let whole = fs::read(fixture("toolkit/checksum")).unwrap();
    assert!(piped(&mut command("callgrind-import"), &whole).status.success());
    // The headers are at both ends of the file.
    let ends = (4..400).chain(whole.len() - 2400..whole.len()).step_by(7);
    for at in ends {
        let mut damaged = whole.clone();
        damaged[at] ^= 0xf1;
        if let Ok(import) = converters::import(&damaged[..], &Default::default()) {
            assert!(import.stacks.totals().unwrap()[0] <= Some(whole.len() as i64), "{at}");
        }
    }
}
