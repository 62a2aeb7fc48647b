//! Finds the calls that one build inlines and the other does not.

mod charge;
mod sight;

use std::collections::{BTreeMap, BTreeSet};

use callgrind_fmt::{
    Aggregate, Call, Diff, FunctionId, Name, Overflow, Pair, RoutineId, Run, Side, Value, Values,
    bare_name,
};
use decisions::Explanation;
use indexmap::IndexSet;
use rustc_hash::FxHashMap;
use serde::Serialize;

use self::charge::{ChangedSite, Charge};
pub(crate) use self::sight::Sight;
pub use self::sight::{Blindness, level_inlining};
use crate::align::{EDIT_PENALTY, align, declaration_shift};
use crate::delta::{BySide, Delta, SIDES, mean_per_run};
use crate::sampling::is_exact;

/// A JIT runs one site both ways, first as a call and later inlined. The site has changed if the
/// share of its samples that are in calls moves by more than this,
const MIN_SHARE_MOVED: f64 = 0.5;
/// and by at least this many standard deviations. That takes four samples on each side.
const MIN_DEVIATIONS: f64 = 3.0;

/// What a build did with a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum CallState {
    /// The callee's code took its place.
    Inlined,
    /// It is a real call.
    Called,
}

/// A call that went from inlined to called, or back.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct InliningChange {
    /// The function that the call is written in.
    pub caller: String,
    /// The function that it calls.
    pub callee: String,
    /// The file of the call in the new build, or `???`.
    pub file: String,
    /// Its line in the new build, or 0 if that is not known.
    pub line: u32,
    /// What the old build did.
    pub old: CallState,
    /// What the new build does.
    pub new: CallState,
    /// The compiler's reason for what the new build does, if its log was given.
    pub reason: Option<String>,
    /// The compiler that gave the reason.
    pub compiler: Option<String>,
    /// What may get a call inlined again.
    pub remedy: Option<String>,
    /// The real calls that are made there in a run. Sampling cannot count them.
    pub calls: Option<BySide<i64>>,
    /// What the change cost: the callee's own code there and the caller's overhead, for the same
    /// work. There is none if the calls are too few to explain how that code's cost changed.
    pub cost: Option<Delta>,
    /// The cost of the call, with all that it calls.
    pub inclusive: Delta,
    /// How often the inlined code ran, if that is far less often than the other build calls it.
    pub inlined_runs: Option<i64>,
    /// The rows of the caller, and of the callee on each side.
    #[serde(skip)]
    pub(crate) rows: [usize; 3],
    /// The callers and callees of the changed calls in the first new run.
    #[serde(skip)]
    routines: BTreeSet<(RoutineId, RoutineId)>,
}

/// The calls from one line to one function in one run, with their cost.
struct Edge<'a> {
    run: &'a Run<'a>,
    call: &'a Call,
    values: Values<'a>,
    /// The row of the real function that holds the calling code.
    host: usize,
    is_inlined: bool,
    /// The number of its samples or, for exact counts, its cost.
    weight: f64,
}

/// The calls on one line, by the number of their callee's bare name.
type Line<'a> = BTreeMap<usize, Vec<Edge<'a>>>;
/// A row, and the name of a file that holds lines of it, unless that is the file which declares it.
type Caller<'a> = (usize, Option<&'a [u8]>);

impl InliningChange {
    /// The index of the caller in [`Diff::functions`].
    pub fn caller_row(&self) -> usize {
        self.rows[0]
    }

    /// How far the change moved the cost, for ranking.
    pub fn size(&self) -> f64 {
        self.cost.map_or(0.0, Delta::size)
    }
}

/// The changes, the one that cost most first.
pub(crate) fn find(
    diff: &Diff<'_>,
    event: usize,
    sight: &Sight,
    counts_calls: bool,
) -> Result<Vec<InliningChange>, Overflow> {
    if !SIDES.iter().flat_map(|&side| diff.runs(side)).any(|run| sight::has_copies(run.profile())) {
        return Ok(Vec::new());
    }
    let finder = Finder { diff, event, counts_calls };
    let lines_by_caller = finder.lines_by_caller();
    let mut sites = Vec::new();
    for (&(caller, _), lines) in
        lines_by_caller.iter().filter(|((row, _), _)| sight.sees_into(*row))
    {
        finder.compare_caller(caller, lines, &mut sites);
    }
    if sites.is_empty() {
        return Ok(Vec::new());
    }
    let charges = match diff.events()[event].aggregate {
        Aggregate::Sum => charge::charge(diff, event, &sites),
        _ => sites.iter().map(|site| finder.aggregate(site)).collect::<Result<_, _>>()?,
    };
    let changes = sites.iter().zip(charges).map(|(site, charge)| finder.describe(site, charge));

    // A call may have had all its samples in other events than the one that is compared.
    let has_cost = |value: Option<Value>| value.is_some_and(|value| value.as_f64() != 0.0);
    let mut changes: Vec<_> =
        changes.filter(|it| has_cost(it.inclusive.old) || has_cost(it.inclusive.new)).collect();
    changes.sort_by(|a, b| b.size().total_cmp(&a.size()));
    Ok(changes)
}

/// Gives each change the compiler's reason. `explanation` must be of the first new run.
pub(crate) fn explain(changes: &mut [InliningChange], explanation: &Explanation<'_>) {
    let mut by_routines = FxHashMap::<_, Vec<usize>>::default();
    for (index, change) in changes.iter().enumerate() {
        for &routines in &change.routines {
            by_routines.entry(routines).or_default().push(index);
        }
    }
    for call in explanation.calls() {
        let routines = call.caller_id.zip(call.callee_id);
        for &index in routines.and_then(|it| by_routines.get(&it)).into_iter().flatten() {
            let change = &mut changes[index];
            let is_wanted = change.reason.is_none() && call.place.line.unwrap_or(0) == change.line;
            // GCC reports a success with its new estimates for the caller, which are no reason.
            let reason = || call.reason().filter(|reason| !reason.starts_with("inlined;"));
            if is_wanted && let Some(reason) = reason() {
                change.reason = Some(reason);
                change.compiler = call.inliner.map(|inliner| inliner.to_string());
                change.remedy = call.remedy();
            }
        }
    }
}

struct Finder<'a> {
    diff: &'a Diff<'a>,
    event: usize,
    counts_calls: bool,
}

impl<'a> Finder<'a> {
    fn lines_by_caller(&self) -> BTreeMap<Caller<'a>, BySide<BTreeMap<u32, Line<'a>>>> {
        let mut bare_names = IndexSet::new();
        let name_of_row: Vec<usize> = (self.diff.functions().iter())
            .map(|row| bare_names.insert_full(bare_name(&row.function.name)).0)
            .collect();

        let mut callers = BTreeMap::<_, BySide<BTreeMap<u32, Line<'a>>>>::new();
        for side in SIDES {
            for run in self.diff.runs(side) {
                let symbols = run.profile().symbols();
                let hosts = host_rows(run);
                for (call, values) in run.profile().parts().iter().flat_map(|part| part.calls()) {
                    let caller = symbols.routine_of(call.site.function);
                    let is_elsewhere = call.site.file != caller.file;
                    let file = is_elsewhere.then(|| symbols[call.site.file].basename());
                    let edge = Edge {
                        run,
                        call,
                        values,
                        host: hosts[symbols[call.site.function].routine.index()],
                        is_inlined: symbols.routine_of(call.callee).inlined.is_some(),
                        weight: self.weight(side, call, values),
                    };
                    let lines = &mut callers
                        .entry((run.row_of(call.site.function), file))
                        .or_default()[side];
                    let line = lines.entry(call.site.position.line).or_default();
                    line.entry(name_of_row[run.row_of(call.callee)]).or_default().push(edge);
                }
            }
        }
        callers
    }

    fn weight(&self, side: Side, call: &Call, values: Values<'_>) -> f64 {
        if self.counts_calls {
            values.get(0).unwrap_or(0) as f64 / self.diff.runs(side).len() as f64
        } else {
            call.count as f64
        }
    }

    fn compare_caller<'e>(
        &self,
        caller: usize,
        lines: &'e BySide<BTreeMap<u32, Line<'a>>>,
        sites: &mut Vec<ChangedSite<'e, 'a>>,
    ) {
        if !may_have_changed(lines) {
            return;
        }
        let numbers = BySide::from_fn(|side| lines[side].keys().copied().collect::<Vec<_>>());
        let lines = BySide::from_fn(|side| lines[side].values().collect::<Vec<_>>());
        let shift = declaration_shift(self.diff, caller);
        let similarity = |i: usize, j: usize| similarity(lines.old[i], lines.new[j]);
        for (i, j) in align(&numbers.old, &numbers.new, shift, similarity) {
            for (callee, old) in lines.old[i] {
                if let Some(new) = lines.new[j].get(callee) {
                    let changed = self.changed_edges(BySide { old, new });
                    sites.extend(changed.map(|(called, edges)| self.site(caller, called, edges)));
                }
            }
        }
    }

    /// Compares the calls from one line to one function. If they differ, returns the side that makes
    /// real calls and the calls that changed.
    ///
    /// A caller that is itself inlined has a copy of the site in each of its hosts. Where the site
    /// has not changed as a whole, it may have in some of them.
    fn changed_edges<'e>(
        &self,
        edges: BySide<&'e [Edge<'a>]>,
    ) -> Option<(Side, BySide<Vec<&'e Edge<'a>>>)> {
        let all = BySide::from_fn(|side| edges[side].iter().collect::<Vec<_>>());
        if is_same_binary(&all) {
            return None;
        }
        if let Some(called) = self.side_that_calls(&all) {
            return Some((called, all));
        }

        let mut by_host = BTreeMap::<usize, BySide<Vec<&Edge<'a>>>>::new();
        for side in SIDES {
            for edge in edges[side] {
                by_host.entry(edge.host).or_default()[side].push(edge);
            }
        }
        // Copies that seem to have left a host may be in one that the other build lacks, because
        // the host itself was inlined there. So a change must hold with those hosts added too.
        let (shared, one_sided): (Vec<_>, Vec<_>) =
            by_host.values().partition(|it| !it.old.is_empty() && !it.new.is_empty());
        let joined = |hosts: &[&BySide<Vec<&'e Edge<'a>>>]| {
            BySide::from_fn(|side| hosts.iter().flat_map(|it| &it[side]).copied().collect())
        };
        [Side::New, Side::Old].into_iter().find_map(|called| {
            let mut changed = shared.clone();
            changed.retain(|host| self.side_that_calls(host) == Some(called));
            let with_moved = joined(&[&changed[..], &one_sided].concat());
            let holds = !changed.is_empty() && self.side_that_calls(&with_moved) == Some(called);
            holds.then(|| (called, joined(&changed)))
        })
    }

    /// The side that makes real calls where the other has inlined code, if they differ so.
    fn side_that_calls(&self, edges: &BySide<Vec<&Edge<'_>>>) -> Option<Side> {
        let split = BySide::from_fn(|side| Split::of(&edges[side]));
        let lost_inlining =
            if is_exact(self.diff, self.event) { Split::exactly_lost } else { Split::clearly_lost };
        [Side::New, Side::Old]
            .into_iter()
            .find(|&side| lost_inlining(split[side.other()], split[side]))
    }

    fn site<'e>(
        &self,
        caller: usize,
        called: Side,
        edges: BySide<Vec<&'e Edge<'a>>>,
    ) -> ChangedSite<'e, 'a> {
        let callee = BySide::from_fn(|side| {
            let changed = edges[side].iter().find(|edge| edge.is_inlined == (side != called));
            let edge = changed.unwrap_or(&edges[side][0]);
            edge.run.row_of(edge.call.callee)
        });
        let calls = self.real_calls(&edges).map(|it| it[called].saturating_sub(it[called.other()]));
        ChangedSite { caller, callee, edges, called, calls: calls.map(|calls| calls.max(1) as f64) }
    }

    fn real_calls(&self, edges: &BySide<Vec<&Edge<'_>>>) -> Option<BySide<i64>> {
        let calls = BySide::from_fn(|side| {
            let real = edges[side].iter().filter(|edge| !edge.is_inlined);
            mean_per_run(self.diff, side, real.map(|edge| i128::from(edge.call.count)).sum())
        });
        self.counts_calls.then_some(calls)
    }

    fn describe(&self, site: &ChangedSite<'_, '_>, charge: Charge) -> InliningChange {
        let ChangedSite { caller, callee, ref edges, called, .. } = *site;
        let state = |side| if side == called { CallState::Called } else { CallState::Inlined };
        let new = state(Side::New);
        let is_changed = |edge: &&&Edge<'_>| edge.is_inlined == (new == CallState::Inlined);
        let changed = || edges.new.iter().filter(is_changed);
        let heaviest = changed().max_by(|a, b| a.weight.total_cmp(&b.weight));
        let Edge { run, call, .. } = heaviest.unwrap_or(&edges.new[0]);
        let symbols = run.profile().symbols();
        let name = |row: usize| self.diff.functions()[row].function.name.to_string();

        let first_run = &self.diff.runs(Side::New)[0];
        let routine = |function: FunctionId| first_run.profile().symbols()[function].routine;
        let routines = changed()
            .filter(|edge| std::ptr::eq(edge.run, first_run))
            .map(|edge| (routine(edge.call.site.function), routine(edge.call.callee)));
        InliningChange {
            caller: name(caller),
            callee: name(run.row_of(call.callee)),
            file: Name::to_string(&symbols[call.site.file]),
            line: call.site.position.line,
            old: state(Side::Old),
            new,
            reason: None,
            compiler: None,
            remedy: None,
            calls: self.real_calls(edges),
            cost: charge.cost,
            inclusive: charge.inclusive,
            inlined_runs: charge.inlined_runs,
            rows: [caller, callee.old, callee.new],
            routines: routines.collect(),
        }
    }

    /// The values of a site in a minimum, maximum or ratio, of which no part can be singled out.
    fn aggregate(&self, site: &ChangedSite<'_, '_>) -> Result<Charge, Overflow> {
        let events = self.diff.events();
        let combined = |edges: &[&Edge<'_>]| {
            let mut row = events.empty_row();
            for edge in edges {
                events.combine(&mut row, edge.run.select(&edge.values.to_vec()))?;
            }
            Ok(row)
        };
        let pair = Pair { old: combined(&site.edges.old)?, new: combined(&site.edges.new)? };
        let inclusive = Delta::new(self.diff, self.event, &pair);
        Ok(Charge { inclusive, cost: Some(inclusive), inlined_runs: None })
    }
}

/// How much of a site's weight is in inlined code and how much in real calls. A kind that the site
/// lacks has none.
#[derive(Clone, Copy)]
struct Split {
    inlined: Option<f64>,
    called: Option<f64>,
}

impl Split {
    fn of(edges: &[&Edge<'_>]) -> Self {
        let weight = |is_inlined| {
            let edges = edges.iter().filter(|edge| edge.is_inlined == is_inlined);
            edges.map(|edge| edge.weight).reduce(|a, b| a + b)
        };
        Self { inlined: weight(true), called: weight(false) }
    }

    /// Whether exact counts show calls in place of inlined code. A site that has both in both
    /// builds has only seen its work move.
    fn exactly_lost(before: Self, after: Self) -> bool {
        let is_new_kind = before.called.is_none() || after.inlined.is_none();
        is_new_kind && after.inlined < before.inlined && after.called > before.called
    }

    /// Whether samples show calls in place of inlined code. A site with few or no samples shows
    /// nothing, since it may be one of several copies that differ.
    fn clearly_lost(before: Self, after: Self) -> bool {
        let [before, after] = [before, after].map(|split| {
            let called = split.called.unwrap_or(0.0);
            (called, called + split.inlined.unwrap_or(0.0))
        });
        let share = |(called, all): (f64, f64)| called / all;
        // Anscombe's transform gives a share a variance that depends on the count alone.
        let angle = |(called, all): (f64, f64)| ((called + 0.375) / (all + 0.75)).sqrt().asin();
        let variance = |(_, all): (f64, f64)| 1.0 / (4.0 * all + 2.0);
        let deviations =
            (angle(after) - angle(before)) / (variance(before) + variance(after)).sqrt();
        share(after) - share(before) > MIN_SHARE_MOVED && deviations >= MIN_DEVIATIONS
    }
}

/// By routine id, the row of the real function that holds the routine's code.
fn host_rows(run: &Run<'_>) -> Vec<usize> {
    let symbols = run.profile().symbols();
    let mut rows = run.rows_of_routines();
    // A copy's id is above its parent's, so the parent already has its host.
    for (id, routine) in symbols.routines() {
        if let Some(inlined) = routine.inlined {
            rows[id.index()] = rows[inlined.parent.index()];
        }
    }
    rows
}

/// Whether a caller inlines some function in one build and calls it in the other. Few do, and the
/// lines of the rest need no aligning.
fn may_have_changed(lines: &BySide<BTreeMap<u32, Line<'_>>>) -> bool {
    let [old, new] = SIDES.map(|side| {
        let sites = lines[side].values().flatten();
        let states =
            sites.flat_map(|(&callee, edges)| edges.iter().map(move |it| (callee, it.is_inlined)));
        states.collect::<BTreeSet<_>>()
    });
    old.iter().any(|&(callee, is_inlined)| new.contains(&(callee, !is_inlined)))
}

/// One shared callee is enough to follow a line that has moved. It counts for a little more if both
/// builds treat it alike, so that a doubtful case is settled as no change.
fn similarity(old: &Line<'_>, new: &Line<'_>) -> i64 {
    let shared = old.iter().filter_map(|(callee, old)| Some((old, new.get(callee)?)));
    let score = |(old, new): (&Vec<Edge<'_>>, &Vec<Edge<'_>>)| {
        EDIT_PENALTY + 1 + i64::from(old[0].is_inlined == new[0].is_inlined)
    };
    shared.map(score).sum()
}

/// Whether the calling code of both sides is known to be one build, in which nothing can differ.
fn is_same_binary<'a>(edges: &BySide<Vec<&Edge<'a>>>) -> bool {
    let build_id = |edge: &Edge<'a>| {
        let symbols = edge.run.profile().symbols();
        &symbols[symbols.routine_of(edge.call.site.function).object].build_id
    };
    let first = build_id(edges.old[0]);
    !first.is_empty() && edges.old.iter().chain(&edges.new).all(|edge| build_id(edge) == first)
}
