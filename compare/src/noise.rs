//! Tells change from noise. This file is the statistics alone, and knows nothing of profiles.
//!
//! A run's samples of a function vary in three ways: by counting (a Poisson variance), by what the
//! machine does to that function alone, and by a factor that the whole run shares, since the
//! machine was busier or faster. The shared factor is estimated from the functions that did not
//! change, and divided out. The rest gives the interval around a change.

use callgrind_fmt::Side;
use serde::Serialize;
use statrs::distribution::{ContinuousCDF, Normal, StudentsT};

use crate::delta::{BySide, SIDES};
use crate::ranks::{Shift, median};

/// A function's cost varies between runs by at least this fraction, however many samples it has.
const SAMPLED_VARIATION: f64 = 0.02;
/// The same for time spent waiting, which also varies by a fraction of the total.
const WAIT_VARIATION: f64 = 0.05;
const WAIT_VARIATION_OF_TOTAL: f64 = 0.002;
/// A function with fewer samples in a run says little about that run's noise.
const LARGE_FUNCTION_SAMPLES: f64 = 15.0;
/// It takes this many large functions to tell their common noise from changes in a few of them.
const MIN_LARGE_FUNCTIONS: usize = 8;
/// With one run a side, more scatter than this is taken to be real change in many functions.
const MAX_INFERRED_DISPERSION: f64 = 4.0;
/// A spread between runs counts once its variance is this many times the expected one.
const EXCESS_SPREAD: f64 = 2.0;
/// How many degrees of freedom the expected variance is worth beside an observed one.
const PRIOR_FREEDOM: f64 = 4.0;
/// The significance level at which a factor that all functions share is taken to be real.
const COMMON_CHANGE_LEVEL: f64 = 0.01;

/// The value of one quantity in each run of each side.
pub(crate) type Series = BySide<Vec<f64>>;

/// An estimate of a change, and the range in which the true change lies, in the event's unit. The
/// range also holds the change as it was measured.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Interval {
    /// The best estimate of new minus old, as if the machine had run both at the same speed.
    pub change: f64,
    /// The lower end.
    pub low: f64,
    /// The upper end.
    pub high: f64,
}

impl Interval {
    fn around(change: f64, margin: f64) -> Self {
        Self { change, low: change - margin, high: change + margin }
    }

    /// This interval, widened until it holds `other`.
    pub(crate) fn with(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high), ..self }
    }

    /// This interval, widened until it holds `change`.
    pub(crate) fn holding(self, change: f64) -> Self {
        self.with(Self::around(change, 0.0))
    }

    /// Whether the range leaves out "no change".
    pub fn excludes_zero(self) -> bool {
        self.low > 0.0 || self.high < 0.0
    }
}

/// How the costs of one event vary from run to run.
#[derive(Clone, Debug)]
pub(crate) struct Noise {
    /// For each run, the cost that one sample stands for. It is 0 where nothing is sampled.
    periods: Series,
    /// For each run, the factor that all its functions share. The old side's mean is 1.
    scales: Series,
    /// The variance of the ratio of the two sides' scales, relative to its square.
    scale_variance: f64,
    /// The standard deviation of a cost beyond counting: a fraction of it, and a fixed amount.
    relative_variation: f64,
    fixed_variation: f64,
    /// How many times the variance of large functions exceeds what the fields above predict.
    dispersion: f64,
}

impl Noise {
    /// For costs of which nothing is assumed, so that only the spread between runs is noise.
    pub(crate) fn spread_only(runs: BySide<usize>) -> Self {
        Self::unscaled(BySide::from_fn(|side| vec![0.0; runs[side]]))
    }

    /// For time spent waiting. Each wait is timed, and a sleep lasts no longer on a slow machine.
    pub(crate) fn of_waits(periods: Series, total: f64) -> Self {
        let fixed_variation = WAIT_VARIATION_OF_TOTAL * total;
        Self { relative_variation: WAIT_VARIATION, fixed_variation, ..Self::unscaled(periods) }
    }

    /// For sampled costs. `functions` holds the self cost of every function. Only a cost that
    /// `is_time` has a factor that depends on the machine.
    pub(crate) fn of_samples(periods: Series, functions: &[Series], is_time: bool) -> Self {
        let mut noise = Self { relative_variation: SAMPLED_VARIATION, ..Self::unscaled(periods) };
        if is_time {
            noise.estimate_scales(functions);
        }
        noise.estimate_dispersion(functions);
        noise
    }

    fn unscaled(periods: Series) -> Self {
        Self {
            scales: BySide::from_fn(|side| vec![1.0; periods[side].len()]),
            periods,
            scale_variance: 0.0,
            relative_variation: 0.0,
            fixed_variation: 0.0,
            dispersion: 1.0,
        }
    }

    /// The change in a function's cost. If there is none, the interval misses 0 with the
    /// probability `level`. `overdispersion` multiplies the variance of counting its samples.
    pub(crate) fn interval(&self, costs: &Series, overdispersion: f64, level: f64) -> Interval {
        let means = self.means(costs);
        let expected = self.dispersion * self.expected_variance(costs, overdispersion);
        let of_scale = self.scale_variance * self.pooled_mean(costs).powi(2);
        let mut margin = normal_quantile(level) * (expected + of_scale).sqrt();

        // Counts are whole numbers, so a continuous distribution needs half a sample's allowance.
        let half_a_sample = |side| 0.5 * mean(&self.periods[side]) / sum(&self.scales[side]);
        let allowance = half_a_sample(Side::Old).max(half_a_sample(Side::New));
        let change = means.new - means.old;
        let measured = mean(&costs.new) - mean(&costs.old);

        let scaled = self.scaled(costs);
        let Some(spread) = Spread::of(&scaled) else {
            // One run a side cannot tell whether the shared factor is the machine's or the
            // program's, so the interval allows for both.
            let margin = margin + allowance;
            return Interval::around(change, margin).with(Interval::around(measured, margin));
        };
        if spread.variance > EXCESS_SPREAD * expected {
            let shift = Shift::of(&scaled, level);
            if shift.has_enough_runs {
                let least = Interval::around(shift.interval.change, margin + allowance);
                return shift.interval.with(least).holding(measured);
            }
            // A few runs give a rough variance, which the expected one steadies if there is any.
            let prior = if expected > 0.0 { PRIOR_FREEDOM } else { 0.0 };
            let freedom = prior + spread.freedom;
            let variance = (prior * expected + spread.freedom * spread.variance) / freedom;
            margin = margin.max(t_quantile(level, freedom) * (variance + of_scale).sqrt());
        }
        Interval::around(change, margin + allowance).holding(measured)
    }

    fn scaled(&self, costs: &Series) -> Series {
        BySide::from_fn(|side| {
            costs[side].iter().zip(&self.scales[side]).map(|(cost, scale)| cost / scale).collect()
        })
    }

    fn means(&self, costs: &Series) -> BySide<f64> {
        BySide::from_fn(|side| sum(&costs[side]) / sum(&self.scales[side]))
    }

    /// The mean cost of a run, on the hypothesis that nothing changed.
    fn pooled_mean(&self, costs: &Series) -> f64 {
        (sum(&costs.old) + sum(&costs.new)) / (sum(&self.scales.old) + sum(&self.scales.new))
    }

    /// The variance of the difference of the sides' means, on the hypothesis that nothing changed.
    fn expected_variance(&self, costs: &Series, overdispersion: f64) -> f64 {
        let cost = self.pooled_mean(costs).abs();
        let beyond_counting =
            (self.relative_variation * cost).powi(2) + self.fixed_variation.powi(2);
        let of_side = |side: Side| {
            let counting =
                overdispersion * cost * mean(&self.periods[side]) / sum(&self.scales[side]);
            counting + beyond_counting / costs[side].len() as f64
        };
        SIDES.map(of_side).iter().sum()
    }

    fn estimate_scales(&mut self, functions: &[Series]) {
        let typical = BySide::from_fn(|side| Costs {
            by_function: functions.iter().map(|costs| mean(&costs[side])).collect(),
            period: mean(&self.periods[side]) / self.periods[side].len() as f64,
        });
        for side in SIDES.into_iter().filter(|&side| self.periods[side].len() > 1) {
            let scale_of_run = |(run, &period): (usize, &f64)| {
                let by_function = functions.iter().map(|costs| costs[side][run]).collect();
                CommonFactor::between(&typical[side], &Costs { by_function, period }).ratio
            };
            let scales: Vec<_> = self.periods[side].iter().enumerate().map(scale_of_run).collect();
            self.scales[side] = scales.iter().map(|scale| scale / mean(&scales)).collect();
        }

        // Several runs can show that a factor which all functions share is no accident. It is then
        // part of each function's change, and is not divided out.
        let common = CommonFactor::between(&typical.old, &typical.new);
        self.scale_variance = common.variance;
        if let Some(spread) = Spread::of(&self.scales) {
            let spread = Spread { variance: spread.variance.max(common.variance), ..spread };
            if common.ratio.ln().abs() > spread.margin(COMMON_CHANGE_LEVEL) {
                self.scale_variance = spread.variance;
                return;
            }
        }
        self.scales.new.iter_mut().for_each(|scale| *scale *= common.ratio);
    }

    /// Measures the noise of the large functions: by their spread between runs or, with one run a
    /// side, by how far most of them moved. The median keeps a few real changes out of it.
    fn estimate_dispersion(&mut self, functions: &[Series]) {
        let period = mean(&self.periods.old).max(mean(&self.periods.new));
        let is_large = |costs: &&Series| self.pooled_mean(costs) >= LARGE_FUNCTION_SAMPLES * period;
        let dispersion_of = |costs: &Series| {
            let expected = self.expected_variance(costs, 1.0);
            match Spread::of(&self.scaled(costs)) {
                Some(spread) => spread.variance / expected / chi_squared_median(spread.freedom),
                None => {
                    let means = self.means(costs);
                    let ratio = (means.new - means.old).powi(2) / expected;
                    (ratio / chi_squared_median(1.0)).min(MAX_INFERRED_DISPERSION)
                }
            }
        };
        let mut found: Vec<f64> = functions.iter().filter(is_large).map(dispersion_of).collect();
        if found.len() >= MIN_LARGE_FUNCTIONS {
            found.sort_by(f64::total_cmp);
            self.dispersion = found[(found.len() - 1) / 2].max(1.0);
        }
    }
}

/// The shift between several runs of one cost, by their ranks. `periods` are those of a sampled
/// cost, whose runs may happen to agree more closely than counting allows.
pub(crate) fn shift_by_ranks(costs: &Series, periods: Option<&Series>, level: f64) -> Shift {
    let shift = Shift::of(costs, level);
    // This takes nothing from the new runs but their number, so a slower one cannot widen it.
    let of_one_run = periods.map_or(0.0, |periods| median(&periods.old) * median(&costs.old).abs());
    let variance: f64 = SIDES.iter().map(|&side| of_one_run / costs[side].len() as f64).sum();
    let least = Interval::around(shift.interval.change, normal_quantile(level) * variance.sqrt());
    Shift { interval: shift.interval.with(least), ..shift }
}

/// The change in a mean by Welch's t-test, for runs too few to be ranked. It needs more than one
/// run on some side.
pub(crate) fn change_by_spread(costs: &Series, level: f64) -> Option<Interval> {
    let margin = Spread::of(costs)?.margin(level);
    Some(Interval::around(mean(&costs.new) - mean(&costs.old), margin))
}

/// The self cost of every function in one run, or in the mean of several.
struct Costs {
    by_function: Vec<f64>,
    /// The cost that one sample stands for.
    period: f64,
}

/// The factor by which the costs of most functions differ between two runs.
struct CommonFactor {
    ratio: f64,
    /// The variance of the ratio, relative to its square.
    variance: f64,
}

impl CommonFactor {
    /// A function has a vote for each of its samples up to this many, so that one which holds most
    /// of the cost cannot make its own change look like everyone else's.
    const MAX_VOTES: f64 = 100.0;
    const MIN_VOTES: f64 = 10.0;
    /// A function that is more standard deviations than this from the factor has changed.
    const OUTLIER: f64 = 3.0;

    /// The ratio of the totals would not do: when one function grows, every other share falls.
    /// This starts from the median ratio, and refines it with the functions that agree with it.
    fn between(first: &Costs, second: &Costs) -> Self {
        let pairs = || first.by_function.iter().copied().zip(second.by_function.iter().copied());
        let samples = |a: f64, b: f64| a / first.period + b / second.period;

        let mut votes: Vec<(f64, f64)> = pairs()
            .filter(|&(a, b)| a > 0.0 && b > 0.0 && samples(a, b) >= Self::MIN_VOTES)
            .map(|(a, b)| (b / a, samples(a, b).min(Self::MAX_VOTES)))
            .collect();
        // One more vote breaks a tie in favour of the factor that is closer to 1.
        votes.push((1.0, 1.0));
        let mut factor = Self { ratio: weighted_median(votes), variance: 0.0 };

        for _refinement in 0..2 {
            let (mut first_sum, mut second_sum) = (0.0, 0.0);
            for (a, b) in pairs().filter(|&(a, b)| a >= 0.0 && b >= 0.0 && a + b > 0.0) {
                let cost = (a + b) / (1.0 + factor.ratio);
                let counting = cost * (first.period + second.period / factor.ratio);
                let variance = counting + 2.0 * (SAMPLED_VARIATION * cost).powi(2);
                if (b / factor.ratio - a).abs() <= Self::OUTLIER * variance.sqrt() {
                    first_sum += a * counting / variance;
                    second_sum += b * counting / variance;
                }
            }
            if first_sum > 0.0 && second_sum > 0.0 {
                let variance = first.period / first_sum + second.period / second_sum;
                factor = Self { ratio: second_sum / first_sum, variance };
            }
        }
        factor
    }
}

/// What the spread between runs says of the difference of the two sides' means.
#[derive(Clone, Copy)]
struct Spread {
    variance: f64,
    /// The degrees of freedom of the variance.
    freedom: f64,
}

impl Spread {
    /// Uses Welch's formulas. A side with one run is taken to vary as the other does, and with one
    /// run on both there is no spread.
    fn of(values: &Series) -> Option<Self> {
        let [n, m] = SIDES.map(|side| values[side].len() as f64);
        match SIDES.map(|side| sample_variance(&values[side])) {
            [None, None] => None,
            [Some(variance), None] | [None, Some(variance)] => {
                Some(Self { variance: variance / n + variance / m, freedom: n + m - 2.0 })
            }
            [Some(old), Some(new)] => {
                let (old, new) = (old / n, new / m);
                let freedom = (old + new).powi(2) / (old * old / (n - 1.0) + new * new / (m - 1.0));
                let freedom = if freedom.is_finite() { freedom } else { n + m - 2.0 };
                Some(Self { variance: old + new, freedom })
            }
        }
    }

    fn margin(self, level: f64) -> f64 {
        t_quantile(level, self.freedom) * self.variance.sqrt()
    }
}

/// The multiple of its standard deviation that a normal value passes, either way, with the
/// probability `level`.
pub(crate) fn normal_quantile(level: f64) -> f64 {
    -Normal::standard().inverse_cdf(level / 2.0)
}

/// The same for Student's t.
fn t_quantile(level: f64, freedom: f64) -> f64 {
    StudentsT::new(0.0, 1.0, freedom.max(1.0))
        .map_or(f64::INFINITY, |t| -t.inverse_cdf(level / 2.0))
}

/// The median of χ² divided by its degrees of freedom, by Wilson and Hilferty's approximation.
fn chi_squared_median(freedom: f64) -> f64 {
    (1.0 - 2.0 / (9.0 * freedom)).powi(3)
}

/// The median of a list of values with their weights, which must not be empty.
fn weighted_median(mut values: Vec<(f64, f64)>) -> f64 {
    values.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut remaining = values.iter().map(|&(_, weight)| weight).sum::<f64>() / 2.0;
    let middle = values.iter().position(|&(_, weight)| {
        remaining -= weight;
        remaining <= 0.0
    });
    values[middle.unwrap_or(0)].0
}

fn sum(values: &[f64]) -> f64 {
    values.iter().sum()
}

pub(crate) fn mean(values: &[f64]) -> f64 {
    sum(values) / values.len() as f64
}

fn sample_variance(values: &[f64]) -> Option<f64> {
    // Measuring from the first value keeps the variance of equal values exactly 0.
    let offsets: Vec<f64> = values.iter().map(|value| value - values[0]).collect();
    let center = mean(&offsets);
    let squares: f64 = offsets.iter().map(|offset| (offset - center).powi(2)).sum();
    (values.len() > 1).then(|| squares / (values.len() - 1) as f64)
}
