//! Logs without a profile.

use std::collections::BTreeSet;

use decisions::{Call, Outcome, Tree};
use inlinegrind_tests::stdout_of;

use crate::{LOGS, java_paths, read, text_of, why};

fn calls_to<'a>(trees: &'a [Tree], callee: &'a str) -> impl DoubleEndedIterator<Item = &'a Call> {
    trees.iter().flat_map(|tree| &tree.calls).filter(move |call| call.callee.ends_with(callee))
}

/// A heading and its sites, which are indented from the margin.
fn hotspot(sites: &[&str]) -> Vec<Call> {
    let lines = sites.iter().map(|site| format!("{:30}{site}\n", ""));
    let log = "90   7       4       A::run (99 bytes)\n".to_owned() + &lines.collect::<String>();
    let (mut trees, warnings) = read(log);
    assert_eq!(warnings, []);
    trees.remove(0).calls
}

#[test]
fn a_log_alone_gives_its_trees() {
    insta::assert_snapshot!(stdout_of(&mut why(["--decisions", "clang.txt", "node24.txt"])));
}

#[test]
fn both_of_gccs_formats_agree() {
    assert_eq!(read(text_of("gcc.txt")), read(text_of("gcc.json.gz")));
}

#[test]
fn clangs_records_add_only_the_calls_without_a_definition() {
    let (mut trees, warnings) = read(text_of("clang.yaml.gz"));
    assert_eq!(
        calls_to(&trees, "printf").next().unwrap().messages,
        ["its definition is unavailable"]
    );
    for tree in &mut trees {
        tree.calls.retain(|call| call.messages != ["its definition is unavailable"]);
    }
    assert_eq!((trees, warnings), read(text_of("clang.txt")));
}

#[test]
fn every_remark_of_rustc_is_kept() {
    let log = text_of("rustc.txt.gz");
    let (trees, warnings) = read(&log);
    let messages: usize =
        trees.iter().flat_map(|tree| &tree.calls).map(|it| it.messages.len()).sum();
    assert_eq!((messages, warnings), (log.matches("note: ").count(), vec![]));
}

#[test]
fn hotspots_formats_agree() {
    for version in [17, 25] {
        let paths = |format: &str| {
            let paths = java_paths(&read(text_of(&format!("jdk{version}.{format}.gz"))).0);
            paths.into_iter().filter(|path| path.contains(" Hot.")).collect::<BTreeSet<_>>()
        };
        assert!(paths("xml").len() > 50);
        assert_eq!(paths("txt"), paths("xml"), "{version}");
        // `-Xlog` prints the inside of a late inline out of its place.
        let (xml, xlog) = (paths("xml"), paths("xlog"));
        assert!(xlog.is_subset(&xml), "{version}");
        assert!(xml.difference(&xlog).all(|path| path.contains("valueOf > ")), "{version}");
    }
}

#[test]
fn a_refusal_and_the_success_after_it_are_both_kept() {
    let (trees, _) = read(text_of("jdk25.txt.gz"));
    let call = calls_to(&trees, "LambdaForm$DMH.invokeStatic").next_back().unwrap();
    assert_eq!(call.outcome, Outcome::Late);
    let expected = [
        "failed to inline: receiver not constant",
        "callee changed from java.lang.invoke.MethodHandle::invokeBasic(I)I",
        "force inline by annotation",
        "late inline succeeded (method handle)",
    ];
    assert_eq!(call.messages, expected);
}

#[test]
fn the_xml_of_jdk_17_has_late_inlines() {
    let (trees, _) = read(text_of("jdk17.xml.gz"));
    let call = calls_to(&trees, "Integer.valueOf").next_back().unwrap();
    assert_eq!(
        (call.outcome, call.messages.join("; ")),
        (Outcome::Late, "inline (hot); late inline".into())
    );
}

#[test]
fn a_late_resolution_is_still_a_call() {
    let calls = hotspot(&[
        "@ 3   A::f (9 bytes)   failed to inline: late method handle call resolution   \
         late inline succeeded (method handle)",
    ]);
    assert_eq!((calls[0].outcome, calls[0].messages.len()), (Outcome::Called, 2));
}

#[test]
fn each_receiver_of_a_call_has_its_own_outcome() {
    let calls = hotspot(&[
        "@ 3   B::f (90 bytes)   failed to inline: too big   callee changed to  C::f (9 bytes)   inline (hot)   \
         callee changed to  A::run (99 bytes)    \\-> TypeProfile (7/9 counts) = B",
        "  @ 1   C::g (4 bytes)   accessor",
    ]);
    let seen: Vec<_> =
        calls.iter().map(|it| (it.depth, &*it.callee, it.outcome, it.messages.len())).collect();
    let expected = [
        (0, "B.f", Outcome::Called, 2),
        (0, "C.f", Outcome::Inlined, 1),
        (1, "C.g", Outcome::Inlined, 1),
    ];
    assert_eq!(seen, expected);
}

#[test]
fn a_call_in_one_of_two_copies_hangs_from_neither() {
    let log = "\
        a.c:2:3: remark: 'big' not inlined into 'step' because too costly [-Rpass-missed=inline]\n\
        a.c:8:3: remark: 'step' inlined into 'main' with (cost=1) at callsite main:1:3; [-Rpass=inline]\n\
        a.c:9:3: remark: 'step' inlined into 'main' with (cost=1) at callsite main:2:3; [-Rpass=inline]\n\
        a.c:2:3: remark: 'big' not inlined into 'main' because too costly [-Rpass-missed=inline]\n";
    let (trees, _) = read(log);
    let call = trees[1].calls.last().unwrap();
    assert_eq!((call.depth, call.caller.as_deref(), &*call.callee), (0, Some("step"), "big"));
}

#[test]
fn v8s_refusals_get_no_caller() {
    let (trees, _) = read(text_of("node20.txt"));
    let hosts: BTreeSet<_> = calls_to(&trees, "big").map(|call| &call.host).collect();
    assert_eq!(hosts, BTreeSet::from([&None]));
}

#[test]
fn the_way_a_file_was_saved_changes_nothing() {
    for (name, _) in LOGS {
        let log = text_of(name);
        let saved = format!("\u{feff}{}", log.trim_end().replace('\n', "  \r\n"));
        assert_eq!(read(&saved), read(&log), "{name}");
        assert_eq!(read(log.replace('\n', "\r")), read(&log), "{name}");
        // PowerShell's `>` writes UTF-16.
        let little_endian: Vec<u8> = saved.encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(read(little_endian), read(&log), "{name}");
        let big_endian: Vec<u8> = saved.encode_utf16().flat_map(u16::to_be_bytes).collect();
        assert_eq!(read(big_endian), read(&log), "{name}");
    }
}

#[test]
fn colour_changes_nothing() {
    let log = text_of("clang.txt");
    assert_eq!(read(log.replace("remark: ", "\x1b[0m\x1b[0;1;34mremark: \x1b[0m")), read(log));
}
