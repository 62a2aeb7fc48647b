//! The gate fails on a regression, and whenever there was nothing to judge.

use insta::assert_snapshot;

use crate::Folder;

const BASELINE: &str = "creator: callgrind-3.19.0\nevents: Ir Dr\nfn=parse\n1 1000 100\n\
                        fn=print\n2 500 50\ntotals: 1500 150\n";

#[track_caller]
fn assert_unmeasured(old: &str, new: &str, flags: &str, cause: &str) {
    let folder = Folder::with(old, new);
    let (code, messages) = folder.outcome(&format!("diff old.out new.out {flags}"));
    assert!(code == 1 && messages.contains(cause), "exit {code}: {messages}");
    let gate = &folder.json(&format!("diff old.out new.out {flags}"))["gate"];
    assert_eq!(gate["passed"], false);
    assert_eq!(folder.outcome("diff old.out new.out").0, 0, "nothing fails without a gate");
}

#[test]
fn a_profile_without_cost_does_not_pass() {
    let empty = "creator: callgrind-3.19.0\nevents: Ir Dr\nsummary: 0 0\ntotals: 0 0\n";
    assert_unmeasured(BASELINE, empty, "--fail-above 2%", "the new profile holds no cost");
    assert_unmeasured(empty, empty, "--fail-above 2%", "the new profile holds no cost");
    assert_unmeasured(empty, BASELINE, "--fail-above 9999", "the old profile holds no cost");
}

#[test]
fn a_profile_that_is_cut_off_does_not_pass() {
    for end in ["fn=print", "totals:", "00 50"] {
        let cut = &BASELINE[..BASELINE.find(end).unwrap()];
        assert_unmeasured(BASELINE, cut, "--fail-above 2%", "new.out is cut off");
        assert_unmeasured(cut, BASELINE, "--fail-above 99%", "old.out is cut off");
    }
}

#[test]
fn a_guarded_function_that_has_gone_does_not_pass() {
    let renamed = BASELINE.replace("parse", "read");
    assert_unmeasured(BASELINE, &renamed, "--fail-above parse=2%", "parse is not in the new");
}

#[test]
fn no_other_event_stands_in_for_one_that_is_missing() {
    let reads_only = "events: Dr\nfn=parse\n1 100\nfn=print\n2 50\n";
    assert_unmeasured(BASELINE, reads_only, "--fail-above 2%", "new profile lacks the event Ir");
    assert_unmeasured(reads_only, BASELINE, "--fail-event Ir=2%", "old profile lacks the event Ir");
    let uncounted = "events: Ir Dr\nfn=parse\n1 0 100\nfn=print\n2 0 50\n";
    assert_unmeasured(BASELINE, uncounted, "--fail-above 2%", "the new profile has no Ir");
}

#[test]
fn an_event_without_cost_is_not_the_one_that_is_guarded() {
    let profile = |cost| format!("events: atom core\nfn=hot\n1 0 {cost}\n");
    let folder = Folder::with(&profile(100), &profile(200));
    let (code, messages) = folder.outcome("diff old.out new.out --fail-above 2%");
    assert!(code == 1 && messages.contains("total of core went from 100 to 200"), "{messages}");
}

#[test]
fn a_limit_on_a_maximum_needs_both_values() {
    let old = "event: deepest(max)\nevents: Ir deepest\nfn=walk\n1 10 5\n";
    let new = "event: deepest(max)\nevents: Ir deepest\nfn=walk\n1 10\n";
    assert_unmeasured(old, new, "--fail-event deepest=0", "deepest has no value");
}

#[test]
fn limits() {
    let slower = BASELINE.replace("1000 100", "1015 130").replace("1500 150", "1515 180");
    let without_creator = |text: &str| text.split_once('\n').unwrap().1.to_owned();
    let folder = Folder::with(&without_creator(BASELINE), &without_creator(&slower));
    let lines = [
        "--fail-above 1%",
        "--fail-above 14",
        "--fail-above 5% --fail-above print=0% --fail-above parse=1%",
        "--fail-above 5% --sort Dr",
        "--fail-event Ir=2% --fail-event Dr=10% --fail-event Dr=parse=29",
        "--fail-above nothing=1%",
        "--fail-event Dw=1%",
        "--fail-event 1%",
    ];
    let outcomes = lines.map(|flags| {
        let (code, messages) = folder.outcome(&format!("diff old.out new.out {flags}"));
        format!("{flags}: exit {code}\n{messages}")
    });
    assert_snapshot!(outcomes.join("\n"));
}

#[test]
fn several_runs_fail_only_on_a_significant_excess() {
    let verdict = |old: [u32; 3], new: [u32; 3]| {
        let folder = Folder::new();
        for (side, costs) in [("o", old), ("n", new)] {
            for (run, cost) in costs.iter().enumerate() {
                folder.write(
                    &format!("{side}{run}"),
                    format!("events: Samples\nfn=work\n1 {cost}\n"),
                );
            }
        }
        folder.outcome("diff --old o0 o1 o2 --new n0 n1 n2 --fail-above 2%")
    };
    let (code, messages) = verdict([9_000, 10_000, 11_000], [9_500, 10_500, 11_500]);
    assert!(code == 0 && messages.contains("not significantly above"), "{messages}");

    // The standard error is 100 × √(2/3), and t at 4 degrees of freedom is 2.776: 2,000 ± 227.
    let (code, messages) = verdict([9_900, 10_000, 10_100], [11_900, 12_000, 12_100]);
    assert!(code == 1 && messages.contains("interval +18% to +22%"), "{messages}");
}

#[test]
fn two_sampled_files_are_held_to_the_limit_as_they_are() {
    let folder = Folder::with_stacks("main;work 100\n", "main;work 103\n");
    assert_eq!(folder.outcome("diff old.out new.out --fail-above 2%").0, 1);
}
