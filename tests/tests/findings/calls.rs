//! The remedies for calls that were not inlined.

use serde_json::Value;

use crate::workshop::Workshop;

const GCC: &str = "gcc -O2 -g -fopt-info-inline-all=log";
const CLANG: &str = "2>log clang-19 -O2 -gdwarf-4 -Rpass=inline -Rpass-missed=inline";
const RUSTC: &str = "2>log rustc -O -g -Ccodegen-units=1 -Cremark=inline calls.rs";
const ALWAYS: &str = "-DMARK='static inline __attribute__((always_inline))'";
const TWO_FILES: &str = "-DONLY_CALLER calls.c callee.c";

fn shop() -> Workshop {
    let shop = Workshop::with(&["calls.c", "calls.rs"]);
    shop.shell("(echo '#undef ONLY_CALLER'; echo '#define ONLY_CALLEE'; cat calls.c) >callee.c");
    shop
}

/// The finding about the call to `mix` in a build with these `arguments`, and that build's cost.
fn call_of_mix(shop: &Workshop, compiler: &str, arguments: &str) -> (Option<Value>, i64) {
    shop.build_and_measure(&format!("rm -f log; {compiler} {arguments} -o app"));
    let has_log = shop.path().join("log").metadata().is_ok_and(|log| log.len() > 0);
    let mut findings = shop.findings(if has_log { "--decisions log" } else { "" }).into_iter();
    let is_it =
        |it: &Value| it["kind"] == "not_inlined" && it["summary"].to_string().contains("mix");
    (findings.find(is_it), shop.total())
}

/// Each way is some words of the remedy, and the arguments that follow them. `FLAG` stands for the
/// rest of the remedy after the words.
#[track_caller]
fn check(compiler: &str, arguments: &str, ways: &[(&str, &str)]) {
    let shop = shop();
    let (found, before) = call_of_mix(&shop, compiler, arguments);
    let remedy = found.expect("no finding")["remedy"].as_str().unwrap().to_owned();
    for (words, mended) in ways {
        let (_, flag) = remedy.split_once(words).unwrap_or_else(|| panic!("{words}: {remedy}"));
        let (left, after) = call_of_mix(&shop, compiler, &mended.replace("FLAG", flag));
        assert_eq!(left, None, "{words}");
        assert!(after < before, "{words}: {before} to {after}");
    }
}

#[test]
#[ignore = "needs gcc, clang and valgrind"]
fn a_large_callee() {
    let always = ("always_inline", &*format!("-DLARGE {ALWAYS} calls.c"));
    let large = "-DLARGE -fno-partial-inlining calls.c";
    check(GCC, large, &[always, ("raise ", &format!("{large} FLAG=1000"))]);
    check(CLANG, "-DLARGE calls.c", &[always, ("use ", "-DLARGE calls.c FLAG")]);
}

#[test]
#[ignore = "needs gcc, clang and valgrind"]
fn an_attribute_in_the_way() {
    for compiler in [GCC, CLANG] {
        for attribute in ["noinline", "weak"] {
            let marked = format!("-DMARK='__attribute__(({attribute}))' calls.c");
            check(compiler, &marked, &[(&format!("remove its {attribute}"), "calls.c")]);
        }
    }
}

#[test]
#[ignore = "needs gcc and valgrind"]
fn a_callee_in_another_file() {
    let header = ("in a header", "-DMARK='static inline' calls.c");
    check(GCC, TWO_FILES, &[header, ("-flto", &format!("-flto {TWO_FILES}"))]);
    check("gcc -O2 -g", TWO_FILES, &[header]);
}

#[test]
#[ignore = "needs gcc and valgrind"]
fn a_callee_that_could_be_replaced_or_has_other_options() {
    let ways = ["-fno-semantic-interposition", "-fvisibility=hidden"];
    let mended = ways.map(|flag| format!("-fPIC {flag} calls.c"));
    check(GCC, "-fPIC calls.c", &[(ways[0], &mended[0]), (ways[1], &mended[1])]);
    let other = r#"-DMARK='__attribute__((optimize("trapv")))' calls.c"#;
    check(GCC, other, &[("the same options", "calls.c")]);
}

#[test]
#[ignore = "needs valgrind"]
fn a_callee_in_rust() {
    check(RUSTC, "--cfg never", &[("remove its #[inline(never)]", "")]);
    let always = ("#[inline(always)]", "--cfg large --cfg always");
    check(RUSTC, "--cfg large", &[always, ("use ", "--cfg large FLAG")]);
}

#[test]
#[ignore = "needs gcc and valgrind"]
fn a_call_that_does_much_work_is_no_finding() {
    let shop = Workshop::with(&["brighten.c"]);
    shop.build_and_measure(&format!("{GCC} -O3 -DLOCALS brighten.c -o app"));
    assert_eq!(shop.findings("--decisions log"), [Value::Null; 0]);
}
