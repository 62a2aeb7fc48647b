//! Comparisons with Valgrind, callgrind_annotate, objdump and Graphviz.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use inlinegrind_tests::{piped, program, stdout_of};
use regex::Regex;

use crate::Folder;
use crate::views::entry_profile;

const OPTIONS: [&str; 6] = [
    "--dump-line=yes",
    "--dump-instr=yes --collect-jumps=yes",
    "--dump-instr=yes --dump-line=no --cache-sim=yes --branch-sim=yes",
    "--separate-callers=3 --separate-recs=4 --collect-jumps=yes",
    "--separate-threads=yes --combine-dumps=yes --dump-instr=yes",
    "--combine-dumps=yes --dump-before=qsort --dump-instr=yes",
];

fn run(folder: &Folder, program: &str, arguments: &str) -> String {
    stdout_of(Command::new(program).args(arguments.split(' ')).current_dir(folder.path("")))
}

fn with_program() -> Folder {
    let folder = Folder::new();
    fs::copy(program("toolkit/threads.c"), folder.path("threads.c")).unwrap();
    run(&folder, "cc", "-g -O1 -pthread threads.c -o threads");
    folder
}

fn valgrind(folder: &Folder, options: &str, file: &str) {
    run(
        folder,
        "valgrind",
        &format!("-q --tool=callgrind {options} --callgrind-out-file={file} ./threads"),
    );
}

/// The rows of callgrind_annotate's table of functions, without percentages.
fn annotated(folder: &Folder, file: &str) -> BTreeMap<String, String> {
    let text = run(
        folder,
        "callgrind_annotate",
        &format!("--auto=no --show-percs=no --threshold=100 {file}"),
    );
    let row = Regex::new(r"(?m)^([ \d,.]+)  (\S+:.*?)(?: \[[^\]]*\])?$").unwrap();
    let costs =
        |text: &str| text.replace('.', "0").split_whitespace().collect::<Vec<_>>().join(" ");
    row.captures_iter(&text).map(|row| (row[2].to_owned(), costs(&row[1]))).collect()
}

#[test]
#[ignore = "needs valgrind"]
fn compression_changes_no_record() {
    let folder = with_program();
    for options in OPTIONS {
        let records = |compression: &str| {
            valgrind(&folder, &format!("{options} {compression}"), "fresh.out");
            // Elsewhere the threads race, and misses in a cache follow from that.
            let repeatable = if options.contains("cache-sim") { "Ir,Dr,Dw,Bc" } else { "Ir" };
            let functions = "^(fib|compare|msort)";
            folder.stdout(&format!(
                "filter fresh.out --strict --events {repeatable} --function {functions} -o own.out"
            ));
            let text = folder.stdout("fmt --expand own.out");
            let is_record = |line: &&str| !line.starts_with("pid:") && !line.starts_with("desc:");
            text.lines().filter(is_record).collect::<Vec<_>>().join("\n")
        };
        let plain = records("--compress-strings=no --compress-pos=no");
        assert!(plain.contains("cfn=fib'2"), "{options}");
        for compression in ["--compress-strings=yes --compress-pos=yes", "--compress-mangled=yes"] {
            assert_eq!(records(compression), plain, "{options} {compression}");
        }
    }
}

#[test]
#[ignore = "needs valgrind"]
fn callgrind_annotate_sees_the_same_self_costs_after_fmt() {
    let folder = with_program();
    for options in &OPTIONS[..5] {
        valgrind(&folder, options, "fresh.out");
        folder.stdout("fmt fresh.out --strict -o canonical.out");
        let before = annotated(&folder, "fresh.out");
        assert!(before.len() > 100, "{options}");
        assert_eq!(annotated(&folder, "canonical.out"), before, "{options}");
    }
}

#[test]
#[ignore = "needs objdump and aarch64-linux-gnu-objdump"]
fn instructions_start_where_objdump_says() {
    let folder = Folder::new();
    let address = Regex::new(r"(?m)^ +([0-9a-f]+):\t").unwrap();
    for (binary, objdump) in
        [("checksum", "objdump"), ("checksum-aarch64", "aarch64-linux-gnu-objdump")]
    {
        for function in ["digest", "depth", "_start"] {
            let dump = run(
                &folder,
                objdump,
                &format!("--no-show-raw-insn --disassemble={function} {binary}"),
            );
            let theirs: Vec<_> = address
                .captures_iter(&dump)
                .map(|row| u64::from_str_radix(&row[1], 16).unwrap())
                .collect();
            folder.write("entry.out", entry_profile(&folder, binary, function));
            let listing = &folder.json(&format!("report entry.out --asm {function}"))["copies"][0]
                ["instructions"];
            let ours: Vec<_> = listing
                .as_array()
                .unwrap()
                .iter()
                .map(|row| row["address"].as_u64().unwrap())
                .collect();
            assert_eq!(ours, theirs, "{function} in {binary}");
        }
    }
}

#[test]
#[ignore = "needs graphviz"]
fn graphviz_renders_names_as_text() {
    let folder = Folder::new();
    let rendered =
        piped(Command::new("dot").arg("-Tsvg"), folder.stdout("report names.out --graph"));
    assert_eq!((rendered.status.code(), &rendered.stderr[..]), (Some(0), &[][..]));
    let svg = String::from_utf8(rendered.stdout).unwrap();
    assert!(
        svg.contains(r">say &quot;a; b&quot; \N &amp;lt; \u{1b}]0;title\u{7}\u{9b}</text>"),
        "{svg}"
    );
}
