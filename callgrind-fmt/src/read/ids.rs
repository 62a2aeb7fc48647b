//! What the numbers of a file stand for.

use rustc_hash::FxHashMap;

/// Ids below this index a list. It bounds the memory that one large id can claim.
const MAX_LISTED_ID: u64 = 1 << 20;

/// A map from ids. Profilers count them from 0 or 1, so nearly all are found without hashing.
pub(super) struct IdMap<T> {
    listed: Vec<Option<T>>,
    others: FxHashMap<u64, T>,
}

impl<T: Copy> IdMap<T> {
    #[inline]
    pub(super) fn get(&self, id: u64) -> Option<T> {
        if id < MAX_LISTED_ID {
            self.listed.get(id as usize).copied().flatten()
        } else {
            self.others.get(&id).copied()
        }
    }

    pub(super) fn insert(&mut self, id: u64, value: T) {
        if id < MAX_LISTED_ID {
            let index = id as usize;
            self.listed.resize(self.listed.len().max(index + 1), None);
            self.listed[index] = Some(value);
        } else {
            self.others.insert(id, value);
        }
    }
}

impl<T> Default for IdMap<T> {
    fn default() -> Self {
        Self { listed: Vec::new(), others: FxHashMap::default() }
    }
}
