//! Compares two sets of runs by their order alone, with the Mann-Whitney test.
//!
//! Its interval consists of two of the differences between a new run and an old one. Each of those
//! grows when a new run gets slower or an old one faster, so neither can ever lower the interval.
//! A t-test lacks that property, since one very slow run widens its interval in both directions.

use crate::delta::BySide;
use crate::noise::{Interval, Series, normal_quantile};

/// Up to this many pairs of runs, the distribution of the test is counted and not approximated.
const MAX_EXACT_PAIRS: usize = 400;

/// By how much the new runs are shifted against the old ones.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shift {
    /// The median of the differences (Hodges and Lehmann's estimate), and the range around it.
    pub(crate) interval: Interval,
    /// Whether there are runs enough for the level. If not, the range is that of all differences.
    pub(crate) has_enough_runs: bool,
}

impl Shift {
    /// The shift between `values`, which has some on each side. If there is none, the interval
    /// misses 0 with a probability of at most `level`.
    pub(crate) fn of(values: &Series, level: f64) -> Self {
        let differences = |new: f64| values.old.iter().map(move |old| new - old);
        let mut differences: Vec<f64> = values.new.iter().copied().flat_map(differences).collect();
        differences.sort_by(f64::total_cmp);
        let beyond = pairs_beyond_interval(BySide::from_fn(|side| values[side].len()), level);
        let skipped = beyond.unwrap_or(0);
        let (low, high) = (differences[skipped], differences[differences.len() - 1 - skipped]);
        let interval = Interval { change: median(&differences), low, high };
        Self { interval, has_enough_runs: beyond.is_some() }
    }
}

/// How many differences lie beyond each end of the interval, or `None` if even the whole range
/// would miss too often.
pub(crate) fn pairs_beyond_interval(runs: BySide<usize>, level: f64) -> Option<usize> {
    let pairs = runs.old * runs.new;
    if pairs > MAX_EXACT_PAIRS {
        let deviation = (pairs as f64 * (runs.old + runs.new + 1) as f64 / 12.0).sqrt();
        let beyond = pairs as f64 / 2.0 - 0.5 - normal_quantile(level) * deviation;
        return (beyond >= 0.0).then_some(beyond as usize);
    }
    let orders = orders_by_inversions(runs);
    let allowed = orders.iter().sum::<f64>() * level / 2.0;
    let mut seen = 0.0;
    let fitting = orders.iter().take_while(|&&count| {
        seen += count;
        seen <= allowed
    });
    fitting.count().checked_sub(1)
}

/// For each number of pairs in which the new run is the faster, how many orders of the runs have
/// it. These are the coefficients of a Gaussian binomial.
fn orders_by_inversions(runs: BySide<usize>) -> Vec<f64> {
    let mut orders = vec![0.0; runs.old * runs.new + 1];
    orders[0] = 1.0;
    for run in 1..=runs.new {
        for index in (runs.old + run..orders.len()).rev() {
            orders[index] -= orders[index - runs.old - run];
        }
        for index in run..orders.len() {
            orders[index] += orders[index - run];
        }
    }
    orders
}

/// The median of some values, of which there is at least one.
pub(crate) fn median(values: &[f64]) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn critical_values_are_those_of_the_published_tables() {
        let critical = |old, new| pairs_beyond_interval(BySide { old, new }, 0.05);
        assert_eq!([critical(2, 2), critical(3, 4), critical(1, 20)], [None; 3]);
        assert_eq!([critical(4, 4), critical(3, 5), critical(2, 8)], [Some(0); 3]);
        assert_eq!([5, 6, 10, 20].map(|n| critical(n, n)), [2, 5, 23, 127].map(Some));
        // The tables have 317. The approximation errs towards the wider interval.
        assert_eq!(critical(30, 30), Some(316));
    }
}
