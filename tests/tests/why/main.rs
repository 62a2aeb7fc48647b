//! `callgrind-why`, and the readers of inlining logs.

#![allow(clippy::unwrap_used, reason = "a failure here is a failed test")]

mod bad_input;
mod calls;
mod costs;
mod joined;
mod limits;
mod live;
mod logs;
mod runtimes;
mod torn;

use std::ffi::OsStr;
use std::fs;
use std::io::Read;
use std::process::{Command, Output};

use decisions::{Decisions, Tree, Warning};
use flate2::read::GzDecoder;
use inlinegrind_tests::{command, fixture, stdout_of};
use serde_json::Value;

/// Each committed log, and the profile of the code that it is about.
const LOGS: [(&str, &str); 17] = [
    ("clang.txt", "clang.callgrind.gz"),
    ("clang.yaml.gz", "clang.callgrind.gz"),
    ("gcc.txt", "gcc.callgrind.gz"),
    ("gcc.json.gz", "gcc.callgrind.gz"),
    ("clang22.txt", "clang22.callgrind.gz"),
    ("clang22.yaml.gz", "clang22.callgrind.gz"),
    ("gcc15.txt", "gcc15.callgrind.gz"),
    ("rustc.txt.gz", "rustc.callgrind.gz"),
    ("jdk17.txt.gz", "jdk17.callgrind.gz"),
    ("jdk17.xlog.gz", "jdk17.callgrind.gz"),
    ("jdk17.xml.gz", "jdk17.callgrind.gz"),
    ("jdk25.txt.gz", "jdk25.callgrind.gz"),
    ("jdk25.xlog.gz", "jdk25.callgrind.gz"),
    ("jdk25.xml.gz", "jdk25.callgrind.gz"),
    ("node20.txt", "node20.callgrind.gz"),
    ("node24.txt", "node24.callgrind.gz"),
    ("node26.txt", "node26.callgrind.gz"),
];

/// The command, run among the fixtures.
fn why(arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
    let mut why = command("callgrind-why");
    why.current_dir(fixture("why")).args(arguments);
    why
}

fn json(why: &mut Command) -> Value {
    serde_json::from_str(&stdout_of(why.arg("--json"))).unwrap()
}

fn sites(why: &mut Command) -> Vec<Value> {
    json(why)["sites"].as_array().unwrap().clone()
}

fn errors(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

fn text_of(name: &str) -> String {
    let bytes = fs::read(fixture("why").join(name)).unwrap();
    if !name.ends_with(".gz") {
        return String::from_utf8(bytes).unwrap();
    }
    let mut text = String::new();
    GzDecoder::new(&bytes[..]).read_to_string(&mut text).unwrap();
    text
}

fn read(log: impl AsRef<[u8]>) -> (Vec<Tree>, Vec<Warning>) {
    let mut decisions = Decisions::new();
    let summary = decisions.read(log.as_ref()).unwrap();
    (decisions.trees().collect(), summary.warnings)
}

/// Only HotSpot's XML has the parameters that tell overloads apart.
fn without_parameters(method: &str) -> &str {
    method.split('(').next().unwrap()
}

/// Each site that has a known host, as `compilation host > index method > ...`. Classes are left
/// out, since HotSpot's formats name different ones for a virtual call.
fn java_paths(trees: &[Tree]) -> Vec<String> {
    let mut paths = Vec::new();
    for tree in trees.iter().filter(|tree| tree.function.is_some()) {
        let host = [&tree.compilation, &tree.function].map(|it| it.clone().unwrap()).join(" ");
        let mut path = vec![without_parameters(&host).to_owned()];
        for call in &tree.calls {
            let method = without_parameters(&call.callee).rsplit('.').next().unwrap();
            path.truncate(call.depth + 1);
            path.push(format!("{} {method}", call.place.bytecode_index.unwrap()));
            paths.push(path.join(" > "));
        }
    }
    paths
}
