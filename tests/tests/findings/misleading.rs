//! Costs whose cause is not where it first seems to be.

use serde_json::Value;

use crate::workshop::Workshop;

/// The total of one case of `misleading.c`, and its findings.
fn measure(case: &str, flags: &str) -> (i64, Vec<Value>) {
    let shop = Workshop::with(&["misleading.c"]);
    shop.shell(&format!(
        "gcc -O3 -g {flags} misleading.c -o app && valgrind -q --tool=callgrind --dump-instr=yes \
         --separate-callers=30 --callgrind-out-file=raw ./app {case}"
    ));
    shop.ours("callgrind-inline raw -o profile");
    (shop.total(), shop.findings(""))
}

#[track_caller]
fn first_in(function: &str, case: &str) -> Value {
    let (_, findings) = measure(case, "");
    findings.into_iter().find(|finding| finding["function"] == function).unwrap()
}

#[test]
#[ignore = "needs gcc and valgrind"]
fn a_vector_loop_that_never_runs_does_not_pass_for_a_fix() {
    let finding = first_in("add", "overlap");
    assert_eq!(finding["kind"], "scalar_loop");
    assert!(finding["reason"].to_string().contains("overlaps what it loads"), "{finding}");
    assert_eq!(finding["remedy"], Value::Null);
}

#[test]
#[ignore = "needs gcc and valgrind"]
fn frees_are_not_traced_to_a_line_that_allocates_once() {
    let finding = first_in("frees", "frees");
    assert!(finding["reason"].to_string().contains("allocated elsewhere"), "{finding}");
}

#[test]
#[ignore = "needs gcc, valgrind and libc6-dbg"]
fn a_line_is_not_blamed_for_the_blocks_that_malloc_merges_below_it() {
    let finding = first_in("large_block", "merges");
    assert_eq!(finding["summary"], "malloc merges small blocks that were freed before");
    assert_eq!(finding["remedy"], Value::Null);
}

#[test]
#[ignore = "needs gcc and valgrind"]
fn the_atomic_operation_in_fwrite_is_the_lock_of_its_file() {
    let lock = |findings: Vec<Value>| findings.into_iter().find(|it| it["kind"] == "lock");
    let (slow, found) = measure("writes", "");
    let (fast, left) = measure("writes", "-DWRITE=fwrite_unlocked");
    assert!(lock(found).unwrap()["remedy"].to_string().contains("fwrite_unlocked"));
    assert_eq!(lock(left), None);
    assert!(fast < slow);
}

#[test]
#[ignore = "needs g++ and valgrind"]
fn a_static_function_is_known_to_take_its_argument_by_value() {
    let shop = Workshop::with(&[]);
    shop.shell(&format!(
        "sed 's/^bool is_common/__attribute__((noinline)) static &/' {} >words.cc
         g++ -O2 -g words.cc -o app
         valgrind -q --tool=callgrind --dump-instr=yes --separate-callers=30 \
             --callgrind-out-file=raw ./app /usr/share/common-licenses/GPL-3",
        inlinegrind_tests::root().join("example/words.cc").display()
    ));
    shop.ours("callgrind-inline raw -o profile");
    assert_eq!(shop.findings("")[0]["summary"], "this copies a vector as an argument");
}
