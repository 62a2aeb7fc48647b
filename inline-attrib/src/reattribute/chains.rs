//! Decides on the inline chain of each site of a call graph.

use std::sync::Arc;

use callgrind_fmt::{FileId, ObjectId, Profile, RoutineId, Site, Symbols};
use rustc_hash::FxHashMap;
use stacks::{Function, Index, Inlining, Location, ProbeDescriptor, Scope};

use super::binaries::{AddressChains, sites};

/// The chains that a profile's sites will have, already reduced to what the mode shows.
pub(super) struct SiteChains {
    from_binaries: FxHashMap<(ObjectId, u64), Vec<Scope>>,
    /// For inlined copies whose binary is not at hand: what the profile itself says.
    from_profile: FxHashMap<Site, Vec<Scope>>,
}

impl SiteChains {
    pub(super) fn new(profile: &Profile, found: AddressChains, inlining: &Inlining) -> Self {
        let described = found.places.into_iter().filter(|(_, place)| place.has_debug_info());
        let from_binaries = described.map(|(address, place)| (address, place.scopes)).collect();
        let mut chains = Self { from_binaries, from_profile: FxHashMap::default() };

        let symbols = profile.symbols();
        let mut described =
            Described { symbols, files: FxHashMap::default(), functions: FxHashMap::default() };
        for site in sites(profile) {
            if symbols.routine_of(site.function).inlined.is_some()
                && chains.of(symbols, site).is_none()
            {
                chains.from_profile.insert(*site, described.chain(site));
            }
        }
        let all = chains.from_binaries.values_mut().chain(chains.from_profile.values_mut());
        all.for_each(inlining.reducer());
        chains
    }

    /// Returns the inline chain at `site`, or `None` if it is not inlined and its binary has no
    /// debug info for it.
    pub(super) fn of(&self, symbols: &Symbols, site: &Site) -> Option<&[Scope]> {
        let address = (symbols.routine_of(site.function).object, site.position.instr);
        self.from_binaries.get(&address).or_else(|| self.from_profile.get(site)).map(Vec::as_slice)
    }
}

/// Reads chains back from the inlined copies of a profile.
struct Described<'a> {
    symbols: &'a Symbols,
    files: FxHashMap<FileId, Option<Arc<str>>>,
    functions: FxHashMap<RoutineId, Arc<Function>>,
}

impl Described<'_> {
    fn chain(&mut self, site: &Site) -> Vec<Scope> {
        let symbols = self.symbols;
        let mut location = Location::new(self.file(site.file), site.position.line);
        let mut scopes = Vec::new();
        for id in symbols.inline_chain(symbols[site.function].routine) {
            scopes.push(Scope { function: self.function(id), location: location.clone() });
            let Some(inlined) = symbols[id].inlined else { break };
            location = Location::new(self.file(inlined.site.file), inlined.site.line);
            location.column = inlined.site.column;
            let index = if symbols[id].probe.is_some() { Index::Probe } else { Index::Bytecode };
            location.index = inlined.site.index.map(index);
        }
        scopes.reverse();
        scopes
    }

    fn function(&mut self, id: RoutineId) -> Arc<Function> {
        let routine = &self.symbols[id];
        let file = self.file(routine.file);
        let describe = || {
            let line = routine.line.unwrap_or(0);
            let mut function = Function::new(routine.name.to_str()).declared_at(file, line);
            function.probe =
                routine.probe.map(|probe| ProbeDescriptor { guid: probe.guid, hash: probe.hash });
            function
        };
        Arc::clone(self.functions.entry(id).or_insert_with(|| Arc::new(describe())))
    }

    fn file(&mut self, id: FileId) -> Option<Arc<str>> {
        let name = &self.symbols[id];
        self.files
            .entry(id)
            .or_insert_with(|| (!name.is_unknown()).then(|| name.to_str().into()))
            .clone()
    }
}
