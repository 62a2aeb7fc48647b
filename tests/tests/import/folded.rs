use std::sync::Arc;

use callgrind_fmt::{Aggregate, Event, Unit};
use converters::{Error, Options, Warning, folded};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use stacks::{Frame, Function, Scope, Stacks};

use crate::{by_label, import, import_with_warnings, parse_folded, read, refusal, sum_by_key};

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
    insta::assert_snapshot!(import(STACKS, &["--no-stacks"]));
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
fn utf16_is_read_as_powershell_saves_it() {
    let text = format!("\u{feff}{}", STACKS.replace('\n', "\r\n"));
    for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        assert_eq!(
            import(Vec::from_iter(text.encode_utf16().flat_map(to_bytes)), &TO_FOLDED),
            STACKS
        );
    }
}

#[test]
fn what_is_skipped_or_rounded_is_counted() {
    let text = "a 1\na;b 1,000\nb 2.5\nc 0.0000000004\nd\n";
    let (output, warnings) = import_with_warnings(text, &TO_FOLDED);
    assert_eq!(output, "a 1000000000\nb 2500000000\n");
    insta::assert_snapshot!(warnings);
    assert!(refusal("a 1\nb\n", &["--strict"]).contains("--strict"));
}

#[test]
fn fractions_are_kept_in_a_smaller_unit() {
    let import = read("a 1.25\na;b 0.4\na;b 5e-2\n");
    assert_eq!(written(&import.stacks), "a 1250\na;b 450\n");
    assert_eq!(import.stacks.events()[0].unit(), Unit::Fraction(1000));
    assert_eq!(import.warnings, [Warning::ScaledCounts { factor: 1000 }]);
    assert!(import.warnings[0].is_advice());
}

#[test]
fn whole_numbers_in_any_form_are_not_scaled() {
    assert_eq!(import("a 12.0\nb 7.\nc 2.5e+03\n", &TO_FOLDED), "a 12\nb 7\nc 2500\n");
}

#[test]
fn fractions_give_way_to_a_total_that_would_overflow() {
    let import = read("a 9000000000000000000\nb 0.5\n");
    assert_eq!(written(&import.stacks), "a 9000000000000000000\nb 1\n");
    assert_eq!(import.warnings, [Warning::RoundedCounts { count: 1, first: 2 }]);
}

#[test]
fn a_number_that_ends_every_name_is_no_second_count() {
    let stacks = "main - app.rb line 5 1\nmain - app.rb line 5;work - app.rb line 2 37\n";
    assert_eq!(import(stacks, &TO_FOLDED), "main 1\nmain;work 37\n");
}

#[test]
fn positions_in_names_become_places_in_one_function() {
    let stacks = read("run (a.py:3);load (b.py:7) 1\nrun (a.py:3);load (b.py:8) 2\n").stacks;
    let expected = [("run:3 load:7".to_owned(), 1), ("run:3 load:8".to_owned(), 2)];
    assert_eq!(crate::chains(&stacks, 0), expected.into());
    assert_eq!(stacks.frames()[1].scopes()[0].function.file.as_deref(), Some("b.py"));
    assert_eq!(import("main+4;read+17_[k] 1\nmain+9;read+3_[k] 2\n", &TO_FOLDED), "main;read 3\n");
}

#[test]
fn our_own_names_read_back_as_they_were() {
    for name in ["stage 1", "shift+1", "load (b.py:7)", "a - b:1", "cart.total:12", "tier_[j]"] {
        let import = read(written(&stack_of(&["main", name], 50)));
        let expected = [(format!("main:0 {name}:0"), 50)];
        assert_eq!((crate::chains(&import.stacks, 0), import.warnings), (expected.into(), vec![]));
    }
}

#[test]
fn pythons_functions_have_their_file() {
    let stacks =
        read("py::Cart.pay:/srv/a.py;py::load:<frozen zipimport>;py::object::ptr 1\n").stacks;
    let files = stacks.frames().iter().map(|frame| frame.scopes()[0].function.file.as_deref());
    assert_eq!(Vec::from_iter(files), [Some("/srv/a.py"), None, None]);
}

#[test]
fn a_differential_profile_has_two_events() {
    let by = |event| {
        import_with_warnings("a;b 1 2\na 3 4\n", &["--strict", "--to=folded", "--by", event]).0
    };
    assert_eq!([by("Samples"), by("SamplesBefore")], ["a 4\na;b 2\n", "a 3\na;b 1\n"]);
    assert_eq!(import("worker 1 2\nmain 3\n", &TO_FOLDED), "main 3\nworker 1 2\n");

    let long = read("some_long_name;another_long_name 1 2\n".repeat(40_000));
    assert_eq!(long.stacks.totals().unwrap(), [Some(80_000), Some(40_000)]);
}

#[test]
fn names_are_demangled_and_keep_their_at_signs() {
    let text = "$app@list:map/2;bank::Till$LT$T$GT$::sum::_$u7b$$u7b$closure$u7d$$u7d$::h00112233445566ff 1\n";
    assert_eq!(import(text, &TO_FOLDED), "$app@list:map/2;bank::Till<T>::sum::{{closure}} 1\n");
}

#[test]
fn async_profilers_threads_become_labels() {
    let stacks = read("[pool 1 tid=12];run 3\n[pool 1 tid=12];wait 1\n[tid=13];gc 2\n").stacks;
    let threads =
        by_label(&stacks, "Samples", |labels| labels.thread.as_ref().unwrap().to_string());
    assert_eq!(threads, [("13".to_owned(), 2), ("pool 1 (12)".to_owned(), 4)].into());
}

#[test]
fn a_compressed_file_that_stops_early_is_reported() {
    let text: String = (0..40_000).map(|number| format!("main;f{number} 1000\n")).collect();
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut gzip, text.as_bytes()).unwrap();
    let gzipped = gzip.finish().unwrap();
    let import = read(&gzipped[..gzipped.len() / 2]);
    assert!(matches!(import.warnings[..], [Warning::CutOffInLine(_)]), "{:?}", import.warnings);
    assert!(parse_folded(&written(&import.stacks)).values().all(|&count| count == 1000));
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
        let back = converters::pprof::read(&crate::decompress(&gzipped)[..], &Options::default()).unwrap().stacks;
        prop_assert_eq!(parse_folded(&written(&back)), sum_by_key(lines));
    }
}

#[test]
fn the_threads_of_a_split_export_are_read_back() {
    let text = "pool (1) (8/9);work 3\nmain (8/8);wait (a/b) 1\nrun (a/b);work 2\n";
    let stacks = folded::read(text.as_bytes()).unwrap().stacks;
    let threads = stacks.rows().map(|row| row.labels.thread.as_ref().map(ToString::to_string));
    assert_eq!(
        Vec::from_iter(threads),
        [Some("pool (1) (9)".into()), Some("main (8)".into()), None]
    );
}
