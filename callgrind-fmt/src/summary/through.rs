//! The cost of all that runs in or below any of several functions, each stack counted once.

use std::ops::RangeInclusive;

use super::{Entry, Summary};
use crate::{FunctionId, Overflow};

impl Summary<'_> {
    /// The least and the most that the stacks through any of `entries` can cost in a summed
    /// `event`. The two are equal unless the profile is a graph that leaves it open.
    pub fn cost_through(
        &self,
        entries: &[&Entry],
        event: usize,
    ) -> Result<RangeInclusive<i64>, Overflow> {
        let inclusive = |entry: &Entry| entry.inclusive[event].unwrap_or(0);
        if let [only] = entries
            && !only.is_bound
        {
            return Ok(inclusive(only)..=inclusive(only));
        }
        let mut is_member = vec![false; self.entry_of.len()];
        for function in entries.iter().flat_map(|entry| &entry.functions) {
            is_member[function.index()] = true;
        }
        if self.profile.has_stacks() {
            let tallies = self.tally(|step, places| {
                places.extend(is_member[step.site.function.index()].then_some(()));
            })?;
            let cost = tallies.first().and_then(|(_, tally)| tally.inclusive[event]).unwrap_or(0);
            return Ok(cost..=cost);
        }

        let (certain, doubtful) = self.cost_of_entering(&is_member, event);
        let known = |entry: &&Entry| match entry.is_bound {
            true => entry.self_cost[event].unwrap_or(0),
            false => inclusive(entry),
        };
        let least = entries.iter().map(known).fold(certain, i64::max);
        let sum = entries.iter().map(|entry| inclusive(entry)).fold(0, i64::saturating_add);
        Ok(least..=sum.min(certain.saturating_add(doubtful)).max(least))
    }

    /// Adds up the calls that enter the members from elsewhere. A call is certain if no member leads
    /// to its caller, and doubtful if its caller runs both below a member and apart from them.
    fn cost_of_entering(&self, is_member: &[bool], event: usize) -> (i64, i64) {
        let parts = self.profile.parts();
        let calls = || parts.iter().flat_map(|part| part.calls());
        let mut is_called = vec![false; is_member.len()];
        for (call, _) in calls().filter(|(call, _)| call.callee != call.site.function) {
            is_called[call.callee.index()] = true;
        }
        let is_below = self.reached(|node| is_member[node], |_| true);
        let is_apart = self.reached(|node| !is_called[node], |node| !is_member[node]);
        let is_member_root = |node: usize| is_member[node] && !is_called[node];

        let (mut certain, mut doubtful) = (0_i64, 0_i64);
        for (site, values) in parts.iter().flat_map(|part| part.costs()) {
            if is_member_root(site.function.index()) {
                certain = certain.saturating_add(values.get(event).unwrap_or(0));
            }
        }
        for (call, values) in calls().filter(|(call, _)| call.callee != call.site.function) {
            let (caller, cost) = (call.site.function.index(), values.get(event).unwrap_or(0));
            let enters = is_member[call.callee.index()];
            if is_member_root(caller) || (enters && !is_below[caller]) {
                certain = certain.saturating_add(cost);
            } else if enters && is_apart[caller] {
                doubtful = doubtful.saturating_add(cost);
            }
        }
        (certain, doubtful)
    }

    /// By node, whether it is reached from a node that `starts` accepts, over nodes that `may_enter`
    /// accepts.
    fn reached(
        &self,
        starts: impl Fn(usize) -> bool,
        may_enter: impl Fn(usize) -> bool,
    ) -> Vec<bool> {
        let nodes = self.profile.symbols().functions().map(|(id, _)| id);
        let mut pending: Vec<FunctionId> = nodes.filter(|id| starts(id.index())).collect();
        let mut is_reached = vec![false; self.entry_of.len()];
        while let Some(node) = pending.pop() {
            if may_enter(node.index()) && !std::mem::replace(&mut is_reached[node.index()], true) {
                let calls = self.profile.parts().iter().flat_map(|part| part.calls_of(node));
                pending.extend(calls.map(|(call, _)| call.callee));
            }
        }
        is_reached
    }

    /// `entries`, and every other entry that they lead to.
    pub fn at_or_below(&self, entries: &[&Entry]) -> Vec<&Entry> {
        let mut is_start = vec![false; self.entry_of.len()];
        for function in entries.iter().flat_map(|entry| &entry.functions) {
            is_start[function.index()] = true;
        }
        let is_reached = self.reached(|node| is_start[node], |_| true);
        let has_node = |entry: &&Entry| entry.functions.iter().any(|id| is_reached[id.index()]);
        self.entries.iter().filter(has_node).collect()
    }
}
