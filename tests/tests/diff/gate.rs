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

    // Three runs a side give the whole range of their differences.
    let (code, messages) = verdict([9_900, 10_000, 10_100], [11_900, 12_000, 12_100]);
    assert!(code == 1 && messages.contains("interval +18% to +22%"), "{messages}");
}

#[test]
fn two_sampled_files_are_held_to_the_limit_as_they_are() {
    let folder = Folder::with_stacks("main;work 100\n", "main;work 103\n");
    assert_eq!(folder.outcome("diff old.out new.out --fail-above 2%").0, 1);
}

#[test]
fn a_great_fall_does_not_pass_unless_it_is_allowed() {
    let profile = |cost| format!("events: Ir\nfn=work\n1 {cost}\n");
    assert_unmeasured(&profile(1000), &profile(99), "--fail-above 2%", "fell by 90.10%");
    let folder = Folder::with(&profile(1000), &profile(20));
    folder.write("tenth.out", profile(100));
    let code = |flags: &str| folder.outcome(&format!("diff {flags}")).0;
    assert_eq!(code("old.out tenth.out --fail-above 2%"), 0);
    assert_eq!(code("old.out new.out --fail-above 2% --fail-below 99%"), 0);
    assert_eq!(code("old.out tenth.out --fail-below 50%"), 1);
    assert_eq!(code("--old old.out old.out --new old.out new.out old.out --fail-above 2%"), 1);
}

#[test]
fn what_a_profile_says_against_itself_decides() {
    let code = |old: &str, new: &str| {
        let profile = |caveat: &str| match caveat {
            "" => BASELINE.to_owned(),
            _ => format!("desc: Caveat: {caveat}\n{BASELINE}"),
        };
        Folder::with(&profile(old), &profile(new)).outcome("diff old.out new.out --fail-above 2%").0
    };
    for grave in ["the program failed: it exited with status 3", "5.0% of the samples were lost"] {
        assert_eq!([code("", grave), code(grave, "")], [1, 1], "{grave}");
    }
    assert_eq!(code("", "0.2% of the samples were lost"), 0);
    let unsampled = "61.0% of the CPU time has no samples";
    assert_eq!([code("", unsampled), code(unsampled, "")], [1, 0]);
    let selected = "only a part was kept: some functions";
    assert_eq!([code("", selected), code(selected, selected)], [1, 0]);
}

#[test]
fn a_guard_covers_the_clones_of_its_function() {
    let profile = |cost| {
        format!(
            "events: Ir\nfn=main\ncfn=sum\ncalls=1 1\n1 100\ncfn=sum.constprop.0\ncalls=1 1\n2 {cost}\n\
             fn=sum\n1 100\nfn=sum.constprop.0\n1 {cost}\n"
        )
    };
    let gate = &Folder::with(&profile(100), &profile(300))
        .json("diff old.out new.out --fail-above sum=5%");
    assert_eq!(
        gate["gate"]["checks"][0]["cost"],
        serde_json::json!({"old": 200, "new": 400, "change": 200})
    );
}

#[test]
fn a_bound_passes_only_if_it_settles_the_limit() {
    // `main` enters the cycle at `even`, so the graph cannot say how much of it is below `odd`.
    let profile = |even: u32, odd: u32| {
        let all = even + odd;
        format!(
            "events: Ir\nfn=main\ncfn=even\ncalls=1 1\n1 {all}\n\
             fn=even\n1 {even}\ncfn=odd\ncalls=9 1\n2 {}\nfn=odd\n1 {odd}\ncfn=even\ncalls=9 1\n2 {}\n",
            4 * all,
            3 * all
        )
    };
    let (old, new) = (profile(500, 500), profile(400, 600));
    assert_unmeasured(&old, &new, "--fail-above odd=5%", "the bounds do not settle the limit");
    let folder = Folder::with(&old, &new);
    let code = |flags: &str| folder.outcome(&format!("diff {flags}")).0;
    assert_eq!(code("old.out new.out --fail-above odd=100%"), 0);
    assert_eq!(code("old.out new.out --fail-above even=0%"), 0);
    assert_eq!(code("old.out old.out --fail-above odd=0%"), 0);
}

#[test]
fn a_span_of_time_takes_the_same_slices_of_runs_of_different_lengths() {
    let folder = Folder::new();
    for (name, samples) in [("old", 4_200), ("new", 8_700)] {
        let sample = |at: u32| {
            format!(
                "app 7 {}.{:03}000: 1 cpu-clock:\n\t10 work (app)\n\n",
                9 + at / 1000,
                at % 1000
            )
        };
        folder.write("script.txt", (0..samples).map(sample).collect::<String>());
        let mut convert = inlinegrind_tests::command("perf-callgrind");
        convert.arg(folder.path("script.txt")).arg("-o").arg(folder.path(&format!("{name}.out")));
        inlinegrind_tests::stdout_of(&mut convert);
    }
    let total =
        &folder.json("diff old.out new.out --time 1s,2s --sort Samples")["totals"]["Samples"];
    assert!(total["old"].as_u64() > Some(800) && total["change"] == 0, "{total}");
}

#[test]
fn a_guard_within_a_selection_is_not_judged_on_estimates() {
    // `save` calls `pack` from two lines, and Valgrind counts what is below those together.
    let contexts = "creator: callgrind-3.19.0\npositions: instr line\nevents: Ir\n\
        fn=save\ncfn=pack'save\ncalls=1 10 5\n1 1 100\ncfn=pack'save\ncalls=1 10 5\n2 2 300\n\
        fn=pack'save\n10 5 40\ncfn=hash'pack'save\ncalls=2 20 9\n11 6 360\n\
        fn=hash'pack'save\n20 9 360\ntotals: 400\n";
    let folder = Folder::with_stacks("main 1\n", "main 1\n");
    folder.write("run.out", contexts);
    let run = |line: &str| {
        let output = folder.command(line).output().unwrap();
        (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    };
    for (flags, refusal) in [
        ("--fail-above hash=1%", None),
        ("--focus hash --fail-above 1%", None),
        ("--focus hash --fail-above pack=1%", Some("within a selection is an estimate")),
        ("--focus pack --ignore hash --fail-above 1%", Some("even its total is an estimate")),
        ("--focus a --fail-above 1%", Some("even its total is an estimate")),
    ] {
        let (code, text) = run(&format!("diff run.out run.out {flags}"));
        assert_eq!(code, Some(refusal.is_some().into()), "{flags}: {text}");
        assert!(refusal.is_none_or(|it| text.contains(it)), "{flags}: {text}");
        assert_eq!(text.contains("calls are estimates"), flags.contains("--focus"), "{text}");
    }

    let (_, calls) = run("report run.out --focus hash --calls save --raw");
    assert!(calls.contains("~270") && calls.contains("~ marks an estimate"), "{calls}");
    assert_eq!(folder.json("diff run.out run.out --focus hash")["estimated"], true);
    assert!(!run("report run.out --calls save --raw").1.contains('~'));
}

#[test]
fn in_a_mutual_recursion_the_cause_is_the_member_whose_work_grew() {
    let stacks = |of_even: u32| {
        format!("main;even {of_even}\nmain;even;odd 9000\nmain;even;odd;even {}\n", 20 * of_even)
    };
    let folder = Folder::with_stacks(&stacks(1000), &stacks(2000));
    assert_eq!(folder.json("diff old.out new.out")["causes"][0]["name"], "even");
}
