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
    let hook = sites.iter().find(|site| site["callee"] == "negate(unsigned int)").unwrap();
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

#[test]
#[ignore = "needs a JDK"]
fn hotspot() {
    let folder = folder_with("Hot.java");
    run(folder.path(), "out", "javac", "Hot.java");
    let flags = "-Xbatch -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints -XX:+PrintCompilation \
                 -XX:+PrintInlining -XX:StartFlightRecording=filename=hot.jfr,settings=profile Hot 400000";
    run(folder.path(), "log", "java", flags);
    let sites = explain(folder.path(), "callgrind-import", "hot.jfr", "log");
    assert_big_is_first(&sites, "hot method too big");
}

#[test]
#[ignore = "needs node"]
fn v8() {
    let folder = folder_with("hot.js");
    let flags = "--trace-turbo-inlining --no-maglev --prof --log-source-position --log-source-code \
                 --no-logfile-per-isolate --logfile=v8.log hot.js 200000";
    run(folder.path(), "log", "node", flags);
    let sites = explain(folder.path(), "callgrind-import", "v8.log", "log");
    assert_big_is_first(&sites, "too large to inline");
}

/// javac keeps both compilers busy, and the XML of the same run says where each site belongs.
#[test]
#[ignore = "needs a JDK"]
fn a_busy_text_log_agrees_with_the_xml() {
    let folder = folder_with("Hot.java");
    let flags = "-XX:+UnlockDiagnosticVMOptions -XX:+PrintCompilation -XX:+PrintInlining -XX:CICompilerCount=2 \
                 -XX:+LogCompilation -XX:LogFile=xml -m jdk.compiler/com.sun.tools.javac.Main Hot.java";
    run(folder.path(), "text", "java", flags);
    let paths = |log| java_paths(&read(fs::read(folder.path().join(log)).unwrap()).0);
    let (text, truth) = (paths("text"), paths("xml").into_iter().collect::<HashSet<_>>());
    // The XML lacks the compilations that were running at exit, and the targets of method handles.
    let agreeing = text.iter().filter(|path| truth.contains(*path)).count();
    assert!(agreeing > 1000 && agreeing * 100 >= text.len() * 98, "{agreeing} of {}", text.len());
}
