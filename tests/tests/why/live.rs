//! The real compilers, run now. These assert only what cannot vary from run to run.

use std::collections::HashSet;
use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use inlinegrind_tests::{command, program, stdout_of};
use serde_json::Value;
use tempfile::TempDir;

use crate::{java_paths, read, sites, why};

/// Runs a tool in `folder`, with all that it prints going to the file `log` there.
fn run(folder: &Path, log: &str, tool: &str, arguments: &str) {
    let log = File::create(folder.join(log)).unwrap();
    let mut command = Command::new(tool);
    command.current_dir(folder).args(arguments.split_whitespace());
    let status = command.stdout(log.try_clone().unwrap()).stderr(log).status().unwrap();
    assert!(status.success(), "{command:?}");
}

fn folder_with(source: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::copy(program("why").join(source), folder.path().join(source)).unwrap();
    folder
}

fn explain(folder: &Path, converter: &str, input: &str, log: &str) -> Vec<Value> {
    stdout_of(command(converter).current_dir(folder).args([input, "-o", "profile"]));
    sites(why(["profile", "--decisions", log]).current_dir(folder))
}

#[track_caller]
fn assert_big_is_first(sites: &[Value], reason: &str) {
    let top = sites.iter().find(|site| site["outcome"] == "called").unwrap();
    assert!(top["callee"].to_string().contains("big"), "{top}");
    assert!(top["messages"].to_string().contains(reason), "{top}");
}

/// Where a JIT's samples fall varies, so its log is checked alone. Fixtures check the join.
#[track_caller]
fn assert_big_has_reason(log: &Path, reason: &str) {
    let (trees, _) = read(fs::read(log).unwrap());
    let calls = trees.iter().flat_map(|tree| &tree.calls).filter(|it| it.callee.contains("big"));
    let reasons = Vec::from_iter(calls.filter_map(|call| call.reason()));
    assert!(reasons.iter().any(|found| found.contains(reason)), "{reasons:?}");
}

fn native(source: &str, compiler: &str, flags: &str, reason: &str) -> Vec<Value> {
    let folder = folder_with(source);
    run(folder.path(), "log", compiler, &format!("{flags} {source} -o hot"));
    let valgrind = "--tool=callgrind --dump-instr=yes --callgrind-out-file=raw ./hot 20000";
    run(folder.path(), "out", "valgrind", valgrind);
    let sites = explain(folder.path(), "callgrind-inline", "raw", "log");
    assert_big_is_first(&sites, reason);
    sites
}

#[test]
#[ignore = "needs g++ and valgrind"]
fn gcc() {
    let sites = native("hot.cpp", "g++", "-O2 -gdwarf-4 -fopt-info-inline-all", "limit reached");
    let hook = sites.iter().find(|site| site["callee"] == "negate").unwrap();
    assert_eq!(hook["note"], "no decision recorded: the call is indirect");
}

#[test]
#[ignore = "needs clang-19 and valgrind"]
fn clang() {
    native(
        "hot.cpp",
        "clang++-19",
        "-O2 -gdwarf-4 -Rpass=inline -Rpass-missed=inline",
        "too costly",
    );
}

#[test]
#[ignore = "needs valgrind"]
fn rustc() {
    native("hot.rs", "rustc", "-O -g -Cremark=inline", "too costly");
}

/// The profile names the callee as no demangler would, so only its symbol can join it.
#[test]
#[ignore = "needs clang-19 and valgrind"]
fn a_call_is_joined_by_its_linkage_name() {
    let folder = folder_with("generic.cpp");
    let flags = "-std=c++20 -O2 -gdwarf-4 -Rpass=inline -Rpass-missed=inline generic.cpp -o hot";
    run(folder.path(), "log", "clang++-19", flags);
    let valgrind = "--tool=callgrind --dump-instr=yes --callgrind-out-file=raw ./hot";
    run(folder.path(), "out", "valgrind", valgrind);
    let raw = fs::read_to_string(folder.path().join("raw")).unwrap();
    fs::write(folder.path().join("raw"), raw.replace("scramble", "shuffles")).unwrap();

    let sites = sites(why(["raw", "--decisions", "log"]).current_dir(folder.path()));
    let site = sites.iter().find(|site| site["callee"].to_string().contains("shuffles")).unwrap();
    assert_eq!((&site["joined_by"], &site["note"]), (&"position".into(), &Value::Null), "{site}");
    assert!(site["reason"].to_string().contains("noinline"), "{site}");
}

#[test]
#[ignore = "needs a JDK"]
fn hotspot() {
    let folder = folder_with("Hot.java");
    run(folder.path(), "out", "javac", "Hot.java");
    let flags =
        "-Xbatch -XX:+UnlockDiagnosticVMOptions -XX:+PrintCompilation -XX:+PrintInlining Hot 40000";
    run(folder.path(), "log", "java", flags);
    assert_big_has_reason(&folder.path().join("log"), "hot method too big");
}

#[test]
#[ignore = "needs node"]
fn v8() {
    let folder = folder_with("hot.js");
    let flags = "--trace-turbo-inlining --no-maglev --no-concurrent-recompilation hot.js 20000";
    run(folder.path(), "log", "node", flags);
    assert_big_has_reason(&folder.path().join("log"), "the default limit is 460 bytes");
}

/// javac makes the JVM compile thousands of sites, and the XML of the same run says where each one
/// belongs. With `-Xbatch`, one compilation runs at a time, so no thread can tear another's lines.
#[test]
#[ignore = "needs a JDK"]
fn a_long_text_log_agrees_with_the_xml() {
    let folder = folder_with("Hot.java");
    let flags = "-Xbatch -XX:+UnlockDiagnosticVMOptions -XX:+PrintCompilation -XX:+PrintInlining \
                 -XX:+LogCompilation -XX:LogFile=xml -m jdk.compiler/com.sun.tools.javac.Main Hot.java";
    run(folder.path(), "text", "java", flags);
    let paths = |log| java_paths(&read(fs::read(folder.path().join(log)).unwrap()).0);
    let truth: HashSet<_> = paths("xml").into_iter().collect();
    let mut text = paths("text");
    assert!(text.len() > 1000, "{}", text.len());
    // The XML files the target of a method handle under the handle's own site.
    text.retain(|path| {
        !truth.contains(path) && !path.contains("linkTo") && !path.contains("invoke")
    });
    assert_eq!(text, [""; 0]);
}
