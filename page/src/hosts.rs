//! Ranks the real functions, to choose those that get source and disassembly.

use callgrind_fmt::{Aggregate, RoutineId, Summary};
use rustc_hash::FxHashSet;

/// How much a function's inclusive cost counts beside that of its own code. It is enough to bring in
/// `main` and the other callers that a reader starts from.
const INCLUSIVE_WEIGHT: f64 = 0.1;

/// The real functions of a profile, which are the hosts of all inlined code.
pub(crate) struct Hosts {
    /// By routine, the real function that holds it.
    of_routines: Vec<RoutineId>,
    /// Hottest first.
    pub(crate) ranked: Vec<RoutineId>,
}

impl Hosts {
    /// Ranks by the largest share of any event that adds up.
    pub(crate) fn new(summary: &Summary<'_>) -> Self {
        let profile = summary.profile();
        let (symbols, events) = (profile.symbols(), profile.events());
        let mut of_routines: Vec<RoutineId> = Vec::new();
        for (id, routine) in symbols.routines() {
            of_routines.push(routine.inlined.map_or(id, |copy| of_routines[copy.parent.index()]));
        }

        let sums = (0..events.len()).filter(|&event| events[event].aggregate == Aggregate::Sum);
        let totals = sums.filter_map(|event| Some((event, profile.totals().get(event)?)));
        let scales: Vec<(usize, f64)> =
            totals.map(|(event, total)| (event, 1.0 / (total as f64).abs().max(1.0))).collect();
        let largest_share = |value: &dyn Fn(usize) -> Option<i64>| {
            let share = |&(event, scale): &(usize, f64)| value(event).unwrap_or(0) as f64 * scale;
            scales.iter().map(share).map(f64::abs).fold(0.0, f64::max)
        };

        let mut scores = vec![0.0; of_routines.len()];
        for (site, values) in profile.parts().iter().flat_map(|part| part.costs()) {
            let host = of_routines[symbols[site.function].routine.index()];
            scores[host.index()] += largest_share(&|event| values.get(event));
        }
        for (node, function) in symbols.functions() {
            let inclusive = &summary.entry_of(node).inclusive;
            let score = &mut scores[function.routine.index()];
            *score = score.max(INCLUSIVE_WEIGHT * largest_share(&|event| inclusive[event]));
        }

        let real = symbols.routines().filter(|(_, routine)| routine.inlined.is_none());
        let mut ranked: Vec<RoutineId> = real.map(|(id, _)| id).collect();
        ranked.sort_by(|a, b| scores[b.index()].total_cmp(&scores[a.index()]));
        Self { of_routines, ranked }
    }

    /// Puts the real functions that hold `routines` before all others.
    pub(crate) fn prefer(&mut self, routines: &[RoutineId]) {
        let preferred: FxHashSet<_> = routines.iter().map(|&routine| self.of(routine)).collect();
        self.ranked.sort_by_key(|host| !preferred.contains(host));
    }

    /// Returns the real function that holds `routine`.
    pub(crate) fn of(&self, routine: RoutineId) -> RoutineId {
        self.of_routines[routine.index()]
    }

    /// Returns the `count` hottest, or all if there are fewer.
    pub(crate) fn hottest(&self, count: usize) -> &[RoutineId] {
        &self.ranked[..count.min(self.ranked.len())]
    }

    /// Returns by routine whether it is in one of `hosts`.
    pub(crate) fn routines_in(&self, hosts: &[RoutineId]) -> Vec<bool> {
        let mut is_chosen = vec![false; self.of_routines.len()];
        hosts.iter().for_each(|host| is_chosen[host.index()] = true);
        self.of_routines.iter().map(|host| is_chosen[host.index()]).collect()
    }
}
