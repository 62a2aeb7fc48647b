//! Which code occupied an address at a given time.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;

/// One piece of code being put at one address.
#[derive(Debug)]
pub(super) struct CodeLoad {
    pub(super) code: usize,
    pub(super) addresses: Range<u64>,
    pub(super) since: u64,
}

/// A part of a load's addresses that nothing has overwritten.
#[derive(Clone, Copy, Debug)]
struct LiveRange {
    start: u64,
    end: u64,
    /// An index among the loads.
    load: usize,
}

/// The history of an address space.
///
/// Runtimes seldom say when code is freed, so it stays until something overwrites it.
#[derive(Debug, Default)]
pub(super) struct Timeline {
    loads: Vec<CodeLoad>,
    /// The newest state, by start address.
    live: BTreeMap<u64, LiveRange>,
    overwritten: Overwritten,
}

impl Timeline {
    /// Puts code at `start`, over whatever was there.
    pub(super) fn load(&mut self, code: usize, start: u64, size: u64, since: u64) {
        let end = start.saturating_add(size);
        if start == end {
            return;
        }
        self.split_at(start);
        self.split_at(end);
        while let Some((_, &old)) = self.live.range(start..end).next() {
            self.live.remove(&old.start);
            // Code that is replaced at the moment of its loading never ran. That is the case for
            // all the entries of a perf map, which has no times.
            if self.loads[old.load].since != since {
                self.overwritten.add(old);
            }
        }
        self.live.insert(start, LiveRange { start, end, load: self.loads.len() });
        self.loads.push(CodeLoad { code, addresses: start..end, since });
    }

    /// Moves the code that starts at `from`, if there is any.
    pub(super) fn relocate(&mut self, from: u64, to: u64, since: u64) {
        if let Some(CodeLoad { code, addresses, .. }) = self.starting_at(from) {
            self.load(*code, to, addresses.end - addresses.start, since);
        }
    }

    /// The newest code, if it starts at `address`.
    pub(super) fn starting_at(&self, address: u64) -> Option<&CodeLoad> {
        self.at(address, u64::MAX).filter(|load| load.addresses.start == address)
    }

    /// The code at `address` at `time` or, if there was none yet, the first to come.
    pub(super) fn at(&self, address: u64, time: u64) -> Option<&CodeLoad> {
        let newest = self.live_range_at(address)?.load;
        if self.loads[newest].since <= time {
            return Some(&self.loads[newest]);
        }
        let mut first = newest;
        let mut latest_by_then = None;
        for loads in self.overwritten.at(address) {
            let by_then = loads.partition_point(|&load| self.loads[load].since <= time);
            latest_by_then = latest_by_then.max(loads[..by_then].last());
            first = first.min(loads[0]);
        }
        Some(&self.loads[*latest_by_then.unwrap_or(&first)])
    }

    fn live_range_at(&self, address: u64) -> Option<LiveRange> {
        let (_, range) = self.live.range(..=address).next_back()?;
        (address < range.end).then_some(*range)
    }

    fn split_at(&mut self, address: u64) {
        if let Some(range) = self.live_range_at(address).filter(|range| range.start < address) {
            self.live.insert(range.start, LiveRange { end: address, ..range });
            self.live.insert(address, LiveRange { start: address, ..range });
        }
    }
}

/// The ranges that have been overwritten, as a sparse segment tree.
///
/// Each range is cut into aligned blocks whose sizes are powers of two. An address lies in only one
/// block of each size, so a lookup is quick however often the address was reused.
#[derive(Debug, Default)]
struct Overwritten {
    /// The loads that covered a block, oldest first, by the logarithm of its size and its number.
    blocks: FxHashMap<(u32, u64), Vec<usize>>,
    /// The logarithm of the size of the largest block.
    highest_level: u32,
}

impl Overwritten {
    fn add(&mut self, LiveRange { mut start, end, load }: LiveRange) {
        while start < end {
            let level = start.trailing_zeros().min((end - start).ilog2());
            self.blocks.entry((level, start >> level)).or_default().push(load);
            self.highest_level = self.highest_level.max(level);
            start += 1 << level;
        }
    }

    /// The loads of each block that holds `address`. No list is empty.
    fn at(&self, address: u64) -> impl Iterator<Item = &Vec<usize>> {
        let levels = 0..=self.highest_level;
        levels.filter_map(move |level| self.blocks.get(&(level, address >> level)))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    #[test]
    fn moved_code_is_found_at_both_places_until_overwritten() {
        let mut timeline = Timeline::default();
        timeline.load(0, 0x100, 0x20, 10);
        timeline.relocate(0x100, 0x200, 20);
        timeline.load(1, 0x110, 0x20, 30);
        let code = |address, time| timeline.at(address, time).map(|load| load.code);
        assert_eq!([code(0x118, 15), code(0x218, 25), code(0x118, 30)], [0, 0, 1].map(Some));
        assert_eq!(code(0x220, 25), None);
    }

    #[test]
    fn the_first_of_many_loads_at_one_address_is_found_without_visiting_the_others() {
        let mut timeline = Timeline::default();
        for code in 0..100_000 {
            timeline.load(code, 0x1000 + code as u64 % 10 * 0x100, 0x90, code as u64);
        }
        for time in (0..100_000).step_by(10) {
            assert_eq!(timeline.at(0x1088, time + 5).map(|load| load.code as u64), Some(time));
        }
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), ..Config::default() })]

        #[test]
        fn agrees_with_a_search_of_every_load(
            loads in prop::collection::vec((0..60_u64, 0..20_u64), 0..30),
            time in 0..30_u64,
        ) {
            let mut timeline = Timeline::default();
            for (code, &(start, size)) in (0..).zip(&loads) {
                timeline.load(code, start, size, code as u64);
            }
            for address in 0..80 {
                let covering: Vec<usize> = (0..)
                    .zip(&loads)
                    .filter(|&(_, &(start, size))| (start..start + size).contains(&address))
                    .map(|(code, _)| code)
                    .collect();
                let then = covering.iter().rfind(|&&code| code as u64 <= time);
                let found = timeline.at(address, time).map(|load| &load.code);
                prop_assert_eq!(found, then.or(covering.first()));
            }
        }
    }
}
