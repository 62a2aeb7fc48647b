//! The graph of one part's contexts, in the form that unfolding needs.

use std::iter;
use std::ops::Range;

use super::flow::Edges;
use crate::stack_table::{FrameId, SavedFrame, StackTable};
use crate::{Call, CallSite, FunctionId, Part, RoutineId, Site, Symbols, Values};

/// A node is a context, or one of several functions that have the same name and so share a context.
pub(super) struct ContextGraph<'a> {
    pub(super) part: &'a Part,
    pub(super) edges: Edges,
    /// In the order of `edges`.
    pub(super) calls: Vec<CallRecord<'a>>,
    /// By node, the indexes of the calls that lead to it.
    pub(super) calls_to: Vec<Vec<usize>>,
    /// By node, the indexes of its cost lines in the part.
    pub(super) costs_of: Vec<Range<usize>>,
    /// By node, the sum of those lines for each recorded event.
    own_totals: Vec<Vec<u64>>,
    /// The frame of each cost line.
    pub(super) cost_frames: Vec<FrameId>,
}

pub(super) fn amount(values: Values<'_>, event: usize) -> u64 {
    values.get(event).map_or(0, i64::unsigned_abs)
}

/// The calls from one site to one context.
pub(super) struct CallRecord<'a> {
    /// The caller at the call site, and the callee at its first instruction.
    pub(super) site: FrameId,
    pub(super) target: FrameId,
    pub(super) count: u64,
    pub(super) values: Values<'a>,
}

impl<'a> ContextGraph<'a> {
    /// Adds the frames to `table`. `routines` has, by routine id, the function that a context is of.
    pub(super) fn new(
        part: &'a Part,
        symbols: &Symbols,
        routines: &[RoutineId],
        table: &mut StackTable,
    ) -> Self {
        let entries = Entries::new(part, symbols);
        let mut frame = |site: &Site| {
            let routine = routines[symbols[site.function].routine.index()];
            let mut frame =
                SavedFrame::new(routine, CallSite::new(site.file, site.position.line, 0));
            frame.address = site.position.instr;
            frame.entry = entries.addresses[entries.node(site.function, frame.address)];
            table.add_frame(frame)
        };

        let node_count = entries.addresses.len();
        let mut graph = Self {
            part,
            edges: Edges::default(),
            calls: Vec::new(),
            calls_to: vec![Vec::new(); node_count],
            costs_of: Vec::new(),
            own_totals: Vec::new(),
            cost_frames: Vec::new(),
        };
        // Records are sorted by function and address, and so they are by node.
        let mut costs = part.costs().peekable();
        let mut calls = part.calls().peekable();
        for node in 0..node_count {
            let is_here = |site: &Site| entries.node(site.function, site.position.instr) == node;
            let first_cost = graph.cost_frames.len();
            let mut totals = Vec::<u64>::new();
            while let Some((site, values)) = costs.next_if(|(site, _)| is_here(site)) {
                graph.cost_frames.push(frame(site));
                totals.resize(totals.len().max(values.stored.len()), 0);
                for (total, value) in iter::zip(&mut totals, values.stored) {
                    *total = total.saturating_add(value.unsigned_abs());
                }
            }
            graph.own_totals.push(totals);
            graph.costs_of.push(first_cost..graph.cost_frames.len());

            let first_call = graph.calls.len();
            while let Some((call, values)) = calls.next_if(|(call, _)| is_here(&call.site)) {
                let callee = entries.node(call.callee, call.target.instr);
                let file = symbols.routine_of(call.callee).file;
                let site = frame(&call.site);
                let target = frame(&Site { function: call.callee, file, position: call.target });
                graph.calls_to[callee].push(graph.calls.len());
                graph.edges.callee.push(callee);
                graph.calls.push(CallRecord { site, target, count: call.count, values });
            }
            graph.edges.of_caller.push(first_call..graph.calls.len());
        }
        graph
    }

    /// What the cost lines of `node` have of `event` together.
    pub(super) fn own_total(&self, node: usize, event: usize) -> u64 {
        self.own_totals[node].get(event).copied().unwrap_or(0)
    }

    /// What each cost line of `node` has of `event`.
    pub(super) fn own_amounts(&self, node: usize, event: usize) -> impl Iterator<Item = u64> {
        self.part.costs_in(self.costs_of[node].clone()).map(move |(_, it)| amount(it, event))
    }
}

/// Tells apart the functions that share a context, by the addresses at which they are called.
///
/// Valgrind takes functions of one name for one function, as it does with the instances of a generic
/// in Rust. Left like that, a call of one instance would get a share of the others' instructions.
struct Entries {
    /// By function id, its nodes.
    nodes: Vec<Range<usize>>,
    /// By node, the address at which it is entered, or 0 if nothing calls it.
    addresses: Vec<u64>,
}

impl Entries {
    fn new(part: &Part, symbols: &Symbols) -> Self {
        let mut calls_to = vec![Vec::new(); symbols.functions().len()];
        for (call, values) in part.calls() {
            calls_to[call.callee.index()].push((call, values));
        }
        let mut entries = Self { nodes: Vec::new(), addresses: Vec::new() };
        for ((function, _), calls) in symbols.functions().zip(calls_to) {
            let mut targets = Vec::from_iter(calls.iter().map(|(call, _)| call.target.instr));
            targets.sort_unstable();
            targets.dedup();
            if targets.len() < 2 || !is_balanced(part, function, &targets, &calls) {
                targets.resize(1, 0);
            }
            let first = entries.addresses.len();
            entries.addresses.extend(targets);
            entries.nodes.push(first..entries.addresses.len());
        }
        entries
    }

    fn node(&self, function: FunctionId, address: u64) -> usize {
        let nodes = self.nodes[function.index()].clone();
        nodes.start + nearest_entry(&self.addresses[nodes], address)
    }
}

/// The index of the last of the sorted `entries` that is not past `address`, or else 0.
fn nearest_entry(entries: &[u64], address: u64) -> usize {
    entries.partition_point(|&entry| entry <= address).saturating_sub(1)
}

/// Whether the code after each of `entries` costs just what the calls to that entry do. It does not
/// if they are several ways into the same code.
fn is_balanced(
    part: &Part,
    function: FunctionId,
    entries: &[u64],
    calls_to: &[(&Call, Values<'_>)],
) -> bool {
    let amount = |values: Values<'_>| i128::from(values.get(0).unwrap_or(0));
    let mut balances = vec![0; entries.len()];
    for &(call, values) in calls_to {
        balances[nearest_entry(entries, call.target.instr)] += amount(values);
    }
    let calls = part.calls_of(function).map(|(call, values)| (&call.site, values));
    for (site, values) in part.costs_of(function).chain(calls) {
        balances[nearest_entry(entries, site.position.instr)] -= amount(values);
    }
    balances.iter().all(|&balance| balance == 0)
}
