//! Merging, filtering and comparing.

use callgrind_fmt::{
    Caveat, Diff, Error, Filter, MergeWarning, Merger, Name, PathMap, Presence, Profile, Rename,
};

use crate::{costs, lines_starting, read, row};

fn merge(texts: &[&str]) -> Result<(Profile, Vec<MergeWarning>), Error> {
    let mut merger = Merger::new();
    texts.iter().try_for_each(|text| merger.add(&read(text)))?;
    merger.finish()
}

#[test]
fn the_main_event_stays_first_when_inputs_have_different_ones() {
    for (few, all) in [
        ("Samples allocated", "Samples cpu_time NativeSamples allocated lock_wait"),
        ("cpu_time Collections", "cpu_time Collections Samples slept"),
        ("inuse_space alloc_space", "inuse_space alloc_objects alloc_space"),
        ("task_clock_u Samples", "task_clock_u Samples off_cpu preempted wall"),
    ] {
        let [first, second] = [few, all].map(|events| format!("events: {events}\nfn=f\n1 1\n"));
        let (merged, _) = merge(&[&first, &second]).unwrap();
        assert_eq!(lines_starting(&merged, &["events:"]), [format!("events: {all}")]);
    }
}

/// A profile with a copy of `mix` in `work` for each pair of a call-site line and a cost.
fn copies(build: &str, copies: &[(u32, i64)]) -> String {
    let mut text = format!(
        "events: Ir\n#: inlinegrind 1\n#: object 1 build={build} name=app\n#: file 1 name=a.c\n\
         #: routine 0 object=1 file=1 name=work\n"
    );
    for (line, cost) in copies {
        text += &format!("#: routine {line} object=1 file=1 parent=0 site=1:{line}:0 name=mix\n");
        text += &format!("fl=a.c\n#: node {line}\nfn=mix'work\n1 {cost}\n");
    }
    text
}

#[test]
fn inlined_copies_are_matched_by_call_site_and_not_by_name() {
    let (merged, _) =
        merge(&[&copies("aa", &[(20, 1)]), &copies("aa", &[(10, 100), (20, 2)])]).unwrap();
    assert_eq!(
        lines_starting(&merged, &["fn=", "1 "]),
        ["fn=mix'work", "1 100", "fn=mix'work [2]", "1 3"]
    );
}

#[test]
fn builds_are_kept_apart_until_addresses_are_dropped() {
    let (merged, warnings) =
        merge(&[&copies("aa", &[(20, 1)]), &copies("bb", &[(20, 2)])]).unwrap();
    assert_eq!(warnings, [MergeWarning::SeveralBuilds("app".into())]);
    assert_eq!(lines_starting(&merged, &["1 "]), ["1 1", "1 2"]);
    let mut filter = Filter::default();
    filter.drop_addresses = true;
    assert_eq!(lines_starting(&filter.apply(&merged).unwrap(), &["1 "]), ["1 3"]);
}

#[test]
fn builds_without_ids_are_noticed_by_their_code() {
    let build = |line| {
        format!("positions: instr line\nevents: Ir\nob=app\nfn=f\n0x10 1 1\n0x14 {line} 1\n")
    };
    assert_eq!(merge(&[&build(2), &build(2)]).unwrap().1, []);
    assert_eq!(
        merge(&[&build(2), &build(3)]).unwrap().1,
        [MergeWarning::MixedAddresses("app".into())]
    );
}

#[test]
fn events_are_matched_by_name_and_conflicts_refused() {
    let (merged, _) =
        merge(&["events: Dr Ir\nfn=f\n1 1 10\n", "events: Ir Dw\nfn=f\n1 20 2\n"]).unwrap();
    assert_eq!(lines_starting(&merged, &["events", "1 "]), ["events: Ir Dr Dw", "1 30 1 2"]);
    let conflict = merge(&["events: a\n", "event: a(max)\nevents: a\n"]).unwrap_err();
    assert!(
        conflict.to_string().starts_with("the event `a(max)` conflicts with the earlier `a(sum)`")
    );
}

#[test]
fn a_sum_that_overflows_is_an_error() {
    let large = format!("events: Ir\nfn=f\n1 {}\n", i64::MAX);
    assert!(matches!(merge(&[&large, &large]), Err(Error::Overflow(_))));
}

#[test]
fn a_chosen_event_keeps_its_values_without_its_terms() {
    let mut filter = Filter::default();
    filter.events = vec!["range".into()];
    let profile = read("event: range(max) = b - a\nevents: a b\nfn=f\n1 10 20\n1 70 80\n");
    assert_eq!(
        lines_starting(&filter.apply(&profile).unwrap(), &["events", "1 "]),
        ["events: range", "1 10"]
    );
}

#[test]
fn substitutions_follow_sed() {
    let renamed = |substitution: &str, name: &str| {
        Rename::apply(&[substitution.parse().unwrap()], &name.into()).to_string()
    };
    assert_eq!(renamed("s/a/b/", "aAa"), "bAa");
    assert_eq!(renamed("s/a/b/gi", "aAa"), "bbb");
    assert_eq!(renamed(r"s/^\/(\w+)/\1_$1\//", "/usr"), "usr_usr/");
    assert_eq!(renamed("s|/x||", "/x/y"), "/y");
    assert!(["a/b", "s/a/b", "s/a/b/x", "s/(/b/"].iter().all(|bad| bad.parse::<Rename>().is_err()));
}

#[test]
fn paths_move_by_whole_components() {
    let maps = ["/build/=/src", "/opt="].map(|text| text.parse::<PathMap>().unwrap());
    let moved =
        ["/build/a.c", "/builder/a.c", "/opt/b.c"].map(|path| PathMap::apply(&maps, &path.into()));
    assert_eq!(moved, ["/src/a.c", "/builder/a.c", "b.c"].map(Name::from));
}

#[test]
fn functions_are_matched_across_builds() {
    let old = read(
        "events: Ir\nob=/old/app-11\nfl=/old/a.rs\nfn=run::h0123456789abcdef\n1 10\nfn=same.llvm.1\n1 5\n\
         fn=new\n1 1\nfn=gone\n1 3\nfl=/old/b.rs\nfn=new\n1 2\n",
    );
    let new = read(
        "events: Ir\nob=/new/app-22\nfl=/new/a.rs\nfn=run::hfedcba9876543210\n9 12\nfn=same.llvm.2\n1 5\n\
         fn=new\n1 1\nfl=/new/b.rs\nfn=new\n1 2\nfn=fresh\n1 4\n",
    );
    let diff = Diff::of_runs(std::slice::from_ref(&old), std::slice::from_ref(&new)).unwrap();
    let changes =
        diff.functions().iter().filter(|row| row.is_changed()).map(|c| {
            (c.function.name.to_string(), c.presence, c.self_cost.old[0], c.self_cost.new[0])
        });
    let expected = [
        ("run".into(), Presence::Both, Some(10), Some(12)),
        ("fresh".into(), Presence::Added, Some(0), Some(4)),
        ("gone".into(), Presence::Removed, Some(3), Some(0)),
    ];
    assert_eq!(changes.collect::<Vec<_>>(), expected);
    assert_eq!(costs(&diff.to_profile().unwrap(), "run")[0], row([10, 12]));
}

#[test]
fn a_function_whose_parameters_change_is_known_by_its_line() {
    let build = |line: u32, parameter: &str| {
        read(format!(
            "events: Ir\n#: inlinegrind 1\n#: object 1 name=app\n#: file 1 name=a.cc\n\
             #: routine 0 object=1 file=1 line={line} name=has({parameter})\n\
             fl=a.cc\n#: node 0\nfn=has({parameter})\n{line} 5\n"
        ))
    };
    let old = [build(9, "List")];
    let rows = |new| Diff::of_runs(&old, &[new]).unwrap().functions().len();
    assert_eq!(rows(build(9, "List const&")), 1);
    assert_eq!(rows(build(20, "Set")), 2);
}

#[test]
fn a_sum_of_runs_has_only_the_worst_of_a_kind_of_caveat() {
    let mut merger = Merger::new();
    for share in [0.25, 0.5, 0.125] {
        let mut run = read("events: Ir\nfn=f\n1 1\n");
        run.add_caveat(&Caveat::Unsampled(share));
        merger.add(&run).unwrap();
    }
    assert_eq!(merger.finish().unwrap().0.caveats(), [Caveat::Unsampled(0.5)]);
}
