//! The findings that come from the library code below a line.

use std::fs;

use inlinegrind_tests::built;
use serde_json::Value;

use crate::faults::{Fault, faults};
use crate::workshop::Workshop;

/// Checks that each fault is found with its remedy, that the remedy removes the finding and lowers
/// the cost, and that the look-alikes get no finding.
fn check(source: &str, compiler: &str, valgrind_flags: &str) {
    let shop = Workshop::with(&[source]);
    shop.shell(&format!("{compiler} {source} -o app"));
    shop.measure(valgrind_flags);
    let mut findings = shop.findings("");
    findings.retain(|finding| finding["evidence"][0] == "stacks");
    let is_in =
        |finding: &Value, function: &str| finding["function"].to_string().contains(function);

    let text = shop.read(source);
    let faults = faults(&text);
    assert!(faults.len() > 5);
    let twins = |fault: &Fault| ["slow", "fixed"].map(|it| format!("{it}_{}", fault.name));
    let costs = shop.costs(&faults.iter().flat_map(twins).collect::<Vec<_>>());
    let mut failures = Vec::new();
    for (Fault { name, line, kind, remedy }, costs) in faults.iter().zip(costs.chunks(2)) {
        let on_line: Vec<_> = findings.iter().filter(|finding| finding["line"] == *line).collect();
        let is_right =
            |it: &&&Value| it["kind"] == *kind && it["remedy"].to_string().contains(remedy);
        let Some(found) = on_line.iter().find(is_right) else {
            failures.push(format!("{name}: line {line} has only {}", serde_json::json!(on_line)));
            continue;
        };
        let mut after = findings.iter().filter(|it| is_in(it, &format!("fixed_{name}")));
        if let Some(stayed) = after.find(|it| it["remedy"] == found["remedy"]) {
            failures.push(format!("{name}: the finding stays: {stayed}"));
        }
        if costs[1] >= costs[0] {
            failures.push(format!("{name}: the cost goes from {} to {}", costs[0], costs[1]));
        }
    }
    failures.extend(findings.iter().filter(|it| is_in(it, "alike_")).map(Value::to_string));
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
#[ignore = "needs gcc and valgrind"]
fn c() {
    check("library.c", "gcc -O2 -g", "");
}

#[test]
#[ignore = "needs g++ and valgrind"]
fn libstdcxx() {
    check("library.cpp", "g++ -std=c++17 -O2 -g", "");
}

#[test]
#[ignore = "needs clang-19, libc++ and valgrind"]
fn libcxx() {
    check(
        "library.cpp",
        "clang++-19 -std=c++17 -stdlib=libc++ -O2 -gdwarf-4",
        "--separate-callers=30",
    );
}

#[test]
#[ignore = "needs valgrind"]
fn rust() {
    // The workspace depends on the crate that a remedy names, so Cargo has built it.
    let libraries = fs::read_dir(built().join("deps")).unwrap().map(|entry| entry.unwrap().path());
    let mut libraries = libraries.map(|path| path.display().to_string());
    let hasher = libraries.find(|it| it.contains("/librustc_hash-") && it.ends_with(".rlib"));
    let rustc = format!("rustc --edition 2021 -O -g --extern 'rustc_hash={}'", hasher.unwrap());
    check("library.rs", &rustc, "--separate-callers=30");
}
