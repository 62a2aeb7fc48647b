//! A numbered set.

use std::hash::{BuildHasher, Hash};
use std::ops::Deref;

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use rustc_hash::FxBuildHasher;

/// Items in the order of their numbers. Memory runs out long before there are 2³² of them.
///
/// Most tables are filled with items that are known to be distinct, and then only read. So unlike
/// an `IndexSet`, this hashes its items only once [`Table::intern`] has to look for one.
#[derive(Clone, Debug)]
pub(super) struct Table<T> {
    items: Vec<T>,
    /// Finds the first `indexed` items.
    index: HashTable<Slot>,
    indexed: usize,
}

/// An entry of the index. With the hash at hand, the index grows without reading the items.
#[derive(Clone, Copy, Debug)]
struct Slot {
    hash: u32,
    number: u32,
}

/// The index takes its places from the low bits of a hash, and its tags from the high ones.
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl<T: Hash + Eq> Table<T> {
    /// The number of the first item that equals `item`, which is added if there is none.
    #[inline]
    pub(super) fn intern(&mut self, item: T) -> u32 {
        if self.indexed < self.items.len() {
            self.index_the_rest();
        }
        let next = self.items.len() as u32;
        let number = find_or_insert(&mut self.index, &self.items, &item, next);
        if number == next {
            self.items.push(item);
            self.indexed += 1;
        }
        number
    }

    #[cold]
    fn index_the_rest(&mut self) {
        for (number, item) in self.items.iter().enumerate().skip(self.indexed) {
            find_or_insert(&mut self.index, &self.items, item, number as u32);
        }
        self.indexed = self.items.len();
    }

    /// Makes room to intern this many more items.
    pub(super) fn reserve(&mut self, count: usize) {
        self.items.reserve(count);
        self.index.reserve(count, |slot| spread(slot.hash));
    }
}

/// Returns the number that `index` has for `item`, or else gives it this `number`.
#[inline]
fn find_or_insert<T: Hash + Eq>(
    index: &mut HashTable<Slot>,
    items: &[T],
    item: &T,
    number: u32,
) -> u32 {
    let hash = FxBuildHasher.hash_one(item) as u32;
    let is_equal = |slot: &Slot| slot.hash == hash && items[slot.number as usize] == *item;
    match index.entry(spread(hash), is_equal, |slot| spread(slot.hash)) {
        Entry::Occupied(known) => known.get().number,
        Entry::Vacant(new) => new.insert(Slot { hash, number }).get().number,
    }
}

impl<T> Table<T> {
    /// Adds `item` without looking for an equal one, and returns its number.
    #[inline]
    pub(super) fn push(&mut self, item: T) -> u32 {
        self.items.push(item);
        self.items.len() as u32 - 1
    }

    /// The items, to be changed in place.
    pub(super) fn as_mut_slice(&mut self) -> &mut [T] {
        self.forget_index();
        &mut self.items
    }

    /// Takes all items out, and keeps their memory.
    pub(super) fn drain(&mut self) -> impl Iterator<Item = T> {
        self.forget_index();
        self.items.drain(..)
    }

    fn forget_index(&mut self) {
        (self.index, self.indexed) = (HashTable::new(), 0);
    }

    pub(super) fn into_vec(self) -> Vec<T> {
        self.items
    }
}

impl<T> From<Vec<T>> for Table<T> {
    fn from(items: Vec<T>) -> Self {
        Self { items, index: HashTable::new(), indexed: 0 }
    }
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl<T> Deref for Table<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &self.items
    }
}

impl<T: PartialEq> PartialEq for Table<T> {
    fn eq(&self, other: &Self) -> bool {
        self.items == other.items
    }
}

impl<T: Eq> Eq for Table<T> {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn interning_finds_what_was_pushed_or_changed() {
        let mut table = Table::default();
        assert_eq!([table.intern('a'), table.push('b'), table.push('b')], [0, 1, 2]);
        assert_eq!(['b', 'c', 'a'].map(|item| table.intern(item)), [1, 3, 0]);
        table.as_mut_slice()[0] = 'z';
        assert_eq!(['z', 'a'].map(|item| table.intern(item)), [0, 4]);
    }
}
