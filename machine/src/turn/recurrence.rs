//! The values that each turn computes from what they were in the turn before.

use std::collections::{BTreeMap, BTreeSet};
use std::iter;

use super::{Stride, Turn};
use crate::{Operator, Origin, ValueId};

/// A variable that depends on its own last value, and is no induction variable.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Recurrence {
    /// The variable as the turn gets it.
    pub start: ValueId,
    /// The variable as the turn hands it on.
    pub end: ValueId,
    /// The slowest way from the start to the end, with both.
    pub chain: Vec<ValueId>,
    /// The cycles that the chain takes. No turn can be faster.
    pub latency: u32,
    /// Whether the variable is stored, for the next turn to load.
    pub is_in_memory: bool,
    /// The values that lie on any way from the start to the end.
    pub members: BTreeSet<ValueId>,
    /// Whether the turn uses the variable for more than its next value and a copy at a fixed place.
    pub is_used: bool,
}

impl Turn<'_> {
    /// The recurrences, the slowest first.
    pub fn recurrences(&self) -> Vec<Recurrence> {
        let irregular =
            self.carried.iter().filter(|(start, _)| self.stride(**start) == Stride::Irregular);
        let mut all: Vec<_> =
            irregular.filter_map(|(&start, &end)| self.recurrence(start, end)).collect();
        all.sort_by_key(|recurrence| std::cmp::Reverse(recurrence.latency));
        all
    }

    /// Whether the turn uses an irregular value that an earlier turn computed from another of its
    /// kind, as when two variables take each other's place. Those form no [`Recurrence`].
    pub fn has_crossed_recurrence(&self) -> bool {
        let starts =
            Vec::from_iter(self.carried.keys().filter(|&&it| self.stride(it) == Stride::Irregular));
        let dependents = Vec::from_iter(starts.iter().map(|&&start| self.dependents(start)));
        let feeds = |from: usize, to: usize| dependents[from].contains(&self.carried[starts[to]]);
        (0..starts.len()).any(|a| (0..a).any(|b| feeds(a, b) && feeds(b, a)))
    }

    /// The operators that the values of a recurrence are computed by.
    pub fn operators(&self, of: &Recurrence) -> impl Iterator<Item = Operator> {
        of.members.iter().filter_map(|&value| match self[value].origin {
            Origin::Computed(operator) => Some(operator),
            _ => None,
        })
    }

    fn recurrence(&self, start: ValueId, end: ValueId) -> Option<Recurrence> {
        let dependents = self.dependents(start);
        // For each dependent, when it is ready and the input that it waits for longest.
        let mut slowest = BTreeMap::from([(start, (self[start].latency(), None))]);
        for &value in dependents.iter().skip(1) {
            let inputs = self[value].inputs.iter();
            let (ready, input) = inputs.filter_map(|&it| Some((slowest.get(&it)?.0, it))).max()?;
            slowest.insert(value, (ready + self[value].latency(), Some(input)));
        }
        let &(latency, _) = slowest.get(&end)?;
        let mut chain = Vec::from_iter(iter::successors(Some(end), |value| slowest[value].1));
        chain.reverse();

        let mut members = BTreeSet::from([end]);
        for value in dependents.iter().rev() {
            if members.contains(value) {
                members.extend(self[*value].inputs.iter().filter(|it| dependents.contains(it)));
            }
        }
        let is_in_memory = self[start].origin == Origin::Load;
        let feeds_another = self.carried.iter().any(|(&other, other_end)| {
            other != start
                && dependents.contains(other_end)
                && self.dependents(other).contains(other_end)
        });
        let is_used = feeds_another
            || self.conditions().iter().any(|it| dependents.contains(&it.value))
            || self.accesses().iter().any(|access| {
                dependents.contains(&access.address)
                    || (access.is_store
                        && dependents.contains(&access.value)
                        && !self.is_invariant(access.address))
            });
        Some(Recurrence { start, end, chain, latency, is_in_memory, members, is_used })
    }
}
