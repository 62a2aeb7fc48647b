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
    let [mut own, mut outer, mut cycle] = [(); 3].map(|()| Table::new(events, entries.len()));
    for (site, values) in costs() {
        let index = entry(site.function);
        own.add(index, values, true)?;
        outer.add(index, values, is_outer(site.function))?;
        cycle.add(cycle_of[index], values, true)?;
    }
    let mut whole = profile.totals().to_vec();
    for ((call, values), &(from, to)) in calls().zip(&edges) {
        let stays_outer = from == to && is_outer(call.callee);
        outer.add(from, values, is_outer(call.site.function) && !stays_outer)?;
        cycle.add(cycle_of[from], values, cycle_of[from] != cycle_of[to])?;
        // All that is known of a function without lines of its own is what the calls to it say.
        if lowest[to].is_none() {
            outer.add(to, values, true)?;
            cycle.add(cycle_of[to], values, true)?;
            events.combine(&mut whole, values.iter())?;
        }
    }

    // Where costs can be negative, a part may well cost more than the whole.
    let mut may_shrink = vec![false; events.len()];
    let rows = (0..entries.len()).map(|index| own.row(index));
    for values in rows.chain(calls().map(|(_, values)| values)) {
        values.stored.iter().zip(&mut may_shrink).for_each(|(&value, seen)| *seen |= value < 0);
    }
    for (index, entry) in entries.iter_mut().enumerate() {
        entry.self_cost = own.row(index).to_vec();
        entry.inclusive = outer.row(index).to_vec();
        for (event, value) in entry.inclusive.iter_mut().enumerate() {
            if events[event].aggregate == Aggregate::Sum && !may_shrink[event] {
                let bound = cycle.row(cycle_of[index]).get(event).min(whole[event]);
                *value = (*value).min(bound).max(entry.self_cost[event]);
            }
        }
    }
    Ok(())
}

/// A stored row for each entry.
struct Table<'a> {
    events: &'a Events,
    values: Vec<i64>,
}

impl<'a> Table<'a> {
    fn new(events: &'a Events, rows: usize) -> Self {
        let blank: Vec<i64> = events.iter().map(|event| event.aggregate.blank()).collect();
        Self { events, values: blank.repeat(rows) }
    }

    /// Minima and maxima are always taken in, since it does them no harm to be counted twice.
    fn add(&mut self, row: usize, values: Values<'_>, with_sums: bool) -> Result<(), Overflow> {
        let slots = &mut self.values[row * self.events.len()..];
        for ((slot, &value), event) in slots.iter_mut().zip(values.stored).zip(self.events.iter()) {
            if with_sums || event.aggregate != Aggregate::Sum {
                *slot = event.aggregate.combine_stored(*slot, value)?;
            }
        }
        Ok(())
    }

    fn row(&self, row: usize) -> Values<'_> {
        self.events.values(&self.values[row * self.events.len()..][..self.events.len()])
    }
}
