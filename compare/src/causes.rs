//! Says what caused a change, in the order of how much of it each cause explains.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use callgrind_fmt::{Presence, Side, Value};

use crate::comparison::{Comparison, FunctionChange};
use crate::delta::Delta;
use crate::gate::{Gate, Standing};
use crate::inlining::InliningChange;
use crate::judge::{CostKind, Judged, Method};
use views::is_own_code;

/// A change of less than this share of the total is not worth a reviewer's attention. Even exact
/// counts move that much with the length of a path or the order of a hash table.
pub(crate) const NOTABLE_SHARE: f64 = 0.001;
/// A refactoring moves an exact total by up to this share, as registers are allocated differently.
const DRIFT: f64 = 0.005;
/// A function whose own inclusive cost moves by this share has more than drifted.
const CLEAR_CHANGE: f64 = 0.05;
/// A function accounts for the change in the total if its own change is within these multiples.
const ACCOUNTS_FOR: RangeInclusive<f64> = 0.7..=1.5;
/// A function has a part in that change from this multiple on.
const MIN_PART: f64 = 0.1;

/// Something that explains a part of the change.
#[derive(Clone, Copy, Debug)]
pub enum Cause<'c> {
    /// A call is inlined in one build only.
    Inlining(&'c InliningChange),
    /// The innermost of the user's functions that accounts for most of the change.
    Most {
        /// That function.
        function: &'c FunctionChange,
        /// The cost that accounts for it.
        kind: CostKind,
        /// The user's function that calls it and accounts for most of the change too.
        caller: Option<&'c FunctionChange>,
    },
    /// One of a function's two costs has a part in the change.
    Part(&'c FunctionChange, CostKind),
}

/// What matters in a comparison. All of it is empty for a change that costs nothing.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Causes<'c> {
    /// Whether the total is known to have changed by a notable amount.
    pub has_total_changed: bool,
    /// The causes, the one that explains most first.
    pub list: Vec<Cause<'c>>,
}

impl<'c> Cause<'c> {
    /// The function that changed and the cost in which it did, unless this is a change of inlining.
    pub fn function(self) -> Option<(&'c FunctionChange, CostKind)> {
        match self {
            Self::Inlining(_) => None,
            Self::Most { function, kind, .. } | Self::Part(function, kind) => {
                Some((function, kind))
            }
        }
    }

    /// The best estimate of the change in cost.
    fn amount(self) -> f64 {
        match self {
            Self::Inlining(change) => change.cost.map_or(0.0, difference),
            Self::Most { function, kind, .. } | Self::Part(function, kind) => {
                estimate(function.cost(kind))
            }
        }
    }
}

impl Comparison<'_> {
    /// What matters in this comparison. A small change matters if it makes `gate` fail.
    pub fn causes(&self, gate: &Gate) -> Causes<'_> {
        let total = self.total(self.event());
        let notable = NOTABLE_SHARE * total.delta.old.map_or(0.0, Value::as_f64).abs();
        let notable = if gate.passes() { notable } else { notable.min(least_excess(gate)) };
        let is_notable = |cost: &Judged| cost.is_significant && estimate(cost).abs() >= notable;
        let has_total_changed = is_notable(&total);

        let mut inlining: Vec<&InliningChange> = self.inlining().iter().collect();
        inlining.retain(|change| change.cost.unwrap_or(change.inclusive).size() >= notable);
        let mut list: Vec<Cause<'_>> = inlining.iter().copied().map(Cause::Inlining).collect();
        // Where an exact total stays, cost has only moved between functions, as in a refactoring.
        let is_exact = self.method() == Method::Exact;
        if is_exact && !has_total_changed && gate.passes() {
            return Causes { has_total_changed, list };
        }

        let mut changed = self.ranked(CostKind::Inclusive);
        changed.retain(|change| is_notable(change.cost(known_cost(change))));
        // Without a total to go by, the largest change stands for the whole.
        let whole = match has_total_changed {
            true => Some(estimate(&total)),
            false => {
                changed.iter().map(|it| known_change(it)).max_by(|a, b| a.abs().total_cmp(&b.abs()))
            }
        };
        let whole = whole.filter(|&whole| whole != 0.0 && total.delta.change().is_some());
        let mut functions = whole.map_or(Vec::new(), |it| self.apportion(it, changed, &inlining));
        if is_exact && gate.passes() && inlining.is_empty() && is_drift(&total, &functions) {
            return Causes::default();
        }
        // All that changed may be library code, or code whose source files are not known.
        if functions.is_empty() {
            let changes = self.ranked(CostKind::SelfCost).into_iter();
            let changes =
                changes.filter(|it| is_notable(&it.self_cost) && !is_part_of(it, &inlining));
            functions.extend(changes.map(|change| Cause::Part(change, CostKind::SelfCost)));
        }

        // A function's cost holds the changes of inlining below it, which it must not claim too.
        let of_inlining: f64 = list.iter().map(|cause| cause.amount()).sum();
        let explained = |cause: &Cause<'_>| {
            let claimed = if matches!(cause, Cause::Most { .. }) { of_inlining } else { 0.0 };
            whole.map_or(cause.amount().abs(), |whole| (cause.amount() - claimed) / whole)
        };
        list.extend(functions);
        // A cause that went against the change comes after one of unknown size.
        list.sort_by(|a, b| explained(b).total_cmp(&explained(a)));
        Causes { has_total_changed, list }
    }

    /// Finds the function with most of the change `whole`, and the user's others with a part in it.
    fn apportion<'c>(
        &self,
        whole: f64,
        mut changed: Vec<&'c FunctionChange>,
        inlining: &[&InliningChange],
    ) -> Vec<Cause<'c>> {
        let is_own = |change: &FunctionChange| {
            let (function, _) = self.function(change);
            is_own_code(&function.file, &function.object, self.libraries())
                && function.name.as_bytes() != b"(below main)"
        };
        let part = |change: &FunctionChange| known_change(change) / whole;

        let most = changed.iter().copied().filter(|it| ACCOUNTS_FOR.contains(&part(it)));
        let chain = self.innermost_chain(most.collect(), whole, &is_own);
        let most = chain.first().map(|&function| Cause::Most {
            function,
            kind: known_cost(function),
            caller: chain.get(1).copied(),
        });

        changed.retain(|change| part(change).abs() >= MIN_PART && is_own(change));
        let part_of_row: BTreeMap<_, _> = changed.iter().map(|it| (it.row, part(it))).collect();
        let mut calls = self.calls_among(&part_of_row.keys().copied().collect());
        calls.retain(|(caller, callee), _| {
            caller != callee && part_of_row[callee] / part_of_row[caller] >= 0.5
        });
        let mere_callers: BTreeSet<_> = calls.into_keys().map(|(caller, _)| caller).collect();
        changed.retain(|it| !mere_callers.contains(&it.row) && !is_part_of(it, inlining));
        if most.is_some() {
            // Beside a cause, a function that came or went has probably been renamed or extracted.
            changed.retain(|change| {
                part(change) < *ACCOUNTS_FOR.start() && self.function(change).1 == Presence::Both
            });
        }

        // A function says nothing new if it only holds changes of inlining beside other parts.
        let of_inlining: f64 = inlining.iter().filter_map(|it| it.cost).map(difference).sum();
        let listed = of_inlining / whole + changed.iter().map(|it| part(it)).sum::<f64>();
        let is_sum_of_others = of_inlining / whole >= MIN_PART
            && !changed.is_empty()
            && listed >= *ACCOUNTS_FOR.start();
        let parts = changed.into_iter().map(|change| Cause::Part(change, known_cost(change)));
        most.filter(|_| !is_sum_of_others).into_iter().chain(parts).collect()
    }

    /// The innermost of `functions` that is the user's, and its chain of callers among them.
    fn innermost_chain<'c>(
        &self,
        mut functions: Vec<&'c FunctionChange>,
        whole: f64,
        is_own: &dyn Fn(&FunctionChange) -> bool,
    ) -> Vec<&'c FunctionChange> {
        let calls = self.calls_among(&functions.iter().map(|change| change.row).collect());
        let cost = |change: &FunctionChange| {
            let delta = change.cost(known_cost(change)).delta;
            delta.old.into_iter().chain(delta.new).map(Value::as_f64).sum::<f64>()
        };
        // A wrapper costs as much as what it calls, and has no change of its own.
        functions.sort_by(|a, b| {
            let own_change = |change: &FunctionChange| change.self_cost.delta.size();
            cost(a).total_cmp(&cost(b)).then(own_change(b).total_cmp(&own_change(a)))
        });

        // In a recursion each member holds the cost of the others, so costs alone cannot order them.
        let own_rows =
            BTreeSet::from_iter(functions.iter().filter(|it| is_own(it)).map(|it| it.row));
        let is_direct = |change: &FunctionChange| {
            let leaving = calls.iter().filter(|((caller, callee), _)| {
                *caller == change.row && !own_rows.contains(callee)
            });
            let direct = estimate(&change.self_cost) + leaving.map(|it| it.1).sum::<f64>();
            is_own(change) && direct / whole >= *ACCOUNTS_FOR.start()
        };

        let mut chain = Vec::new();
        let mut next = functions.iter().position(|change| is_direct(change));
        next = next.or_else(|| functions.iter().position(|change| is_own(change)));
        while let Some(index) = next {
            let callee = functions.remove(index);
            chain.push(callee);
            let part =
                |caller: &FunctionChange| Some(calls.get(&(caller.row, callee.row))? / whole);
            next = functions.iter().position(|it| part(it).is_some_and(|part| part >= MIN_PART));
        }
        chain.retain(|change| is_own(change));
        chain
    }

    /// By caller and callee among some rows, the change in the cost of the calls in a mean run.
    fn calls_among(&self, rows: &BTreeSet<usize>) -> BTreeMap<(usize, usize), f64> {
        let mut changes = BTreeMap::new();
        for (side, sign) in [(Side::Old, -1.0), (Side::New, 1.0)] {
            let runs = self.diff().runs(side);
            for run in runs {
                for (call, values) in run.profile().parts().iter().flat_map(|part| part.calls()) {
                    let pair = (run.row_of(call.site.function), run.row_of(call.callee));
                    if rows.contains(&pair.0) && rows.contains(&pair.1) {
                        let cost = values.get(run.event(self.event())).unwrap_or(0);
                        *changes.entry(pair).or_default() += sign * cost as f64 / runs.len() as f64;
                    }
                }
            }
        }
        changes
    }
}

/// Whether an exact total moved a little, with no function to answer for it.
fn is_drift(total: &Judged, functions: &[Cause<'_>]) -> bool {
    let is_below = |cost: &Judged, share: f64| {
        cost.delta.relative_change().is_some_and(|change| change.abs() < share)
    };
    let is_clear = |cause: &Cause<'_>| matches!(cause, Cause::Most { function, .. } if !is_below(&function.inclusive, CLEAR_CHANGE));
    is_below(total, DRIFT) && !functions.iter().any(is_clear)
}

/// Half of the smallest change that failed a limit.
fn least_excess(gate: &Gate) -> f64 {
    let failed = gate.checks.iter().filter(|check| check.standing == Standing::Above);
    failed.map(|check| check.cost.delta.size() / 2.0).fold(f64::INFINITY, f64::min)
}

/// Whether the changes of inlining into or of a function explain most of its change.
fn is_part_of(function: &FunctionChange, inlining: &[&InliningChange]) -> bool {
    let own = inlining.iter().filter(|change| change.rows.contains(&function.row));
    2.0 * own.map(|change| change.size()).sum::<f64>() >= known_change(function).abs()
        && inlining.iter().any(|change| change.rows.contains(&function.row))
}

/// The inclusive cost, unless that is only bounded.
pub(crate) fn known_cost(change: &FunctionChange) -> CostKind {
    if change.inclusive.delta.has_bound() { CostKind::SelfCost } else { CostKind::Inclusive }
}

pub(crate) fn known_change(change: &FunctionChange) -> f64 {
    estimate(change.cost(known_cost(change)))
}

/// The best estimate of new minus old.
fn estimate(cost: &Judged) -> f64 {
    cost.interval.map_or(difference(cost.delta), |interval| interval.change)
}

fn difference(delta: Delta) -> f64 {
    let [old, new] = [delta.old, delta.new].map(|value| value.map_or(0.0, Value::as_f64));
    new - old
}
