//! Gives a binary's addresses their inline chains, from the best source that it has.

use std::iter;
use std::sync::Arc;

use crate::binary::{Binary, ElfAddress, Finder, Symbols};
use crate::dwarf::DwarfSource;
use crate::probes::{self, ProbeTable, Probes};
use crate::source::{Chains, InlineSource};
use stacks::{Function, Scope};

/// The inline chains of `addresses`, which are sorted and distinct. Where debug info is silent,
/// the chain is the symbol alone, and it is empty where there is no symbol either.
pub fn chains(binary: &Binary, finder: &Finder, addresses: &[ElfAddress]) -> Chains {
    try_chains(binary, finder, false, addresses).unwrap_or_else(|error| {
        let mut scopes = vec![Vec::new(); addresses.len()];
        fill_from_symbols(binary.symbols(), addresses, &mut scopes);
        Chains { scopes, problems: vec![error.to_string()], lacks_file: false }
    })
}

/// As [`chains`], but with a choice of source, and damaged pseudo probes are an error.
pub fn try_chains(
    binary: &Binary,
    finder: &Finder,
    prefer_probes: bool,
    addresses: &[ElfAddress],
) -> Result<Chains, probes::Error> {
    let wants_probes = prefer_probes || !binary.has_dwarf();
    let table = if wants_probes { ProbeTable::read_around(binary, addresses)? } else { None };
    let mut chains = match table {
        Some(table) => Probes { table: &table, symbols: binary.symbols() }.chains(addresses),
        None if binary.has_dwarf() => {
            DwarfSource { binary, search: finder.paths() }.chains(addresses)
        }
        None => Chains::empty(addresses.len()),
    };
    fill_from_symbols(binary.symbols(), addresses, &mut chains.scopes);
    Ok(chains)
}

/// Whether there is more to `binary` than symbols.
pub fn has_debug_info(binary: &Binary) -> bool {
    binary.has_dwarf() || probes::are_in(binary)
}

/// Gives each empty chain the symbol that covers its address.
fn fill_from_symbols(symbols: &Symbols, addresses: &[ElfAddress], chains: &mut [Vec<Scope>]) {
    // Neighbours mostly share a symbol, and demangling is slow.
    let mut last: Option<(ElfAddress, Arc<Function>)> = None;
    for (&address, chain) in iter::zip(addresses, chains).filter(|(_, chain)| chain.is_empty()) {
        let Some(symbol) = symbols.at(address) else { continue };
        last.take_if(|(start, _)| *start != symbol.start);
        let describe = || (symbol.start, Arc::new(Function::from_symbol(symbol.name)));
        chain.push(Scope::of(Arc::clone(&last.get_or_insert_with(describe).1)));
    }
}
