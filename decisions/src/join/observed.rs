//! The calls that a profile saw, inlined or not, with their cost in one event.

use std::cmp::Reverse;

use callgrind_fmt::{CallCounts, CallSite, FunctionId, Profile, RoutineId, Symbols};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::tree::Cost;

/// The object of methods that ran on the JVM, whose addresses are bytecode indexes.
pub(super) const JVM: &[u8] = stacks::Object::JVM.as_bytes();
/// The object of JavaScript that ran on V8.
pub(super) const V8: &[u8] = stacks::Object::V8.as_bytes();
/// The object of code that a perf map or a jitdump names.
pub(super) const JIT: &[u8] = b"[jit]";
/// The function that sampled stacks hang from.
const ROOT: &[u8] = stacks::graph::ROOT.as_bytes();
/// Valgrind's event for instructions.
const INSTRUCTIONS: &str = "Ir";

/// The calls from one place in one routine to another routine.
pub(super) struct ObservedCall {
    pub(super) caller: RoutineId,
    pub(super) callee: RoutineId,
    pub(super) site: CallSite,
    pub(super) is_inlined: bool,
    /// The address of one of the call instructions, or 0.
    pub(super) address: u64,
    /// The number of calls, or of samples if the profile was made by sampling.
    pub(super) count: u64,
    pub(super) cost: Cost,
}

/// The cost of each routine of a profile.
pub(super) struct Graph {
    /// By the index of the routine.
    pub(super) costs: Vec<Cost>,
    /// Whether costs are instructions and the counts of calls are exact.
    pub(super) counts_instructions: bool,
    /// For each real function, the cost at each of its addresses, inlined code included.
    by_address: FxHashMap<RoutineId, Vec<(u64, i64)>>,
}

/// What one node of the graph holds. Sums of `i64` cannot overflow these.
#[derive(Clone, Copy, Default)]
struct Node {
    /// Its self cost and that of the code inlined into it.
    own: i128,
    inclusive: i128,
    /// The cost of all calls to it.
    incoming: i128,
}

/// The calls from one place in one routine to one node.
#[derive(Clone, Copy, Default)]
struct Edge {
    cost: i128,
    count: u64,
    address: u64,
}

type Edges = IndexMap<(RoutineId, CallSite, FunctionId), Edge, FxBuildHasher>;

impl Graph {
    /// Measures the routines and the calls of `profile` in the event with this index.
    pub(super) fn new(profile: &Profile, event: usize) -> (Self, Vec<ObservedCall>) {
        let symbols = profile.symbols();
        let (nodes, edges) = measure(profile, event);
        let costs = routine_costs(symbols, &nodes);
        let mut calls = observed_calls(symbols, &nodes, edges, &costs);
        if profile.has_stacks() {
            let own_costs = own_costs_by_stacks(profile, event);
            for call in calls.iter_mut().filter(|call| !call.is_inlined) {
                let own = own_costs.get(&(call.caller, call.site, call.callee));
                call.cost.own = own.map_or(0, |&own| clamp(own));
                call.cost.own_is_estimate = false;
                call.cost.inclusive = call.cost.inclusive.max(call.cost.own);
            }
        }
        calls.retain(|call| symbols[call.caller].name.as_bytes() != ROOT);
        let counts_instructions = profile.call_counts() == CallCounts::Calls
            && profile.events().index_of(INSTRUCTIONS).ok() == Some(event);
        (Self { costs, counts_instructions, by_address: by_address(profile, event) }, calls)
    }

    /// The addresses at which a real function has cost or makes a call, each with its self cost.
    pub(super) fn costs_by_address(&self, routine: RoutineId) -> &[(u64, i64)] {
        self.by_address.get(&routine).map_or(&[], Vec::as_slice)
    }
}

/// Adds up the nodes of each routine, which has one for each level of recursion.
fn routine_costs(symbols: &Symbols, nodes: &[Node]) -> Vec<Cost> {
    let mut costs = vec![Cost::default(); symbols.routines().len()];
    for (id, function) in symbols.functions() {
        let node = nodes[id.index()];
        let cost = &mut costs[function.routine.index()];
        cost.own = cost.own.saturating_add(clamp(node.own));
        if function.level == 1 {
            cost.inclusive = clamp(node.inclusive);
        }
    }
    for cost in &mut costs {
        cost.inclusive = cost.inclusive.max(cost.own);
    }
    costs
}

/// Gives each call a share of its callee's own cost, in proportion to its inclusive cost.
fn observed_calls(
    symbols: &Symbols,
    nodes: &[Node],
    edges: Edges,
    costs: &[Cost],
) -> Vec<ObservedCall> {
    let mut calls: IndexMap<_, ObservedCall, FxBuildHasher> = IndexMap::default();
    for ((caller, site, node), edge) in edges {
        let callee = symbols[node].routine;
        let call = calls.entry((caller, site, callee)).or_insert(ObservedCall {
            caller,
            callee,
            site,
            is_inlined: symbols[callee].inlined.is_some(),
            address: edge.address,
            count: 0,
            cost: Cost::default(),
        });
        call.count = call.count.saturating_add(edge.count);

        let Node { own, inclusive, incoming } = nodes[node.index()];
        let share = own.saturating_mul(edge.cost).checked_div(incoming).unwrap_or(0);
        let cost = &mut call.cost;
        cost.own = cost.own.saturating_add(clamp(share));
        // The share is exact for the only caller, and for a callee that calls nothing.
        cost.own_is_estimate |= own != 0 && edge.cost != incoming && own != incoming;
        // Deeper levels of recursion lie within the first, so they must not be added to it.
        let inclusive = clamp(edge.cost.min(inclusive)).min(costs[callee.index()].inclusive);
        cost.inclusive = cost.inclusive.max(inclusive).max(cost.own);
    }
    calls.into_values().collect()
}

/// The exact own cost behind each real call: that of the stacks which end in it.
fn own_costs_by_stacks(
    profile: &Profile,
    event: usize,
) -> FxHashMap<(RoutineId, CallSite, RoutineId), i128> {
    let symbols = profile.symbols();
    let mut costs = FxHashMap::default();
    for table in profile.parts().iter().filter_map(|part| part.stacks()) {
        for (row, values) in table.rows() {
            let mut frames = table.frames_of(row.stack);
            let (Some(callee), Some(caller)) = (frames.next(), frames.next()) else { continue };
            let mut site = caller.at;
            // In native code the index is a pseudo probe's, which the graph's calls do not have.
            site.index.take_if(|_| !is_on_jvm(caller.routine, symbols));
            let key = (caller.routine, site, symbols.host(callee.routine));
            *costs.entry(key).or_default() += i128::from(values.get(event).unwrap_or(0));
        }
    }
    costs
}

fn measure(profile: &Profile, event: usize) -> (Vec<Node>, Edges) {
    let symbols = profile.symbols();
    let mut nodes = vec![Node::default(); symbols.functions().len()];
    let mut edges = Edges::default();
    let mut parents: IndexMap<FunctionId, FunctionId, FxBuildHasher> = IndexMap::default();
    for part in profile.parts() {
        for (site, values) in part.costs() {
            let cost = i128::from(values.get(event).unwrap_or(0));
            let node = &mut nodes[site.function.index()];
            node.own += cost;
            node.inclusive += cost;
        }
        for (call, values) in part.calls() {
            let cost = i128::from(values.get(event).unwrap_or(0));
            let caller = call.site.function;
            nodes[call.callee.index()].incoming += cost;
            if caller != call.callee {
                nodes[caller.index()].inclusive += cost;
            }
            if symbols.routine_of(call.callee).inlined.is_some() {
                parents.entry(call.callee).or_insert(caller);
            }
            let key = (symbols[caller].routine, call_site(call, symbols), call.callee);
            let first = Edge { address: call.site.position.instr, ..Edge::default() };
            let edge = edges.entry(key).or_insert(first);
            edge.cost += cost;
            edge.count = edge.count.saturating_add(call.count);
        }
    }
    // A copy's routine is numbered above its parent's, so one pass downwards reaches each host.
    parents.sort_by_key(|&copy, _| Reverse(symbols[copy].routine));
    for (copy, parent) in parents {
        nodes[parent.index()].own += nodes[copy.index()].own;
    }
    (nodes, edges)
}

fn by_address(profile: &Profile, event: usize) -> FxHashMap<RoutineId, Vec<(u64, i64)>> {
    let symbols = profile.symbols();
    let mut addresses: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for part in profile.parts() {
        let costs = part.costs().map(|(site, values)| (site, values.get(event).unwrap_or(0)));
        let calls = part.calls().map(|(call, _)| (&call.site, 0));
        for (site, cost) in costs.chain(calls).filter(|(site, _)| site.position.instr != 0) {
            let host = symbols.host(symbols[site.function].routine);
            addresses.entry(host).or_default().push((site.position.instr, cost));
        }
    }
    addresses
}

fn call_site(call: &callgrind_fmt::Call, symbols: &Symbols) -> CallSite {
    if let Some(inlined) = symbols.routine_of(call.callee).inlined {
        return inlined.site;
    }
    let mut site = CallSite::new(call.site.file, call.site.position.line, call.column);
    // On the JVM, the address of a call is its bytecode index, which is part of its identity.
    if is_on_jvm(symbols[call.site.function].routine, symbols) {
        site.index = call.site.position.instr.try_into().ok();
    }
    site
}

pub(super) fn is_on_jvm(routine: RoutineId, symbols: &Symbols) -> bool {
    symbols[symbols[routine].object].path.as_bytes() == JVM
}

fn clamp(value: i128) -> i64 {
    value.clamp(i64::MIN.into(), i64::MAX.into()) as i64
}
