//! Properties of the gate, on profiles with a planted change of known size and place.

use std::fmt::Write;

use callgrind_fmt::{Filter, Merger, Profile, Reader};
use compare::{BySide, Cause, Comparison, Gate, level_inlining};
use inline_attrib::reattribute;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use stacks::Inlining;
use symbols::Finder;

fn config() -> ProptestConfig {
    ProptestConfig {
        cases: 200,
        rng_seed: RngSeed::Fixed(21),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// A function of a call tree. The first is the root, and the caller of any other comes before it.
#[derive(Clone, Debug)]
struct Function {
    caller: usize,
    cost: u64,
    is_inlined: bool,
}

/// How often each function but the root runs.
const CALLS: u64 = 1_000;

#[derive(Clone, Copy, Debug)]
enum Plant {
    /// The function's own code costs this many percent of the old total more.
    Work(u64),
    /// The function is no longer inlined, at this many instructions a call.
    Outlined(u64),
    /// Both at once: the second function gets the work, which costs far more.
    Both(usize),
}

/// What the commands that a profile may pass through do to it.
#[derive(Clone, Copy, Debug)]
enum Operation {
    Fmt,
    Inline,
    Merge,
    Filter,
}

fn tree() -> impl Strategy<Value = Vec<Function>> {
    let function = (any::<usize>(), 2..12_u64, any::<bool>());
    prop::collection::vec(function, 3..12).prop_map(|functions| {
        let function =
            |(index, (caller, cost, is_inlined)): (usize, (usize, u64, bool))| Function {
                caller: caller % index.max(1),
                cost: cost * CALLS,
                is_inlined: is_inlined && index > 0,
            };
        functions.into_iter().enumerate().map(function).collect()
    })
}

fn operations() -> impl Strategy<Value = Vec<Operation>> {
    use Operation::{Filter, Fmt, Inline, Merge};
    prop::collection::vec(prop::sample::select(&[Fmt, Inline, Merge, Filter][..]), 0..4)
}

fn text_of(tree: &[Function]) -> String {
    let mut inclusive: Vec<u64> = tree.iter().map(|function| function.cost).collect();
    for (index, function) in tree.iter().enumerate().skip(1).rev() {
        inclusive[function.caller] += inclusive[index];
    }
    let mut text = "# callgrind format\ndesc: Inlined code: frames\nevents: Ir\n#: inlinegrind 1\n\
                    #: object 1 name=app\n#: file 1 name=app.c\n"
        .to_owned();
    writeln!(text, "summary: {}\nob=app\nfl=app.c", inclusive[0]).unwrap();
    let call_line = |index: usize| 100 * tree[index].caller + 1 + index;
    for (index, function) in tree.iter().enumerate() {
        write!(text, "#: routine {} object=1 file=1 line={}", index + 1, 100 * index + 1).unwrap();
        if function.is_inlined {
            write!(text, " parent={} site=1:{}:0", function.caller + 1, call_line(index)).unwrap();
        }
        writeln!(text, " name=f{index}").unwrap();
    }
    for (index, function) in tree.iter().enumerate() {
        let (node, line) = (index + 1, 100 * index + 1);
        writeln!(text, "#: node {node}\nfn=f{index}\n{line} {}", function.cost).unwrap();
        for callee in (index + 1..tree.len()).filter(|&callee| tree[callee].caller == index) {
            writeln!(text, "#: node {}\ncfn=f{callee}\ncalls={CALLS} 1", callee + 1).unwrap();
            writeln!(text, "{} {}", call_line(callee), inclusive[callee]).unwrap();
        }
    }
    text + &format!("totals: {}\n", inclusive[0])
}

fn read(text: impl AsRef<[u8]>) -> Profile {
    Reader::new().read(text.as_ref()).unwrap().0
}

fn pass_through(text: &str, operations: &[Operation]) -> Profile {
    operations.iter().fold(read(text), |profile, operation| {
        let result = match operation {
            Operation::Fmt => profile,
            Operation::Inline => {
                reattribute(&profile, &Finder::default(), &Inlining::default()).unwrap().0
            }
            Operation::Merge => {
                let mut merger = Merger::new();
                merger.add(&profile).unwrap();
                merger.finish().unwrap().0
            }
            Operation::Filter => {
                let mut filter = Filter::default();
                (filter.events, filter.drop_addresses) = (vec!["Ir".into()], true);
                filter.apply(&profile).unwrap()
            }
        };
        let mut written = Vec::new();
        result.write(&mut written).unwrap();
        read(written)
    })
}

fn gate(comparison: &Comparison<'_>, rule: &str) -> Gate {
    let mut gate = Gate::default();
    gate.apply(&rule.parse().unwrap(), comparison).unwrap();
    gate
}

/// Whether runs with these totals pass a limit of 2%, and whether what is printed of them agrees.
fn passes(event: &str, old: &[u64], new: &[u64]) -> bool {
    let profile = |total: &u64| read(format!("events: {event}\nfn=work\n1 {total}\n"));
    let [old, new] = [old, new].map(|totals| totals.iter().map(profile).collect::<Vec<_>>());
    let comparison = Comparison::new(&old, &new, None).unwrap();
    let gates = ["2%", "work=2%"].map(|limit| gate(&comparison, &format!("{event}={limit}")));
    let functions = comparison.ranked(compare::CostKind::SelfCost);
    let checked = gates.iter().flat_map(|gate| &gate.checks).map(|check| check.cost);
    for cost in checked.chain([comparison.total(0)]).chain(functions.iter().map(|it| it.self_cost))
    {
        let change = cost.delta.change().unwrap() as f64;
        assert!(cost.interval.is_none_or(|it| (it.low..=it.high).contains(&change)), "{cost:?}");
    }
    assert_eq!(gates[0].passes(), gates[1].passes());
    gates[0].passes()
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn the_verdict_and_the_first_cause_are_right_after_any_commands(
        mut old in tree(),
        place in any::<usize>(),
        plant in prop_oneof![
            (1..40_u64).prop_map(Plant::Work),
            (2..9_u64).prop_map(Plant::Outlined),
            any::<usize>().prop_map(Plant::Both),
        ],
        limit in 0..20_u64,
        chains in (operations(), operations()),
    ) {
        let place = 1 + place % (old.len() - 1);
        old[place].is_inlined |= !matches!(plant, Plant::Work(_));
        let total: u64 = old.iter().map(|function| function.cost).sum();
        let mut new = old.clone();
        new[place].is_inlined &= matches!(plant, Plant::Work(_));
        let expected = match plant {
            Plant::Work(percent) => {
                new[place].cost += total * percent / 100;
                format!("f{place}")
            }
            Plant::Outlined(instructions) => {
                new[place].cost += instructions * CALLS;
                format!("inlining of f{place}")
            }
            Plant::Both(other) => {
                let other = (place + 1 + other % (old.len() - 1)) % old.len();
                new[place].cost += CALLS;
                new[other].cost += 200 * CALLS;
                format!("f{other}")
            }
        };
        let growth = new.iter().map(|function| function.cost).sum::<u64>() - total;

        let (old, new) = (text_of(&old), text_of(&new));
        let (old, new) = (pass_through(&old, &chains.0), pass_through(&new, &chains.1));
        let mut sides = BySide { old: vec![old], new: vec![new] };
        level_inlining(&mut sides).unwrap();
        let comparison = Comparison::new(&sides.old, &sides.new, None).unwrap();
        let gate = gate(&comparison, &format!("Ir={limit}%"));
        prop_assert_eq!(gate.passes(), growth * 100 <= limit * total);
        let first = match comparison.causes(&gate).list[0] {
            Cause::Inlining(change) => format!("inlining of {}", change.callee),
            cause => comparison.function(cause.function().unwrap().0).0.name.to_string(),
        };
        prop_assert_eq!(first, expected);
    }

    #[test]
    fn a_cut_off_run_passes_after_no_commands(tree in tree(), end in 1..300_usize, chain in operations()) {
        let text = text_of(&tree);
        let last_function = text.rfind("\n#: node").unwrap();
        let start_of_body = text.find("\nfn=f0\n").unwrap() + 10;
        let cut = &text[..last_function.saturating_sub(end).max(start_of_body)];
        let (old, new) = ([read(&text)], [pass_through(cut, &chain)]);
        prop_assert!(!gate(&Comparison::new(&old, &new, None).unwrap(), "Ir=50%").passes());
    }

    #[test]
    fn a_slower_new_run_or_a_faster_old_one_never_turns_a_failure_into_a_pass(
        event in prop::sample::select(&["Ir", "Samples"][..]),
        old in prop::collection::vec(9_000..11_000_u64, 1..9),
        new in prop::collection::vec(10_000..14_000_u64, 1..9),
        run in any::<usize>(),
        factor in 1.0..6.0_f64,
    ) {
        let (mut faster, mut slower) = (old.clone(), new.clone());
        faster[run % old.len()] = (old[run % old.len()] as f64 / factor) as u64;
        slower[run % new.len()] = (new[run % new.len()] as f64 * factor) as u64;
        let passed = passes(event, &old, &new);
        prop_assert!(passed || !passes(event, &old, &slower));
        prop_assert!(passed || !passes(event, &faster, &new));
    }
}
