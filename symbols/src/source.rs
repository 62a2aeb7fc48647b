//! The one interface to everything that knows what was inlined where.

use crate::binary::{Binary, ElfAddress, Finder};
use crate::dwarf::DwarfSource;
use std::collections::{BTreeMap, BTreeSet};

use stacks::Scope;

/// Gives the inline chains of a binary's addresses.
///
/// Addresses come all at once, so that a source can read only the parts of its data that they
/// touch, each a single time.
pub(crate) trait InlineSource {
    /// One chain for each of `addresses`, which are sorted and distinct.
    fn chains(&self, addresses: &[ElfAddress]) -> Chains;
}

/// The inline chains of a batch of addresses.
#[derive(Debug, Default)]
pub struct Chains {
    /// For each address, the real function and then each inlined one. Empty where the source
    /// knows nothing.
    pub scopes: Vec<Vec<Scope>>,
    /// What could not be read, each cause once.
    pub problems: Vec<String>,
    /// Whether one of the problems is a missing file, which the user may be able to supply.
    pub(crate) lacks_file: bool,
}

impl Chains {
    /// An empty chain for each of `count` addresses.
    pub(crate) fn empty(count: usize) -> Self {
        Self { scopes: vec![Vec::new(); count], ..Self::default() }
    }
}

/// The inline chain that DWARF gives each of `addresses`, if `binary` has DWARF.
pub fn dwarf_chains(
    binary: &Binary,
    finder: &Finder,
    addresses: BTreeSet<ElfAddress>,
) -> Option<BTreeMap<ElfAddress, Vec<Scope>>> {
    let addresses = Vec::from_iter(addresses);
    let source = binary.has_dwarf().then_some(DwarfSource { binary, search: finder.paths() })?;
    let chains = source.chains(&addresses);
    Some(addresses.into_iter().zip(chains.scopes).collect())
}
