//! Turns the sample events of each chunk into stacks.

use std::sync::Arc;

use callgrind_fmt::Event;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};
use stacks::{Frame, FrameId, Function, Index, Location, Object, Scope, Stacks};

use super::chunk::{Chunk, Value};
use super::names;
use crate::limits::check_depth;
use crate::{Error, Import, SAMPLES, Warning};

/// JFR's events that are samples, with the name and long name that each has here.
const KINDS: [(&str, &str, &str); 3] = [
    ("jdk.ExecutionSample", SAMPLES, "Samples in Java code"),
    ("jdk.CPUTimeSample", "CpuTimeSamples", "Samples of CPU time"),
    ("jdk.NativeMethodSample", "NativeSamples", "Samples in native methods, running or waiting"),
];

/// A number of samples of each kind.
type Counts = [i64; KINDS.len()];

/// A method, a line and a bytecode index.
type Place = (usize, u32, Option<u32>);

#[derive(Default)]
pub(super) struct Samples {
    methods: IndexSet<Arc<Function>, FxBuildHasher>,
    /// Each is a real method's place, then those of the methods inlined there.
    frames: IndexSet<Box<[Place]>, FxBuildHasher>,
    stacks: IndexMap<Vec<usize>, Counts, FxBuildHasher>,
    total: u64,
    truncated: u64,
    without_stack: u64,
}

impl Samples {
    pub(super) fn is_empty(&self) -> bool {
        self.total == 0
    }

    pub(super) fn add_chunk(&mut self, chunk: &Chunk<'_>) -> Result<(), Error> {
        let mut traces = IndexMap::<_, (_, Counts), FxBuildHasher>::default();
        for (name, event) in chunk.events() {
            if let Some(kind) = KINDS.iter().position(|&(known, ..)| known == name) {
                let trace = event.field("stackTrace");
                let key = trace.and_then(|trace| trace.key);
                traces.entry(key).or_insert((trace, Counts::default())).1[kind] += 1;
            }
        }
        // Keys hold only within their chunk.
        let mut methods = FxHashMap::default();
        traces.into_values().try_for_each(|(trace, counts)| self.add(trace, counts, &mut methods))
    }

    fn add(
        &mut self,
        trace: Option<Value<'_>>,
        counts: Counts,
        methods: &mut FxHashMap<Option<u64>, usize>,
    ) -> Result<(), Error> {
        let frames = trace.and_then(|trace| trace.elements("frames")).unwrap_or_default();
        check_depth(frames.len())?;
        let samples = counts.iter().sum::<i64>().unsigned_abs();
        self.total += samples;
        if frames.is_empty() {
            self.without_stack += samples;
        } else if trace.and_then(|trace| trace.field("truncated")?.number()) == Some(1) {
            self.truncated += samples;
        }

        let mut chains = Vec::<Vec<Place>>::new();
        for frame in frames.iter().rev() {
            let method = frame.field("method");
            let method = *methods
                .entry(method.and_then(|method| method.key))
                .or_insert_with(|| self.methods.insert_full(function(method).into()).0);
            let number = |name| frame.field(name)?.number();
            let place = (method, number("lineNumber").unwrap_or(0), number("bytecodeIndex"));
            let is_inlined = frame
                .field("type")
                .and_then(|kind| kind.text())
                .is_some_and(|kind| kind == "Inlined");
            match chains.last_mut() {
                Some(chain) if is_inlined => chain.push(place),
                _ => chains.push(vec![place]),
            }
        }
        if chains.is_empty() {
            chains.push(Vec::new());
        }
        let stack =
            chains.into_iter().map(|chain| self.frames.insert_full(chain.into()).0).collect();
        let totals = self.stacks.entry(stack).or_default();
        totals.iter_mut().zip(counts).for_each(|(total, count)| *total += count);
        Ok(())
    }

    pub(super) fn finish(self, damage: Option<Warning>) -> Result<Import, Error> {
        if self.is_empty() {
            let advice =
                "record jdk.ExecutionSample events, as settings=profile does, while Java code runs";
            return Err(Error::NoSamples { advice });
        }
        let occurs = |&kind: &usize| self.stacks.values().any(|counts| counts[kind] > 0);
        let kinds: Vec<usize> = (0..KINDS.len()).filter(occurs).collect();
        let mut stacks = Stacks::new(kinds.iter().map(|&kind| event(kind)).collect());
        let object = Arc::new(Object::new(Object::JVM));
        let frame = |chain: &[Place]| {
            let object = (!chain.is_empty()).then(|| object.clone());
            Frame::new(object, None, chain.iter().map(|&place| self.scope(place)).collect())
        };
        let ids: Vec<FrameId> =
            self.frames.iter().map(|chain| stacks.add_frame(frame(chain))).collect();
        for (stack, counts) in &self.stacks {
            let stack: Vec<FrameId> = stack.iter().map(|&frame| ids[frame]).collect();
            let values: Vec<_> = kinds.iter().map(|&kind| Some(counts[kind])).collect();
            stacks.add(&stack, &values)?;
        }

        let Self { total, truncated, without_stack, .. } = self;
        let warnings = [
            damage,
            (truncated > 0).then_some(Warning::TruncatedStacks { count: truncated, total }),
            (without_stack > 0).then_some(Warning::WithoutStack { count: without_stack, total }),
        ];
        Ok(Import { stacks, warnings: warnings.into_iter().flatten().collect() })
    }

    fn scope(&self, (method, line, bytecode): Place) -> Scope {
        let mut location = Location::new(None, line);
        location.index = bytecode.map(Index::Bytecode);
        Scope { function: self.methods[method].clone(), location }
    }
}

fn event(kind: usize) -> Event {
    let (_, name, long_name) = KINDS[kind];
    let mut event = Event::new(name);
    event.long_name = Some(long_name.to_owned());
    event
}

fn function(method: Option<Value<'_>>) -> Function {
    let named = method.and_then(|method| {
        let class = method.field("type")?.field("name")?.text()?;
        let (name, descriptor) =
            (method.field("name")?.text()?, method.field("descriptor")?.text()?);
        let mut function = Function::new(names::method(&class, &name, &descriptor));
        function.file = Some(names::source_file(&class).into());
        Some(function)
    });
    named.unwrap_or_else(|| Function::unknown(None))
}
