//! Decides which changes in one event are significant.

use callgrind_fmt::{Aggregate, Diff, Entry, Event, Pair, Run, Unit, Value};
use rustc_hash::FxHashSet;
use serde::Serialize;

use crate::delta::{BySide, Delta, SIDES};
use crate::noise::{Interval, Noise, Series, change_by_spread, mean, shift_by_ranks};
use crate::ranks::{median, pairs_beyond_interval};
use crate::sampling::{Overdispersion, Sampling};

/// The significance level of a single test, and of the tests of all self costs together.
const LEVEL: f64 = 0.05;
/// The same for all inclusive costs together. They mostly repeat what self costs say.
const INCLUSIVE_LEVEL: f64 = 0.01;
/// Quantiles lose their precision below this level.
const MIN_LEVEL: f64 = 1e-12;

/// How the names of the times that are sampled on a CPU begin. Any other time is that of waits.
const CPU_TIMES: [&str; 3] = ["cpu", "task_clock", "time"];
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
    /// Whether `delta` has the medians of the runs, since an outlier has spoiled their means.
    pub is_median: bool,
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
            Sampling::Periods(_) if is_wait(&diff.events()[event]) => {
                // The first event of a profile with wall time is the CPU clock that is part of it.
                let cpu = Sampling::of(diff, 0).periods().filter(|_| name == WALL).cloned();
                let cpu = cpu.unwrap_or_else(|| BySide::from_fn(|side| vec![0.0; runs[side]]));
                judge.noise = Noise::of_waits(cpu, mean(&judge.totals(diff).old));
                judge.method = Method::Waits;
            }
            Sampling::Periods(periods) => {
                let rows = 0..diff.functions().len();
                let costs = rows.map(|row| judge.series(diff, row, CostKind::SelfCost));
                let is_time = follows_machine(&diff.events()[event]);
                judge.noise = Noise::of_samples(periods, &costs.collect::<Vec<_>>(), is_time);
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
        let (delta, totals) = (Delta::new(diff, self.event, diff.totals()), self.totals(diff));
        let by_ranks = self.guarded(diff, delta, &totals);
        match by_ranks.interval.zip(change_by_spread(&totals, LEVEL)) {
            Some((range, by_spread)) if !has_enough_runs(diff) => {
                self.judged(delta, Some(by_spread.with(range)))
            }
            _ => by_ranks,
        }
    }

    /// Judges a cost that was chosen beforehand, and whose value in each run is in `values`. A
    /// slower new run never lowers its interval.
    pub(crate) fn guarded(&self, diff: &Diff<'_>, delta: Delta, values: &Series) -> Judged {
        let has_several_runs = SIDES.iter().any(|&side| diff.runs(side).len() > 1);
        if !has_several_runs || !is_complete(diff, values) {
            return self.judged(delta, None);
        }
        let interval = shift_by_ranks(values, self.counted_periods(diff), LEVEL).interval;
        let medians = BySide::from_fn(|side| median(&values[side]));
        let interval = interval.holding(medians.new - medians.old);
        let of_means = mean(&values.new) - mean(&values.old);
        // Rounding can put a mean just outside an interval that is one point.
        let is_spoiled = of_means < interval.low - 0.5 || of_means > interval.high + 0.5;
        match is_spoiled && self.is_sum {
            true => Judged {
                is_median: true,
                ..self.judged(Delta::of_amounts(medians), Some(interval))
            },
            false => self.judged(delta, Some(interval)),
        }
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
        let overdispersion = self.overdispersion(diff, kind);
        let judge = |row: usize| {
            // The root's inclusive cost is the total, which has a test of its own.
            let name = &diff.functions()[row].function.name;
            if kind == CostKind::Inclusive && name.as_bytes() == stacks::graph::ROOT.as_bytes() {
                return self.total(diff);
            }
            let level = (level * weights[row] / all).max(MIN_LEVEL).min(level);
            self.at_level(diff, row, kind, overdispersion[row], level)
        };
        rows.map(judge).collect()
    }

    /// The periods of an event whose noise is that of counting samples.
    fn counted_periods(&self, diff: &Diff<'_>) -> Option<&Series> {
        self.sampling.periods().filter(|_| self.is_sum && !is_wait(&diff.events()[self.event]))
    }

    fn overdispersion(&self, diff: &Diff<'_>, kind: CostKind) -> Vec<Overdispersion> {
        match self.counted_periods(diff) {
            Some(periods) => {
                Overdispersion::of_rows(diff, self.event, periods, kind == CostKind::Inclusive)
            }
            None => vec![Overdispersion::default(); diff.functions().len()],
        }
    }

    fn at_level(
        &self,
        diff: &Diff<'_>,
        row: usize,
        kind: CostKind,
        overdispersion: Overdispersion,
        level: f64,
    ) -> Judged {
        let has_noise = !matches!(self.method, Method::Exact | Method::Unjudged);
        let costs = has_noise.then(|| self.series(diff, row, kind));
        let costs = costs.filter(|costs| is_complete(diff, costs));
        let interval =
            costs.map(|costs| self.noise.interval(&costs, overdispersion.factor(), level));
        self.judged(delta_of(diff, self.event, row, kind), interval)
    }

    fn judged(&self, delta: Delta, interval: Option<Interval>) -> Judged {
        // Runs that agree exactly have no noise, and their counts are compared as integers.
        let is_exact =
            matches!(self.sampling, Sampling::None) && interval.is_none_or(|it| it.low == it.high);
        // The values are rounded, which must not move their difference out of the interval.
        let shown =
            |interval: Interval| delta.change().map_or(interval, |it| interval.holding(it as f64));
        let interval = interval.filter(|_| !is_exact).map(shown);
        let is_significant =
            interval.map_or(is_exact && delta.is_changed(), Interval::excludes_zero);
        Judged { delta, interval, is_significant, is_median: false }
    }

    /// A function's cost in each run. A run in which the event has no value for it is left out.
    pub(crate) fn series(&self, diff: &Diff<'_>, row: usize, kind: CostKind) -> Series {
        let cost = |run: &Run<'_>| match run.entry(row) {
            Some(entry) => self.value(run, entry_cost(entry, kind)),
            None => self.is_sum.then_some(0.0),
        };
        BySide::from_fn(|side| diff.runs(side).iter().filter_map(cost).collect())
    }

    pub(crate) fn totals(&self, diff: &Diff<'_>) -> Series {
        let total = |run: &Run<'_>| self.value(run, &run.profile().totals().to_vec());
        BySide::from_fn(|side| diff.runs(side).iter().filter_map(total).collect())
    }

    fn value(&self, run: &Run<'_>, values: &[Option<i64>]) -> Option<f64> {
        run.profile().events().value(run.event(self.event), values).map(Value::as_f64)
    }
}

/// One of the two costs of the function in `row`.
pub(crate) fn delta_of(diff: &Diff<'_>, event: usize, row: usize, kind: CostKind) -> Delta {
    let is_bound = BySide::from_fn(|side| {
        let mut entries = diff.runs(side).iter().filter_map(|run| run.entry(row));
        kind == CostKind::Inclusive && entries.any(|entry| entry.is_bound)
    });
    Delta { is_bound, ..Delta::new(diff, event, pair(diff, row, kind)) }
}

/// Whether the order of the runs alone can show a change.
pub(crate) fn has_enough_runs(diff: &Diff<'_>) -> bool {
    pairs_beyond_interval(BySide::from_fn(|side| diff.runs(side).len()), LEVEL).is_some()
}

/// Whether `event` holds the durations of waits, each of which is timed and not sampled.
fn is_wait(event: &Event) -> bool {
    let name = event.name.to_ascii_lowercase();
    matches!(event.unit(), Unit::Nanoseconds(_)) && !CPU_TIMES.iter().any(|it| name.starts_with(it))
}

/// Whether a slower machine gives more of `event` for the same work.
fn follows_machine(event: &Event) -> bool {
    let counts_work =
        ["instructions", "page_faults", "alloc"].iter().any(|it| event.name.starts_with(it));
    !counts_work && !matches!(event.unit(), Unit::Bytes(_))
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
