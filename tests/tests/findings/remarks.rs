//! The compilers' reasons, and the ways to get them and to pass them on.

use std::fs;

use serde_json::{Value, json};

use crate::workshop::Workshop;

const CLANG: &str = "clang-19 -O2 -gdwarf-4";
/// The line of `brighten.c` that is slow.
const LOOP: u32 = 10;

fn built(compiler: &str) -> Workshop {
    let shop = Workshop::with(&["brighten.c"]);
    shop.build_and_measure(&format!("{compiler} brighten.c -o app"));
    shop
}

#[track_caller]
fn only(findings: Vec<Value>) -> Value {
    assert_eq!(findings.len(), 1, "{}", json!(findings));
    assert_eq!((&findings[0]["kind"], &findings[0]["line"]), (&json!("scalar_loop"), &json!(LOOP)));
    findings[0].clone()
}

#[test]
#[ignore = "needs gcc, clang and valgrind"]
fn each_log_adds_its_reason_to_the_loop() {
    for (compiler, name, reason) in [
        ("gcc -O3 -g -fopt-info-all=log", "GCC", "number of turns"),
        (
            &format!("2>log {CLANG} '-Rpass-missed=.*' '-Rpass-analysis=.*'"),
            "clang",
            "again each turn",
        ),
        (
            &format!("{CLANG} -foptimization-record-file=log"),
            "clang",
            "store or call at brighten.c:10",
        ),
    ] {
        let finding = only(built(compiler).findings("--decisions log"));
        assert_eq!(finding["evidence"], json!(["machine code", name]));
        assert!(finding["reason"].to_string().contains(reason), "{finding}");
    }
}

#[test]
#[ignore = "needs clang and valgrind"]
fn without_the_binary_a_remark_has_a_remedy_that_works() {
    let [slow, mended] = ["", "-DLOCALS"].map(|flag| {
        let shop = built(&format!("{CLANG} {flag} -foptimization-record-file=log"));
        shop.shell("rm app");
        shop
    });
    let finding = only(slow.findings("--decisions log"));
    assert_eq!(finding["evidence"], json!(["clang"]));
    assert!(finding["remedy"].to_string().contains("to locals"));
    assert_eq!(mended.findings("--decisions log"), [Value::Null; 0]);
    assert!(mended.total() < slow.total());
}

#[test]
#[ignore = "needs clang and valgrind"]
fn hot_files_are_compiled_again_without_a_trace_and_their_remarks_can_be_kept() {
    let shop = built(CLANG);
    let unit = |file: &str| {
        let command = format!("{CLANG} -MD -MF {file}.d -c {file} -o {file}.o");
        json!({"directory": shop.path(), "file": file, "command": command})
    };
    // The cold file does not exist, so compiling it would give a warning.
    let database = json!([unit("cold.c"), unit("brighten.c")]).to_string();
    fs::write(shop.path().join("compile_commands.json"), database).unwrap();
    let files = shop.shell("ls -R");

    let finding = only(shop.findings("--compile-commands . --strict"));
    assert_eq!(finding["evidence"], json!(["machine code", "clang"]));
    assert_eq!(shop.shell("ls -R"), files);

    shop.ours("callgrind-why profile --compile-commands . --embed -o profile");
    assert_eq!(only(shop.findings("")), finding);
}

#[test]
#[ignore = "needs gcc and valgrind"]
fn an_editor_gets_one_line_for_each_finding() {
    let shop = built("gcc -O3 -g");
    let output = shop.ours("callgrind-why profile --quickfix");
    let [line] = output.lines().collect::<Vec<_>>()[..] else { panic!("{output}") };
    let (place, message) = line.split_once(": warning: ").unwrap();
    let (place, column) = place.rsplit_once(':').unwrap();
    assert!(place.ends_with(&format!("/brighten.c:{LOOP}")) && column.parse::<u32>().is_ok());
    assert!(message.contains("; try: copy the bounds") && message.ends_with("[scalar_loop]"));
}
