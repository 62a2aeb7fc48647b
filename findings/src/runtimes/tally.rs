//! Adds up cost by some key.

use std::hash::Hash;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use crate::view::sum;

/// The most keys that a sentence names.
const MAX_NAMED: usize = 3;

/// The cost of each key. Of two with the same cost, the one that was added first ranks higher.
#[derive(Clone)]
pub(super) struct Tally<K>(IndexMap<K, i64, FxBuildHasher>);

impl<K> Default for Tally<K> {
    fn default() -> Self {
        Self(IndexMap::default())
    }
}

impl<K: Hash + Eq> FromIterator<(K, i64)> for Tally<K> {
    fn from_iter<I: IntoIterator<Item = (K, i64)>>(costs: I) -> Self {
        let mut tally = Self::default();
        costs.into_iter().for_each(|(key, cost)| tally.add(key, cost));
        tally
    }
}

impl<K: Hash + Eq> Tally<K> {
    pub(super) fn add(&mut self, key: K, cost: i64) {
        let total = self.0.entry(key).or_default();
        *total = total.saturating_add(cost);
    }

    pub(super) fn get(&self, key: &K) -> i64 {
        self.0.get(key).copied().unwrap_or(0)
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn total(&self) -> i64 {
        sum(self.0.values().copied())
    }

    /// The keys with their costs, the costliest first.
    pub(super) fn ranked(&self) -> Vec<(&K, i64)> {
        let mut ranked = Vec::from_iter(self.0.iter().map(|(key, &cost)| (key, cost)));
        ranked.sort_by_key(|&(_, cost)| std::cmp::Reverse(cost));
        ranked
    }

    pub(super) fn top(&self) -> Option<&K> {
        self.ranked().first().map(|&(key, _)| key)
    }

    /// Divides `amount` among the keys in proportion to their costs. The parts add up to it.
    pub(super) fn divide(&self, amount: i64) -> impl Iterator<Item = (&K, i64)> {
        let weights = self.0.iter().filter(|&(_, &weight)| weight > 0);
        let mut weight_left: i128 = weights.clone().map(|(_, &weight)| i128::from(weight)).sum();
        let mut left = i128::from(amount);
        weights.map(move |(key, &weight)| {
            let part = left * i128::from(weight) / weight_left;
            (left, weight_left) = (left - part, weight_left - i128::from(weight));
            (key, part as i64)
        })
    }

    /// Lists the costliest keys, as in `Long (61%), byte[] (30%) and 2 more`.
    pub(super) fn list(&self, name: impl Fn(&K) -> String) -> String {
        let ranked = self.ranked();
        if let [(only, _)] = ranked[..] {
            return name(only);
        }
        let total = self.total().max(1) as f64;
        let with_share = |&(key, cost): &(&K, i64)| {
            format!("{} ({:.0}%)", name(key), cost as f64 / total * 100.0)
        };
        let named = Vec::from_iter(ranked.iter().take(MAX_NAMED).map(with_share)).join(", ");
        match ranked.len().saturating_sub(MAX_NAMED) {
            0 => named,
            more => format!("{named} and {more} more"),
        }
    }
}

pub(super) type Groups<K, T> = IndexMap<K, Vec<T>, FxBuildHasher>;

/// Gathers items by a key, in the order in which the keys first appear.
pub(super) fn group<K: Hash + Eq, T>(items: impl IntoIterator<Item = (K, T)>) -> Groups<K, T> {
    let mut groups = Groups::default();
    items.into_iter().for_each(|(key, item)| groups.entry(key).or_default().push(item));
    groups
}
