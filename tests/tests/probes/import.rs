//! Reading BOLT's YAML.

use std::fs;

use converters::compiler::read_bolt_yaml;
use inlinegrind_tests::{command, piped, stdout_of};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use symbols::binary::Binary;

use crate::{error_of, file, listing};

const SCHEMAS: [&str; 4] = ["bolt19", "draft", "masked", "bolt22"];

fn yaml(schema: &str) -> String {
    fs::read_to_string(file(&format!("{schema}.yaml"))).unwrap()
}

/// The listing of a profile and its warnings, or else the error.
fn read(yaml: &str, binary: Option<&str>) -> String {
    let binary = binary.map(|name| Binary::open(&file(name)).unwrap());
    match read_bolt_yaml(yaml.as_bytes(), binary.as_ref()) {
        Ok((stacks, warnings)) => listing(&stacks) + &warnings.join("\n"),
        Err(error) => error.to_string(),
    }
}

#[track_caller]
fn assert_refused(schema: &str, (from, to): (&str, &str), binary: Option<&str>, cause: &str) {
    let message = read(&yaml(schema).replacen(from, to, 1), binary);
    assert!(message.contains(cause), "{message}");
}

#[test]
fn each_schema_is_read_with_and_without_the_binary() {
    for schema in SCHEMAS {
        let (named, bare) = (read(&yaml(schema), Some("nested")), read(&yaml(schema), None));
        insta::assert_snapshot!(schema, format!("{named}\nWithout the binary:\n{bare}"));
    }
}

#[test]
fn one_profile_in_two_schemas_gives_one_result() {
    let folded = |schema: &str| {
        let mut import = command("callgrind-import");
        import.arg(file(&format!("{schema}.yaml"))).args(["--strict", "--to", "folded"]);
        stdout_of(import.arg("--binary").arg(file("nested")))
    };
    assert_eq!(folded("bolt19"), folded("bolt22"));
    assert_eq!(folded("draft"), folded("masked"));
    // Two fifths of 9 x 200, and all of 9 x 100.
    assert!(folded("draft").contains("scramble(unsigned long)_[i] 1620\n"));
}

#[test]
fn line_ends_and_a_byte_order_mark_change_nothing() {
    let import = |text: String| piped(&mut command("callgrind-import"), text).stdout;
    let clean = import(yaml("bolt22"));
    assert!(clean.starts_with(b"# callgrind format"));
    assert_eq!(import(format!("\u{feff}{}", yaml("bolt22").replace('\n', " \r\n"))), clean);
}

#[test]
fn an_unknown_schema_is_refused() {
    assert_refused("bolt22", ("blk:", "mask:"), None, "known schema: unknown field `mask`");
    assert_refused("bolt22", ("version: 1", "version: 2"), None, "version 2 is unknown");
    assert_refused("bolt22", ("insns:           8", "insns: -8"), None, "line 19");
}

#[test]
fn a_profile_of_another_build_is_refused() {
    let mut import = command("callgrind-import");
    let message =
        error_of(import.arg(file("bolt22.yaml")).arg("--binary").arg(file("nested-lines")));
    assert!(message.contains("from another build") && message.contains("build id"), "{message}");
    assert_refused("draft", ("0x4000C63393EA2", "0x4"), Some("nested"), "hash for work is 0x4,");
    assert_refused("draft", ("grow", "shrivel"), Some("nested"), "no function shrivel");
    assert_refused("draft", ("", ""), Some("nested-lines"), "the binary has no pseudo probes");
}

#[test]
fn a_profile_that_contradicts_itself_is_refused() {
    assert_refused("masked", ("id: 4 }", "id: 5 }"), None, "work: its inline tree has no node 5");
    assert_refused("masked", ("{ p: 1,", "{ p: 3,"), None, "no node 4");
    assert_refused("masked", ("g: 3", "g: 4"), None, "grow: pseudo_probe_desc has no entry 4");
    assert_refused("draft", ("200", "9223372036854775807"), None, "more than 63 bits");
}

#[test]
fn nesting_is_limited() {
    let chain = |calls: usize| format!("{{ g: 3 }}, {{ }}{}", ", { p: 1 }".repeat(calls - 1));
    let read_with = |from, to: &str| read(&yaml("masked").replacen(from, to, 1), None);
    assert!(read_with("{ g: 3 }", &chain(1000)).contains("work"));
    assert_refused("masked", ("{ g: 3 }", &chain(1001)), None, "deeper than the limit of 1000");

    // The document and its header are the first two levels.
    let nested = |levels: usize| {
        format!("header:\n  new: {}{}", "[".repeat(levels - 2), "]".repeat(levels - 2))
    };
    assert_eq!(read_with("header:", &nested(32)), read(&yaml("masked"), None));
    assert_refused(
        "masked",
        ("header:", &nested(33)),
        None,
        "limits breached: Depth { depth: 33 }",
    );
    let brackets = format!("hash: {}", "[".repeat(100_000));
    assert_refused("masked", ("hash: ", &brackets), None, "not a BOLT profile");
}

#[test]
fn size_is_limited() {
    let error = read_bolt_yaml(std::io::repeat(b' '), None).unwrap_err();
    assert_eq!(error.to_string(), "the BOLT profile is larger than the limit of 256 MiB");
}

#[test]
fn a_name_of_digits_is_a_name_and_a_second_document_is_refused() {
    assert!(read(&yaml("bolt22").replace("grow", "0x12"), None).contains("0x12"));
    assert!(
        read(&(yaml("bolt22") + &yaml("bolt22")), None)
            .contains("only single YAML document expected")
    );
}

#[test]
fn a_profile_without_counts_is_refused() {
    let empty = "header: { profile-version: 1, binary-name: a }\nfunctions: []";
    assert!(read(empty, None).starts_with("the profile has no counts"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), ..ProptestConfig::default() })]

    #[test]
    fn a_mutated_profile_is_refused_or_makes_a_graph_with_its_totals(
        schema in prop::sample::select(&SCHEMAS[..]),
        edits in prop::collection::vec((any::<prop::sample::Index>(), "[0-9]{1,19}|[-{},:\n]?"), 1..3),
    ) {
        let mut text = yaml(schema);
        for (at, replacement) in edits {
            let digits = Vec::from_iter(text.match_indices(char::is_numeric).map(|(at, _)| at));
            let at = *at.get(&digits);
            text.replace_range(at..=at, &replacement);
        }
        let binary = Binary::open(&file("nested")).unwrap();
        if let Ok((stacks, _)) = read_bolt_yaml(text.as_bytes(), Some(&binary))
            && let Ok(profile) = stacks.to_profile()
        {
            prop_assert_eq!(profile.totals().to_vec(), stacks.totals().unwrap());
        }
    }
}
