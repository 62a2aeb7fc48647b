//! Turns a profile's run-time addresses into those of its binaries.
//!
//! A position-independent binary is loaded at another address in each run, and pprof gives a caller
//! the address of the last byte of its call. Disassembly and merging need the first byte of the
//! instruction, at the address that the ELF file has for it.

use rustc_hash::FxHashMap;
use symbols::{ElfAddress, Symbolizer};

use super::proto::Mapping;

/// Translates the addresses of one mapping.
pub(super) struct Addresses<'a> {
    mapping: &'a Mapping,
    symbolizer: &'a Symbolizer,
    /// Where the instructions of each function start, by the start of the function.
    instructions: FxHashMap<ElfAddress, Vec<ElfAddress>>,
}

impl<'a> Addresses<'a> {
    /// `symbolizer` has the binary that was mapped.
    pub(super) fn new(mapping: &'a Mapping, symbolizer: &'a Symbolizer) -> Self {
        Self { mapping, symbolizer, instructions: FxHashMap::default() }
    }

    /// The start of the instruction that held `address` at run time, or `None` if the binary has
    /// nothing there.
    pub(super) fn instruction(&mut self, address: u64) -> Option<ElfAddress> {
        let address = self.elf_address(address)?;
        let Some(function) = self.symbolizer.code_around(address) else { return Some(address) };
        let decode = || self.symbolizer.instruction_starts(function.clone());
        let starts = self.instructions.entry(function.start).or_insert_with(decode);
        let up_to_address = &starts[..starts.partition_point(|&start| start <= address)];
        Some(up_to_address.last().copied().unwrap_or(address))
    }

    fn elf_address(&self, address: u64) -> Option<ElfAddress> {
        if self.mapping.is_identity() {
            return Some(ElfAddress(address));
        }
        let Mapping { start, file_offset, .. } = *self.mapping;
        self.symbolizer.address_of(address.checked_sub(start)?.checked_add(file_offset)?)
    }
}

impl Mapping {
    /// Whether this spans everything, or nothing, and so stands for the binary's own addresses.
    pub(super) fn is_identity(&self) -> bool {
        self.start == 0 && self.file_offset == 0 && matches!(self.limit, 0 | u64::MAX)
    }
}
