//! What is mapped where in one address space.

use rpds::RedBlackTreeMap;

use crate::ObjectId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Mapping {
    pub(crate) start: u64,
    pub(crate) end: u64,
    /// The offset in the object of the byte at `start`.
    pub(crate) offset: u64,
    pub(crate) object: ObjectId,
}

impl Mapping {
    pub(crate) fn offset_of(&self, address: u64) -> u64 {
        address.wrapping_sub(self.start).wrapping_add(self.offset)
    }
}

/// Mappings that do not overlap, by their start.
///
/// The map is persistent: a forked process shares all of its parent's mappings but those that one
/// of them changes later.
#[derive(Clone, Debug, Default)]
pub(crate) struct AddressSpace(RedBlackTreeMap<u64, Mapping>);

impl AddressSpace {
    pub(crate) fn find(&self, address: u64) -> Option<&Mapping> {
        let (_, mapping) = self.0.range(..=address).next_back()?;
        (address < mapping.end).then_some(mapping)
    }

    /// The end of the highest mapping.
    pub(crate) fn end(&self) -> u64 {
        self.0.last().map_or(0, |(_, mapping)| mapping.end)
    }

    /// The mappings that `new` would cover in whole or in part, the highest first.
    pub(crate) fn under(&self, new: Mapping) -> Vec<Mapping> {
        let below_end = self.0.range(..new.end).rev().map(|(_, &old)| old);
        below_end.take_while(|old| old.end > new.start).collect()
    }

    /// Adds a mapping in place of whatever it covers. perf does not record `munmap`.
    pub(crate) fn map(&mut self, new: Mapping) {
        if new.start >= new.end {
            return;
        }
        for old in self.under(new) {
            self.0.remove_mut(&old.start);
            if old.end > new.end {
                let rest = Mapping { start: new.end, offset: old.offset_of(new.end), ..old };
                self.0.insert_mut(rest.start, rest);
            }
            if old.start < new.start {
                self.0.insert_mut(old.start, Mapping { end: new.start, ..old });
            }
        }
        self.0.insert_mut(new.start, new);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;
    use crate::{Object, ObjectKind, Recording};

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), ..Config::default() })]

        #[test]
        fn the_latest_mapping_of_an_address_wins(
            ranges in prop::collection::vec((0..40_u64, 0..20_u64, 0..100_u64), 0..12),
        ) {
            let mut recording = Recording::default();
            let mut space = AddressSpace::default();
            let mut bytes = [None; 60];
            for (start, length, offset) in ranges {
                let object = recording.add_object(Object::new("app".into(), ObjectKind::File));
                space.map(Mapping { start, end: start + length, offset, object });
                for step in 0..length {
                    bytes[(start + step) as usize] = Some((object, offset + step));
                }
            }
            for (address, expected) in (0..).zip(bytes) {
                let found = space.find(address).map(|found| (found.object, found.offset_of(address)));
                prop_assert_eq!(found, expected);
            }
        }
    }
}
