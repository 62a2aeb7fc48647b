//! BOLT's names for functions. A local symbol is `name/N`, the Nth of that name by address.

use rustc_hash::FxHashMap;
use symbols::binary::{Binary, Symbol};

pub(super) struct Names<'a>(FxHashMap<(&'a str, bool), Vec<Symbol<'a>>>);

impl<'a> Names<'a> {
    pub(super) fn new(binary: &'a Binary) -> Self {
        let mut same_named: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for symbol in binary.symbols().iter() {
            same_named.entry((symbol.name, symbol.is_local)).or_default().push(symbol);
        }
        Self(same_named)
    }

    pub(super) fn of(&self, symbol: Symbol<'a>) -> String {
        let name = symbol.name.replace(char::is_control, "_");
        let Some(locals) = self.0.get(&(symbol.name, true)).filter(|_| symbol.is_local) else {
            return name;
        };
        format!("{name}/{}", locals.partition_point(|other| other.start < symbol.start) + 1)
    }

    pub(super) fn find(&self, name: &'a str) -> Option<Symbol<'a>> {
        let number = without_alias_count(name).rsplit_once('/').map(|(_, n)| n.parse::<usize>());
        let same_named = self.0.get(&(symbol_in(name), number.is_some()))?;
        same_named.get(number.unwrap_or(Ok(1)).ok()?.checked_sub(1)?).copied()
    }
}

/// The symbol in `name`, `name/N` or `name/file/N`.
pub(super) fn symbol_in(name: &str) -> &str {
    let name = without_alias_count(name);
    name.split_once('/').map_or(name, |(symbol, _)| symbol)
}

/// Whether BOLT made the name up, for a PLT stub or for code without a symbol.
pub(super) fn is_invented(name: &str) -> bool {
    name.contains("@PLT") || name.starts_with("__BOLT_")
}

fn without_alias_count(name: &str) -> &str {
    name.split_once("(*").map_or(name, |(name, _)| name)
}
