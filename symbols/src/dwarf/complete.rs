//! Fills in what some compilers leave out of their DWARF.
//!
//! Assembly has lines but no functions. Go and `-gline-tables-only` do not say which file declares
//! a function, and the latter also gives only its bare name.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use stacks::{Function, Location, Scope};

use crate::ElfAddress;
use crate::binary::Symbols;

/// Completes the chains of one unit, so that each function is described once.
pub(super) struct Completer<'a> {
    symbols: &'a Symbols,
    /// The real functions that were named after their symbols, by start and source file.
    hosts: FxHashMap<(ElfAddress, Option<Arc<str>>), Arc<Function>>,
}

impl<'a> Completer<'a> {
    pub(super) fn new(symbols: &'a Symbols) -> Self {
        Self { symbols, hosts: FxHashMap::default() }
    }

    /// Names the real function at `address` after its symbol, if the DWARF does not describe it in
    /// full. Where `scopes` is empty, `line` is all that the DWARF says.
    pub(super) fn name_host(
        &mut self,
        address: ElfAddress,
        scopes: &mut Vec<Scope>,
        line: Location,
    ) {
        if scopes.first().is_none_or(|host| host.function.file.is_none())
            && let Some(symbol) = self.symbols.at(address)
        {
            let location = scopes.first().map_or(line, |host| host.location.clone());
            let function =
                self.hosts.entry((symbol.start, location.file.clone())).or_insert_with(|| {
                    Arc::new(
                        Function::from_symbol(symbol.name).declared_at(location.file.clone(), 0),
                    )
                });
            let host = Scope { function: Arc::clone(function), location };
            scopes.splice(..scopes.len().min(1), [host]);
        }
    }

    /// Takes each inlined function that lacks a file to be declared in the file of its code.
    pub(super) fn give_files(&self, chains: &mut [Vec<Scope>]) {
        let inlined = chains.iter_mut().flat_map(|chain| chain.iter_mut().skip(1));
        let lacking = Vec::from_iter(inlined.filter(|scope| scope.function.file.is_none()));
        // Different functions can have one bare name, so each is known by its own description.
        let mut declared = FxHashMap::default();
        // Code on line 0 was merged from several places, so its file means nothing.
        for Scope { function, location } in lacking.iter().filter(|it| it.location.line != 0) {
            declared.entry(Arc::as_ptr(function)).or_insert_with(|| {
                let with_file =
                    Function::clone(function).declared_at(location.file.clone(), function.line);
                Arc::new(with_file)
            });
        }
        for scope in lacking {
            if let Some(function) = declared.get(&Arc::as_ptr(&scope.function)) {
                scope.function = Arc::clone(function);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::binary::SymbolsBuilder;

    #[test]
    fn functions_with_one_bare_name_each_get_their_own_file() {
        let chain = |file: &str| {
            let location = Location::new(Some(file.into()), 7);
            let inlined = Scope { function: Function::new("write").into(), location };
            vec![Scope::of(Function::new("main")), inlined]
        };
        let mut chains = [chain("hasher.rs"), chain("log.rs")];
        Completer::new(&SymbolsBuilder::default().finish()).give_files(&mut chains);
        let files = chains.each_ref().map(|chain| chain[1].function.file.as_deref());
        assert_eq!(files, [Some("hasher.rs"), Some("log.rs")]);
    }
}
