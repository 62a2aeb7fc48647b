use std::sync::Arc;

use callgrind_fmt::{Aggregate, Event};
use converters::{Error, folded};
use inline_attrib::stacks::{Frame, Function, Scope, Stacks};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::{import, import_with_warnings, refusal, sum_by_key};

const TO_FOLDED: [&str; 2] = ["--to", "folded"];

pub(crate) const STACKS: &str = "\
main 1
main;parse 2
main;parse;peek_[i] 4
main;parse;peek_[i];read 8
main;sort_[i];compare_[i] 16
";

/// One stack of real functions with these names, which no reader has had to accept.
pub(crate) fn stack_of(names: &[&str], value: i64) -> Stacks {
    let mut stacks = Stacks::new(vec![Event::new("Samples")]);
    let frame = |name: &&str| Frame::new(None, None, vec![Scope::of(Function::new(*name))]);
    let stack: Vec<_> = names.iter().map(|name| stacks.add_frame(frame(name))).collect();
    stacks.add(&stack, &[Some(value)]).unwrap();
    stacks
}

fn written(stacks: &Stacks) -> String {
    let mut text = Vec::new();
    folded::write(stacks, 0, &mut text).unwrap();
    String::from_utf8(text).unwrap()
}

#[test]
fn becomes_a_call_graph_with_inlined_copies() {
    insta::assert_snapshot!(import(STACKS, &[]));
}

#[test]
fn is_written_sorted_and_merged() {
    let shuffled = "b;c 1\na1 2\na;b 3\nb;c 4\na 5\nnothing 0\n";
    assert_eq!(import(shuffled, &TO_FOLDED), "a 5\na;b 3\na1 2\nb;c 5\n");
}

#[test]
fn reads_the_same_however_it_was_saved() {
    for saved in [
        STACKS.replace('\n', "\r\n"),
        STACKS.replace('\n', "\r"),
        STACKS.replace('\n', "  \n\n"),
        STACKS.replace(' ', "\t"),
        STACKS.replace('\n', ".0\n"),
        STACKS.trim_end().to_owned(),
        format!("\u{feff}{STACKS}"),
        format!("# recorded in 2024\n{STACKS}"),
    ] {
        assert_eq!(import(&saved, &TO_FOLDED), STACKS, "{saved:?}");
    }
}

#[test]
fn tiers_of_a_function_are_one_function() {
    assert_eq!(import("run_[j];write_[k] 1\nrun_[0];write_[k] 2\n", &TO_FOLDED), "run;write 3\n");
}

#[test]
fn a_stack_longer_than_the_head_is_recognised() {
    let long = format!("{}leaf 7\n", "a_function_name;".repeat(5000));
    assert_eq!(import(&long, &TO_FOLDED), long);
}

#[test]
fn what_is_skipped_or_rounded_is_counted() {
    let (output, warnings) = import_with_warnings("a 1\na;b 1,000\nb 2.5\nc 0.4\nd\n", &TO_FOLDED);
    assert_eq!(output, "a 1\nb 3\n");
    insta::assert_snapshot!(warnings);
    assert!(refusal("a 1\nb\n", &["--strict"]).contains("--strict"));
}

#[test]
fn a_differential_profile_gets_a_warning() {
    let (_, warnings) = import_with_warnings("a;b 1 2\na 3 4\n", &TO_FOLDED);
    assert!(warnings.contains("differential"), "{warnings}");
    assert_eq!(import("worker 1 2\nmain 3\n", &TO_FOLDED), "main 3\nworker 1 2\n");
}

#[test]
fn names_stay_text() {
    let text = written(&stack_of(&["# x", "<[u8; 8] as \"T\">", "two\nlines\x1b"], 3));
    assert_eq!(text, "\\# x;<[u8； 8] as \"T\">;two\\nlines\\u{1b} 3\n");
    let read = folded::read(text.as_bytes()).unwrap().stacks;
    assert_eq!(
        read.frames()[1].scopes()[0].function,
        Arc::new(Function::new("<[u8; 8] as \"T\">"))
    );
}

#[test]
fn a_maximum_is_refused() {
    let mut largest = Event::new("largest");
    largest.aggregate = Aggregate::Max;
    let result = folded::write(&Stacks::new(vec![largest]), 0, Vec::new());
    assert!(matches!(result, Err(Error::NotASum(name)) if name == "largest"));
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), ..Config::default() })]

    #[test]
    fn every_stack_keeps_its_total_through_pprof(
        lines in prop::collection::vec(("[ab](;[ab]( c|é)?(_\\[i\\])?){0,4}", 1..1000_i64), 1..20),
    ) {
        let text: String = lines.iter().map(|(stack, count)| format!("{stack} {count}\n")).collect();
        let mut gzipped = Vec::new();
        converters::pprof::write(&folded::read(text.as_bytes()).unwrap().stacks, &mut gzipped).unwrap();
        let back = converters::pprof::read(&crate::decompress(&gzipped)[..]).unwrap().stacks;
        prop_assert_eq!(crate::parse_folded(&written(&back)), sum_by_key(lines));
    }
}
