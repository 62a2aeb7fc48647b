//! Charges library code to the user's lines in a profile that has a call graph but no stacks.
//!
//! The graph says what each call cost, but not which caller a callee's instructions ran for. So
//! their cost is passed up to the callers in proportion to what the calls cost. Sums stay exact,
//! and whatever was divided is marked as an estimate.

use callgrind_fmt::RoutineId;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::lines::Charger;
use super::{Scope, View};

/// A cost below this share of the total goes whole to the costliest caller. That bounds the work,
/// since a graph can have any number of paths.
const MIN_DIVIDED_SHARE: f64 = 0.000_02;
/// Library code that is more calls than this below a line is not charged to it.
const MAX_DEPTH: usize = 48;

/// A call instruction, and the cost of its calls to one function.
type Caller = (Scope, i64);

pub(super) fn charge_graph(view: &View<'_>, charger: &mut Charger<'_>) {
    let mut callers: FxHashMap<RoutineId, Vec<Caller>> = FxHashMap::default();
    let mut costs: IndexMap<Scope, i64, FxBuildHasher> = IndexMap::default();
    for executed in view.functions.iter().flat_map(|function| &function.instructions) {
        for callee in executed.callees.iter().filter(|callee| callee.inclusive > 0) {
            callers.entry(callee.routine).or_default().push((executed.scope, callee.inclusive));
        }
        let mut scope = executed.scope;
        // The lines of a library's function all go the same way, so they go together.
        if !view.is_own(scope.routine) {
            scope.at.line = 0;
        }
        let cost = costs.entry(scope).or_default();
        *cost = cost.saturating_add(executed.cost);
    }
    let least_divided = (view.total as f64 * MIN_DIVIDED_SHARE).max(2.0) as i64;
    let mut ascent = Ascent { view, charger, callers: &callers, least_divided, frames: Vec::new() };
    for (scope, cost) in costs.into_iter().filter(|&(_, cost)| cost > 0) {
        ascent.pass_up(scope, cost, false);
    }
}

struct Ascent<'a, 'v> {
    view: &'a View<'a>,
    charger: &'a mut Charger<'v>,
    callers: &'a FxHashMap<RoutineId, Vec<Caller>>,
    least_divided: i64,
    /// The way so far, from the innermost frame outwards.
    frames: Vec<Scope>,
}

impl Ascent<'_, '_> {
    fn pass_up(&mut self, frame: Scope, cost: i64, is_estimate: bool) {
        self.frames.push(frame);
        if self.view.inline_chain(frame).any(|scope| self.charger.stops_at(scope)) {
            self.charger.charge(self.frames.iter().copied(), cost, is_estimate);
        } else if self.frames.len() < MAX_DEPTH {
            let callers = self.callers_outside_the_way(frame);
            let is_estimate = is_estimate || callers.len() > 1;
            for (caller, share) in self.divide(cost, callers) {
                self.pass_up(caller, share, is_estimate);
            }
        }
        self.frames.pop();
    }

    /// The callers of the function that holds `frame`, without those that would close a cycle.
    fn callers_outside_the_way(&self, frame: Scope) -> Vec<Caller> {
        let host = |scope: &Scope| self.view.symbols.host(scope.routine);
        let way: Vec<_> = self.frames.iter().map(host).collect();
        let callers = self.callers.get(&host(&frame)).into_iter().flatten().copied();
        callers.filter(|(caller, _)| !way.contains(&host(caller))).collect()
    }

    /// Replaces the cost of each call by its share of `cost`.
    fn divide(&self, cost: i64, mut callers: Vec<Caller>) -> Vec<Caller> {
        if cost < self.least_divided {
            let costliest = callers.into_iter().max_by_key(|&(_, inclusive)| inclusive);
            return costliest.map(|(caller, _)| (caller, cost)).into_iter().collect();
        }
        let mut cost_left = i128::from(cost);
        let mut weight_left: i128 = callers.iter().map(|&(_, weight)| i128::from(weight)).sum();
        for (_, weight) in &mut callers {
            let share = cost_left * i128::from(*weight) / weight_left;
            cost_left -= share;
            weight_left -= i128::from(*weight);
            *weight = share as i64;
        }
        callers.retain(|&(_, share)| share > 0);
        callers
    }
}
