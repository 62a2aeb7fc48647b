//! What holds for the graph of any stacks, in every mode.

use std::collections::BTreeMap;
use std::sync::Arc;

use callgrind_fmt::{Event, Grouping, Profile, Summary};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use stacks::{Frame, Function, Location, Scope, Stacks};
use stacks::{InlineMode, Inlining};
use symbols::binary::Finder;

const FUNCTIONS: u32 = 5;

/// A function and a line in it.
type Place = (u32, u32);

#[derive(Clone, Debug)]
struct Sampled {
    /// Each frame's inline chain. Its index is its address.
    frames: Vec<Vec<Place>>,
    stacks: Vec<(Vec<usize>, i64)>,
}

fn sampled() -> impl Strategy<Value = Sampled> {
    vec(vec((0..FUNCTIONS, 1..4_u32), 1..4), 1..8).prop_flat_map(|frames| {
        let stacks = vec((vec(0..frames.len(), 1..8), 1..100_i64), 1..12);
        stacks.prop_map(move |stacks| Sampled { frames: frames.clone(), stacks })
    })
}

impl Sampled {
    fn profile(&self, mode: InlineMode) -> Profile {
        let mut stacks = Stacks::new(vec![Event::new("cost"), "worst(max)".parse().unwrap()]);
        let scope = |&(function, line): &Place| {
            let file = if function == 0 { "/usr/include/lib.h" } else { "app.c" };
            let mut function = Function::new(format!("f{function}"));
            function.file = Some(file.into());
            Scope { function: Arc::new(function), location: Location::new(None, line) }
        };
        let frames = (1..).zip(&self.frames);
        let frames =
            frames.map(|(at, chain)| Frame::new(None, Some(at), chain.iter().map(scope).collect()));
        let ids: Vec<_> = frames.map(|frame| stacks.add_frame(frame)).collect();
        for (stack, cost) in &self.stacks {
            let stack: Vec<_> = stack.iter().map(|&frame| ids[frame]).collect();
            stacks.add(&stack, &[Some(*cost); 2]).unwrap();
        }
        stacks.apply(&Inlining::new(mode, &[]).unwrap());
        stacks.to_profile().unwrap()
    }

    /// The cost of each function's first appearances, by address and line.
    fn first_appearances(&self) -> BTreeMap<(String, u64, u32), i64> {
        let mut costs = BTreeMap::new();
        for (stack, cost) in &self.stacks {
            for wanted in 0..FUNCTIONS {
                let mut places =
                    stack.iter().flat_map(|&at| self.frames[at].iter().map(move |p| (at, p)));
                if let Some((at, (_, line))) = places.find(|(_, place)| place.0 == wanted) {
                    *costs.entry((format!("f{wanted}"), at as u64 + 1, *line)).or_default() += cost;
                }
            }
        }
        costs
    }
}

/// For each first-level node below the root: incoming calls, less self cost and outgoing calls.
fn imbalances(profile: &Profile, only_real: bool) -> Vec<i64> {
    let (symbols, part) = (profile.symbols(), &profile.parts()[0]);
    let mut balances = vec![0; symbols.functions().len()];
    part.costs().for_each(|(site, cost)| balances[site.function.index()] -= cost.get(0).unwrap());
    for (call, cost) in part.calls() {
        balances[call.site.function.index()] -= cost.get(0).unwrap();
        balances[call.callee.index()] += cost.get(0).unwrap();
    }
    let counts = |(id, function): &(_, &callgrind_fmt::Function)| {
        let routine = symbols.routine_of(*id);
        function.level == 1
            && routine.name.to_str() != "(all)"
            && !(only_real && routine.inlined.is_some())
    };
    symbols
        .functions()
        .filter(counts)
        .map(|(id, _)| balances[id.index()])
        .filter(|&b| b != 0)
        .collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_mode_keeps_totals_and_balances_first_levels(sampled in sampled()) {
        let costs = || sampled.stacks.iter().map(|(_, cost)| *cost);
        for mode in [InlineMode::Frames, InlineMode::Own, InlineMode::Caller, InlineMode::Off] {
            let profile = sampled.profile(mode);
            prop_assert_eq!(profile.totals().to_vec(), [Some(costs().sum()), costs().max()]);
            prop_assert_eq!(imbalances(&profile, false), [0; 0]);
        }
    }

    #[test]
    fn each_instruction_and_line_has_the_samples_that_hold_it(sampled in sampled()) {
        let profile = sampled.profile(InlineMode::Frames);
        let (symbols, part) = (profile.symbols(), &profile.parts()[0]);
        let mut found = BTreeMap::new();
        for (site, cost) in part.costs().chain(part.calls().map(|(call, cost)| (&call.site, cost))) {
            let name = symbols.routine_of(site.function).name.to_str().into_owned();
            if symbols[site.function].level == 1 && name != "(all)" {
                *found.entry((name, site.position.instr, site.position.line)).or_default() += cost.get(0).unwrap();
            }
        }
        prop_assert_eq!(found, sampled.first_appearances());
    }

    #[test]
    fn reports_give_a_function_the_samples_that_hold_it(sampled in sampled()) {
        let profile = sampled.profile(InlineMode::Frames);
        let expected = sampled.first_appearances();
        for entry in Summary::new(&profile, Grouping::Function).unwrap().entries() {
            let own = expected.iter().filter(|(place, _)| place.0 == entry.name.to_str());
            if let Some(cost) = own.map(|(_, cost)| *cost).reduce(|a, b| a + b) {
                prop_assert_eq!(entry.inclusive[0], Some(cost));
            }
        }
    }

    #[test]
    fn folding_copies_back_keeps_totals_and_balances(sampled in sampled()) {
        let frames = sampled.profile(InlineMode::Frames);
        let caller = Inlining::new(InlineMode::Caller, &[]).unwrap();
        let (folded, _) = inline_attrib::reattribute(&frames, &Finder::default(), &caller).unwrap();
        prop_assert_eq!(folded.totals().to_vec(), frames.totals().to_vec());
        prop_assert_eq!(imbalances(&folded, true), [0; 0]);
    }
}
