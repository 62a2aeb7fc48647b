//! Inclusive costs, against counting the stacks that they come from.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use callgrind_fmt::{Event, Filter, Grouping, Profile, Reader, Summary};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use stacks::{Frame, Function, InlineMode, Inlining, Location, Object, Scope, Stacks};
use views::{Edge, FileLines, Line, Notation, Ranking};

/// One function of a stack, and the line in it.
#[derive(Clone, Debug)]
struct Call {
    name: String,
    file: String,
    object: String,
    line: u32,
    is_inlined: bool,
}

/// A stack from the outside in, and its cost.
type Sample = (Vec<Call>, i64);

#[derive(Clone, Copy, Debug)]
enum Operation {
    None,
    JoinTwoFunctions,
    ChargeInlinedToCaller,
}

/// Few functions on few lines, so that most stacks recurse and functions share lines.
fn samples() -> impl Strategy<Value = Vec<Sample>> {
    let frame = prop::collection::vec((0..6_u32, 1..4_u32), 1..4).prop_map(|chain| {
        let object = format!("o{}", chain[0].0 % 2);
        let call = |(depth, (function, line)): (usize, (u32, u32))| Call {
            name: format!("f{function}"),
            file: format!("s{}.c", function / 2),
            object: object.clone(),
            line,
            is_inlined: depth > 0,
        };
        chain.into_iter().enumerate().map(call).collect::<Vec<_>>()
    });
    let stack = prop::collection::vec(frame, 1..5).prop_map(|frames| frames.concat());
    prop::collection::vec((stack, 1..100_i64), 1..7)
}

/// The profile of `samples`, after it has been written and read again.
fn saved_profile(samples: &[Sample]) -> Profile {
    let mut stacks = Stacks::new(vec![Event::new("cycles")]);
    for (calls, cost) in samples {
        let frames = calls.chunk_by(|_, next| next.is_inlined).map(|chain| {
            let scope = |call: &Call| {
                let file: Option<Arc<str>> = Some(call.file.as_str().into());
                let function = Function::new(&call.name).declared_at(file.clone(), 1).into();
                Scope { function, location: Location::new(file, call.line) }
            };
            let object = Some(Object::new(&chain[0].object).into());
            stacks.add_frame(Frame::new(object, None, chain.iter().map(scope).collect()))
        });
        let frames: Vec<_> = frames.collect();
        stacks.add(&frames, &[Some(*cost)]).unwrap();
    }
    let mut text = Vec::new();
    stacks.to_profile().unwrap().write(&mut text).unwrap();
    Reader::new().read(&text[..]).unwrap().0
}

/// Applies `operation` to the profile as the commands do, and to the samples by hand.
fn apply(operation: Operation, profile: Profile, samples: &mut [Sample]) -> Profile {
    match operation {
        Operation::None => profile,
        Operation::JoinTwoFunctions => {
            for call in samples.iter_mut().flat_map(|(calls, _)| calls) {
                call.name = call.name.replace("f1", "f0");
            }
            let mut filter = Filter::default();
            filter.function_renames.push("s/f1/f0/".parse().unwrap());
            filter.apply(&profile).unwrap()
        }
        Operation::ChargeInlinedToCaller => {
            for (calls, _) in samples {
                calls.retain(|call| !call.is_inlined);
            }
            let mut stacks = Stacks::from_profile(&profile).unwrap();
            stacks.apply(&Inlining::new(InlineMode::Caller, &[]).unwrap());
            stacks.to_profile().unwrap()
        }
    }
}

/// By a description of each place, the cost of the samples whose stacks pass through it.
fn counted(samples: &[Sample]) -> BTreeMap<String, i64> {
    let function = |call: &Call| format!("{} in {}", call.name, call.object);
    let mut costs = BTreeMap::new();
    for (calls, cost) in samples {
        let mut places = BTreeSet::new();
        for call in calls {
            let Call { file, object, line, .. } = call;
            places.insert(format!("Function {}", function(call)));
            places.insert(format!("File {file}"));
            places.insert(format!("Object {object}"));
            places.insert(format!("line {file}:{line}"));
            places.insert(format!("listed line {file}:{line}"));
            places.insert(format!("line {line} of {}", function(call)));
        }
        for pair in calls.windows(2) {
            let (from, to, is_inlined) =
                (function(&pair[0]), function(&pair[1]), pair[1].is_inlined);
            places.insert(format!("call from {from} to {to}, inlined: {is_inlined}"));
        }
        for place in places {
            *costs.entry(place).or_default() += cost;
        }
    }
    costs
}

/// By the same descriptions, each inclusive cost that the views give and whether it is a bound.
fn reported(profile: &Profile) -> BTreeMap<String, (i64, bool)> {
    let mut costs = BTreeMap::new();
    let mut add = |place: String, cost: &[Option<i64>], is_bound| {
        if !place.contains("???") {
            costs.insert(place, (cost[0].unwrap(), is_bound));
        }
    };
    for grouping in [Grouping::File, Grouping::Object] {
        for entry in Summary::new(profile, grouping).unwrap().entries() {
            add(format!("{grouping:?} {}", entry.name), &entry.inclusive, entry.is_bound);
        }
    }

    let summary = Summary::new(profile, Grouping::Function).unwrap();
    let entries: Vec<_> = summary.entries().iter().collect();
    let names: Vec<_> = entries.iter().map(|it| format!("{} in {}", it.name, it.object)).collect();
    for (entry, name) in entries.iter().zip(&names) {
        add(format!("Function {name}"), &entry.inclusive, entry.is_bound);
        for listing in FileLines::of_function(&summary, entry).unwrap() {
            for (line, cost) in listing.lines {
                add(format!("line {line} of {name}"), &cost.inclusive, cost.is_bound);
            }
        }
    }
    let ranking = Ranking::new(profile, None, &[], Notation::Raw).unwrap();
    for line in Line::ranked(&summary, &ranking).unwrap() {
        add(format!("line {}:{}", line.file, line.line), &line.inclusive, line.is_bound);
    }
    for (file, path) in profile.symbols().files() {
        for listing in FileLines::of_file(&summary, file).unwrap() {
            for (line, cost) in listing.lines {
                add(format!("listed line {path}:{line}"), &cost.inclusive, cost.is_bound);
            }
        }
    }
    for Edge { from, to, is_inlined, cost, is_bound, .. } in
        Edge::among(&summary, &entries).unwrap()
    {
        let (from, to) = (&names[from], &names[to]);
        add(format!("call from {from} to {to}, inlined: {is_inlined}"), &cost, is_bound);
    }
    costs
}

fn operations() -> impl Strategy<Value = Operation> {
    prop::sample::select(
        &[Operation::None, Operation::JoinTwoFunctions, Operation::ChargeInlinedToCaller][..],
    )
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(12), failure_persistence: None, ..ProptestConfig::with_cases(200) })]

    #[test]
    fn with_stacks_every_inclusive_cost_is_exact(mut samples in samples(), operation in operations()) {
        let profile = apply(operation, saved_profile(&samples), &mut samples);
        let exact = counted(&samples).into_iter().map(|(place, cost)| (place, (cost, false)));
        prop_assert_eq!(reported(&profile), exact.collect());
    }

    #[test]
    fn without_stacks_a_cost_is_exact_or_marked_as_a_bound(samples in samples(), joins in any::<bool>()) {
        let mut samples = samples;
        let mut profile = saved_profile(&samples);
        profile.drop_stacks();
        let operation = if joins { Operation::JoinTwoFunctions } else { Operation::None };
        let reported = reported(&apply(operation, profile, &mut samples));

        let total: i64 = samples.iter().map(|(_, cost)| cost).sum();
        for (place, exact) in counted(&samples) {
            let (cost, is_bound) = reported[&place];
            let allowed = if is_bound { exact..=total } else { exact..=exact };
            prop_assert!(allowed.contains(&cost), "{place} has {cost}, not {allowed:?}");
        }
    }
}
