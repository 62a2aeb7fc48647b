//! Names the functions that the slots of the global offset table point at.

use object::{Object, ObjectSection, ObjectSymbol, ObjectSymbolTable, RelocationTarget};
use rustc_hash::FxHashMap;

use super::{Binary, ElfAddress};

const SECTIONS: [&str; 2] = [".got", ".got.plt"];

/// What each slot will hold once the binary is loaded.
#[derive(Debug, Default)]
pub(super) struct Got(FxHashMap<ElfAddress, Entry>);

#[derive(Debug)]
enum Entry {
    Address(ElfAddress),
    Symbol(String),
}

impl Got {
    fn read(file: &object::File<'_>) -> Self {
        let width = if file.is_64() { 8 } else { 4 };
        let mut slots = FxHashMap::default();
        for section in SECTIONS.into_iter().filter_map(|name| file.section_by_name(name)) {
            let words = section.data().unwrap_or_default().chunks_exact(width);
            for (offset, word) in (0..).step_by(width).zip(words) {
                let value = word.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte));
                let slot = ElfAddress(section.address()).plus(offset);
                slots.insert(slot, Entry::Address(ElfAddress(value)));
            }
        }
        let symbols = file.dynamic_symbol_table();
        for (slot, relocation) in file.dynamic_relocations().into_iter().flatten() {
            let Some(entry) = slots.get_mut(&ElfAddress(slot)) else { continue };
            if let RelocationTarget::Symbol(index) = relocation.target() {
                let symbol = symbols.as_ref().and_then(|table| table.symbol_by_index(index).ok());
                *entry = Entry::Symbol(symbol.and_then(|it| it.name().ok()).unwrap_or("").into());
            } else if !relocation.has_implicit_addend() {
                *entry = Entry::Address(ElfAddress(relocation.addend().cast_unsigned()));
            }
        }
        Self(slots)
    }
}

impl Binary {
    /// Whether `slot` is in the global offset table, and so holds one function for the whole run.
    pub fn is_got_slot(&self, slot: ElfAddress) -> bool {
        self.got().0.contains_key(&slot)
    }

    /// The linkage name of the function that a slot of the global offset table points at.
    pub fn slot_target(&self, slot: ElfAddress) -> Option<&str> {
        match self.got().0.get(&slot)? {
            Entry::Address(address) => Some(self.symbols().at(*address)?.name),
            Entry::Symbol(name) => Some(name),
        }
    }

    /// The address that a slot of the global offset table holds, if that is in this binary.
    pub(super) fn slot_address(&self, slot: ElfAddress) -> Option<ElfAddress> {
        match self.got().0.get(&slot)? {
            Entry::Address(address) => Some(*address),
            Entry::Symbol(_) => None,
        }
    }

    fn got(&self) -> &Got {
        self.got.get_or_init(|| Got::read(&self.elf.parse()))
    }
}
