//! Random runs from a small vocabulary, so that they are full of recursion and duplicate names.

use std::sync::Arc;

use callgrind_fmt::Event;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use stacks::{Frame, Function, Index, Labels, Location, Object, Scope, Stacks};

const NAMES: [&str; 5] = ["a1", "a2", "b", "c'2", "main"];

/// The same cases on every run.
pub(crate) fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(12), failure_persistence: None, ..Config::default() }
}

#[derive(Clone, Debug)]
pub(crate) struct Sample {
    pub(crate) frames: Vec<Frame>,
    pub(crate) labels: Labels,
    pub(crate) time: Option<u64>,
    pub(crate) cost: i64,
    pub(crate) longest: Option<i64>,
}

impl Sample {
    /// The names of the functions, real and inlined, outermost first.
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.frames.iter().flat_map(Frame::scopes).map(|scope| scope.function.name.as_str())
    }
}

/// Returns `samples` as stacks with the events `cost`, `longest(max)` and, if `counts`, `Samples`.
pub(crate) fn stacks_of(samples: &[Sample], counts: bool) -> Stacks {
    let mut events = vec![Event::new("cost"), "longest(max)".parse().unwrap()];
    events.extend(counts.then(|| Event::new("Samples")));
    let mut stacks = Stacks::new(events);
    for sample in samples {
        let frames: Vec<_> = sample.frames.iter().map(|it| stacks.add_frame(it.clone())).collect();
        let stack = stacks.add_stack(&frames);
        let labels = stacks.add_labels(sample.labels.clone());
        let values = [Some(sample.cost), sample.longest, Some(1)];
        stacks.add_row(stack, labels, sample.time, &values).unwrap();
    }
    stacks
}

pub(crate) fn samples() -> impl Strategy<Value = Vec<Sample>> {
    let time = prop::option::weighted(0.9, prop_oneof![0..100_u64, 0..1_u64 << 40]);
    let frames = prop::collection::vec(frame(), 0..5);
    let parts = (frames, labels(), time, select(vec![0, 5, 5, 5, 7]), prop::option::of(0..9_i64));
    let sample = parts.prop_map(|(frames, labels, time, cost, longest)| Sample {
        frames,
        labels,
        time,
        cost,
        longest,
    });
    prop::collection::vec(sample, 1..12)
}

fn frame() -> impl Strategy<Value = Frame> {
    let address = select(vec![None, Some(0x10), Some(0x20)]);
    let entry = select(vec![None, Some(0x4), Some(0x8)]);
    (address, entry, prop::collection::vec(scope(), 1..4)).prop_map(|(address, entry, scopes)| {
        let mut frame = Frame::new(Some(Arc::new(Object::new("app"))), address, scopes);
        frame.entry = entry;
        frame
    })
}

fn scope() -> impl Strategy<Value = Scope> {
    let file = select(vec![None, Some("other.h")]);
    let index = select(vec![None, None, Some(Index::Bytecode(3))]);
    (select(&NAMES[..]), file, 0..3_u32, 0..2_u32, index).prop_map(
        |(name, file, line, column, index)| {
            let mut location = Location::new(file.map(Arc::from), line).at_column(column);
            location.index = index;
            let function = Function::new(name).declared_at(Some("app.c".into()), 1);
            Scope { function: function.into(), location }
        },
    )
}

fn labels() -> impl Strategy<Value = Labels> {
    select(vec![
        Labels::default(),
        Labels::default().with_process(Some(1), "app").with_thread(Some(1), "app"),
        Labels::default().with_process(Some(1), "app").with_thread(Some(-2), "pool 1 = 100%\n"),
        Labels::default().with_thread(None, "").with_pair("é=", "").with_pair("é=", "#: row"),
    ])
}
