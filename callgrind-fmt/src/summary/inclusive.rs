//! Works out inclusive costs without counting anything twice.
//!
//! The first recursion level of a function is on a stack at most once, so its own lines and its calls
//! make up the exact cost. Profilers that write no levels leave cycles in the graph, in which that sum
//! counts some cost again for each round. There the cost of the whole cycle is the bound.

use super::{Entry, Grouping, cycles};
use crate::{Aggregate, Events, FunctionId, Overflow, Profile, Values};

pub(super) fn fill_costs(
    profile: &Profile,
    grouping: Grouping,
    width: usize,
    entry_of: &[usize],
    entries: &mut [Entry],
) -> Result<(), Overflow> {
    let events = profile.events();
    let entry = |function: FunctionId| entry_of[function.index()];
    let costs = || profile.parts().iter().flat_map(|part| part.costs());
    let calls = || profile.parts().iter().flat_map(|part| part.calls());

    // The nodes that are entered from outside their entry: in a function, its lowest level.
    let level = |function: FunctionId| profile.symbols()[function].level;
    let mut lowest = vec![None; entries.len()];
    for function in
        costs().map(|(site, _)| site.function).chain(calls().map(|(c, _)| c.site.function))
    {
        let lowest = &mut lowest[entry(function)];
        *lowest = Some(level(function).min(lowest.unwrap_or(u32::MAX)));
    }
    let is_outer = |f| grouping != Grouping::Function || lowest[entry(f)] == Some(level(f));

    let edges: Vec<_> =
        calls().map(|(call, _)| (entry(call.site.function), entry(call.callee))).collect();
    let cycle_of = cycles::components(entries.len(), &edges);
    let mut empty = events.empty_row();
    empty.truncate(width);
    let mut cycle = Table::new(events, empty.len(), entries.len());
    for entry in entries.iter_mut() {
        (entry.self_cost, entry.inclusive) = (empty.clone(), empty.clone());
    }
    for (site, values) in costs() {
        let index = entry(site.function);
        add(&mut entries[index].self_cost, values, true)?;
        add(&mut entries[index].inclusive, values, is_outer(site.function))?;
        cycle.add(cycle_of[index], values)?;
    }
    let mut whole = profile.totals().to_vec();
    for ((call, values), &(from, to)) in calls().zip(&edges) {
        let stays_outer = from == to && is_outer(call.callee);
        add(&mut entries[from].inclusive, values, is_outer(call.site.function) && !stays_outer)?;
        if cycle_of[from] != cycle_of[to] {
            cycle.add(cycle_of[from], values)?;
        }
        // All that is known of a function without lines of its own is what the calls to it say.
        if lowest[to].is_none() {
            add(&mut entries[to].inclusive, values, true)?;
            cycle.add(cycle_of[to], values)?;
            events.combine(&mut whole, values.iter())?;
        }
    }

    // Where costs can be negative, a part may well cost more than the whole.
    let mut may_shrink = vec![false; empty.len()];
    for entry in entries.iter() {
        entry.self_cost.iter().zip(&mut may_shrink).for_each(|(&own, seen)| *seen |= own < Some(0));
    }
    for (_, values) in calls() {
        values.stored.iter().zip(&mut may_shrink).for_each(|(&value, seen)| *seen |= value < 0);
    }
    for (index, entry) in entries.iter_mut().enumerate() {
        for (event, value) in entry.inclusive.iter_mut().enumerate() {
            if events[event].aggregate == Aggregate::Sum && !may_shrink[event] {
                let bound = cycle.row(cycle_of[index]).get(event).min(whole[event]);
                *value = (*value).min(bound).max(entry.self_cost[event]);
            }
        }
    }
    Ok(())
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

/// The sums of each cycle, as stored rows.
struct Table<'a> {
    events: &'a Events,
    width: usize,
    values: Vec<i64>,
}

impl<'a> Table<'a> {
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
