//! Every instruction of the fixtures has the inline chain that llvm-symbolizer gave for it.

use std::fs::File;
use std::io;
use std::iter;
use std::path::Path;

use flate2::read::GzDecoder;
use inlinegrind_tests::{fixture, root};
use stacks::Scope;
use symbols::ElfAddress;

use crate::open;

/// A place as the oracle writes it.
fn place(scope: &Scope) -> String {
    let location = &scope.location;
    let file = location.file.as_deref().unwrap_or_default().rsplit('/').next().unwrap();
    format!("{file}|{}|{}", location.line, location.column)
}

/// Whether `ours` is the function that DWARF calls `bare_name`, without its namespace. The two may
/// spell template arguments and Rust's closures differently.
fn is_same_function(ours: &str, bare_name: &str) -> bool {
    let identifier = bare_name.split(['<', '#']).next().unwrap();
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
    let is_whole = |(at, _): (usize, &str)| {
        !ours[..at].ends_with(is_in_word) && !ours[at + identifier.len()..].starts_with(is_in_word)
    };
    ours.match_indices(identifier).any(is_whole)
}

#[track_caller]
fn check(binary: &Path) {
    let name = binary.file_name().unwrap().to_str().unwrap();
    let answers = File::open(fixture(&format!("symbols/{name}.chains.gz"))).unwrap();
    let answers = io::read_to_string(GzDecoder::new(answers)).unwrap();
    let rows = Vec::from_iter(answers.lines().map(|line| line.split_once('\t').unwrap()));
    let address = |text| ElfAddress(inlinegrind_text::parse_hex(text).unwrap());
    let addresses = Vec::from_iter(rows.iter().map(|(text, _)| address(text)));

    let chains = open(binary).chains(&addresses);
    assert_eq!(chains.problems, [""; 0]);
    let mut inlined = 0;
    for ((address, answer), chain) in iter::zip(rows, chains.scopes) {
        let expected = Vec::from_iter(answer.rsplit('\t').map(|it| it.split_once('|').unwrap()));
        // Padding between functions is in none of them.
        if expected[0].0.is_empty() {
            continue;
        }
        assert_eq!(chain.len(), expected.len(), "{name} at {address}: {chain:#?}");
        for (scope, (function, expected)) in iter::zip(&chain, expected) {
            assert_eq!(place(scope), expected, "{name} at {address}");
            let ours = &scope.function.name;
            assert!(is_same_function(ours, function), "{name} at {address}: {ours}, {function}");
        }
        inlined += usize::from(chain.len() > 1);
    }
    assert!(inlined >= 5, "{name} has only {inlined} inlined instructions");
}

#[test]
fn gcc() {
    check(&root().join("example/ranking"));
    for binary in ["symbols/gcc12", "symbols/gcc15", "convert/chain", "toolkit/checksum"] {
        check(&fixture(binary));
    }
}

#[test]
fn aarch64() {
    check(&fixture("toolkit/checksum-aarch64"));
}

#[test]
fn clang() {
    for binary in ["symbols/clang22", "symbols/clang22-lines", "probes/nested-lines"] {
        check(&fixture(binary));
    }
}

#[test]
fn rustc() {
    check(&fixture("symbols/rustc"));
}
