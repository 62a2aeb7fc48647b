//! The findings that come from machine code.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;

use callgrind_fmt::{Grouping, Reader, Summary};
use serde_json::{Value, json};

use crate::faults::{Fault, faults};
use crate::workshop::Workshop;

/// Fixed sizes make the misses the same on every machine.
const CACHES: &str = "--cache-sim=yes --I1=32768,8,64 --D1=16384,4,64 --LL=8388608,16,64";

fn built(source: &str, compiler: &str) -> Workshop {
    let shop = Workshop::with(&[source, "cases.h"]);
    shop.shell(&format!("{compiler} -g {source} -o app"));
    shop
}

fn from_machine_code(shop: &Workshop) -> Vec<Value> {
    let mut findings = shop.findings("");
    findings.retain(|finding| finding["evidence"][0] == "machine code");
    findings
}

fn is_in(finding: &Value, function: &str) -> bool {
    finding["function"].to_string().contains(function)
}

/// The events that a kind's remedy has to lower. A remedy that only saves time has none, and is
/// measured by `bench/remedies.sh`.
fn events_of(kind: &str) -> &'static [&'static str] {
    match kind {
        "division" | "dependency_chain" | "atomic" | "false_sharing" => &[],
        "stride" | "pointer_chase" => &["D1mr", "D1mw"],
        "spill" => &["Dr", "Dw"],
        _ => &["Ir"],
    }
}

fn cost(shop: &Workshop, function: &str, events: &[&str]) -> i64 {
    let (profile, _) = Reader::new().read(shop.read("profile").as_bytes()).unwrap();
    let summary = Summary::new(&profile, Grouping::Function).unwrap();
    let entry = summary.entries().iter().find(|it| it.name.to_str().contains(function));
    let values = profile.events().iter().zip(&entry.expect(function).inclusive);
    values.filter(|(event, _)| events.contains(&&*event.name)).map(|it| it.1.unwrap()).sum()
}

/// What is wrong with the findings for `source`. The first finding of each marked line has to be
/// its fault, and the remedy has to remove it.
fn failures(shop: &Workshop, source: &str, skipped: &[&str]) -> Vec<String> {
    let (findings, text) = (from_machine_code(shop), shop.read(source));
    let faults = faults(&text);
    assert!(faults.len() > skipped.len());
    let mut failures = Vec::new();
    for Fault { name, line, kind, remedy } in faults.iter().filter(|it| !skipped.contains(&it.name))
    {
        let first = findings.iter().find(|finding| finding["line"] == *line);
        if !first.is_some_and(|it| it["kind"] == *kind && it["remedy"].to_string().contains(remedy))
        {
            failures.push(format!("{name}: line {line} has {}", json!(first)));
        }
        let mut after = findings.iter().filter(|it| is_in(it, &format!("fixed_{name}")));
        if let Some(stayed) = after.find(|finding| finding["kind"] == *kind) {
            failures.push(format!("{name}: the finding stays: {stayed}"));
        }
    }
    failures
}

#[track_caller]
fn check(source: &str, compiler: &str, skipped: &[&str]) {
    let shop = built(source, compiler);
    shop.measure(CACHES);
    let mut failures = failures(&shop, source, skipped);
    let findings = from_machine_code(&shop);
    failures.extend(findings.iter().filter(|it| is_in(it, "alike_")).map(Value::to_string));
    for Fault { name, kind, .. } in faults(&shop.read(source)) {
        let events = events_of(kind);
        if !skipped.contains(&name) && !events.is_empty() {
            let [before, after] =
                ["slow", "fixed"].map(|it| cost(&shop, &format!("{it}_{name}"), events));
            if after >= before {
                failures.push(format!("{name}: {events:?} goes from {before} to {after}"));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
#[ignore = "needs gcc and valgrind"]
fn each_remedy_works_with_gcc() {
    check("code.c", "gcc -O3", &[]);
}

#[test]
#[ignore = "needs clang and valgrind"]
fn each_remedy_works_with_clang() {
    // clang vectorises these as they stand.
    check("code.c", "clang-19 -O2 -gdwarf-4", &["total", "clip", "leaky"]);
}

#[test]
#[ignore = "needs g++ and valgrind"]
fn each_remedy_works_in_cpp() {
    check("code.cpp", "g++ -O3", &[]);
}

#[test]
#[ignore = "needs valgrind"]
fn each_remedy_works_in_rust() {
    check("code.rs", "rustc --edition 2021 -O", &[]);
}

#[test]
#[ignore = "needs gcc and valgrind"]
fn only_neighbouring_variables_of_different_threads_are_falsely_shared() {
    let shop = built("sharing.c", "gcc -O2 -pthread");
    shop.shell("valgrind -q --tool=callgrind --dump-instr=yes --separate-threads=yes --combine-dumps=yes --callgrind-out-file=raw ./app");
    shop.ours("callgrind-inline raw -o profile");
    assert_eq!(failures(&shop, "sharing.c", &[]), [""; 0]);
    let findings = from_machine_code(&shop);
    let shared = findings.iter().find(|finding| is_in(finding, "alike_shared")).unwrap();
    assert_eq!(shared["kind"], "atomic");
}

#[test]
#[ignore = "needs gcc, clang and valgrind"]
fn each_flag_that_is_advised_works() {
    let no_optimisation = "-DATTRIBUTE='__attribute__((optimize(0)))'";
    for (before, kind, remedy, after) in [
        ("gcc -O0", "unoptimized", "with -O2", "gcc -O2"),
        ("clang-19 -O0 -gdwarf-4", "unoptimized", "with -O2", "clang-19 -O2 -gdwarf-4"),
        (&format!("gcc -O2 {no_optimisation}"), "unoptimized", "remove the pragma", "gcc -O2"),
        ("gcc -O2", "scalar_loop", "with -O3", "gcc -O3"),
        ("gcc -O3 -fno-tree-vectorize", "scalar_loop", "without -fno-tree-vectorize", "gcc -O3"),
        ("gcc -O3 -DROOTS", "scalar_loop", "-fno-math-errno", "gcc -O3 -DROOTS -fno-math-errno"),
    ] {
        let [(slow, found), (fast, left)] = [before, after].map(|compiler| {
            let shop = built("flags.c", &format!("{compiler} -Wl,--no-as-needed -lm"));
            shop.measure("");
            (cost(&shop, "work", &["Ir"]), from_machine_code(&shop))
        });
        assert_eq!(found[0]["kind"], kind, "{before}");
        assert!(found[0]["remedy"].to_string().contains(remedy), "{before}: {}", found[0]);
        assert!(left.iter().all(|finding| finding["kind"] != kind), "{after}: {}", json!(left));
        assert!(fast < slow, "{after}");
    }
}

#[test]
#[ignore = "needs gcc and valgrind"]
fn an_optimised_function_is_not_blamed_for_the_library_that_it_calls() {
    let shop = Workshop::with(&["mixed.c"]);
    let [(slow, found), (fast, left)] = ["-O0", "-O2"].map(|level| {
        shop.build_and_measure(&format!(
            "gcc {level} -DLIBRARY -c mixed.c -o library.o; gcc -O2 -g mixed.c library.o -o app"
        ));
        (shop.total(), from_machine_code(&shop))
    });
    assert_eq!(found[0]["summary"], "this calls checksum, which was built without optimisation");
    assert!(found[0]["remedy"].to_string().contains("all files and libraries with -O2"));
    assert!(fast < slow && left.iter().all(|finding| finding["kind"] != "unoptimized"));
}

#[test]
#[ignore = "needs valgrind"]
fn a_debug_build_of_rust_is_unoptimized_before_anything_else() {
    let shop = built("code.rs", "rustc --edition 2021");
    shop.shell("valgrind -q --tool=callgrind --dump-instr=yes --callgrind-out-file=raw ./app slow_rows 4 64");
    shop.ours("callgrind-inline raw -o profile");
    let first = &shop.findings("")[0];
    assert!(first["kind"] == "unoptimized" && is_in(first, "slow_rows"), "{first}");
    assert!(first["remedy"].to_string().contains("--release"));
}

/// Counts the instructions of an AArch64 `app` into `profile`, from the emulator's log.
fn emulate(shop: &Workshop, arguments: &str) {
    shop.shell(&format!("qemu-aarch64 -singlestep -d exec,nochain -D log ./app {arguments}"));
    let log = shop.read("log");
    let mut counts = BTreeMap::<_, u64>::new();
    // A line is `Trace 0: HOST [BASE/ADDRESS/FLAGS/FLAGS] SYMBOL`.
    for line in log.lines() {
        let (symbol, address) = (line.rsplit(' ').next().unwrap(), line.split('/').nth(1).unwrap());
        *counts.entry((symbol, address)).or_default() += 1;
    }
    let mut text = format!("positions: instr\nevents: Ir\nob={}/app\n", shop.path().display());
    for ((symbol, address), count) in counts.into_iter().filter(|it| !it.0.0.is_empty()) {
        writeln!(text, "fn={symbol}\n0x{address} {count}").unwrap();
    }
    fs::write(shop.path().join("raw"), text).unwrap();
    shop.ours("callgrind-inline raw -o profile");
}

#[test]
#[ignore = "needs a cross compiler and qemu"]
fn each_remedy_works_on_aarch64() {
    let shop = built("code.c", "aarch64-linux-gnu-gcc -O3 -march=armv8.1-a -static -DSIDE=64");
    emulate(&shop, "");
    // The log has no cache misses, and we make no calls of it.
    assert_eq!(failures(&shop, "code.c", &["pointers", "apply", "sort"]), [""; 0]);
    let findings = from_machine_code(&shop);
    assert_eq!(findings.iter().find(|it| is_in(it, "alike_") || it["kind"] == "unoptimized"), None);

    // Without its callee, the call is one instruction, which stands out only in a run of its own.
    emulate(&shop, "slow_apply 1");
    let findings = from_machine_code(&shop);
    assert!(findings.iter().any(|it| is_in(it, "slow_apply") && it["kind"] == "indirect_call"));
}
