//! Which instructions of a binary belong to which inlined copy.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use callgrind_fmt::{RoutineId, Site, Symbols};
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

    pub(super) fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }
}

/// One instruction, and its inline chain.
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
    /// The ranges that were decoded, in the order of their addresses.
    ranges: Vec<Range<ElfAddress>>,
    /// The code of each copy, whose number is its index here.
    copies: IndexMap<CopyKey, CopyCode, FxBuildHasher>,
}

/// The instructions of one copy, with those of all that is inlined into it.
#[derive(Default)]
struct CopyCode {
    addresses: Vec<ElfAddress>,
    bytes: u64,
}

impl Layout {
    pub(super) fn read(symbolizer: Symbolizer, marks: &Marks) -> Self {
        let symbolizer = symbolizer.prefer_probes(marks.has_probes);
        let ranges = ranges(&symbolizer, marks);
        let mut ends = BTreeMap::new();
        for range in &ranges {
            let starts = symbolizer.instruction_starts(range.clone());
            ends.extend(
                starts.iter().copied().zip(starts.iter().skip(1).copied().chain([range.end])),
            );
        }
        let addresses: Vec<ElfAddress> = ends.keys().copied().collect();
        let chains =
            if addresses.is_empty() { Vec::new() } else { symbolizer.chains(&addresses).scopes };

        let mut layout =
            Self { symbolizer, slots: BTreeMap::new(), ranges, copies: IndexMap::default() };
        for ((start, end), chain) in ends.into_iter().zip(chains) {
            let copies = layout.add_to_copies(&chain, start..end);
            layout.slots.insert(start, Slot { end, chain, copies });
        }
        layout
    }

    /// Adds an instruction to each copy in its inline chain, and returns their numbers.
    fn add_to_copies(&mut self, chain: &[Scope], instruction: Range<ElfAddress>) -> Vec<usize> {
        let mut numbers = Vec::with_capacity(chain.len());
        let mut call = None;
        for Scope { function, location } in chain {
            let entry = self.copies.entry((call.take(), Arc::clone(function)));
            let number = entry.index();
            let code = entry.or_default();
            code.addresses.push(instruction.start);
            code.bytes += instruction.end.0 - instruction.start.0;

            let mut site = location.clone();
            site.discriminator = 0;
            call = Some((number, site));
            numbers.push(number);
        }
        numbers
    }

    /// Whether this can be the binary that ran.
    pub(super) fn fits(&self, marks: &Marks) -> bool {
        self.symbolizer.fits(marks.lines.iter().map(|(&address, &line)| {
            let slot = self.slots.get(&ElfAddress(address));
            (ElfAddress(address), line, slot.map_or(&[][..], |slot| &slot.chain))
        }))
    }

    /// Disassembles all the code, by address.
    pub(super) fn disassemble(&self) -> BTreeMap<ElfAddress, machine::Disassembly> {
        let decoded = self.ranges.iter().flat_map(|it| self.symbolizer.disassemble(it.clone()));
        decoded.map(|instruction| (instruction.address, instruction)).collect()
    }

    /// The decoded ranges that hold any of `addresses`.
    fn ranges_at(&self, addresses: &BTreeSet<u64>) -> Vec<Range<ElfAddress>> {
        let around = |&address: &u64| {
            let after = self.ranges.partition_point(|range| range.start.0 <= address);
            self.ranges[..after].last().filter(|range| address < range.end.0).cloned()
        };
        let mut ranges: Vec<_> = addresses.iter().filter_map(around).collect();
        ranges.dedup();
        ranges
    }

    /// The instructions of a routine with records at `addresses`, and of what is inlined into it.
    /// Each comes with the position of that routine in its inline chain.
    pub(super) fn code_of(
        &self,
        symbols: &Symbols,
        routine: RoutineId,
        addresses: &BTreeSet<u64>,
    ) -> BTreeMap<ElfAddress, usize> {
        if symbols[routine].inlined.is_none() {
            let ranges = self.ranges_at(addresses).into_iter();
            return ranges.flat_map(|it| self.slots.range(it)).map(|(&at, _)| (at, 0)).collect();
        }
        let copies = self.copies_of(symbols, routine, addresses);
        let code = copies.iter().flat_map(|&copy| &self.copies[copy].addresses);
        let with_depth = |&address: &ElfAddress| {
            let chain = &self.slots.get(&address)?.copies;
            Some((address, chain.iter().position(|copy| copies.contains(copy))?))
        };
        code.filter_map(with_depth).collect()
    }

    /// The binary's copies that an inlined routine with records at `addresses` stands for.
    ///
    /// The profile's chain may skip scopes of the binary's, since `--inline own` folds some away.
    fn copies_of(
        &self,
        symbols: &Symbols,
        routine: RoutineId,
        addresses: &BTreeSet<u64>,
    ) -> BTreeSet<usize> {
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
        addresses.iter().filter_map(copy_at).collect()
    }

    /// The bytes of code in a routine with records at `addresses`, and in what is inlined into it.
    pub(super) fn size(
        &self,
        symbols: &Symbols,
        routine: RoutineId,
        addresses: &BTreeSet<u64>,
    ) -> Option<u64> {
        let bytes = if symbols[routine].inlined.is_some() {
            self.copies_of(symbols, routine, addresses)
                .iter()
                .map(|&it| self.copies[it].bytes)
                .sum()
        } else {
            self.ranges_at(addresses).iter().map(|range| range.end.0 - range.start.0).sum()
        };
        Some(bytes).filter(|&bytes| bytes > 0)
    }
}

/// The function around each mark or, where there is none, the one instruction there.
fn ranges(symbolizer: &Symbolizer, marks: &Marks) -> Vec<Range<ElfAddress>> {
    let mut ranges: Vec<Range<ElfAddress>> = Vec::new();
    for address in marks.lines.keys().copied().map(ElfAddress) {
        if ranges.last().is_some_and(|last| last.contains(&address)) {
            continue;
        }
        ranges.extend(symbolizer.code_around(address));
    }
    ranges
}
