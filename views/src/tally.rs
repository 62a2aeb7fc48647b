//! The cost of one place in the code, and of each callee there.

use std::collections::BTreeMap;
use std::hash::Hash;

use callgrind_fmt::{Entry, Events, Overflow, Step, Summary};

use crate::Metric;

/// The cost of a line, an instruction or an inlined copy, by event.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Cost<'a> {
    /// The cost of the place itself.
    pub own: Vec<Option<i64>>,
    /// The cost with that of its calls.
    pub inclusive: Vec<Option<i64>>,
    /// Whether `inclusive` is only an upper bound, as in a recursion of a profile without stacks.
    pub is_bound: bool,
    /// What is called there, in no particular order.
    pub callees: Vec<Callee<'a>>,
}

/// The calls from one place to one function.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Callee<'a> {
    /// The function that is called.
    pub function: &'a Entry,
    /// Whether it was inlined there.
    pub is_inlined: bool,
    /// The number of calls or, in a sampled profile, of samples.
    pub count: u64,
    /// Their inclusive cost, by event.
    pub cost: Vec<Option<i64>>,
    /// Whether `cost` is only an upper bound.
    pub is_bound: bool,
}

impl<'a> Cost<'a> {
    /// The cost of a place at which nothing was measured.
    pub(crate) fn none(events: &Events) -> Self {
        let (own, inclusive) = (events.empty_row(), events.empty_row());
        Self { own, inclusive, is_bound: false, callees: Vec::new() }
    }

    /// The cost of each place that `places_of` names for some step, with that of its callees.
    pub(crate) fn by_place<P: Copy + Hash + Ord>(
        summary: &'a Summary<'_>,
        mut places_of: impl FnMut(&Step, &mut Vec<P>),
    ) -> Result<BTreeMap<P, Self>, Overflow> {
        let symbols = summary.profile().symbols();
        let mut places = Vec::new();
        let mut tallies = summary.tally(|step, keys| {
            places_of(step, &mut places);
            for place in places.drain(..) {
                keys.push((place, None));
                if let Some(callee) = step.callee {
                    let is_inlined = symbols.routine_of(callee).inlined.is_some();
                    keys.push((place, Some((summary.index_of(callee), is_inlined))));
                }
            }
        })?;
        // This puts each place before its callees.
        tallies.sort_unstable_by_key(|(key, _)| *key);

        let mut costs: Vec<(P, Self)> = Vec::new();
        for ((place, callee), tally) in tallies {
            let (own, inclusive, is_bound) = (tally.own, tally.inclusive, tally.is_bound);
            match (callee, costs.last_mut()) {
                (Some((entry, is_inlined)), Some((_, cost))) => cost.callees.push(Callee {
                    function: &summary.entries()[entry],
                    is_inlined,
                    count: tally.calls,
                    cost: inclusive,
                    is_bound,
                }),
                _ => costs.push((place, Self { own, inclusive, is_bound, callees: Vec::new() })),
            }
        }
        Ok(costs.into_iter().collect())
    }

    /// The callees, costliest first.
    pub fn ranked_callees(&self, rank: Metric<'_>) -> Vec<&Callee<'a>> {
        let mut callees: Vec<_> = self.callees.iter().collect();
        callees.sort_by(|a, b| rank.compare(&a.cost, &b.cost));
        callees
    }
}
