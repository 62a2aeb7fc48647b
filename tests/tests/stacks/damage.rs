//! Tables that were edited, cut off or made to do harm.

use callgrind_fmt::stack_table::{Labels, Row, SavedFrame, StackId, StackTable};
use callgrind_fmt::{Builder, CallSite, Event, Events, Object, Reader, Routine, Warning};
use converters::flame_graph::FlameGraph;
use converters::{folded, pprof};
use proptest::prelude::*;
use stacks::select::Selection;
use stacks::{Split, Stacks};

use crate::generate::{samples, seeded, stacks_of};
use crate::{read, written};

/// `main` calls `work` from line 2. Three samples of 10 fall in `work`, in two slices.
const PROFILE: &str = "\
events: cost
#: inlinegrind 1
#: calls samples
#: stacks slice=1024
#: object 1 name=???
#: file 1 name=???
#: routine 1 object=1 file=1 name=main
#: routine 2 object=1 file=1 name=work
fn=(all)
cfn=main
calls=3 0
0 30
fn=main
cfn=work
calls=3 0
2 30
fn=work
7 30
#: labels 1 tid=5 thread=pool%201 label:host=a
#: frame 1 1 0 2 0
#: frame 2 2 0 7 0
#: stack 1 0 1 2
#: weight 10
#: row 2 1 0 3:2
totals: 30
";

fn edited(from: &str, to: &str) -> String {
    assert!(PROFILE.contains(from), "{from}");
    PROFILE.replace(from, to)
}

#[test]
fn the_lines_of_the_specification_are_read() {
    for text in
        [PROFILE.to_owned(), PROFILE.replace('\n', " \r\n"), edited("0 3:2", "0:1:10 3:2:20")]
    {
        let stacks = Stacks::from_profile(&read(&text)).unwrap();
        let rows: Vec<_> =
            stacks.rows().map(|row| (row.slice, row.samples, row.values.get(0))).collect();
        assert_eq!(rows, [(Some(0), 1, Some(10)), (Some(3), 2, Some(20))]);
        let labels = stacks.rows().next().unwrap().labels;
        assert_eq!(labels.thread.as_ref().unwrap().to_string(), "pool 1 (5)");
        assert_eq!(stacks.slice_width(), Some(1024));
    }
}

#[test]
fn a_damaged_table_is_an_error_that_names_the_line() {
    let errors = [
        ("#: stack 1 0 1 2", "#: stack 1 1 1 2"),
        ("#: stack 1 0 1 2", "#: stack 1 2 1\n#: stack 2 1 2"),
        ("#: stack 1 0 1 2", "#: stack 1 0 1\n#: stack 1 1 2"),
        ("#: stack 1 0 1 2", "#: stack 1 0 1 3"),
        ("#: frame 2 2", "#: frame 2 9"),
        ("#: frame 2 2 0 7 0", "#: frame 2 2 0 7 0 file=4"),
        ("#: row 2 1", "#: row 3 1"),
        ("#: row 2 1", "#: row 2 0"),
        ("#: weight 10\n", ""),
        ("3:2", "3:2:20,1"),
        ("3:2", "3:9223372036854775807"),
        ("3:2", "4294967296"),
        ("slice=1024", "slice=1000"),
        ("slice=1024", "slice=9223372036854775808"),
    ]
    .map(|(from, to)| {
        let error = Reader::new().read(edited(from, to).as_bytes()).unwrap_err();
        format!("{to:?}\n    {error}")
    });
    insta::assert_snapshot!(errors.join("\n"));
}

#[test]
fn a_stack_at_the_limit_is_read_and_a_deeper_one_is_refused() {
    let with_depth = |depth: usize| {
        let text = edited("#: stack 1 0 1 2", &format!("#: stack 1 0 1{}", " 2".repeat(depth - 1)));
        Reader::new().read(text.as_bytes())
    };
    assert!(with_depth(1 << 20).unwrap().0.has_stacks());
    let error = with_depth((1 << 20) + 1).unwrap_err().to_string();
    assert_eq!(error, "line 22: a stack is deeper than the limit of 1048576 functions");
}

#[test]
fn a_small_table_cannot_stand_for_more_stacks_than_fit_in_memory() {
    // Every prefix of one deep stack gets a row, so the frames of all stacks grow quadratically.
    let depth = 24_000;
    let mut builder = Builder::new(Events::new([Event::new("cost")]).unwrap());
    let symbols = builder.symbols_mut();
    let (object, file) = (symbols.add_object(Object::new("app")), symbols.add_file("app.c"));
    let routine = symbols.add_routine(Routine::new(object, file, "descend"));
    let mut table = StackTable::new(builder.events().to_vec());
    let frame = table.add_frame(SavedFrame::new(routine, CallSite::new(file, 1, 0)));
    let labels = table.add_labels(Labels::default());
    let mut stack = StackId::EMPTY;
    for _ in 0..depth {
        stack = table.tree_mut().add(stack, frame);
        table.add_row(Row::new(stack, labels), [Some(1)]).unwrap();
    }
    builder.set_stacks(table).unwrap();
    let mut stacks = Stacks::try_from(builder.finish().unwrap()).unwrap();

    let errors = [
        folded::write(&stacks, 0, Vec::new()).unwrap_err(),
        pprof::write(&stacks, Vec::new()).unwrap_err(),
        FlameGraph::new(&stacks, 0).write(Vec::new()).unwrap_err(),
    ];
    for error in errors {
        assert!(error.to_string().contains("limit of 2^28 frames"), "{error}");
    }
    // All else works on the tree, one step for each stack.
    let mut selection = Selection::default();
    selection.focus.push("descend".parse().unwrap());
    selection.fold.push("other".parse().unwrap());
    stacks.select(&selection).unwrap();
    stacks.split(Split::Thread).unwrap();
    assert_eq!(stacks.into_profile().unwrap().totals().get(0), Some(depth));
}

#[test]
fn an_edited_body_wins_over_its_stacks() {
    let edits = [
        ("7 30", "8 30"),
        ("fn=work", "fn=renamed"),
        ("calls=3 0\n2", "calls=4 0\n2"),
        ("0 3:2", "0"),
    ];
    for (from, to) in edits {
        let text = edited(from, to);
        let (profile, warnings) = Reader::new().read(text.as_bytes()).unwrap();
        assert!(matches!(warnings[..], [Warning::StacksDiffer { .. }]), "{to}: {warnings:?}");
        assert_eq!(Reader::new().check(text.as_bytes()).unwrap(), warnings);
        assert_eq!(profile, read(&text.replace("#: stacks", "#")), "{to}");
    }
}

#[test]
fn a_file_cut_in_its_table_keeps_its_graph_and_gives_a_warning() {
    for cut in PROFILE.find("#: labels").unwrap()..PROFILE.find("totals:").unwrap() {
        let (profile, warnings) = Reader::new().read(&PROFILE.as_bytes()[..cut]).unwrap();
        assert_eq!(profile.totals().get(0), Some(30));
        assert_ne!(warnings, [], "{}", &PROFILE[..cut]);
    }
}

#[test]
fn only_definitions_that_hold_for_sums_keep_the_stacks() {
    let defining = |definition: &str| {
        Reader::new().define([definition.parse().unwrap()]).read(PROFILE.as_bytes()).unwrap()
    };
    let (profile, warnings) = defining("twice = 2 cost");
    assert_eq!(warnings, []);
    assert_eq!(Stacks::from_profile(&profile).unwrap().totals().unwrap(), [Some(30), Some(60)]);

    let (profile, warnings) = defining("most(max) = cost");
    assert!(matches!(warnings[..], [Warning::StacksRedefined { .. }]));
    assert_eq!((profile.has_stacks(), profile.totals().get(1)), (false, Some(30)));
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn whatever_is_read_from_a_mutated_table_is_consistent(
        samples in samples(),
        place: prop::sample::Index,
        byte in prop::sample::select(b"0129 .:,-\nx".to_vec()),
    ) {
        let mut text = written(&stacks_of(&samples, true).to_profile().unwrap()).into_bytes();
        let start = text.windows(9).position(|window| window == b"#: labels").unwrap();
        let place = start + place.index(text.len() - start);
        text[place] = byte;
        if let Ok((profile, _)) = Reader::new().read(&text[..]) {
            prop_assert_eq!(&read(&written(&profile)), &profile);
            if let Ok(stacks) = Stacks::from_profile(&profile) {
                prop_assert_eq!(stacks.totals().unwrap()[0].unwrap_or(0), profile.totals().get(0).unwrap());
            }
        }
    }
}
