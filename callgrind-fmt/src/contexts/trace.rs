//! Follows one event's cost from the roots down the calls, to find the stacks that reach each context.
//!
//! Every stack that reaches a context brings an amount, and those amounts are spent on the context's
//! instructions and on its own calls. Most contexts are reached by one stack, which then gets
//! exactly what Valgrind counted.

use std::cmp::Reverse;
use std::mem;

use super::flow::cancel_cycles;
use super::graph::{ContextGraph, amount};
use super::share::{apportion, share_out};
use crate::stack_table::{StackId, StackTree};
use crate::{Error, Overflow};

/// A share of less than this part of an event's total is not worth a stack of its own.
const GRAINS: u64 = 100_000;

/// The most stacks that the contexts of one part are turned into.
const MAX_STACKS: usize = 1 << 25;

pub(super) fn check_size(tree: &StackTree) -> Result<(), Error> {
    if tree.stack_count() > MAX_STACKS { Err(Error::TooManyContexts) } else { Ok(()) }
}

/// A stack, and whether cost reached it by being shared out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Path {
    pub(super) stack: StackId,
    pub(super) is_shared: bool,
}

impl Path {
    pub(super) const EMPTY: Self = Self { stack: StackId::EMPTY, is_shared: false };
}

/// The cost that one stack of callers brings to a context.
#[derive(Clone, Copy, Debug)]
pub(super) struct Inflow {
    pub(super) callers: Path,
    pub(super) amount: u64,
}

/// What a context spends cost on, by its index among the graph's costs or calls.
pub(super) enum Expense {
    Cost(usize),
    Call(usize),
}

/// The way that one event's cost takes through the graph.
pub(super) struct Trace {
    event: usize,
    grain: u64,
    /// By call, its cost, without what went round a cycle.
    flows: Vec<u64>,
    /// By node, the cost that no call accounts for, with which stacks start there.
    pub(super) uncalled: Vec<u64>,
    /// By node, the stacks that reach it, heaviest first.
    pub(super) inflows: Vec<Vec<Inflow>>,
}

impl Trace {
    /// Adds the stacks that make calls to `tree`, and shows those of each call to `on_call`.
    pub(super) fn new(
        graph: &ContextGraph<'_>,
        event: usize,
        tree: &mut StackTree,
        mut on_call: impl FnMut(usize, &[Inflow]),
    ) -> Result<Self, Error> {
        let mut flows = Vec::from_iter(graph.calls.iter().map(|call| amount(call.values, event)));
        let callees_first = cancel_cycles(&graph.edges, &mut flows);
        let uncalled = balance(graph, &callees_first, event, &mut flows)?;
        let grain = amount(graph.part.totals(), event) / GRAINS;
        let inflows = vec![Vec::new(); uncalled.len()];
        let mut trace = Self { event, grain, flows, uncalled, inflows };

        // By call, the stacks that make it.
        let mut makers: Vec<Vec<Inflow>> = vec![Vec::new(); graph.calls.len()];
        for &node in callees_first.iter().rev() {
            let arriving = graph.calls_to[node].iter().flat_map(|&it| mem::take(&mut makers[it]));
            trace.inflows[node] = gather(arriving, trace.uncalled[node]);
            let calls = graph.edges.of_caller[node].clone();
            if trace.flows[calls.clone()].iter().any(|&flow| flow > 0) {
                trace.spend(graph, node, |callers, expense, amount| {
                    let Expense::Call(call) = expense else { return };
                    let stack = tree.add(callers.stack, graph.calls[call].site);
                    makers[call].push(Inflow { callers: Path { stack, ..callers }, amount });
                });
            }
            calls.for_each(|call| on_call(call, &makers[call]));
            check_size(tree)?;
        }
        Ok(trace)
    }

    /// Hands each amount that a stack spends in `node` to `give`.
    pub(super) fn spend(
        &self,
        graph: &ContextGraph<'_>,
        node: usize,
        mut give: impl FnMut(Path, Expense, u64),
    ) {
        let inflows = &self.inflows[node];
        if inflows.is_empty() {
            return;
        }
        let (costs, calls) = (graph.costs_of[node].clone(), graph.edges.of_caller[node].clone());
        let own = graph.own_amounts(node, self.event);
        let spent = Vec::from_iter(own.chain(self.flows[calls.clone()].iter().copied()));
        let brought = Vec::from_iter(inflows.iter().map(|inflow| inflow.amount));
        share_out(&brought, &spent, self.grain, |inflow, index, amount| {
            let expense = match index.checked_sub(costs.len()) {
                None => Expense::Cost(costs.start + index),
                Some(call) => Expense::Call(calls.start + call),
            };
            give(inflows[inflow].callers, expense, amount);
        });
    }
}

/// Returns, by node, the cost that no call accounts for.
///
/// A call that was under way when Valgrind dumped can claim a few instructions that no cost line
/// has. Those are taken off `flows`, so that stacks never hold more than the totals.
fn balance(
    graph: &ContextGraph<'_>,
    callees_first: &[usize],
    event: usize,
    flows: &mut [u64],
) -> Result<Vec<u64>, Overflow> {
    let mut uncalled = vec![0; callees_first.len()];
    for &node in callees_first {
        let passed_on = graph.edges.of_caller[node].clone().map(|call| flows[call]);
        let spent = sum(passed_on.chain([graph.own_total(node, event)]))?;
        let claims = || graph.calls_to[node].iter().map(|&call| flows[call]);
        let claimed = sum(claims())?;
        uncalled[node] = spent.saturating_sub(claimed);
        if claimed > spent {
            let claims = Vec::from_iter(claims());
            for (&call, share) in graph.calls_to[node].iter().zip(apportion(spent, &claims)) {
                flows[call] = share;
            }
        }
    }
    Ok(uncalled)
}

/// Adds up what each stack brings to a node, and returns those stacks heaviest first.
fn gather(arriving: impl Iterator<Item = Inflow>, uncalled: u64) -> Vec<Inflow> {
    let from_nowhere = (uncalled > 0).then_some(Inflow { callers: Path::EMPTY, amount: uncalled });
    let mut inflows = Vec::from_iter(arriving.chain(from_nowhere));
    inflows.sort_by_key(|inflow| inflow.callers);
    inflows.dedup_by(|next, kept| {
        let is_same = next.callers == kept.callers;
        kept.amount += if is_same { next.amount } else { 0 };
        is_same
    });
    inflows.sort_by_key(|inflow| Reverse(inflow.amount));
    if inflows.len() > 1 {
        inflows.iter_mut().for_each(|inflow| inflow.callers.is_shared = true);
    }
    inflows.shrink_to_fit();
    inflows
}

fn sum(mut amounts: impl Iterator<Item = u64>) -> Result<u64, Overflow> {
    amounts.try_fold(0, u64::checked_add).ok_or(Overflow)
}
