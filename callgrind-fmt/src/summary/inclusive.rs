//! Works out the costs of whole functions, files or objects from the graph, in linear time.
//!
//! The first recursion level of a function is on a stack at most once, so its own lines and its calls
//! make up the exact cost. Profilers that write no levels leave cycles in the graph, in which that sum
//! counts some cost again for each round. There the cost of the whole cycle is the bound.

use super::cycles::Cycles;
use super::{Entry, Grouping};
use crate::{Aggregate, Events, FunctionId, Overflow, Profile, Values};

/// What is known about the graph before its costs are added up.
pub(super) struct Graph<'a> {
    pub(super) profile: &'a Profile,
    pub(super) grouping: Grouping,
    /// By function id, the index of its entry.
    pub(super) entry_of: &'a [usize],
    /// Whether each stack holds the first level of an entry at most once.
    pub(super) has_levels: bool,
    /// By function id, whether its level is only that of its host.
    pub(super) borrows_level: &'a [bool],
    /// A function whose calls are no part of its entry's cost.
    pub(super) skipped_caller: Option<FunctionId>,
}

/// Fills in the first `width` events of each entry's costs. Returns the cost that no inclusive
/// cost can pass: the total, and that of calls to functions without lines.
pub(super) fn fill_costs(
    graph: &Graph<'_>,
    width: usize,
    entries: &mut [Entry],
) -> Result<Vec<Option<i64>>, Overflow> {
    let Graph { profile, grouping, .. } = *graph;
    let events = profile.events();
    let entry = |function: FunctionId| graph.entry_of[function.index()];
    let costs = || profile.parts().iter().flat_map(|part| part.costs());
    let calls = || {
        let all = profile.parts().iter().flat_map(|part| part.calls());
        all.filter(|(call, _)| Some(call.site.function) != graph.skipped_caller)
    };

    // The outer nodes are those that are entered from outside their entry. In a function, they are
    // the nodes of its lowest level, and all copies whose level is not their own.
    let level = |function: FunctionId| profile.symbols()[function].level;
    let borrows_level = |function: FunctionId| graph.borrows_level[function.index()];
    let mut lowest_level: Vec<Option<u32>> = vec![None; entries.len()];
    let callers = calls().map(|(call, _)| call.site.function);
    for function in costs().map(|(site, _)| site.function).chain(callers) {
        let lowest = lowest_level[entry(function)].get_or_insert(u32::MAX);
        if !borrows_level(function) {
            *lowest = level(function).min(*lowest);
        }
    }
    let is_outer = |function| {
        grouping != Grouping::Function
            || borrows_level(function)
            || lowest_level[entry(function)] == Some(level(function))
    };

    let edges: Vec<_> =
        calls().map(|(call, _)| (entry(call.site.function), entry(call.callee))).collect();
    let cycles = Cycles::new(entries.len(), &edges);
    let mut empty = events.empty_row();
    empty.truncate(width);
    let mut cycle_costs = Rows::new(events, empty.len(), cycles.component_count());
    for entry in entries.iter_mut() {
        entry.self_cost.clone_from(&empty);
        entry.inclusive.clone_from(&empty);
    }
    for (site, values) in costs() {
        let index = entry(site.function);
        add(&mut entries[index].self_cost, values, true)?;
        add(&mut entries[index].inclusive, values, is_outer(site.function))?;
        cycle_costs.add(cycles.component(index), values)?;
    }
    let mut ceiling = profile.totals().to_vec();
    // Where costs can be negative, a part may well cost more than the whole.
    let mut may_shrink = vec![false; empty.len()];
    for ((call, values), &(from, to)) in calls().zip(&edges) {
        let stays_outer = from == to && is_outer(call.callee);
        add(&mut entries[from].inclusive, values, is_outer(call.site.function) && !stays_outer)?;
        if cycles.component(from) != cycles.component(to) {
            cycle_costs.add(cycles.component(from), values)?;
        }
        // All that is known of a function without lines of its own is what the calls to it say.
        if lowest_level[to].is_none() {
            add(&mut entries[to].inclusive, values, true)?;
            cycle_costs.add(cycles.component(to), values)?;
            events.combine(&mut ceiling, values.iter())?;
        }
        for (&value, may_shrink) in values.stored.iter().zip(&mut may_shrink) {
            *may_shrink |= value < 0;
        }
    }
    for entry in entries.iter() {
        for (&own, may_shrink) in entry.self_cost.iter().zip(&mut may_shrink) {
            *may_shrink |= own < Some(0);
        }
    }

    let mut node_cycles = None;
    for (index, entry) in entries.iter_mut().enumerate() {
        let cycle_cost = cycle_costs.row(cycles.component(index));
        let mut was_lowered = false;
        for (event, value) in entry.inclusive.iter_mut().enumerate() {
            if events[event].aggregate == Aggregate::Sum && !may_shrink[event] {
                let bound = cycle_cost.get(event).min(ceiling[event]);
                was_lowered |= bound < *value;
                *value = (*value).min(bound).max(entry.self_cost[event]);
            }
        }
        let may_count_twice = cycles.is_in_cycle(index)
            && match entry.functions.iter().copied().any(borrows_level) {
                true => {
                    may_return(entry, node_cycles.get_or_insert_with(|| Cycles::of_nodes(profile)))
                }
                false => was_lowered || !graph.has_levels,
            };
        entry.is_bound = may_count_twice && entry.inclusive != entry.self_cost;
    }
    Ok(ceiling)
}

/// Whether a call that leaves `entry` may lead back into it. `nodes` is the graph of function ids.
fn may_return(entry: &Entry, nodes: &mut Cycles) -> bool {
    let own: Vec<usize> = entry.functions.iter().map(|function| function.index()).collect();
    let callees = own.iter().flat_map(|&node| nodes.successors(node)).copied();
    let others: Vec<usize> = callees.filter(|callee| own.binary_search(callee).is_err()).collect();
    nodes.may_reach(&others, &own)
}

/// Minima and maxima are always taken in, since it does them no harm to be counted twice.
fn add(row: &mut [Option<i64>], values: Values<'_>, with_sums: bool) -> Result<(), Overflow> {
    let stored = row.iter_mut().zip(values.events.iter()).take(values.stored.len());
    for (index, (slot, event)) in stored.enumerate() {
        if with_sums || event.aggregate != Aggregate::Sum {
            *slot = event.aggregate.combine(*slot, values.get(index))?;
        }
    }
    Ok(())
}

/// A row of values for each cycle, in stored form.
struct Rows<'a> {
    events: &'a Events,
    width: usize,
    values: Vec<i64>,
}

impl<'a> Rows<'a> {
    fn new(events: &'a Events, width: usize, rows: usize) -> Self {
        let blank: Vec<i64> = events.iter().map(|event| event.aggregate.blank()).collect();
        Self { events, width, values: blank[..width].repeat(rows) }
    }

    fn add(&mut self, row: usize, values: Values<'_>) -> Result<(), Overflow> {
        let slots = &mut self.values[row * self.width..][..self.width];
        for ((slot, &value), event) in slots.iter_mut().zip(values.stored).zip(self.events.iter()) {
            *slot = event.aggregate.combine_stored(*slot, value)?;
        }
        Ok(())
    }

    fn row(&self, row: usize) -> Values<'_> {
        self.events.values(&self.values[row * self.width..][..self.width])
    }
}
