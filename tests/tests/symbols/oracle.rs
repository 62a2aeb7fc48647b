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

/// The last part of a name, as DWARF has it. It lacks template arguments, whose spelling varies.
fn bare_name(name: &str) -> &str {
    let (mut depth, mut start) = (0, 0);
    for (at, c) in name.char_indices() {
        match c {
            _ if name[start..].starts_with("operator") => break,
            '<' | '(' | '{' | '[' => depth += 1,
            '>' if name[..at].ends_with('-') => {}
            '>' | ')' | '}' | ']' => depth -= 1,
            ':' if depth == 0 && !name[at..].starts_with(":<") && !name[at..].starts_with("::") => {
                start = at + 1;
            }
            _ => {}
        }
    }
    let last = &name[start..];
    // The first two characters of an operator can be brackets.
    let sign = if last.starts_with("operator") { "operator".len() + 2 } else { 0 };
    let is_end = |&(at, c): &(usize, char)| c == '<' && at >= sign || c == '(' && at + 1 >= sign;
    match last.char_indices().find(is_end).map_or(last, |(end, _)| &last[..end]) {
        "{{closure}}" => "{closure#0}",
        bare => bare.trim_end_matches([':', ' ']),
    }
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
            assert_eq!(bare_name(ours), bare_name(function), "{name} at {address}: {ours}");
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
