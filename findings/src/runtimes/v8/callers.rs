//! Finds the lines that ran a builtin.
//!
//! Most builtins set up no frame, so V8's sampler skips their caller, and the stack goes on with
//! the call that led to that caller. The other ticks below the same call show which code that was.

use rustc_hash::FxHashMap;
use stacks::Function;

use crate::Place;
use crate::runtimes::known::Task;
use crate::runtimes::run::{Run, Sample};
use crate::runtimes::tally::{Tally, group};
use crate::view::Scope;

/// A call, and the slice of time in which it ran, or `None` for the whole run.
type Context = (Scope, Option<u32>);

pub(super) struct Callers<'a> {
    run: &'a Run<'a>,
    /// Where the callees of each call spent their own time.
    callees: FxHashMap<Context, Tally<Scope>>,
}

/// The cost of a builtin by line.
#[derive(Default)]
pub(super) struct Charges {
    pub(super) costs: Tally<Place>,
    /// The part of it whose caller was inferred.
    inferred: Tally<Place>,
}

impl Charges {
    pub(super) fn add(&mut self, other: &Self) {
        for (own, others) in
            [(&mut self.costs, &other.costs), (&mut self.inferred, &other.inferred)]
        {
            others.ranked().into_iter().for_each(|(place, cost)| own.add(place.clone(), cost));
        }
    }

    pub(super) fn is_estimate(&self, place: &Place) -> bool {
        self.inferred.get(place) > 0
    }
}

impl<'a> Callers<'a> {
    pub(super) fn new(run: &'a Run<'a>) -> Self {
        let mut callees = FxHashMap::<Context, Tally<Scope>>::default();
        for sample in run.samples() {
            let mut frames = sample.frames().skip_while(|&frame| !is_script(run, frame));
            let (Some(callee), Some(call)) = (frames.next(), frames.next()) else { continue };
            if skipped_below(run, sample).is_none() {
                for slice in [sample.row.slice, None] {
                    callees.entry((call, slice)).or_default().add(callee, sample.cost);
                }
            }
        }
        Self { run, callees }
    }

    /// The samples in or below a builtin with `task` that a script has called. What the builtin of
    /// a call goes on to run is not the cost of calling.
    pub(super) fn in_builtin(&self, task: Task) -> Vec<Sample<'a>> {
        let run = self.run;
        let depth = if task == Task::Call { 1 } else { usize::MAX };
        let is_in_it = |sample: &Sample<'_>| {
            let below = sample.scopes().take_while(|&it| !is_script(run, it)).take(depth);
            below.filter_map(|scope| run.task(scope.routine)).last() == Some(task)
        };
        run.samples().filter(is_in_it).collect()
    }

    /// The lines that `samples` name as their callers for certain.
    pub(super) fn certain(&self, samples: &[Sample<'_>]) -> Vec<Place> {
        let run = self.run;
        let whole = samples.iter().filter(|&&sample| skipped_below(run, sample).is_none());
        let callers = whole.filter_map(|it| it.scopes().find(|&scope| is_script(run, scope)));
        let lines = callers.filter(|it| it.at.line != 0).map(|it| (run.line(it), ()));
        group(lines).into_keys().collect()
    }

    /// Charges `samples` in a builtin to the user's lines. `sites` are the lines that are known
    /// to use the builtin, in any script. With `only_sites`, all other cost is left out.
    pub(super) fn charge(
        &self,
        samples: &[Sample<'_>],
        sites: &[Place],
        only_sites: bool,
    ) -> Charges {
        let run = self.run;
        let mut charges = Charges::default();
        for &sample in samples {
            let caller = sample.scopes().find(|&scope| is_script(run, scope));
            let is_at_site = caller.is_some_and(|caller| sites.contains(&run.line(caller)));
            let candidates = skipped_below(run, sample).map(|call| {
                // A call that is a site itself keeps the cost, unless another ran below it just then.
                let slices = [sample.row.slice, None];
                let slices = &slices[..if is_at_site { 1 } else { 2 }];
                self.candidates(call, slices, sites, only_sites || is_at_site)
            });
            if let Some(candidates) = candidates.filter(|it| it.len() > 0) {
                for (place, cost) in candidates.divide(sample.cost) {
                    let Some(place) = place else { continue };
                    charges.costs.add(place.clone(), cost);
                    charges.inferred.add(place.clone(), cost);
                }
            } else if let Some(caller) = caller.filter(|&it| run.is_own_line(it))
                && (is_at_site || !only_sites)
            {
                charges.costs.add(run.line(caller), sample.cost);
            }
        }
        charges
    }

    /// The lines that may be the skipped caller below `call`, each with its likelihood. `None`
    /// stands for those of libraries.
    fn candidates(
        &self,
        call: Scope,
        slices: &[Option<u32>],
        sites: &[Place],
        only_sites: bool,
    ) -> Tally<Option<Place>> {
        let run = self.run;
        let nearby = slices.iter().filter_map(|&slice| self.callees.get(&(call, slice)));
        let nearby = Vec::from_iter(nearby.map(Tally::ranked));
        let own = |scope: Scope, place: Place| run.is_own_line(scope).then_some(place);
        for callees in &nearby {
            let mut found = Tally::default();
            for &(&scope, cost) in callees {
                let line = run.line(scope);
                let in_function =
                    |it: &&Place| (&it.function, &it.file) == (&line.function, &line.file);
                for site in sites.iter().filter(in_function) {
                    // A site's own ticks say far more about how often it runs than its function's.
                    const ON_SITE: i64 = 20;
                    let weight = if *site == line { cost.saturating_mul(ON_SITE) } else { cost };
                    found.add(own(scope, site.clone()), weight);
                }
            }
            if found.len() > 0 {
                return found;
            }
        }
        let functions = nearby.first().into_iter().flatten().filter(|_| !only_sites);
        functions
            .map(|&(&it, cost)| (own(it, Place { line: None, ..run.line(it) }), cost))
            .collect()
    }
}

/// Whether a scope is in a script, unlike those of builtins and of V8's own code.
fn is_script(run: &Run<'_>, scope: Scope) -> bool {
    run.symbols[scope.routine].line.is_some() && run.runtime_runs(scope.routine)
}

/// The call below which the sampler may have skipped a frame. The import marks that with a frame
/// that has no line.
pub(in crate::runtimes) fn skipped_below(run: &Run<'_>, sample: Sample<'_>) -> Option<Scope> {
    let mut frames = sample.frames();
    let (builtin, mark, call) = (frames.next()?, frames.next()?, frames.next()?);
    let is_restored = is_script(run, mark) && mark.at.line == 0 && sample.label("tier").is_none();
    let is_mark = is_restored || run.name(mark.routine) == Function::MAYBE_MISSING;
    (is_mark && !is_script(run, builtin)).then_some(call)
}
