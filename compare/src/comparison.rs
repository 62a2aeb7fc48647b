//! What changed between two builds, in one event.

use callgrind_fmt::{Diff, Entry, Error, Event, Inlining, Presence, Profile, Side, Unit, Value};
use decisions::{Decisions, Explanation};
use symbols::binary::Finder;

use crate::delta::{BySide, Delta, SIDES, mean_per_run};
use crate::inlining::{self, Blindness, InliningChange, Sight};
use crate::judge::{CostKind, Judge, Judged, Method, has_enough_runs};
use crate::sampling::{counts_calls, is_exact};

/// A function whose costs or calls differ between the builds.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FunctionChange {
    /// Its index in [`Diff::functions`].
    pub row: usize,
    /// Its self cost in the comparison's event.
    pub self_cost: Judged,
    /// Its inclusive cost in that event.
    pub inclusive: Judged,
    /// How often it is really called in a run. Sampling cannot count that.
    pub calls: Option<BySide<i64>>,
    /// Whether it is inlined, on each side that has it.
    pub inlining: BySide<Option<Inlining>>,
    /// Whether all that happened to it is that something which it calls has changed.
    pub is_mere_caller: bool,
}

impl FunctionChange {
    /// One of its two costs.
    pub fn cost(&self, kind: CostKind) -> &Judged {
        match kind {
            CostKind::SelfCost => &self.self_cost,
            CostKind::Inclusive => &self.inclusive,
        }
    }

    /// Whether its cost in the comparison's event, or its number of calls, is known to have changed.
    pub fn is_significant(&self) -> bool {
        self.self_cost.is_significant || self.inclusive.is_significant || self.has_other_calls()
    }

    fn has_other_calls(&self) -> bool {
        self.calls.is_some_and(|calls| calls.old != calls.new)
    }
}

/// The functions that a table lists, and the number of those that it leaves out.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Listing<'c> {
    /// The largest change first.
    pub functions: Vec<&'c FunctionChange>,
    /// How many only call something that changed.
    pub mere_callers: usize,
    /// How many differ by no more than noise.
    pub within_noise: usize,
}

/// An event that some profile lacks.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct UnsharedEvent<'c> {
    /// Its name.
    pub name: &'c str,
    /// Its unit.
    pub unit: Unit,
    /// Its total in the first run of each side, if that has it.
    pub total: BySide<Option<Value>>,
}

/// Two builds, compared by one event.
#[derive(Clone, Debug)]
pub struct Comparison<'a> {
    diff: Diff<'a>,
    judge: Judge,
    is_event_chosen: bool,
    functions: Vec<FunctionChange>,
    libraries: stacks::Libraries,
    sight: Sight,
    inlining: Vec<InliningChange>,
    pub(crate) findings: Vec<findings::Growth>,
}

impl<'a> Comparison<'a> {
    /// Compares one or more runs of each build by `event`, or else by the baseline's usual event.
    /// Pass profiles that may have been made in different ways through [`level_inlining`] first.
    ///
    /// [`level_inlining`]: crate::level_inlining
    pub fn new(old: &'a [Profile], new: &'a [Profile], event: Option<&str>) -> Result<Self, Error> {
        let diff = Diff::of_runs(old, new)?;
        let index = match event {
            Some(name) => diff.events().index_of(name)?,
            None => {
                let usual = |profile: &Profile| {
                    diff.events().index_of(&profile.events()[default_event(profile)].name).ok()
                };
                old.iter().chain(new).find_map(usual).unwrap_or(0)
            }
        };
        let judge = Judge::new(&diff, index);
        let counts_calls = counts_calls(&diff);
        let functions = changed_functions(&diff, &judge, counts_calls);
        let sight = Sight::of(&diff);
        let inlining = inlining::find(&diff, index, &sight, counts_calls)?;
        let (is_event_chosen, libraries) = (event.is_some(), stacks::Libraries::default());
        let findings = Vec::new();
        Ok(Self { diff, judge, is_event_chosen, functions, libraries, sight, inlining, findings })
    }

    /// Says which code is not the user's, and so is never named as the cause of a change.
    pub fn with_libraries(self, libraries: stacks::Libraries) -> Self {
        Self { libraries, ..self }
    }

    pub(crate) fn libraries(&self) -> &stacks::Libraries {
        &self.libraries
    }

    /// Adds the reasons from the logs of the new build to the inlining changes. It returns the
    /// explanation of the first new run, which knows whether the logs fit that build.
    pub fn explain<'d>(&mut self, decisions: &'d Decisions, finder: &Finder) -> Explanation<'d>
    where
        'a: 'd,
    {
        let run = &self.diff.runs(Side::New)[0];
        let explanation =
            Explanation::new(run.profile(), run.event(0), decisions, finder, &self.libraries);
        inlining::explain(&mut self.inlining, &explanation);
        explanation
    }

    /// The matched functions, with their values in every event.
    pub fn diff(&self) -> &Diff<'a> {
        &self.diff
    }

    /// Whether a run was cut down by stacks that are estimates, so that its functions' costs are too.
    pub fn has_estimated_parts(&self) -> bool {
        let mut runs = SIDES.iter().flat_map(|&side| self.diff().runs(side));
        runs.any(|run| run.profile().has_estimated_parts())
    }

    /// The index of the compared event among those of the diff.
    pub fn event(&self) -> usize {
        self.judge.event
    }

    pub(crate) fn is_event_chosen(&self) -> bool {
        self.is_event_chosen
    }

    /// How change is told from noise.
    pub fn method(&self) -> Method {
        self.judge.method
    }

    /// Whether the profiles are made of samples.
    pub fn is_sampled(&self) -> bool {
        !is_exact(&self.diff, self.event())
    }

    /// The total of any of the diff's events.
    pub fn total(&self, event: usize) -> Judged {
        Judge::of_totals(&self.diff, event).total(&self.diff)
    }

    /// One cost of every function in any of the diff's events, by row, as a comparison by that event
    /// judges it. There is none if its counts are exact, so that every difference is a change.
    pub fn judge_functions(&self, event: usize, kind: CostKind) -> Option<Vec<Judged>> {
        let judge = Judge::new(&self.diff, event);
        (judge.method != Method::Exact).then(|| judge.all_functions(&self.diff, kind))
    }

    /// The calls that one build inlines and the other does not, by the size of their change in cost.
    pub fn inlining(&self) -> &[InliningChange] {
        &self.inlining
    }

    /// Why some or all changes of inlining cannot be told. Only if this is empty does an empty
    /// [`Comparison::inlining`] mean that there are none.
    pub fn blindness(&self) -> &[Blindness] {
        &self.sight.blindness
    }

    pub(crate) fn sight(&self) -> &Sight {
        &self.sight
    }

    /// Whether there are runs enough for their order alone to show a change.
    pub fn has_enough_runs(&self) -> bool {
        has_enough_runs(&self.diff)
    }

    /// The events that some profile lacks, and that are therefore not compared.
    pub fn unshared_events(&self) -> Vec<UnsharedEvent<'_>> {
        let describe = |name| {
            let mut unit = Unit::Count;
            let total = BySide::from_fn(|side| {
                let profile = self.diff.runs(side)[0].profile();
                let event = profile.events().index_of(name).ok()?;
                unit = profile.events().unit(event);
                profile.events().value(event, &profile.totals().to_vec())
            });
            UnsharedEvent { name, unit, total }
        };
        self.diff.unshared_events().map(describe).collect()
    }

    /// The name and place of a changed function, and which builds have it.
    pub fn function(&self, change: &FunctionChange) -> (&Entry, Presence) {
        let row = &self.diff.functions()[change.row];
        (&row.function, row.presence)
    }

    /// Every function that differs in any event, by the size of the change in one of its costs.
    pub fn ranked(&self, kind: CostKind) -> Vec<&FunctionChange> {
        let sizes = |change: &FunctionChange| {
            let (own, inclusive) = (change.self_cost.delta.size(), change.inclusive.delta.size());
            if kind == CostKind::Inclusive { (inclusive, own) } else { (own, inclusive) }
        };
        let mut ranked: Vec<_> = self.functions.iter().collect();
        ranked.sort_by(|a, b| {
            let (first, second) = (sizes(a), sizes(b));
            let by_size = second.0.total_cmp(&first.0).then(second.1.total_cmp(&first.1));
            by_size.then_with(|| self.function(a).0.name.cmp(&self.function(b).0.name))
        });
        ranked
    }

    /// The functions worth showing. A ranking by self cost leaves out those that are mere callers.
    pub fn listing(&self, kind: CostKind) -> Listing<'_> {
        let mut listing = Listing::default();
        for change in self.ranked(kind) {
            let differs =
                change.self_cost.delta.is_changed() || change.inclusive.delta.is_changed();
            if !(change.is_significant() || differs && self.method() == Method::Unjudged) {
                listing.within_noise += usize::from(differs);
            } else if change.is_mere_caller && kind == CostKind::SelfCost {
                listing.mere_callers += 1;
            } else {
                listing.functions.push(change);
            }
        }
        listing
    }
}

/// The event that a profile is shown by unless the user names another.
pub(crate) fn default_event(profile: &Profile) -> usize {
    Event::default_index(profile.totals().iter())
}

fn changed_functions(diff: &Diff<'_>, judge: &Judge, counts_calls: bool) -> Vec<FunctionChange> {
    let self_costs = judge.all_functions(diff, CostKind::SelfCost);
    let inclusive = judge.all_functions(diff, CostKind::Inclusive);
    let has_changed = |row: usize| match judge.method {
        Method::Unjudged => inclusive[row].delta.is_changed(),
        _ => self_costs[row].is_significant || inclusive[row].is_significant,
    };

    let mut calls = vec![BySide::<i128>::default(); diff.functions().len()];
    let mut has_changed_callee = vec![false; diff.functions().len()];
    for side in SIDES {
        for run in diff.runs(side) {
            let profile = run.profile();
            for (call, _) in profile.parts().iter().flat_map(|part| part.calls()) {
                let (caller, callee) = (run.row_of(call.site.function), run.row_of(call.callee));
                has_changed_callee[caller] |= caller != callee && has_changed(callee);
                if profile.symbols().routine_of(call.callee).inlined.is_none() {
                    calls[callee][side] += i128::from(call.count);
                }
            }
        }
    }

    let mut changes = Vec::new();
    for (row, function) in diff.functions().iter().enumerate() {
        let calls = BySide::from_fn(|side| mean_per_run(diff, side, calls[row][side]));
        let mut change = FunctionChange {
            row,
            self_cost: self_costs[row],
            inclusive: inclusive[row],
            calls: counts_calls.then_some(calls),
            inlining: BySide::from_fn(|side| inlining_of(diff, side, row)),
            is_mere_caller: false,
        };
        let has_own_change = match judge.method {
            Method::Unjudged => change.self_cost.delta.is_changed(),
            _ => change.self_cost.is_significant || change.has_other_calls(),
        };
        change.is_mere_caller = has_changed_callee[row] && !has_own_change;
        let differs = (0..diff.events().len()).any(|event| {
            let pairs = [&function.self_cost, &function.inclusive];
            pairs.into_iter().any(|pair| Delta::new(diff, event, pair).is_changed())
        });
        if differs || change.is_significant() {
            changes.push(change);
        }
    }
    changes
}

fn inlining_of(diff: &Diff<'_>, side: Side, row: usize) -> Option<Inlining> {
    let by_run = diff.runs(side).iter().filter_map(|run| Some(run.entry(row)?.inlining));
    by_run.reduce(|a, b| if a == b { a } else { Inlining::Partly })
}
