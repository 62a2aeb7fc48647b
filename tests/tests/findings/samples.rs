//! The findings that need samples. Those of time are constructed, so that they fall where we say.

use std::fs;

use serde_json::{Value, json};

use crate::workshop::Workshop;

/// The findings for `skid.cpp`, if the instructions from the first one of `function` that starts with
/// `slow` on have these numbers of samples.
fn sampled(function: &str, slow: &str, samples: &[u32]) -> Vec<Value> {
    let shop = Workshop::with(&["skid.cpp"]);
    shop.shell("g++ -O2 -g skid.cpp -o app");
    let listing = shop.shell(&format!("objdump --no-show-raw-insn --disassemble={function} app"));
    let instructions = listing.lines().filter_map(|line| line.trim().split_once(":\t"));
    let from_slow = instructions.skip_while(|(_, text)| !text.starts_with(slow));
    let costs = from_slow.zip(samples).filter(|(_, count)| **count > 0);
    let costs =
        String::from_iter(costs.map(|((address, _), count)| format!("0x{address} {count}\n")));
    let folder = shop.path().display();
    let text =
        format!("positions: instr\nevents: Samples\nob={folder}/app\nfn={function}\n{costs}");
    fs::write(shop.path().join("raw"), text).unwrap();
    shop.ours("callgrind-inline raw -o profile");
    shop.findings("")
}

fn kinds_and_costs(findings: &[Value]) -> Value {
    findings.iter().map(|it| json!([it["kind"], it["cost"]])).collect()
}

#[test]
#[cfg(target_arch = "x86_64")]
#[ignore = "needs g++ and objdump"]
fn a_division_has_the_samples_of_the_lookup_that_waits_for_it() {
    let findings = sampled("tally", "div", &[0, 40, 960]);
    assert_eq!(kinds_and_costs(&findings), json!([["division", 1000]]));
    assert!(findings[0]["reason"].to_string().contains("larger than the caches"));
}

#[test]
#[cfg(target_arch = "x86_64")]
#[ignore = "needs g++ and objdump"]
fn the_atomic_of_a_shared_ptr_is_a_count_of_references() {
    let findings = sampled("share", "lock", &[0, 1000]);
    assert_eq!(kinds_and_costs(&findings), json!([["refcount", 1000]]));
}

#[test]
#[ignore = "needs gcc and perf"]
fn memory_that_is_reused_faults_once() {
    let [fresh, reused] = ["", "-DREUSE"].map(|flag| {
        let shop = Workshop::with(&["pages.c"]);
        shop.shell(&format!("gcc -O2 -g {flag} pages.c -o app"));
        shop.shell("perf record -q -N -e page-faults -c 1 -o perf.data ./app");
        shop.ours("perf-callgrind perf.data -o profile");
        shop.findings("").swap_remove(0)
    });
    assert_eq!((&fresh["kind"], &fresh["function"]), (&json!("page_fault"), &json!("draw")));
    assert!(fresh["remedy"].to_string().contains("allocate it once"));
    assert!(reused["cost"].as_i64().unwrap() * 4 < fresh["cost"].as_i64().unwrap());
}

#[test]
#[ignore = "needs g++ and valgrind"]
fn a_callee_without_a_sample_is_still_named_for_the_copy_of_its_argument() {
    for inlining in ["noinline", "always_inline"] {
        let shop = Workshop::with(&["argument.cpp"]);
        shop.shell(&format!("g++ -O2 -g -DINLINING={inlining} argument.cpp -o app"));
        shop.measure("--separate-callers=30");
        shop.ours("callgrind-filter profile --ignore ^first -o unseen");
        shop.shell("mv unseen profile");
        assert!(!shop.read("profile").contains("first("));
        let remedy = &shop.findings("")[0]["remedy"];
        assert_eq!(remedy, "let first take the vector by const reference", "{inlining}");
    }
}
