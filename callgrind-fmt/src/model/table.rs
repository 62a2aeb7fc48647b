//! A numbered set.

use std::hash::Hash;
use std::mem;
use std::ops::Index;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

/// Distinct items in the order of their numbers.
///
/// Nothing is added to the tables of a finished profile, so they are hashed only if that happens.
#[derive(Clone, Debug)]
pub(super) enum Table<T> {
    Listed(Vec<T>),
    Hashed(IndexSet<T, FxBuildHasher>),
}

impl<T: Hash + Eq> Table<T> {
    /// The number of `item`. Memory runs out long before a table has 2³² entries.
    pub(super) fn intern(&mut self, item: T) -> u32 {
        match self {
            Self::Hashed(set) => set.insert_full(item).0 as u32,
            Self::Listed(items) => {
                *self = Self::Hashed(mem::take(items).into_iter().collect());
                self.intern(item)
            }
        }
    }
}

impl<T> Table<T> {
    pub(super) fn len(&self) -> usize {
        match self {
            Self::Listed(items) => items.len(),
            Self::Hashed(set) => set.len(),
        }
    }

    pub(super) fn iter(&self) -> impl ExactSizeIterator<Item = &T> + DoubleEndedIterator {
        (0..self.len()).map(|index| &self[index])
    }

    pub(super) fn into_vec(self) -> Vec<T> {
        match self {
            Self::Listed(items) => items,
            Self::Hashed(set) => set.into_iter().collect(),
        }
    }
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self::Listed(Vec::new())
    }
}

impl<T> Index<usize> for Table<T> {
    type Output = T;

    #[inline]
    fn index(&self, index: usize) -> &T {
        match self {
            Self::Listed(items) => &items[index],
            Self::Hashed(set) => &set[index],
        }
    }
}

impl<T: PartialEq> PartialEq for Table<T> {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl<T: Eq> Eq for Table<T> {}
