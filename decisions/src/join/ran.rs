//! The calls that a profile saw, inlined or not, with their cost in one event.

use std::cmp::Reverse;

use callgrind_fmt::{CallSite, FunctionId, Profile, RoutineId, Symbols};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use crate::tree::Cost;

/// The object of methods that ran on the JVM, whose addresses are bytecode indexes.
pub(super) const JVM: &[u8] = stacks::Object::JVM.as_bytes();
/// The object of JavaScript that ran on V8.
pub(super) const V8: &[u8] = stacks::Object::V8.as_bytes();
/// The function that sampled stacks hang from.
const ROOT: &[u8] = stacks::graph::ROOT.as_bytes();

/// The calls from one place in one routine to another routine.
pub(super) struct Ran {
    pub(super) caller: RoutineId,
    pub(super) callee: RoutineId,
    pub(super) site: CallSite,
    pub(super) is_inlined: bool,
    /// The address of one of the call instructions, or 0.
    pub(super) address: u64,
    pub(super) cost: Cost,
}

/// The calls of a profile, and the cost of each routine.
pub(super) struct Graph {
    pub(super) calls: Vec<Ran>,
    /// By the index of the routine.
    pub(super) costs: Vec<Cost>,
}

/// What one node of the graph holds. Sums of `i64` cannot overflow these.
#[derive(Clone, Copy, Default)]
struct Node {
    /// With its inlined code.
    own: i128,
    inclusive: i128,
    incoming: i128,
}

/// The calls from one place in one routine to one node.
#[derive(Clone, Copy)]
struct Edge {
    cost: i128,
    address: u64,
}

type Edges = IndexMap<(RoutineId, CallSite, FunctionId), Edge, FxBuildHasher>;

impl Graph {
    pub(super) fn new(profile: &Profile, event: usize) -> Self {
        let symbols = profile.symbols();
        let (nodes, edges) = measure(profile, event);
        let mut costs = vec![Cost::default(); symbols.routines().len()];
        for (id, function) in symbols.functions() {
            let (node, cost) = (nodes[id.index()], &mut costs[function.routine.index()]);
            cost.own = cost.own.saturating_add(clamp(node.own));
            if function.level == 1 {
                cost.inclusive = clamp(node.inclusive);
            }
        }
        costs.iter_mut().for_each(|cost| cost.inclusive = cost.inclusive.max(cost.own));

        let mut calls: IndexMap<_, Ran, FxBuildHasher> = IndexMap::default();
        for ((caller, site, node), edge) in edges {
            let callee = symbols[node].routine;
            let (is_inlined, address) = (symbols[callee].inlined.is_some(), edge.address);
            let ran = Ran { caller, callee, site, is_inlined, address, cost: Cost::default() };
            let cost = &mut calls.entry((caller, site, callee)).or_insert(ran).cost;
            let Node { own, inclusive, incoming } = nodes[node.index()];
            let share = own.saturating_mul(edge.cost).checked_div(incoming).unwrap_or(0);
            cost.own = cost.own.saturating_add(clamp(share));
            cost.own_is_estimate |= own != 0 && edge.cost != incoming && own != incoming;
            // Deeper levels of recursion lie within the first, so they must not be added to it.
            let inclusive = clamp(edge.cost.min(inclusive)).min(costs[callee.index()].inclusive);
            cost.inclusive = cost.inclusive.max(inclusive).max(cost.own);
        }
        let is_real = |ran: &Ran| symbols[ran.caller].name.as_bytes() != ROOT;
        Self { calls: calls.into_values().filter(is_real).collect(), costs }
    }
}

fn measure(profile: &Profile, event: usize) -> (Vec<Node>, Edges) {
    let symbols = profile.symbols();
    let mut nodes = vec![Node::default(); symbols.functions().len()];
    let mut edges = Edges::default();
    let mut parents: IndexMap<FunctionId, FunctionId, FxBuildHasher> = IndexMap::default();
    for part in profile.parts() {
        for (site, values) in part.costs() {
            let (node, cost) = (&mut nodes[site.function.index()], values.get(event).unwrap_or(0));
            node.own += i128::from(cost);
            node.inclusive += i128::from(cost);
        }
        for (call, values) in part.calls() {
            let (caller, cost) = (call.site.function, i128::from(values.get(event).unwrap_or(0)));
            nodes[call.callee.index()].incoming += cost;
            if caller != call.callee {
                nodes[caller.index()].inclusive += cost;
            }
            if symbols.routine_of(call.callee).inlined.is_some() {
                parents.entry(call.callee).or_insert(caller);
            }
            let key = (symbols[caller].routine, call_site(call, symbols), call.callee);
            edges.entry(key).or_insert(Edge { cost: 0, address: call.site.position.instr }).cost +=
                cost;
        }
    }
    // A copy's routine is numbered above its parent's, so one pass downwards reaches each host.
    parents.sort_by_key(|&copy, _| Reverse(symbols[copy].routine));
    for (copy, parent) in parents {
        nodes[parent.index()].own += nodes[copy.index()].own;
    }
    (nodes, edges)
}

fn call_site(call: &callgrind_fmt::Call, symbols: &Symbols) -> CallSite {
    if let Some(inlined) = symbols.routine_of(call.callee).inlined {
        return inlined.site;
    }
    let mut site = CallSite::new(call.site.file, call.site.position.line, call.column);
    if symbols[symbols.routine_of(call.site.function).object].path.as_bytes() == JVM {
        site.index = call.site.position.instr.try_into().ok();
    }
    site
}

fn clamp(value: i128) -> i64 {
    value.clamp(i64::MIN.into(), i64::MAX.into()) as i64
}
