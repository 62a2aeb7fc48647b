//! Picks from a comparison the few things that a short report should say.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use callgrind_fmt::{Presence, Value};
use stacks::Inlining;

use crate::comparison::{Comparison, FunctionChange};
use crate::delta::SIDES;
use crate::gate::Gate;
use crate::inlining::InliningChange;
use crate::judge::{CostKind, Judged, Method};
use views::is_own_code;

/// A change of less than this share of the total is not worth a reviewer's attention. Even exact
/// counts move that much with the length of a path or the order of a hash table.
const NOTABLE_SHARE: f64 = 0.001;
/// A refactoring moves an exact total by up to this share, as registers are allocated differently.
const DRIFT: f64 = 0.005;
/// A function whose own inclusive cost moves by this share has more than drifted.
const CLEAR_CHANGE: f64 = 0.05;
/// A function accounts for the change in the total if its own change is within these multiples.
const ACCOUNTS_FOR: RangeInclusive<f64> = 0.7..=1.5;
/// A function has a part in that change from this multiple on.
const MIN_PART: f64 = 0.1;

/// What matters in a comparison. All of it is empty for a change that costs nothing.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Findings<'c> {
    /// Whether the total is known to have changed by a notable amount.
    pub has_total_changed: bool,
    /// The notable inlining changes, the largest first.
    pub inlining: Vec<&'c InliningChange>,
    /// The innermost of the user's functions whose inclusive cost accounts for most of the change,
    /// followed by those that call it and do too.
    pub cause: Vec<&'c FunctionChange>,
    /// The user's other functions whose inclusive cost has a part in the change, the largest first.
    /// Those that merely call another of the user's are left out.
    pub parts: Vec<&'c FunctionChange>,
    /// The functions with a notable change in self cost, the largest first.
    pub functions: Vec<&'c FunctionChange>,
}

impl Findings<'_> {
    /// Whether an exact total moved a little, with no call or function to answer for it.
    fn is_drift(&self, total: &Judged) -> bool {
        let is_below = |cost: &Judged, share: f64| {
            cost.delta.relative_change().is_some_and(|change| change.abs() < share)
        };
        is_below(total, DRIFT)
            && self.inlining.is_empty()
            && self.cause.first().is_none_or(|cause| is_below(&cause.inclusive, CLEAR_CHANGE))
    }
}

impl Comparison<'_> {
    /// What matters in this comparison. A small change matters if it makes `gate` fail.
    pub fn findings(&self, gate: &Gate) -> Findings<'_> {
        let total = self.total(self.event());
        let notable = NOTABLE_SHARE * total.delta.old.map_or(0.0, Value::as_f64).abs();
        let is_notable = |cost: &Judged| cost.is_significant && estimate(cost).abs() >= notable;

        let inlining = self.inlining().iter().filter(|change| change.cost.size() >= notable);
        let mut findings = Findings {
            has_total_changed: is_notable(&total),
            inlining: inlining.collect(),
            ..Findings::default()
        };
        // Where an exact total stays, cost has only moved between functions, as in a refactoring.
        if self.method() == Method::Exact && !findings.has_total_changed {
            return findings;
        }
        findings.functions = self.ranked(CostKind::SelfCost);
        findings.functions.retain(|change| is_notable(&change.self_cost));

        let mut changed = self.ranked(CostKind::Inclusive);
        changed.retain(|change| is_notable(&change.inclusive));
        // Without a total to go by, the largest change stands for the whole.
        let whole = match findings.has_total_changed {
            true => Some(estimate(&total)),
            false => changed.first().map(|change| estimate(&change.inclusive)),
        };
        if let Some(whole) = whole.filter(|_| total.delta.change().is_some()) {
            self.apportion(whole, changed, &mut findings);
        }

        let is_drift = self.method() == Method::Exact && findings.is_drift(&total);
        if is_drift && gate.passes() { Findings::default() } else { findings }
    }

    /// Finds the cause and the other parts of the change `whole` among the `changed` functions.
    fn apportion<'c>(
        &self,
        whole: f64,
        mut changed: Vec<&'c FunctionChange>,
        findings: &mut Findings<'c>,
    ) {
        let libraries = Inlining::default();
        let is_own = |change: &FunctionChange| {
            let (function, _) = self.function(change);
            is_own_code(&function.file, &function.object, &libraries)
                && function.name.as_bytes() != b"(below main)"
        };
        let part = |change: &FunctionChange| estimate(&change.inclusive) / whole;

        let most = changed.iter().copied().filter(|it| ACCOUNTS_FOR.contains(&part(it)));
        findings.cause = self.innermost_chain(most.collect(), &is_own);

        changed.retain(|change| part(change).abs() >= MIN_PART && is_own(change));
        let part_of_row: BTreeMap<_, _> = changed.iter().map(|it| (it.row, part(it))).collect();
        let mut calls = self.calls_among(&part_of_row.keys().copied().collect());
        calls.retain(|(caller, callee)| {
            caller != callee && part_of_row[callee] / part_of_row[caller] >= 0.5
        });
        let mere_callers: BTreeSet<_> = calls.into_iter().map(|(caller, _)| caller).collect();
        changed.retain(|change| !mere_callers.contains(&change.row));
        if !findings.cause.is_empty() {
            // Beside a cause, a function that came or went has probably been renamed or extracted.
            changed.retain(|change| {
                part(change) < *ACCOUNTS_FOR.start() && self.function(change).1 == Presence::Both
            });
        }
        findings.parts = changed;
    }

    /// The innermost of `functions` that is the user's, and its chain of callers among them.
    fn innermost_chain<'c>(
        &self,
        mut functions: Vec<&'c FunctionChange>,
        is_own: &dyn Fn(&FunctionChange) -> bool,
    ) -> Vec<&'c FunctionChange> {
        let calls = self.calls_among(&functions.iter().map(|change| change.row).collect());
        let cost = |change: &FunctionChange| {
            let delta = change.inclusive.delta;
            delta.old.into_iter().chain(delta.new).map(Value::as_f64).sum::<f64>()
        };
        // A wrapper costs as much as what it calls, and has no change of its own.
        functions.sort_by(|a, b| {
            let own_change = |change: &FunctionChange| change.self_cost.delta.size();
            cost(a).total_cmp(&cost(b)).then(own_change(b).total_cmp(&own_change(a)))
        });

        let mut chain = Vec::new();
        let mut next = functions.iter().position(|change| is_own(change));
        while let Some(index) = next {
            let callee = functions.remove(index);
            chain.push(callee);
            next = functions.iter().position(|caller| calls.contains(&(caller.row, callee.row)));
        }
        chain.retain(|change| is_own(change));
        chain
    }

    /// The pairs of caller and callee among some rows.
    fn calls_among(&self, rows: &BTreeSet<usize>) -> BTreeSet<(usize, usize)> {
        let mut pairs = BTreeSet::new();
        for run in SIDES.iter().flat_map(|&side| self.diff().runs(side)) {
            for (call, _) in run.profile().parts().iter().flat_map(|part| part.calls()) {
                let (caller, callee) = (run.row_of(call.site.function), run.row_of(call.callee));
                if rows.contains(&caller) && rows.contains(&callee) {
                    pairs.insert((caller, callee));
                }
            }
        }
        pairs
    }
}

/// The best estimate of new minus old.
fn estimate(cost: &Judged) -> f64 {
    let [old, new] = [cost.delta.old, cost.delta.new].map(|it| it.map_or(0.0, Value::as_f64));
    cost.interval.map_or(new - old, |interval| interval.change)
}
