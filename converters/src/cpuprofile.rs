//! V8's `.cpuprofile`: a tree of calls, and the node that each sample fell in.
//!
//! The format does not say which calls were inlined, nor on which line a call was made.

use std::io::Read;
use std::iter;
use std::sync::Arc;

use callgrind_fmt::Event;
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::Deserialize;
use stacks::{Frame, FrameId, Function, Location, Object, Scope, Stacks};
use symbols::jit::script_function;

use crate::format::without_bom;
use crate::limits::read_document;
use crate::{Error, Format, Import, SAMPLES, Warning};

/// V8 keeps 255 frames of a sample, and adds those inlined into them.
const MAX_TREE_DEPTH: usize = 4096;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Profile {
    nodes: Vec<Node>,
    #[serde(default)]
    samples: Vec<u64>,
    /// The microseconds from the start, or from the sample before, to each sample.
    #[serde(default)]
    time_deltas: Vec<f64>,
    start_time: Option<f64>,
    end_time: Option<f64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Node {
    id: u64,
    call_frame: CallFrame,
    #[serde(default)]
    children: Vec<u64>,
    parent: Option<u64>,
    #[serde(default)]
    hit_count: u32,
    #[serde(default)]
    position_ticks: Vec<LineTicks>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct CallFrame {
    function_name: String,
    url: String,
    /// Counted from 0, and -1 if unknown.
    line_number: Option<i64>,
}

#[derive(Deserialize)]
struct LineTicks {
    /// Counted from 1.
    line: i64,
    ticks: u32,
}

#[derive(Clone, Copy, Default)]
struct Cost {
    microseconds: i64,
    samples: i64,
}

/// Reads a profile as the events `time`, if its samples have times, and `Samples`.
pub fn read(reader: impl Read) -> Result<Import, Error> {
    let profile: Profile = serde_json::from_slice(without_bom(&read_document(reader)?))
        .map_err(|error| Format::CpuProfile.invalid(error))?;
    let mut costs = profile.costs();
    let mut tree = Tree::new(&profile);
    for (index, node) in profile.nodes.iter().enumerate() {
        if let Some(cost) = costs.remove(&node.id).filter(|cost| cost.samples > 0) {
            tree.add(index, cost)?;
        }
    }
    // What is left names no node. The order of these sums does not matter.
    let mut count = 0;
    let unknown = tree.stacks.add_frame(Frame::new(None, None, Vec::new()));
    for cost in costs.into_values() {
        count += cost.samples.unsigned_abs();
        tree.charge(&[unknown], cost)?;
    }
    if tree.stacks.iter().len() == 0 {
        return Err(Error::NoSamples { advice: "profile a longer run" });
    }
    let lost = Warning::WithoutStack { count, total: profile.samples.len() as u64 };
    Ok(Import { stacks: tree.stacks, warnings: (count > 0).then_some(lost).into_iter().collect() })
}

impl Profile {
    fn has_times(&self) -> bool {
        !self.samples.is_empty() && self.time_deltas.len() == self.samples.len()
    }

    /// The cost of each node by id. A sample lasts until the next, as in Chrome's DevTools.
    fn costs(&self) -> FxHashMap<u64, Cost> {
        if self.samples.is_empty() {
            let hits = |node: &Node| Cost { microseconds: 0, samples: node.hit_count.into() };
            return self.nodes.iter().map(|node| (node.id, hits(node))).collect();
        }
        let deltas = self.time_deltas.iter().map(|&delta| delta as i64).chain(iter::repeat(0));
        let times = deltas.scan(0_i64, |time, delta| {
            *time = time.saturating_add(delta);
            Some(*time)
        });
        // A delta can be negative.
        let mut samples: Vec<(i64, u64)> = times.zip(self.samples.iter().copied()).collect();
        samples.sort_by_key(|&(time, _)| time);
        let end = self.end_time.zip(self.start_time).map_or(0, |(end, start)| (end - start) as i64);
        let ends = samples.iter().skip(1).map(|&(time, _)| time).chain([end]);

        let mut costs = FxHashMap::<u64, Cost>::default();
        for (&(time, id), end) in samples.iter().zip(ends) {
            let cost = costs.entry(id).or_default();
            cost.microseconds = cost.microseconds.saturating_add(end.saturating_sub(time).max(0));
            cost.samples += 1;
        }
        costs
    }
}

struct Tree<'p> {
    nodes: &'p [Node],
    /// These two have an item for each node.
    parents: Vec<Option<usize>>,
    function_of: Vec<usize>,
    functions: IndexSet<Arc<Function>, FxBuildHasher>,
    /// By function and line.
    frames: FxHashMap<(usize, u32), FrameId>,
    object: Arc<Object>,
    stacks: Stacks,
}

impl<'p> Tree<'p> {
    fn new(profile: &'p Profile) -> Self {
        let nodes = &profile.nodes;
        let indexes: FxHashMap<u64, usize> = nodes.iter().map(|node| node.id).zip(0..).collect();
        let parent_of = |node: &Node| indexes.get(&node.parent?).copied();
        let mut parents: Vec<_> = nodes.iter().map(parent_of).collect();
        for (parent, node) in nodes.iter().enumerate() {
            for &child in node.children.iter().filter_map(|id| indexes.get(id)) {
                parents[child] = Some(parent);
            }
        }
        let mut functions = IndexSet::default();
        let function_of = nodes
            .iter()
            .map(|node| functions.insert_full(node.call_frame.function().into()).0)
            .collect();

        let mut time = Event::new("time");
        time.long_name = Some("time (microseconds)".to_owned());
        let events = profile.has_times().then_some(time).into_iter().chain([Event::new(SAMPLES)]);
        Self {
            nodes,
            parents,
            function_of,
            functions,
            frames: FxHashMap::default(),
            object: Object::new(Object::V8).into(),
            stacks: Stacks::new(events.collect()),
        }
    }

    /// Adds a node's cost, spread over its lines as its ticks are.
    fn add(&mut self, node: usize, cost: Cost) -> Result<(), Error> {
        let mut stack = self.callers(node)?;
        let lines = self.nodes[node].lines(self.functions[self.function_of[node]].line);
        let samples = apportion(cost.samples, lines.iter().map(|&(_, ticks)| ticks));
        let times = apportion(cost.microseconds, samples.iter().copied());
        for ((line, _), (samples, microseconds)) in iter::zip(lines, iter::zip(samples, times)) {
            if samples > 0 {
                stack.push(self.frame(node, line));
                self.charge(&stack, Cost { microseconds, samples })?;
                stack.pop();
            }
        }
        Ok(())
    }

    fn charge(&mut self, stack: &[FrameId], cost: Cost) -> Result<(), Error> {
        let values = [Some(cost.microseconds), Some(cost.samples)];
        let unused = values.len() - self.stacks.events().len();
        Ok(self.stacks.add(stack, &values[unused..])?)
    }

    /// The frames above a node, outermost first and without V8's own root.
    fn callers(&mut self, node: usize) -> Result<Vec<FrameId>, Error> {
        let ancestors = iter::successors(self.parents[node], |&node| self.parents[node]);
        let mut ancestors: Vec<usize> = ancestors.take(MAX_TREE_DEPTH).collect();
        if ancestors.len() == MAX_TREE_DEPTH {
            let what = format!("the depth of node {}", self.nodes[node].id);
            return Err(Error::Limit { what, limit: MAX_TREE_DEPTH as u64, unit: "calls" });
        }
        ancestors.pop_if(|root| self.nodes[*root].call_frame.function_name == "(root)");
        let frame = |node: usize| self.frame(node, self.functions[self.function_of[node]].line);
        Ok(ancestors.into_iter().rev().map(frame).collect())
    }

    fn frame(&mut self, node: usize, line: u32) -> FrameId {
        let function = self.function_of[node];
        *self.frames.entry((function, line)).or_insert_with(|| {
            let scope = Scope {
                function: self.functions[function].clone(),
                location: Location::new(None, line),
            };
            self.stacks.add_frame(Frame::new(Some(self.object.clone()), None, vec![scope]))
        })
    }
}

impl Node {
    /// Lines with their ticks, of which there is at least one. Those with no line go to `first`.
    fn lines(&self, first: u32) -> Vec<(u32, i64)> {
        let known = |at: &LineTicks| (at.line.try_into().unwrap_or(first), at.ticks.into());
        let mut lines: Vec<(u32, i64)> = self.position_ticks.iter().map(known).collect();
        let placed: i64 = lines.iter().map(|&(_, ticks)| ticks).sum();
        lines.push((first, (i64::from(self.hit_count.max(1)) - placed).max(0)));
        lines
    }
}

impl CallFrame {
    fn function(&self) -> Function {
        let line = self.line_number.and_then(|line| line.saturating_add(1).try_into().ok());
        script_function(&self.function_name, &self.url, line.unwrap_or(0))
    }
}

/// Splits `total` in proportion to `weights`, not all zero, into shares that add up to it exactly.
fn apportion(total: i64, weights: impl Iterator<Item = i64> + Clone) -> Vec<i64> {
    let whole = i128::from(weights.clone().sum::<i64>());
    let (mut weight_so_far, mut given) = (0, 0);
    let share = |weight| {
        weight_so_far += i128::from(weight);
        let due = (i128::from(total) * weight_so_far / whole) as i64;
        due - std::mem::replace(&mut given, due)
    };
    weights.map(share).collect()
}
