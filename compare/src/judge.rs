//! Decides which changes in one event are significant.

use callgrind_fmt::{Aggregate, Diff, Entry, Pair, Run, Value};
use rustc_hash::FxHashSet;
use serde::Serialize;

use crate::delta::{BySide, Delta, SIDES};
use crate::noise::{Interval, Noise, Series, mean, total_interval};
use crate::sampling::{Lumpiness, Sampling};

/// The significance level of a single test, and of the tests of all self costs together.
const LEVEL: f64 = 0.05;
/// The same for all inclusive costs together. They mostly repeat what self costs say.
const INCLUSIVE_LEVEL: f64 = 0.01;
/// Quantiles lose their precision below this level.
const MIN_LEVEL: f64 = 1e-12;

/// The events that hold the durations of waits, each of which is timed and not sampled.
const WAITS: [&str; 5] = ["off_cpu", "preempted", "lock_wait", "parked", WALL];
/// Waiting time together with sampled CPU time.
const WALL: &str = "wall";

/// How a comparison tells change from noise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// The counts are exact, so every difference is a change.
    Exact,
    /// With one sampled run a side, each function is judged against those that did not change. The
    /// total cannot be judged.
    Shares,
    /// With one run a side, a waiting time has changed if it differs by more than waits usually do.
    Waits,
    /// The spread between several runs is the measure of noise.
    Runs,
    /// One sampled run a side says nothing about the noise in a minimum, maximum or ratio, or in a
    /// profile that does not count its samples.
    Unjudged,
}

/// A change in some cost, and whether it is more than noise.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Judged {
    /// The values.
    pub delta: Delta,
    /// Where the true change lies, if there is noise and it can be measured.
    pub interval: Option<Interval>,
    /// Whether the cost is known to have changed.
    pub is_significant: bool,
}

/// Which of a function's two costs is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CostKind {
    /// That of its own lines.
    SelfCost,
    /// That with everything it calls.
    Inclusive,
}

/// Judges the costs of one event of a diff.
#[derive(Clone, Debug)]
pub(crate) struct Judge {
    pub(crate) event: usize,
    pub(crate) method: Method,
    sampling: Sampling,
    is_sum: bool,
    noise: Noise,
}

impl Judge {
    pub(crate) fn new(diff: &Diff<'_>, event: usize) -> Self {
        let runs = BySide::from_fn(|side| diff.runs(side).len());
        let mut judge = Self::of_totals(diff, event);
        let name = diff.events()[event].name.as_str();
        match judge.sampling.clone() {
            Sampling::None => {}
            Sampling::Uncounted => judge.method = Method::Unjudged,
            Sampling::Periods(_) if !judge.is_sum => judge.method = Method::Unjudged,
            Sampling::Periods(_) if WAITS.contains(&name) => {
                // The first event of a profile with wall time is the CPU clock that is part of it.
                let cpu = Sampling::of(diff, 0).periods().filter(|_| name == WALL).cloned();
                let cpu = cpu.unwrap_or_else(|| BySide::from_fn(|side| vec![0.0; runs[side]]));
                judge.noise = Noise::of_waits(cpu, mean(&judge.totals(diff).old));
                judge.method = Method::Waits;
            }
            Sampling::Periods(periods) => {
                let rows = 0..diff.functions().len();
                let costs = rows.map(|row| judge.series(diff, row, CostKind::SelfCost));
                judge.noise = Noise::of_samples(periods, &costs.collect::<Vec<_>>());
                judge.method = Method::Shares;
            }
        }
        if runs.old > 1 || runs.new > 1 {
            judge.method = Method::Runs;
        }
        judge
    }

    /// A judge that is good for totals alone, and needs no pass over the functions.
    pub(crate) fn of_totals(diff: &Diff<'_>, event: usize) -> Self {
        let runs = BySide::from_fn(|side| diff.runs(side).len());
        let is_sum = diff.events()[event].aggregate == Aggregate::Sum;
        let noise = Noise::spread_only(runs);
        Self { event, method: Method::Exact, sampling: Sampling::of(diff, event), is_sum, noise }
    }

    pub(crate) fn total(&self, diff: &Diff<'_>) -> Judged {
        let totals = self.totals(diff);

        let interval = total_interval(&totals, self.counted_periods(diff), LEVEL);
        self.judged(diff, diff.totals(), interval.filter(|_| is_complete(diff, &totals)))
    }

    /// Judges one cost that was chosen beforehand, as that of a guarded function is.
    pub(crate) fn function(&self, diff: &Diff<'_>, row: usize, kind: CostKind) -> Judged {
        self.at_level(diff, row, kind, self.lumpiness(diff, kind)[row], LEVEL)
    }

    /// Judges one kind of cost of every function, by row.
    ///
    /// Among hundreds of functions, some would pass a single test by chance. So the functions share
    /// one significance level, each in proportion to its cost: a weighted Bonferroni correction.
    pub(crate) fn all_functions(&self, diff: &Diff<'_>, kind: CostKind) -> Vec<Judged> {
        let rows = 0..diff.functions().len();
        let weight = |row| {
            let delta = Delta::new(diff, self.event, pair(diff, row, kind));
            let size = |value: Option<Value>| value.map_or(0.0, Value::as_f64).abs();
            if self.is_sum { size(delta.old) + size(delta.new) } else { 1.0 }
        };
        let weights: Vec<f64> = rows.clone().map(weight).collect();
        let (level, all): (f64, f64) = if kind == CostKind::Inclusive && self.is_sum {
            // The functions of a chain of calls have one inclusive cost, which is one test.
            let mut seen = FxHashSet::default();
            (INCLUSIVE_LEVEL, weights.iter().filter(|weight| seen.insert(weight.to_bits())).sum())
        } else {
            (LEVEL, weights.iter().sum())
        };
        let lumpiness = self.lumpiness(diff, kind);
        let judge = |row: usize| {
            let level = (level * weights[row] / all).max(MIN_LEVEL).min(level);
            self.at_level(diff, row, kind, lumpiness[row], level)
        };
        rows.map(judge).collect()
    }

    /// The periods of an event whose noise is that of counting samples.
    fn counted_periods(&self, diff: &Diff<'_>) -> Option<&Series> {
        let is_wait = WAITS.contains(&diff.events()[self.event].name.as_str());
        self.sampling.periods().filter(|_| self.is_sum && !is_wait)
    }

    fn lumpiness(&self, diff: &Diff<'_>, kind: CostKind) -> Vec<Lumpiness> {
        match self.counted_periods(diff) {
            Some(periods) => {
                Lumpiness::of_rows(diff, self.event, periods, kind == CostKind::Inclusive)
            }
            None => vec![Lumpiness::default(); diff.functions().len()],
        }
    }

    fn at_level(
        &self,
        diff: &Diff<'_>,
        row: usize,
        kind: CostKind,
        lumpiness: Lumpiness,
        level: f64,
    ) -> Judged {
        let has_noise = !matches!(self.method, Method::Exact | Method::Unjudged);
        let costs = has_noise.then(|| self.series(diff, row, kind));
        let costs = costs.filter(|costs| is_complete(diff, costs));
        let interval = costs.map(|costs| self.noise.interval(&costs, lumpiness.factor(), level));
        self.judged(diff, pair(diff, row, kind), interval)
    }

    fn judged(&self, diff: &Diff<'_>, pair: &Pair, interval: Option<Interval>) -> Judged {
        let delta = Delta::new(diff, self.event, pair);
        // Runs that agree exactly have no noise, and their counts are compared as integers.
        let is_exact =
            matches!(self.sampling, Sampling::None) && interval.is_none_or(|it| it.low == it.high);
        let interval = interval.filter(|_| !is_exact);
        let is_significant =
            interval.map_or(is_exact && delta.is_changed(), Interval::excludes_zero);
        Judged { delta, interval, is_significant }
    }

    /// A function's cost in each run. A run in which the event has no value for it is left out.
    fn series(&self, diff: &Diff<'_>, row: usize, kind: CostKind) -> Series {
        let cost = |run: &Run<'_>| match run.entry(row) {
            Some(entry) => self.value(run, entry_cost(entry, kind)),
            None => self.is_sum.then_some(0.0),
        };
        BySide::from_fn(|side| diff.runs(side).iter().filter_map(cost).collect())
    }

    fn totals(&self, diff: &Diff<'_>) -> Series {
        let total = |run: &Run<'_>| self.value(run, &run.profile().totals().to_vec());
        BySide::from_fn(|side| diff.runs(side).iter().filter_map(total).collect())
    }

    fn value(&self, run: &Run<'_>, values: &[Option<i64>]) -> Option<f64> {
        run.profile().events().value(run.event(self.event), values).map(Value::as_f64)
    }
}

fn is_complete(diff: &Diff<'_>, series: &Series) -> bool {
    SIDES.into_iter().all(|side| series[side].len() == diff.runs(side).len())
}

fn pair<'d>(diff: &'d Diff<'_>, row: usize, kind: CostKind) -> &'d Pair {
    match kind {
        CostKind::SelfCost => &diff.functions()[row].self_cost,
        CostKind::Inclusive => &diff.functions()[row].inclusive,
    }
}

fn entry_cost(entry: &Entry, kind: CostKind) -> &[Option<i64>] {
    match kind {
        CostKind::SelfCost => &entry.self_cost,
        CostKind::Inclusive => &entry.inclusive,
    }
}
