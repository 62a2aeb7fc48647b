//! Groups calls by their callee, since one change to a function affects all calls to it.

use callgrind_fmt::RoutineId;
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::explanation::Explanation;
use crate::tree::{Call, Outcome};

/// A function that was not inlined, with calls to it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Callee {
    /// The function, among the profile's routines.
    pub routine: RoutineId,
    /// The sum of the calls' [`Call::gain`].
    pub gain: f64,
    /// The function's own cost when it is reached by these calls.
    pub own: i64,
    /// Whether `own` is a sum of estimates.
    pub own_is_estimate: bool,
    /// The calls, the one with the most own cost first.
    pub calls: Vec<Call>,
}

impl Explanation<'_> {
    /// Groups the real calls that `is_wanted` accepts by callee, the largest likely gain first.
    pub fn callees(&self, mut is_wanted: impl FnMut(&Call) -> bool) -> Vec<Callee> {
        let mut groups: IndexMap<RoutineId, Group, FxBuildHasher> = IndexMap::default();
        for call in self.calls().filter(|call| call.outcome == Outcome::Called) {
            let Some(callee) = call.callee_id else { continue };
            let group = groups.entry(callee).or_default();
            if is_wanted(&call) {
                group.calls.push(call);
            } else {
                group.is_partial = true;
            }
        }
        groups.retain(|_, group| !group.calls.is_empty());
        let mut callees: Vec<_> =
            groups.into_iter().map(|(callee, group)| self.callee(callee, group)).collect();
        callees.sort_by(|a, b| b.gain.total_cmp(&a.gain).then(b.own.cmp(&a.own)));
        callees
    }

    fn callee(&self, callee: RoutineId, Group { calls, is_partial }: Group) -> Callee {
        let costs = || calls.iter().filter_map(|call| call.cost);
        let sum = costs().map(|cost| cost.own).fold(0, i64::saturating_add);
        // Each share of a function's cost is rounded down, but the whole is known exactly.
        let whole = self.costs[callee.index()].own;
        let is_whole = !is_partial && whole.abs_diff(sum) <= calls.len() as u64;
        Callee {
            routine: callee,
            gain: calls.iter().filter_map(Call::gain).sum(),
            own: if is_whole { whole } else { sum },
            own_is_estimate: !is_whole && costs().any(|cost| cost.own_is_estimate),
            calls,
        }
    }
}

#[derive(Default)]
struct Group {
    calls: Vec<Call>,
    /// Whether some calls to the function are left out.
    is_partial: bool,
}
