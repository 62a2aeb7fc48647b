//! Turns the graph of contexts into stacks.
//!
//! Each event's cost flows from the roots down the calls. Every stack that reaches a context brings
//! an amount, and those amounts are spent on the context's instructions and on its own calls. Most
//! contexts are reached by one stack, which then gets exactly what Valgrind counted.

use std::cmp::Reverse;
use std::mem;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::flow::cancel_cycles;
use super::graph::ContextGraph;
use super::names::PlainFunctions;
use super::share::{apportion, share_out};
use crate::stack_table::{Labels, Row, StackId, StackTable};
use crate::{Builder, CallCounts, Caveat, Error, Header, Overflow, Profile, Routine, Values};

/// A share of less than this part of an event's total is not worth a stack of its own.
const GRAINS: u64 = 100_000;

pub(super) fn unfold(profile: &Profile, plain: &PlainFunctions<'_>) -> Result<Profile, Error> {
    if least_frames(profile) > StackTable::MAX_FUNCTIONS {
        return Err(Error::TooManyStacks);
    }
    let (symbols, events) = (profile.symbols(), profile.events());
    let mut builder = Builder::with_symbols(events.clone(), symbols.clone());
    let routines = Vec::from_iter(symbols.routines().map(|(id, context)| {
        let name = plain.name(id).clone();
        builder.symbols_mut().add_routine(Routine { name, ..context.clone() })
    }));

    let event_count = events.iter().filter(|event| event.is_recorded()).count();
    let mut has_shared = false;
    for part in profile.parts() {
        let mut header = part.header().clone();
        header.call_counts = Some(CallCounts::Calls);
        header.positions.bb = false;
        if !part.jumps().is_empty() {
            header.descriptions.push(Header::JUMPS_DROPPED.into());
        }
        builder.start_part(header);

        let table = builder.stacks_mut();
        let graph = ContextGraph::new(part, symbols, &routines, table);
        let mut unfolder = Unfolder { graph: &graph, table, rows: Rows::new(event_count) };
        for event in 0..event_count {
            unfolder.unfold_event(event, amount(part.totals(), event) / GRAINS)?;
        }
        let rows = unfolder.rows;
        has_shared |= rows.has_shared_cost();
        rows.add_to(&mut builder, &part.header().labels())?;
    }

    let mut unfolded = builder.finish()?;
    if has_shared {
        unfolded.add_caveat(&Caveat::Shared);
    }
    Ok(unfolded)
}

/// About how many frames the stacks will hold at least, so that too many are refused at once. Each
/// cost line becomes a stack, and its context names a caller after each apostrophe.
fn least_frames(profile: &Profile) -> usize {
    let symbols = profile.symbols();
    let callers = |name: &[u8]| memchr::memchr_iter(b'\'', name).count();
    let depths = Vec::from_iter(symbols.routines().map(|(_, it)| callers(it.name.as_bytes())));
    let costs = profile.parts().iter().flat_map(|part| part.costs());
    costs.map(|(site, _)| depths[symbols[site.function].routine.index()]).sum()
}

fn amount(values: Values<'_>, event: usize) -> u64 {
    values.get(event).map_or(0, i64::unsigned_abs)
}

/// A stack, and whether cost reached it by being shared out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Path {
    stack: StackId,
    is_shared: bool,
}

/// The cost that one stack of callers brings to a context.
#[derive(Clone, Copy, Debug)]
struct Inflow {
    callers: Path,
    amount: u64,
}

struct Unfolder<'a, 'b> {
    graph: &'a ContextGraph<'b>,
    table: &'a mut StackTable,
    rows: Rows,
}

impl Unfolder<'_, '_> {
    fn unfold_event(&mut self, event: usize, grain: u64) -> Result<(), Error> {
        let graph = self.graph;
        let mut flows = Vec::from_iter(graph.calls.iter().map(|call| amount(call.values, event)));
        let callees_first = cancel_cycles(&graph.edges, &mut flows);
        let uncalled = self.balance(&callees_first, event, &mut flows)?;

        // By call, the stacks that make it.
        let mut callers: Vec<Vec<Inflow>> = vec![Vec::new(); graph.calls.len()];
        for &node in callees_first.iter().rev() {
            let inflows = self.inflows(node, uncalled[node], &mut callers);
            let costs = &graph.costs[graph.costs_of[node].clone()];
            let calls = graph.edges.of_caller[node].clone();

            let own = costs.iter().map(|cost| amount(cost.values, event));
            let spent = Vec::from_iter(own.chain(flows[calls.clone()].iter().copied()));
            let brought = Vec::from_iter(inflows.iter().map(|inflow| inflow.amount));
            share_out(&brought, &spent, grain, |inflow, index, amount| {
                let Path { stack, is_shared } = inflows[inflow].callers;
                if let Some(cost) = costs.get(index) {
                    let stack = self.table.add_stack(stack, cost.frame);
                    self.rows.add_cost(Path { stack, is_shared }, event, amount);
                } else {
                    let call = calls.start + index - costs.len();
                    let stack = self.table.add_stack(stack, graph.calls[call].site);
                    callers[call].push(Inflow { callers: Path { stack, is_shared }, amount });
                }
            });

            // The first event is the count of instructions, which every call has.
            if event == 0 {
                let heaviest = inflows.first().map(|inflow| inflow.callers);
                calls.for_each(|call| self.count_calls(call, &callers[call], heaviest));
                if let Some(first) = costs.first().filter(|_| uncalled[node] > 0) {
                    let stack = self.table.add_stack(StackId::EMPTY, first.frame);
                    self.rows.calls.push((Path { stack, is_shared: false }, 1));
                }
            }
            if self.table.stack_count() > StackTable::MAX_FUNCTIONS {
                return Err(Error::TooManyStacks);
            }
        }
        Ok(())
    }

    /// Returns, by node, the cost that no call accounts for, with which stacks start there.
    ///
    /// A call that was under way when Valgrind dumped can claim a few instructions that no cost line
    /// has. Those are taken off `flows`, so that stacks never hold more than the totals.
    fn balance(
        &self,
        callees_first: &[usize],
        event: usize,
        flows: &mut [u64],
    ) -> Result<Vec<u64>, Overflow> {
        let graph = self.graph;
        let mut uncalled = vec![0; callees_first.len()];
        for &node in callees_first {
            let costs = graph.costs[graph.costs_of[node].clone()].iter();
            let own = costs.map(|cost| amount(cost.values, event));
            let spent = sum(own.chain(graph.edges.of_caller[node].clone().map(|it| flows[it])))?;
            let claims = Vec::from_iter(graph.calls_to[node].iter().map(|&call| flows[call]));
            let claimed = sum(claims.iter().copied())?;
            uncalled[node] = spent.saturating_sub(claimed);
            if claimed > spent {
                for (&call, share) in graph.calls_to[node].iter().zip(apportion(spent, &claims)) {
                    flows[call] = share;
                }
            }
        }
        Ok(uncalled)
    }

    /// Takes the stacks that reach `node` out of `callers`, and returns them heaviest first.
    fn inflows(&self, node: usize, uncalled: u64, callers: &mut [Vec<Inflow>]) -> Vec<Inflow> {
        let mut inflows = Vec::new();
        for &call in &self.graph.calls_to[node] {
            inflows.extend(mem::take(&mut callers[call]));
        }
        if uncalled > 0 {
            let callers = Path { stack: StackId::EMPTY, is_shared: false };
            inflows.push(Inflow { callers, amount: uncalled });
        }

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
        inflows
    }

    /// Divides the count of a call among the stacks that make it. A recursive call may have no flow
    /// left. Its count then goes to the `heaviest` stack that reaches its caller.
    fn count_calls(&mut self, call: usize, callers: &[Inflow], heaviest: Option<Path>) {
        let call = &self.graph.calls[call];
        let mut add = |table: &mut StackTable, Path { stack, is_shared }, count| {
            if count > 0 {
                let stack = table.add_stack(stack, call.target);
                self.rows.calls.push((Path { stack, is_shared }, count));
            }
        };
        if callers.is_empty() {
            let mut path = heaviest.unwrap_or(Path { stack: StackId::EMPTY, is_shared: false });
            path.stack = self.table.add_stack(path.stack, call.site);
            return add(self.table, path, call.count);
        }
        let weights = Vec::from_iter(callers.iter().map(|inflow| inflow.amount));
        for (inflow, count) in callers.iter().zip(apportion(call.count, &weights)) {
            add(self.table, inflow.callers, count);
        }
    }
}

fn sum(mut amounts: impl Iterator<Item = u64>) -> Result<u64, Overflow> {
    amounts.try_fold(0, u64::checked_add).ok_or(Overflow)
}

/// The rows of a part, which fill up one event at a time.
struct Rows {
    event_count: usize,
    paths: IndexSet<Path, FxBuildHasher>,
    /// For each path, an amount of each event.
    amounts: Vec<u64>,
    /// How often the innermost function of a stack was called.
    calls: Vec<(Path, u64)>,
}

impl Rows {
    fn new(event_count: usize) -> Self {
        Self { event_count, paths: IndexSet::default(), amounts: Vec::new(), calls: Vec::new() }
    }

    fn add_cost(&mut self, path: Path, event: usize, amount: u64) {
        let (row, _) = self.paths.insert_full(path);
        self.amounts.resize(self.paths.len() * self.event_count, 0);
        self.amounts[row * self.event_count + event] += amount;
    }

    fn costs(&self) -> impl Iterator<Item = (&Path, &[u64])> {
        self.paths.iter().zip(self.amounts.chunks(self.event_count.max(1)))
    }

    fn has_shared_cost(&self) -> bool {
        self.costs().any(|(path, amounts)| path.is_shared && amounts.iter().any(|&it| it > 0))
    }

    fn add_to(self, builder: &mut Builder, labels: &Labels) -> Result<(), Error> {
        let table = builder.stacks_mut();
        let mut exact_and_shared = |labels: Labels| {
            [labels.clone(), labels.into_shared()].map(|labels| table.add_labels(labels))
        };
        let of_costs = exact_and_shared(labels.clone());
        let of_calls = exact_and_shared(labels.clone().counting_calls());

        let mut values = Vec::new();
        for (path, amounts) in self.costs() {
            values.clear();
            for &amount in amounts {
                values.push(Some(i64::try_from(amount).map_err(|_| Overflow)?));
            }
            let row = Row::new(path.stack, of_costs[usize::from(path.is_shared)]);
            builder.add_stack_row(row, &values)?;
        }
        for &(path, count) in &self.calls {
            let row = Row::new(path.stack, of_calls[usize::from(path.is_shared)]);
            builder.add_stack_row(Row { samples: count, ..row }, &[])?;
        }
        Ok(())
    }
}
