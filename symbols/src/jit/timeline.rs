//! Which code occupied an address at a given time.

use std::collections::BTreeMap;
use std::ops::Range;

use super::CodePlace;

/// A stretch of time for which one piece of code lay at one address.
#[derive(Debug)]
pub(super) struct Tenancy {
    pub(super) code: usize,
    addresses: Range<u64>,
    pub(super) since: u64,
    /// What lay at these addresses before, in their order.
    displaced: Box<[Plot]>,
}

impl Tenancy {
    pub(super) fn place(&self, address: u64) -> CodePlace {
        CodePlace { code: self.code, offset: address - self.addresses.start }
    }
}

/// The part of a tenancy's addresses that nothing had overwritten at some moment.
#[derive(Clone, Copy, Debug)]
struct Plot {
    start: u64,
    end: u64,
    tenancy: usize,
}

/// The history of an address space.
///
/// Runtimes seldom say when code is freed, so it stays until something overwrites it.
#[derive(Debug, Default)]
pub(super) struct Timeline {
    tenancies: Vec<Tenancy>,
    /// The newest state, by start address.
    plots: BTreeMap<u64, Plot>,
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
        let displaced: Box<[Plot]> = self.plots.range(start..end).map(|(_, plot)| *plot).collect();
        for plot in &displaced {
            self.plots.remove(&plot.start);
        }
        self.plots.insert(start, Plot { start, end, tenancy: self.tenancies.len() });
        self.tenancies.push(Tenancy { code, addresses: start..end, since, displaced });
    }

    /// Moves the code that starts at `from`, if there is any.
    pub(super) fn relocate(&mut self, from: u64, to: u64, since: u64) {
        if let Some(Tenancy { code, addresses, .. }) = self.starting_at(from) {
            self.load(*code, to, addresses.end - addresses.start, since);
        }
    }

    /// The newest code, if it starts at `address`.
    pub(super) fn starting_at(&self, address: u64) -> Option<&Tenancy> {
        self.at(address, u64::MAX).filter(|tenancy| tenancy.addresses.start == address)
    }

    /// The code at `address` at `time` or, if there was none yet, the first to come.
    pub(super) fn at(&self, address: u64, time: u64) -> Option<&Tenancy> {
        let mut tenancy = &self.tenancies[self.plot_at(address)?.tenancy];
        while tenancy.since > time {
            let index = tenancy.displaced.partition_point(|plot| plot.end <= address);
            match tenancy.displaced.get(index) {
                Some(plot) if plot.start <= address => tenancy = &self.tenancies[plot.tenancy],
                _ => break,
            }
        }
        Some(tenancy)
    }

    fn plot_at(&self, address: u64) -> Option<Plot> {
        let (_, plot) = self.plots.range(..=address).next_back()?;
        (address < plot.end).then_some(*plot)
    }

    fn split_at(&mut self, address: u64) {
        if let Some(plot) = self.plot_at(address).filter(|plot| plot.start < address) {
            self.plots.insert(plot.start, Plot { end: address, ..plot });
            self.plots.insert(address, Plot { start: address, ..plot });
        }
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
        let code = |address, time| timeline.at(address, time).map(|tenancy| tenancy.code);
        assert_eq!([code(0x118, 15), code(0x218, 25), code(0x118, 30)], [0, 0, 1].map(Some));
        assert_eq!(code(0x220, 25), None);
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
                let found = timeline.at(address, time).map(|tenancy| &tenancy.code);
                prop_assert_eq!(found, then.or(covering.first()));
            }
        }
    }
}
