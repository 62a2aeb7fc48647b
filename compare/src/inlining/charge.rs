//! Works out what a change of inlining cost.
//!
//! The cost of the call with all that it calls would not do: a build may stop inlining a function
//! and also give it nine times the work. So a change is charged with the callee's own code and the
//! caller's overhead, for the runs that both builds have.

use std::collections::{BTreeMap, BTreeSet};

use callgrind_fmt::{Diff, Pair, Run, Side};

use super::Edge;
use crate::delta::{BySide, Delta, SIDES};
use crate::ranks::median;

/// The event of Valgrind's whose value for an instruction is how often it ran.
const INSTRUCTIONS: &str = "Ir";
/// The most instructions that a caller spends on one call: arguments, saved registers and spills.
const MAX_CALLER_OVERHEAD: f64 = 16.0;
/// The instructions that a small callee spends on its frame and its return.
const MAX_FRAME_OVERHEAD: f64 = 4.0;
/// The most that one call can explain in a callee with a loop. Beyond that, counts cannot tell
/// worse code from more turns of the loop.
const MAX_COST_WITH_LOOP: f64 = 64.0;
/// The same in a callee whose inlined code had no loop.
const MAX_COST_WITHOUT_LOOP: f64 = 1000.0;
/// No compiler does more turns of a loop at once, however it vectorises and unrolls it.
const MAX_TURNS_AT_ONCE: f64 = 128.0;
/// Two counts within this factor are taken to be the same.
const SAME_COUNT: f64 = 1.2;

/// The calls from one line to one function, which one side inlines and the other does not.
pub(super) struct ChangedSite<'e, 'a> {
    pub(super) caller: usize,
    /// The callee's row on each side. They differ if it is called as a clone.
    pub(super) callee: BySide<usize>,
    pub(super) edges: BySide<Vec<&'e Edge<'a>>>,
    /// The side that makes real calls.
    pub(super) called: Side,
    /// How many more real calls that side makes in a run, if calls are counted.
    pub(super) calls: Option<f64>,
}

/// What a change of inlining cost.
pub(super) struct Charge {
    /// The cost of the call, with all that it calls.
    pub(super) inclusive: Delta,
    /// What the change itself cost, unless that cannot be told.
    pub(super) cost: Option<Delta>,
    /// How often the inlined code ran, if that is far from the number of calls.
    pub(super) inlined_runs: Option<i64>,
}

/// Charges each of `sites` in a summed `event`.
pub(super) fn charge(diff: &Diff<'_>, event: usize, sites: &[ChangedSite<'_, '_>]) -> Vec<Charge> {
    let costs = Costs::new(diff, event, sites);
    let counted = diff.events().index_of(INSTRUCTIONS).ok();
    let instructions = counted.map(|event| Costs::new(diff, event, sites));
    let charge_site = |site: &ChangedSite<'_, '_>| {
        let inclusive = Delta::of_amounts(costs.of_call(site));
        let Some((instructions, calls)) = instructions.as_ref().zip(site.calls) else {
            let cost = Some(Delta::of_amounts(costs.of_own_code(site)));
            return Charge { inclusive, cost, inlined_runs: None };
        };
        let runs = instructions.inlined_runs(site);
        let scale = runs.map_or(1.0, |runs| instructions.growth_of_work(site, calls, runs));
        let change = |amounts: BySide<f64>| (amounts.new - amounts.old).abs();

        let has_loop = runs.is_none_or(|runs| runs * scale > SAME_COUNT * calls);
        let most = calls * if has_loop { MAX_COST_WITH_LOOP } else { MAX_COST_WITHOUT_LOOP };
        let is_explained = change(site.scaled(instructions.of_own_code(site), scale)) <= most;
        let overhead = |costs: &Costs<'_>| site.scaled(costs.of_caller(site, sites), scale);
        let is_overhead = change(overhead(instructions)) <= calls * MAX_CALLER_OVERHEAD;

        let mut amounts = site.scaled(costs.of_own_code(site), scale);
        if is_overhead {
            let overhead = overhead(&costs);
            // A call saves its caller nothing. Less self cost means that the debug info has given
            // some of the caller's instructions to other inlined code.
            let extra = overhead[site.called] - overhead[site.called.other()];
            amounts[site.called] += extra.max(0.0);
        }
        // Calls that the other side has no runs for came or went with the work, and not with inlining.
        let amounts = BySide::from_fn(|side| amounts[side] / scale.max(1.0));
        let inlined_runs = runs.filter(|&runs| calls > SAME_COUNT * runs).map(|runs| runs as i64);
        Charge { inclusive, cost: is_explained.then(|| Delta::of_amounts(amounts)), inlined_runs }
    };
    sites.iter().map(charge_site).collect()
}

impl ChangedSite<'_, '_> {
    /// `amounts`, as if the side that inlines had done `scale` times its work.
    fn scaled(&self, mut amounts: BySide<f64>, scale: f64) -> BySide<f64> {
        amounts[self.called.other()] *= scale;
        amounts
    }
}

/// A function with all that is inlined into it, over all its copies, in the mean run of one side.
#[derive(Default)]
struct Body {
    /// The cost of its instructions.
    own: f64,
    /// The cost of the calls to it, which counts a recursion again for each level.
    entered: f64,
    /// By row, the cost of the real calls that it makes.
    calls: BTreeMap<usize, f64>,
    /// The rows that are inlined into it.
    inlined: BTreeSet<usize>,
}

/// The costs around some changed sites in one event, each for the mean run of a side.
struct Costs<'a> {
    diff: &'a Diff<'a>,
    event: usize,
    /// By the row of each callee.
    bodies: BySide<BTreeMap<usize, Body>>,
    /// By row, the number of real calls.
    calls: BySide<Vec<f64>>,
}

impl<'a> Costs<'a> {
    fn new(diff: &'a Diff<'a>, event: usize, sites: &[ChangedSite<'_, '_>]) -> Self {
        let bodies = BySide::from_fn(|side| {
            sites.iter().map(|it| (it.callee[side], Body::default())).collect()
        });
        let calls = BySide::from_fn(|_| vec![0.0; diff.functions().len()]);
        let mut costs = Self { diff, event, bodies, calls };
        for side in SIDES {
            diff.runs(side).iter().for_each(|run| costs.add_run(side, run));
        }
        costs
    }

    fn add_run(&mut self, side: Side, run: &Run<'_>) {
        let (symbols, event) = (run.profile().symbols(), run.event(self.event));
        let weight = 1.0 / self.diff.runs(side).len() as f64;
        let bodies = &mut self.bodies[side];
        // By routine, the wanted rows that its code is part of. A parent's id is below its copies'.
        let mut within: Vec<BTreeSet<usize>> = Vec::new();
        for ((_, routine), row) in symbols.routines().zip(run.rows_of_routines()) {
            let outer = routine.inlined.map(|copy| within[copy.parent.index()].clone());
            let mut rows = outer.unwrap_or_default();
            rows.extend(bodies.contains_key(&row).then_some(row));
            within.push(rows);
        }
        for part in run.profile().parts() {
            for (site, values) in part.costs() {
                for &row in &within[symbols[site.function].routine.index()] {
                    bodies.entry(row).or_default().own +=
                        weight * values.get(event).unwrap_or(0) as f64;
                }
            }
            for (call, values) in part.calls() {
                let (callee, cost) =
                    (run.row_of(call.callee), weight * values.get(event).unwrap_or(0) as f64);
                let is_inlined = symbols.routine_of(call.callee).inlined.is_some();
                bodies.entry(callee).and_modify(|body| body.entered += cost);
                if !is_inlined {
                    self.calls[side][callee] += weight * call.count as f64;
                }
                for &row in &within[symbols[call.site.function].routine.index()] {
                    let body = bodies.entry(row).or_default();
                    match is_inlined {
                        true => _ = body.inlined.insert(callee),
                        false => *body.calls.entry(callee).or_default() += cost,
                    }
                }
            }
        }
    }

    fn amounts(&self, pair: &Pair) -> BySide<f64> {
        let delta = Delta::new(self.diff, self.event, pair);
        BySide::from_fn(|side| delta.value(side).map_or(0.0, |value| value.as_f64()))
    }

    /// The inclusive cost of the callee, wherever it is called.
    fn of_callee(&self, site: &ChangedSite<'_, '_>) -> BySide<f64> {
        BySide::from_fn(|side| {
            self.amounts(&self.diff.functions()[site.callee[side]].inclusive)[side]
        })
    }

    /// The cost of the site's calls, with all that they call.
    fn of_call(&self, site: &ChangedSite<'_, '_>) -> BySide<f64> {
        let whole = self.of_callee(site);
        BySide::from_fn(|side| {
            // The deeper levels of a recursion lie within the first, and must not be added to it.
            let is_recursive = self.bodies[side][&site.callee[side]].entered > whole[side] + 1.0;
            let level = |edge: &Edge<'_>| edge.run.profile().symbols()[edge.call.callee].level;
            let outermost = site.edges[side].iter().map(|edge| level(edge)).min();
            let edges = site.edges[side].iter();
            let edges = edges.filter(|edge| !is_recursive || Some(level(edge)) == outermost);
            let sum: f64 = edges.map(|edge| self.of_edge(edge)).sum();
            (sum / self.diff.runs(side).len() as f64).min(whole[side])
        })
    }

    fn of_edge(&self, edge: &Edge<'_>) -> f64 {
        edge.values.get(edge.run.event(self.event)).unwrap_or(0) as f64
    }

    /// The cost of the callee's own code at the site. A graph does not divide what a function calls
    /// among its callers, so the site gets the share that it has of the function's change.
    fn of_own_code(&self, site: &ChangedSite<'_, '_>) -> BySide<f64> {
        let whole = self.of_callee(site);
        let nested = BySide::from_fn(|side| {
            let [body, other] = [side, side.other()].map(|it| &self.bodies[it][&site.callee[it]]);
            // What the other build has inlined is part of the callee's own code in both.
            let is_own =
                |row: &usize| other.inlined.contains(row) && !other.calls.contains_key(row);
            let outlined: f64 =
                body.calls.iter().filter(|(row, _)| is_own(row)).map(|it| it.1).sum();
            (whole[side] - body.own - outlined).max(0.0)
        });
        let call = self.of_call(site);
        let share = |part: f64, whole: f64| (whole != 0.0).then(|| (part / whole).clamp(0.0, 1.0));
        let old_share = share(call.old, whole.old).unwrap_or(1.0);
        let share_of_change =
            share(call.new - call.old, whole.new - whole.old).unwrap_or(old_share);
        let old_nested = old_share * nested.old;
        let new_nested = old_nested + share_of_change * (nested.new - nested.old);
        BySide { old: call.old - old_nested, new: (call.new - new_nested).max(0.0) }
    }

    /// The site's share of the self cost of its caller and hosts, by its share of their changed calls.
    fn of_caller(&self, site: &ChangedSite<'_, '_>, all: &[ChangedSite<'_, '_>]) -> BySide<f64> {
        let mut amounts = BySide::<f64>::default();
        for row in callers_of(site) {
            let sharing = all.iter().filter(|other| callers_of(other).contains(&row));
            let all_calls: f64 = sharing.filter_map(|other| other.calls).sum();
            let share = site.calls.unwrap_or(0.0) / all_calls.max(1.0);
            let own = self.amounts(&self.diff.functions()[row].self_cost);
            SIDES.iter().for_each(|&side| amounts[side] += share * own[side]);
        }
        amounts
    }

    /// How often the inlined code ran, going by the typical count of its instructions. The event
    /// must count instructions.
    fn inlined_runs(&self, site: &ChangedSite<'_, '_>) -> Option<f64> {
        let side = site.called.other();
        let mut counts_by_copy = BTreeMap::<_, Vec<f64>>::new();
        for edge in site.edges[side].iter().filter(|edge| edge.is_inlined) {
            if edge.call.site.position.instr == 0 {
                return None;
            }
            let copy = (std::ptr::from_ref(edge.run), edge.call.callee);
            counts_by_copy.entry(copy).or_default().push(self.of_edge(edge));
        }
        let runs: f64 = counts_by_copy.values().map(|counts| median(counts)).sum();
        Some(runs / self.diff.runs(side).len() as f64).filter(|&runs| runs > 0.0)
    }

    /// How many times as much work the side with `calls` gives the callee, whose inlined code had
    /// `runs`. Inlined code also runs less often for the same work once it is unrolled or vectorised.
    fn growth_of_work(&self, site: &ChangedSite<'_, '_>, calls: f64, runs: f64) -> f64 {
        let (called, inlined) = (site.called, site.called.other());
        let factor = calls / runs;
        if factor > SAME_COUNT * MAX_TURNS_AT_ONCE {
            return factor;
        }
        let own = self.of_own_code(site);
        let (of_run, of_call) = (own[inlined] / runs, own[called] / calls);
        let is_unrolled = of_run > SAME_COUNT * of_call;
        if is_unrolled || (1.0 / SAME_COUNT..=SAME_COUNT).contains(&factor) {
            return 1.0;
        }
        if factor < 1.0 {
            // The counts are those of a loop within the callee, unless one run is like one call.
            let is_one_call = of_call - of_run <= MAX_FRAME_OVERHEAD;
            return if is_one_call { factor } else { 1.0 };
        }
        let is_called_as_much_more = |&host: &usize| {
            let growth = self.calls[called][host] / self.calls[inlined][host];
            (1.0 / SAME_COUNT..SAME_COUNT).contains(&(growth / factor))
        };
        // A vector holds a power of two of elements, and code that makes calls is not vectorised.
        let may_be_vectorised = (factor.log2() - factor.log2().round()).abs() < 0.1
            && self.bodies[inlined][&site.callee[inlined]].calls.is_empty()
            && !callers_of(site).iter().any(is_called_as_much_more);
        if may_be_vectorised { 1.0 } else { factor }
    }
}

/// The rows of the function that a call is written in, and of the real ones that hold its code.
fn callers_of(site: &ChangedSite<'_, '_>) -> BTreeSet<usize> {
    let hosts = site.edges[site.called].iter().map(|edge| edge.host);
    hosts.chain([site.caller]).filter(|&row| row != site.callee[site.called]).collect()
}
