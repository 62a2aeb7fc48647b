//! Which instructions of a binary belong to which inlined copy.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use callgrind_fmt::{FunctionId, Profile, RoutineId, Site, Symbols};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use stacks::{Function, Location, Scope};
use symbols::{ElfAddress, Symbolizer};

/// Addresses at which a profile has records, with their lines.
#[derive(Debug, Default)]
pub(super) struct Marks {
    lines: BTreeMap<u64, u32>,
    /// Whether the profile's inlined copies came from pseudo probes.
    has_probes: bool,
}

impl Marks {
    pub(super) fn add(&mut self, symbols: &Symbols, site: &Site) {
        if site.position.instr != 0 {
            self.lines.insert(site.position.instr, site.position.line);
            self.has_probes |= symbols.routine_of(site.function).probe.is_some();
        }
    }

    pub(super) fn add_function(&mut self, profile: &Profile, function: FunctionId) {
        for part in profile.parts() {
            let calls = part.calls_of(function).map(|(call, _)| &call.site);
            let sites = part.costs_of(function).map(|(site, _)| site).chain(calls);
            sites.for_each(|site| self.add(profile.symbols(), site));
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }
}

/// One instruction, and the functions that it is in.
pub(super) struct Slot {
    pub(super) end: ElfAddress,
    pub(super) chain: Vec<Scope>,
    /// For each scope of the chain, the number of that copy of its function.
    copies: Vec<usize>,
}

/// What tells copies apart: the number of the parent with the call site in it, and the function.
type CopyKey = (Option<(usize, Location)>, Arc<Function>);

/// The instructions of the symbols that hold some marks.
pub(super) struct Layout {
    pub(super) symbolizer: Symbolizer,
    pub(super) slots: BTreeMap<ElfAddress, Slot>,
    /// The stretches that were decoded, each from its start.
    stretches: Vec<Range<ElfAddress>>,
    /// The size of each copy, whose number is its index here.
    sizes: IndexMap<CopyKey, u64, FxBuildHasher>,
}

impl Layout {
    pub(super) fn read(symbolizer: Symbolizer, marks: &Marks) -> Self {
        let symbolizer = symbolizer.prefer_probes(marks.has_probes);
        let stretches = stretches(&symbolizer, marks);
        let mut ends = BTreeMap::new();
        for stretch in &stretches {
            let starts = symbolizer.instruction_starts(stretch.clone());
            ends.extend(
                starts.iter().copied().zip(starts.iter().skip(1).copied().chain([stretch.end])),
            );
        }
        let addresses: Vec<ElfAddress> = ends.keys().copied().collect();
        let chains =
            if addresses.is_empty() { Vec::new() } else { symbolizer.chains(&addresses).scopes };

        let mut layout =
            Self { symbolizer, slots: BTreeMap::new(), stretches, sizes: IndexMap::default() };
        for ((start, end), chain) in ends.into_iter().zip(chains) {
            let copies = layout.count(&chain, end.0 - start.0);
            layout.slots.insert(start, Slot { end, chain, copies });
        }
        layout
    }

    /// Adds `bytes` to each copy in `chain`, and gives their numbers.
    fn count(&mut self, chain: &[Scope], bytes: u64) -> Vec<usize> {
        let mut call = None;
        let copies = chain.iter().map(|Scope { function, location }| {
            let size = self.sizes.entry((call.take(), Arc::clone(function)));
            let copy = size.index();
            *size.or_default() += bytes;
            let mut site = location.clone();
            site.discriminator = 0;
            call = Some((copy, site));
            copy
        });
        copies.collect()
    }

    /// Whether this can be the binary that ran.
    pub(super) fn fits(&self, marks: &Marks) -> bool {
        self.symbolizer.fits(marks.lines.iter().map(|(&address, &line)| {
            let slot = self.slots.get(&ElfAddress(address));
            (ElfAddress(address), line, slot.map_or(&[][..], |slot| &slot.chain))
        }))
    }

    /// The decoded stretches that hold any of `addresses`.
    pub(super) fn stretches_at(
        &self,
        addresses: &BTreeSet<u64>,
    ) -> impl Iterator<Item = Range<ElfAddress>> {
        let holds_any = |stretch: &&Range<ElfAddress>| {
            addresses.range(stretch.start.0..stretch.end.0).next().is_some()
        };
        self.stretches.iter().filter(holds_any).cloned()
    }

    /// The binary's copies that an inlined routine with records at `addresses` stands for.
    ///
    /// The profile's chain may skip scopes of the binary's, since `--inline own` folds some away.
    pub(super) fn copies_of(
        &self,
        symbols: &Symbols,
        routine: RoutineId,
        addresses: &BTreeSet<u64>,
    ) -> Copies {
        let mut names: Vec<_> =
            symbols.inline_chain(routine).map(|id| symbols[id].name.to_str()).collect();
        names.pop();
        let copy_at = |&address: &u64| {
            let slot = self.slots.get(&ElfAddress(address))?;
            let mut scopes = slot.chain.iter().zip(&slot.copies).skip(1);
            let found = names
                .iter()
                .rev()
                .map(|name| scopes.find(|(scope, _)| scope.function.name == **name));
            found.reduce(|outer, inner| outer.and(inner))?.map(|(_, &copy)| copy)
        };
        Copies(addresses.iter().filter_map(copy_at).collect())
    }

    /// The bytes of code in a routine with records at `addresses`, and in what is inlined into it.
    pub(super) fn size(
        &self,
        symbols: &Symbols,
        routine: RoutineId,
        addresses: &BTreeSet<u64>,
    ) -> Option<u64> {
        let bytes = if symbols[routine].inlined.is_some() {
            self.copies_of(symbols, routine, addresses).0.iter().map(|&copy| self.sizes[copy]).sum()
        } else {
            self.stretches_at(addresses).map(|stretch| stretch.end.0 - stretch.start.0).sum()
        };
        Some(bytes).filter(|&bytes| bytes > 0)
    }
}

/// Some of the inlined copies in a [`Layout`].
pub(super) struct Copies(BTreeSet<usize>);

impl Copies {
    /// Where in the chain of `slot` one of these copies is.
    pub(super) fn depth_in(&self, slot: &Slot) -> Option<usize> {
        slot.copies.iter().position(|copy| self.0.contains(copy))
    }
}

/// The function around each mark or, where there is none, the one instruction there.
fn stretches(symbolizer: &Symbolizer, marks: &Marks) -> Vec<Range<ElfAddress>> {
    let mut stretches: Vec<Range<ElfAddress>> = Vec::new();
    for address in marks.lines.keys().copied().map(ElfAddress) {
        if stretches.last().is_some_and(|last| last.contains(&address)) {
            continue;
        }
        stretches.extend(symbolizer.code_around(address));
    }
    stretches
}
