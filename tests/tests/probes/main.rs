//! Pseudo probes, and the profiles for BOLT and clang.

#![allow(clippy::unwrap_used, reason = "a failure here is a failed test")]

mod attribution;
mod bolt;
mod clang;
mod import;
mod rustc;
mod tools;
mod writers;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use inlinegrind_tests::{by_stack, command, fixture};
use stacks::{Index, Scope, Stacks};

fn file(name: &str) -> PathBuf {
    fixture(&format!("probes/{name}"))
}

/// `perf-callgrind` on the recording of a fixture.
fn convert(name: &str) -> Command {
    let mut convert = command("perf-callgrind");
    convert.arg(file(&format!("{name}.data")));
    convert
}

/// `perf-callgrind` on the recording of `nested`, with `image` for its binary.
fn convert_with(folder: &Path, image: &[u8]) -> Command {
    std::fs::write(folder.join("nested"), image).unwrap();
    let mut convert = convert("nested");
    convert.arg("--binaries").arg(folder);
    convert
}

/// The message of a command that must end with an error and write nothing.
#[track_caller]
fn error_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr).into_owned();
    assert_eq!((output.status.code(), output.stdout.len()), (Some(2), 0), "{message}");
    message
}

/// A chain as `function:probe function:probe`.
fn chain(scopes: &[Scope]) -> String {
    let show = |scope: &Scope| match scope.location.index {
        Some(Index::Probe(id)) => format!("{}:{id}", scope.function.name),
        _ => scope.function.name.clone(),
    };
    Vec::from_iter(scopes.iter().map(show)).join(" ")
}

/// Each stack with its addresses, probes and values.
fn listing(stacks: &Stacks) -> String {
    let frame = |&id: &_| {
        let frame = stacks.frame(id);
        let address = frame.address.map(|address| format!("{address:x} ")).unwrap_or_default();
        address + &chain(frame.scopes())
    };
    let line = |(stack, values): &(Vec<_>, Vec<Option<i64>>)| {
        let values = Vec::from_iter(values.iter().flatten());
        format!("{} {values:?}\n", Vec::from_iter(stack.iter().map(frame)).join(" -> "))
    };
    let names = Vec::from_iter(stacks.events().iter().map(|event| event.name.as_str()));
    names.join(" ")
        + "\n"
        + &String::from_iter(BTreeSet::from_iter(by_stack(stacks).iter().map(line)))
}
