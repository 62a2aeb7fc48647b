//! Turns the graph of contexts into stacks.
//!
//! Each event is traced through the calls first. Then each context's cost lines become rows, with
//! the values of all events at once.

use super::graph::ContextGraph;
use super::names::PlainFunctions;
use super::share::apportion;
use super::trace::{Expense, Inflow, Path, Trace, check_size};
use crate::stack_table::{FrameId, Labels, LabelsId, Row, StackTable};
use crate::{Builder, CallCounts, Caveat, Error, Header, Overflow, Profile, Routine, Symbols};

/// Returns a builder that has the stacks of each part, and needs nothing more of `profile`.
pub(super) fn unfold(profile: &Profile, plain: &PlainFunctions<'_>) -> Result<Builder, Error> {
    let mut symbols = Symbols::with_places_of(profile.symbols());
    let routines = Vec::from_iter(profile.symbols().routines().map(|(id, context)| {
        symbols.add_routine(Routine { name: plain.name(id).clone(), ..context.clone() })
    }));

    let mut parts = Vec::new();
    let mut has_shared = false;
    for part in profile.parts() {
        let mut header = part.header().clone();
        header.call_counts = Some(CallCounts::Calls);
        header.positions.bb = false;
        if !part.jumps().is_empty() {
            header.descriptions.push(Header::JUMPS_DROPPED.into());
        }
        let mut table = StackTable::with_events(profile.events().clone());
        let graph = ContextGraph::new(part, profile.symbols(), &routines, &mut table);
        let mut unfolder = Unfolder::new(&graph, table, &part.header().labels());
        unfolder.unfold()?;
        has_shared |= unfolder.has_shared_cost;
        parts.push((header, unfolder.table));
    }

    let mut builder = Builder::with_symbols(profile.events().clone(), symbols);
    for (mut header, table) in parts {
        if has_shared {
            header.add_caveat(&Caveat::Shared);
        }
        builder.start_part(header);
        builder.set_stacks(table)?;
    }
    Ok(builder)
}

/// The labels of rows whose stacks are certain, and of those that were shared out.
#[derive(Clone, Copy)]
struct LabelPair {
    exact: LabelsId,
    shared: LabelsId,
}

impl LabelPair {
    fn add(labels: Labels, table: &mut StackTable) -> Self {
        let exact = table.add_labels(labels.clone());
        Self { exact, shared: table.add_labels(labels.into_shared()) }
    }

    /// A row for `frame` below `callers`.
    fn row(self, callers: Path, frame: FrameId, table: &mut StackTable) -> Row {
        let labels = if callers.is_shared { self.shared } else { self.exact };
        Row::new(table.tree_mut().push(callers.stack, frame), labels)
    }
}

/// What one stack spends of one event on the cost line with this index.
struct Share {
    cost: usize,
    callers: Path,
    event: usize,
    amount: u64,
}

struct Unfolder<'a, 'b> {
    graph: &'a ContextGraph<'b>,
    table: StackTable,
    of_costs: LabelPair,
    of_calls: LabelPair,
    has_shared_cost: bool,
}

impl<'a, 'b> Unfolder<'a, 'b> {
    fn new(graph: &'a ContextGraph<'b>, mut table: StackTable, labels: &Labels) -> Self {
        let of_costs = LabelPair::add(labels.clone(), &mut table);
        let of_calls = LabelPair::add(labels.clone().counting_calls(), &mut table);
        Self { graph, table, of_costs, of_calls, has_shared_cost: false }
    }

    fn unfold(&mut self) -> Result<(), Error> {
        // The first event is the count of instructions, which every call has.
        let mut makers = vec![Vec::new(); self.graph.calls.len()];
        let keep_makers = |call: usize, stacks: &[Inflow]| makers[call] = stacks.to_vec();
        let mut traces = vec![Trace::new(self.graph, 0, self.table.tree_mut(), keep_makers)?];
        let recorded = self.table.events().iter().filter(|event| event.is_recorded()).count();
        for event in 1..recorded {
            traces.push(Trace::new(self.graph, event, self.table.tree_mut(), |_, _| ())?);
        }

        for node in 0..self.graph.costs_of.len() {
            self.add_calls(node, &traces[0], &makers);
            self.add_costs(node, &traces)?;
            check_size(self.table.tree())?;
        }
        Ok(())
    }

    fn add_costs(&mut self, node: usize, traces: &[Trace]) -> Result<(), Overflow> {
        let mut shares = Vec::new();
        for (event, trace) in traces.iter().enumerate() {
            if self.graph.own_total(node, event) == 0 {
                continue;
            }
            trace.spend(self.graph, node, |callers, expense, amount| {
                if let Expense::Cost(cost) = expense {
                    shares.push(Share { cost, callers, event, amount });
                }
            });
        }
        let key = |share: &Share| (share.cost, share.callers);
        shares.sort_by_key(key);

        let mut values = Vec::new();
        for of_row in shares.chunk_by(|a, b| key(a) == key(b)) {
            values.clear();
            for share in of_row {
                values.resize(values.len().max(share.event + 1), 0);
                values[share.event] += i64::try_from(share.amount).map_err(|_| Overflow)?;
            }
            self.table.events().derive_stored(&mut values, |_| false)?;
            let (cost, callers) = key(&of_row[0]);
            self.has_shared_cost |= callers.is_shared;
            let row = self.of_costs.row(callers, self.graph.cost_frames[cost], &mut self.table);
            self.table.push_row(row, &values);
        }
        Ok(())
    }

    /// Divides the count of each call in `node` among the stacks that make it. A recursive call may
    /// have no flow left. Its count then goes to the heaviest stack that reaches the node.
    fn add_calls(&mut self, node: usize, trace: &Trace, makers: &[Vec<Inflow>]) {
        let graph = self.graph;
        for index in graph.edges.of_caller[node].clone() {
            let (call, makers) = (&graph.calls[index], &makers[index]);
            let weights = Vec::from_iter(makers.iter().map(|inflow| inflow.amount));
            for (inflow, count) in makers.iter().zip(apportion(call.count, &weights)) {
                self.add_count(inflow.callers, call.target, count);
            }
            if makers.is_empty() {
                let mut path = trace.inflows[node].first().map_or(Path::EMPTY, |it| it.callers);
                path.stack = self.table.tree_mut().push(path.stack, call.site);
                self.add_count(path, call.target, call.count);
            }
        }
        if let Some(&first) = graph.cost_frames[graph.costs_of[node].clone()].first() {
            self.add_count(Path::EMPTY, first, u64::from(trace.uncalled[node] > 0));
        }
    }

    fn add_count(&mut self, callers: Path, callee: FrameId, count: u64) {
        if count > 0 {
            let row = self.of_calls.row(callers, callee, &mut self.table);
            self.table.push_row(Row { samples: count, ..row }, &[]);
        }
    }
}
