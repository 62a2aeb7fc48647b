//! Stacks from Valgrind's `--separate-callers`, against plain runs of the same programs.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::fs;
use std::path::Path;

use callgrind_fmt::{Caveat, Profile, Symbols};
use inlinegrind_tests::{built, program};
use tempfile::TempDir;

use crate::support::{parse, run};

const VALGRIND: &str = "valgrind -q --tool=callgrind --dump-instr=yes";

/// A folder in which `source` has been built as `app`.
fn with_program(compiler: &str, source: &str) -> TempDir {
    let folder = TempDir::new().unwrap();
    run(folder.path(), &format!("{compiler} {} -o app", program(source).display()));
    folder
}

fn with_contexts_program() -> TempDir {
    with_program("cc -O2 -g -pthread", "convert/contexts.c")
}

/// Runs a script that can use our commands.
fn shell(folder: &Path, script: &str) -> String {
    run(folder, &format!("PATH={}:$PATH\n{script}", built().display()))
}

/// Runs `app` under Valgrind into `raw`, and attributes that into `out`.
fn attributed(folder: &Path, options: &str, arguments: &str) -> Profile {
    let record = format!("{VALGRIND} {options} --callgrind-out-file=raw ./app {arguments}");
    shell(folder, &format!("{record} >/dev/null\ncallgrind-inline raw -o out"));
    parse(fs::read(folder.join("out")).unwrap())
}

/// The cost of each stack from `main` down.
fn folded(folder: &Path, flags: &str) -> BTreeMap<String, u64> {
    let text = shell(folder, &format!("callgrind-export out --to folded {flags}"));
    let lines = text.lines().filter_map(|line| line.split_once(";main;")?.1.rsplit_once(' '));
    lines.map(|(stack, cost)| (stack.replace("_[i]", ""), cost.parse().unwrap())).collect()
}

/// What a graph says about each instruction and call site, whatever the recursion level.
#[derive(Default)]
struct Figures {
    own: BTreeMap<(String, u64), Vec<i64>>,
    counts: BTreeMap<(String, u64, String), u64>,
    /// Only of the calls that first levels make, since Valgrind counts the others once a round.
    inclusive: BTreeMap<(String, u64, String), Vec<i64>>,
}

impl Figures {
    fn of(profile: &Profile, events: &[&str]) -> Self {
        let symbols = profile.symbols();
        let host = |symbols: &Symbols, function| {
            let function: &callgrind_fmt::Function = &symbols[function];
            symbols[symbols.host(function.routine)].name.to_string()
        };
        let add = |sums: &mut Vec<i64>, values: callgrind_fmt::Values<'_>| {
            sums.resize(events.len(), 0);
            for (sum, event) in sums.iter_mut().zip(events) {
                *sum += values.get(profile.events().index_of(event).unwrap()).unwrap();
            }
        };
        let is_in_app =
            |function| symbols[symbols.routine_of(function).object].path.basename() == b"app";
        let recursive = Vec::from_iter(
            symbols
                .functions()
                .filter(|(_, it)| it.level > 1 && symbols[it.routine].inlined.is_none())
                .map(|(id, _)| host(symbols, id)),
        );

        let mut figures = Self::default();
        let part = &profile.parts()[0];
        for (site, values) in part.costs().filter(|(site, _)| is_in_app(site.function)) {
            let place = (host(symbols, site.function), site.position.instr);
            add(figures.own.entry(place).or_default(), values);
        }
        for (call, values) in part.calls().filter(|(call, _)| is_in_app(call.site.function)) {
            if symbols.routine_of(call.callee).inlined.is_some() {
                continue;
            }
            let (caller, callee) = (host(symbols, call.site.function), host(symbols, call.callee));
            let is_repeated = recursive.contains(&caller) && recursive.contains(&callee);
            let site = (caller, call.site.position.instr, callee);
            *figures.counts.entry(site.clone()).or_default() += call.count;
            // The run's very last instructions are in the calls that lead to them, and on no line.
            // Rust's runtime reads /proc/self/maps, whose length depends on Valgrind's own memory.
            let varies = site.2.contains("main") || site.2.contains("lang_start_internal");
            if !is_repeated && is_in_app(call.callee) && !varies {
                add(figures.inclusive.entry(site).or_default(), values);
            }
        }
        figures
    }
}

#[track_caller]
fn assert_same<K: Ord + Debug, V: PartialEq + Debug>(
    a: &BTreeMap<K, V>,
    b: &BTreeMap<K, V>,
    case: &str,
) {
    for key in a.keys().chain(b.keys()) {
        assert_eq!(a.get(key), b.get(key), "{key:?} with {case}");
    }
}

#[test]
#[ignore = "needs valgrind"]
fn stacks_are_those_that_the_program_has() {
    let folder = with_contexts_program();
    let profile = attributed(folder.path(), "--separate-callers=100", "");
    assert!(profile.has_stacks());
    assert!(matches!(profile.caveats()[..], [Caveat::Shared]));

    // `spin(n)` costs `turn * n + fixed`.
    let stacks = folded(folder.path(), "");
    let (of_5000, of_100) = (stacks["once;spin"], stacks["descend;spin"]);
    let turn = (of_5000 - of_100) / 4900;
    let spin = |turns: u64| of_100 + turn * turns - turn * 100;
    assert_eq!(spin(5000), of_5000);
    assert_eq!(stacks["ping;pong;ping;pong;ping;spin"], spin(10));
    // Valgrind keeps no depth for a function that calls itself.
    assert_eq!(stacks["descend;descend;spin"], 4 * spin(100));

    // Each site of `work` has its exact total, and only the split below it is an estimate.
    let (light, heavy) = (stacks["light;work;spin"], stacks["heavy;work;spin"]);
    let own = (stacks["light;work"] + stacks["heavy;work"]) / 4;
    assert_eq!(light + heavy, spin(1000) + 3 * spin(3000));
    assert_eq!(light + stacks["light;work"], spin(1000) + own);

    let shared = folded(folder.path(), "--label shared=yes");
    assert_eq!(shared["light;work;spin"], light);
    assert!(!shared.contains_key("once;spin") && !shared.contains_key("light"));
}

#[test]
#[ignore = "needs valgrind, g++ and rustc"]
fn instructions_and_call_sites_cost_what_they_do_in_a_plain_run() {
    let events = ["Ir", "Dr", "Dw", "Bc", "Bi"];
    let simulation = "--cache-sim=yes --branch-sim=yes";
    for (compiler, source, arguments) in [
        ("cc -O2 -g -pthread", "convert/contexts.c", ""),
        ("g++ -O2 -g", "convert/containers.cc", "1"),
        ("rustc --edition=2024 -O -g", "convert/iterators.rs", "1"),
    ] {
        let folder = with_program(compiler, source);
        let plain = Figures::of(&attributed(folder.path(), simulation, arguments), &events);
        assert!(plain.own.len() > 50 && !plain.inclusive.is_empty());
        // With two callers, most contexts are cut and recursion makes cycles of them.
        for callers in [100, 2] {
            let options = format!("{simulation} --separate-callers={callers}");
            let unfolded = attributed(folder.path(), &options, arguments);
            assert!(unfolded.has_stacks());
            let raw = parse(fs::read(folder.path().join("raw")).unwrap());
            assert_eq!(unfolded.totals().to_vec(), raw.totals().to_vec());
            let figures = Figures::of(&unfolded, &events);
            assert_same(&figures.own, &plain.own, &options);
            assert_same(&figures.counts, &plain.counts, &options);
            assert_same(&figures.inclusive, &plain.inclusive, &options);
        }
    }
}

#[test]
#[ignore = "needs valgrind"]
fn commands_that_get_contexts_directly_show_functions() {
    let folder = with_contexts_program();
    let runs =
        [("plain", ""), ("raw", "--separate-callers=100"), ("some", "--separate-callers1=spin")];
    for (file, options) in runs {
        run(folder.path(), &format!("{VALGRIND} {options} --callgrind-out-file={file} ./app"));
    }
    let report = |file, view| shell(folder.path(), &format!("callgrind-report {file} {view}"));
    for view in ["--inclusive -n 0", "--calls work", "--source spin", "--graph"] {
        let plain = report("plain", view);
        assert_eq!(report("raw", view), plain);
        assert_eq!(report("some", view), plain);
    }
    assert!(report("raw", "--focus ^once$ -n 1").contains(" spin "));
    let text = shell(folder.path(), "callgrind-export raw --to folded");
    assert!(text.contains(";main;once;spin ") && !text.contains('\''));
}

#[test]
#[ignore = "needs valgrind"]
fn threads_become_labels() {
    let folder = with_contexts_program();
    let options = "--separate-callers=100 --separate-threads=yes --callgrind-out-file=raw";
    shell(folder.path(), &format!("{VALGRIND} {options} ./app 1\ncallgrind-inline raw-* -o out"));
    let of_thread =
        |id: u32| shell(folder.path(), &format!("callgrind-export out --to folded --tid {id}"));
    assert!(of_thread(1).contains(";once;spin ") && !of_thread(1).contains("background"));
    assert!(of_thread(2).contains(";background;spin ") && !of_thread(2).contains("once"));
}

#[test]
#[ignore = "needs valgrind"]
fn calls_keep_their_true_counts() {
    let folder = with_contexts_program();
    attributed(folder.path(), "--separate-callers=100", "");
    let folded = parse(shell(folder.path(), "callgrind-filter out --fold ^spin$"));
    let counts = Figures::of(&folded, &[]).counts;
    let to_work = counts.iter().filter(|((.., callee), _)| callee == "work");
    assert_eq!(to_work.map(|(_, count)| count).sum::<u64>(), 4);

    let report = shell(folder.path(), "callgrind-report out --calls descend --json");
    let report: serde_json::Value = serde_json::from_str(&report).unwrap();
    let counts = report["callers"].as_array().unwrap().iter().map(|link| link["calls"].as_u64());
    assert_eq!(counts.sum::<Option<u64>>(), Some(5));
}

#[test]
#[ignore = "needs valgrind"]
fn a_gate_takes_the_counts_for_exact() {
    let folder = with_contexts_program();
    let source = program("convert/contexts.c");
    attributed(folder.path(), "--separate-callers=100", "");
    let change = format!("sed s/5000/5010/ {} >app.c", source.display());
    shell(folder.path(), &format!("mv out old\n{change}\ncc -O2 -g -pthread app.c -o app"));
    attributed(folder.path(), "--separate-callers=100", "");
    let status = |arguments: &str| {
        shell(folder.path(), &format!("callgrind-diff {arguments} >/dev/null && echo 0 || echo $?"))
    };
    // Ten more turns are 0.2% of `once`, which would be noise if these were samples.
    assert_eq!(status("old out --focus ^once$ --fail-above 0.1%"), "1\n");
    assert_eq!(status("old out --focus ^heavy$ --fail-above 0%"), "0\n");
}
