//! Names PLT stubs, which have no symbols, after the functions that they lead to.

use machine::{Code, InstructionSet};
use object::{Object, ObjectSection, ObjectSymbol, ObjectSymbolTable, RelocationTarget};
use rustc_hash::FxHashMap;

use super::ElfAddress;
use super::symbols::{Binding, Extent, SymbolsBuilder};

const STUB_SECTIONS: [&str; 4] = [".plt", ".plt.sec", ".plt.got", ".iplt"];
const ENDBR64: [u8; 4] = [0xf3, 0x0f, 0x1e, 0xfa];

/// Adds `name@plt` for each stub.
pub(super) fn add_stubs(
    symbols: &mut SymbolsBuilder,
    file: &object::File<'_>,
    set: InstructionSet,
) {
    let mut stubs = FxHashMap::default();
    for name in STUB_SECTIONS {
        let Some(section) = file.section_by_name(name) else { continue };
        let bytes = section.data().unwrap_or_default();
        let size = if name == ".plt.got" && !bytes.starts_with(&ENDBR64) { 8 } else { 16 };
        for (index, bytes) in bytes.chunks_exact(size).enumerate() {
            let start = ElfAddress(section.address()).plus((index * size) as u64);
            if let Some(slot) = (Code { set, start, bytes }).jump_slot() {
                stubs.insert(slot, (start, size as u64));
            }
        }
    }
    for (slot, relocation) in file.dynamic_relocations().into_iter().flatten() {
        if let Some(&(start, size)) = stubs.get(&ElfAddress(slot))
            && let Some(target) = target_name(file, &relocation)
        {
            symbols.add(&format!("{target}@plt"), start, Extent::Size(size), Binding::Local);
        }
    }
}

fn target_name<'a>(file: &object::File<'a>, relocation: &object::Relocation) -> Option<&'a str> {
    let table = file.dynamic_symbol_table()?;
    let symbol = match relocation.target() {
        RelocationTarget::Symbol(index) => table.symbol_by_index(index).ok()?,
        // An IFUNC slot holds the address of the resolver, which bears the function's name.
        _ => {
            let resolver = relocation.addend().cast_unsigned();
            let aliases = table.symbols().chain(file.symbols());
            aliases.filter(|symbol| symbol.address() == resolver).min_by_key(|s| s.is_weak())?
        }
    };
    symbol.name().ok()
}
