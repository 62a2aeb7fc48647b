//! Gives a binary's addresses their inline chains, from the best source that it has.

use std::iter;
use std::sync::Arc;

use crate::binary::{Binary, ElfAddress, Finder};
use crate::dwarf::Dwarf;
use crate::source::{Chains, InlineSource};
use crate::stacks::{Function, Scope};

/// The inline chains of `addresses`, which are sorted and distinct. Where debug info is silent,
/// the chain is the symbol alone, and it is empty where there is no symbol either.
pub(crate) fn chains(binary: &Binary, finder: &Finder, addresses: &[ElfAddress]) -> Chains {
    let mut chains = if binary.has_dwarf() {
        Dwarf { binary, finder }.chains(addresses)
    } else {
        Chains { scopes: vec![Vec::new(); addresses.len()], problems: Vec::new() }
    };
    fill_from_symbols(binary.symbols(), addresses, &mut chains.scopes);
    chains
}

/// Gives each empty chain the symbol that covers its address.
pub(crate) fn fill_from_symbols(
    symbols: &crate::binary::Symbols,
    addresses: &[ElfAddress],
    chains: &mut [Vec<Scope>],
) {
    // Neighbours mostly share a symbol, and demangling is slow.
    let mut last: Option<(ElfAddress, Arc<Function>)> = None;
    for (&address, chain) in iter::zip(addresses, chains).filter(|(_, chain)| chain.is_empty()) {
        let Some(symbol) = symbols.at(address) else { continue };
        last.take_if(|(start, _)| *start != symbol.start);
        let describe = || (symbol.start, Arc::new(Function::from_symbol(symbol.name)));
        chain.push(Scope::of(Arc::clone(&last.get_or_insert_with(describe).1)));
    }
}
