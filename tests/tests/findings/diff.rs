//! The findings that a comparison names.

use serde_json::{Value, json};

use crate::workshop::Workshop;

/// Measures two builds of `brighten.c`, each with a binary of its own, into `old` and `new`.
fn builds(old: &str, new: &str) -> Workshop {
    let shop = Workshop::with(&["brighten.c"]);
    for (side, flags) in [("old", old), ("new", new)] {
        shop.shell(&format!(
            "mkdir {side}.d; cd {side}.d; sed '{flags}' ../brighten.c >brighten.c
             gcc -O3 -g -fopt-info-all=log brighten.c -o app
             valgrind -q --tool=callgrind --dump-instr=yes --callgrind-out-file=raw ./app"
        ));
        shop.ours(&format!("callgrind-inline {side}.d/raw -o {side}"));
    }
    shop
}

fn findings(shop: &Workshop, arguments: &str) -> Value {
    let json = shop.ours(&format!("callgrind-diff {arguments} --json"));
    serde_json::from_str::<Value>(&json).unwrap()["findings"].clone()
}

const VECTORISED: &str = "s/ifdef LOCALS/if 1/";

#[test]
#[ignore = "needs gcc and valgrind"]
fn a_loop_that_is_no_longer_vectorised_is_named_with_the_reason() {
    let shop = builds(VECTORISED, "");
    let found = findings(&shop, "old new --decisions new.d/log");
    assert_eq!(found[0]["summary"], "this loop is no longer vectorised");
    assert_eq!(found[0]["evidence"], json!(["machine code", "GCC"]));
    assert_eq!((&found[0]["old_cost"], &found[1]), (&json!(0), &Value::Null));

    let sentence = "(brighten.c:10), this loop is no longer vectorised";
    assert!(shop.ours("callgrind-diff old new").contains(sentence));
    assert!(shop.ours("callgrind-diff old new --markdown").contains("no longer vectorised"));
    let new = shop.read("new");
    let mut diff = inlinegrind_tests::command("callgrind-diff");
    let piped = inlinegrind_tests::piped(diff.arg("old").current_dir(shop.path()), new);
    assert!(String::from_utf8_lossy(&piped.stdout).contains(sentence));
    assert_eq!(findings(&shop, "new old"), Value::Null);

    // What the old loop was like is now not known, and must not be claimed.
    shop.shell("rm old.d/app");
    let found = findings(&shop, "old new");
    assert_eq!(found[0]["summary"], "this loop does one byte at a time");
    assert_eq!(found[0]["old_cost"], Value::Null);
}

#[test]
#[ignore = "needs gcc and valgrind"]
fn a_finding_that_only_runs_more_has_grown_and_is_not_new() {
    let shop = builds("", "s/i < 20/i < 40/");
    let found = findings(&shop, "old new");
    assert_eq!(found[0]["summary"], "this loop does one byte at a time");
    assert_eq!(found[0]["cost"].as_i64(), found[0]["old_cost"].as_i64().map(|old| 2 * old));
    assert_eq!(findings(&shop, "old old"), Value::Null);
}
