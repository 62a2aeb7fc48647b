//! Functions get readable names that tell them apart, whatever the compiler leaves out.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use inlinegrind_tests::{fixture, program, stdout_of};
use tempfile::TempDir;

use crate::{locate_every_byte, open};

/// Each distinct inline chain of a binary, on a line of its own.
fn chains(binary: &Path) -> String {
    let line = |place: symbols::Located| {
        let names = Vec::from_iter(place.scopes.iter().map(|scope| &*scope.function.name));
        (!names.is_empty()).then(|| names.join(" > ") + "\n")
    };
    let lines = locate_every_byte(&open(binary)).into_iter().filter_map(line);
    BTreeSet::from_iter(lines).into_iter().collect()
}

#[test]
fn overloads_and_constrained_templates_of_each_compiler() {
    for binary in ["gcc12", "gcc15", "clang22", "clang22-lines", "rustc"] {
        insta::assert_snapshot!(binary, chains(&fixture(&format!("symbols/{binary}"))));
    }
}

/// clang gives static functions linkage names, so the demangler spells their parameters.
#[test]
fn gccs_static_overloads_have_the_names_that_clang_gives_them() {
    let overloads = |binary| {
        let chains = chains(&fixture(binary));
        let is_overload = |line: &&str| line.contains("scale") || line.contains("shift");
        Vec::from_iter(chains.lines().filter(is_overload).map(str::to_owned))
    };
    assert!(overloads("symbols/gcc12").contains(&"scale(double)".to_owned()));
    assert_eq!(overloads("symbols/gcc12"), overloads("symbols/clang22"));
    assert_eq!(overloads("symbols/gcc15"), overloads("symbols/clang22"));
}

#[test]
fn the_unwind_table_splits_stripped_code_where_the_symbols_did() {
    let folder = TempDir::new().unwrap();
    let (whole, stripped) = (fixture("symbols/gcc15"), folder.path().join("app"));
    stdout_of(Command::new("strip").arg(&whole).arg("-o").arg(&stripped));
    let [whole, stripped] = [whole, stripped].map(|binary| locate_every_byte(&open(&binary)));
    for (named, unnamed) in whole.iter().zip(&stripped) {
        assert_eq!(unnamed.entry, named.entry);
        let name = unnamed.scopes.first().map(|scope| scope.function.name.clone());
        assert_eq!(name, named.entry.map(|entry| format!("[unknown in app at {:#x}]", entry.0)));
        assert!(!unnamed.is_named);
    }
    assert_eq!(BTreeSet::from_iter(stripped.iter().filter_map(|place| place.entry)).len(), 6);
}

#[test]
fn inlined_functions_without_a_declaring_file_take_that_of_their_lines() {
    let places = locate_every_byte(&open(&fixture("symbols/clang22-lines")));
    let inlined = places.iter().flat_map(|place| place.scopes.iter().skip(1));
    let files = BTreeSet::from_iter(inlined.map(|scope| scope.function.file.as_deref()));
    assert_eq!(files, BTreeSet::from([Some("tests/programs/symbols/shapes.cc")]));
}

#[test]
#[ignore = "needs go"]
fn gos_inlined_functions_have_files() {
    let folder = TempDir::new().unwrap();
    let binary = folder.path().join("app");
    stdout_of(
        Command::new("go").args(["build", "-o"]).arg(&binary).arg(program("import/chain.go")),
    );
    let symbolizer = open(&binary);
    let start = symbolizer.binary().symbols().iter().find(|it| it.name == "main.start").unwrap();
    let chains = symbolizer.chains(&symbolizer.instruction_starts(start.start..start.end));
    let file_of = |name: &str| {
        let scopes = chains.scopes.iter().flatten().filter(|scope| scope.function.name == name);
        let files = scopes.map(|scope| scope.function.file.as_deref()?.rsplit('/').next());
        Vec::from_iter(BTreeSet::from_iter(files))
    };
    for name in ["main.start", "main.level1", "main.level3"] {
        assert_eq!(file_of(name), [Some("chain.go")], "{name}");
    }
}

#[test]
fn the_closures_of_a_rust_function_stay_apart() {
    let places = locate_every_byte(&open(&fixture("symbols/rustc")));
    let functions = places.iter().flat_map(|place| &place.scopes).map(|scope| &scope.function);
    let closures = functions.filter(|function| function.name.starts_with("sums::odd_squares::"));
    let lines = BTreeSet::from_iter(closures.map(|function| (function.line, &*function.name)));
    let expected = [(10, "sums::odd_squares::{{closure}}"), (11, "sums::odd_squares::{closure#1}")];
    assert_eq!(lines, BTreeSet::from(expected));
}
