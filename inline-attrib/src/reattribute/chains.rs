//! Finds the inline chain of each site of a profile.

use std::collections::BTreeMap;
use std::iter;
use std::sync::Arc;

use callgrind_fmt::{FileId, ObjectId, Profile, RoutineId, Site, Symbols};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use stacks::Inlining;
use stacks::{Function, Index, Location, ProbeDescriptor, Scope};
use symbols::warning::{Cause, Warning, percent};
use symbols::{ElfAddress, Finder, NotFound, Symbolizer};

/// The chains that a profile's sites will have, already reduced to what the mode shows.
#[derive(Default)]
pub(super) struct SiteChains {
    from_binaries: FxHashMap<(ObjectId, u64), Vec<Scope>>,
    /// For inlined copies whose binary is not at hand: what the profile itself says.
    from_profile: FxHashMap<Site, Vec<Scope>>,
}

/// What the profile says of one object.
#[derive(Default)]
struct Usage {
    /// The line of each address.
    lines: FxHashMap<u64, u32>,
    /// The self cost, in the first event.
    cost: f64,
}

impl SiteChains {
    pub(super) fn find(
        profile: &Profile,
        finder: &Finder,
        inlining: &Inlining,
    ) -> (Self, Vec<Warning>) {
        let symbols = profile.symbols();
        let usages = usages(profile);
        let total: f64 = usages.values().map(|usage| usage.cost).sum();
        let read = |(&object, usage)| (object, read_binary(&symbols[object], usage, finder));
        let results: Vec<_> = usages.par_iter().map(read).collect();

        let (mut chains, mut warnings) = (Self::default(), Vec::new());
        for (object, (found, cause)) in results {
            chains
                .from_binaries
                .extend(found.into_iter().map(|(at, chain)| ((object, at.0), chain)));
            let fraction = usages[&object].cost / total.max(1.0);
            let share = format!("{} of {}", percent(fraction), profile.events()[0].name);
            let path = symbols[object].path.to_str();
            warnings.extend(cause.and_then(|cause| cause.warning(&path, fraction, &share)));
        }
        let mut described =
            Described { symbols, files: FxHashMap::default(), functions: FxHashMap::default() };
        for site in sites(profile) {
            if symbols.routine_of(site.function).inlined.is_some()
                && chains.of(symbols, site).is_none()
            {
                chains.from_profile.insert(*site, described.chain(site));
            }
        }
        let mut reduce = inlining.reducer();
        chains
            .from_binaries
            .values_mut()
            .chain(chains.from_profile.values_mut())
            .for_each(&mut reduce);
        (chains, warnings)
    }

    /// Nothing for a site of a real function about which there is no more to say.
    pub(super) fn of(&self, symbols: &Symbols, site: &Site) -> Option<&[Scope]> {
        let address = (symbols.routine_of(site.function).object, site.position.instr);
        self.from_binaries.get(&address).or_else(|| self.from_profile.get(site)).map(Vec::as_slice)
    }
}

fn sites(profile: &Profile) -> impl Iterator<Item = &Site> {
    profile.parts().iter().flat_map(|part| {
        let jumps = part.jumps().iter().flat_map(|jump| [&jump.site, &jump.target]);
        let calls = part.calls().map(|(call, _)| &call.site);
        part.costs().map(|(site, _)| site).chain(calls).chain(jumps)
    })
}

/// The objects that are files, and their addresses.
fn usages(profile: &Profile) -> BTreeMap<ObjectId, Usage> {
    let symbols = profile.symbols();
    let object_of = |site: &Site| symbols.routine_of(site.function).object;
    let mut usages: BTreeMap<_, _> =
        symbols.objects().map(|(id, _)| (id, Usage::default())).collect();
    for site in sites(profile).filter(|site| site.position.instr != 0) {
        let lines = &mut usages.entry(object_of(site)).or_default().lines;
        lines.insert(site.position.instr, site.position.line);
    }
    for (site, values) in profile.parts().iter().flat_map(|part| part.costs()) {
        usages.entry(object_of(site)).or_default().cost += values.get(0).unwrap_or(0) as f64;
    }
    usages
}

type Found = Vec<(ElfAddress, Vec<Scope>)>;

fn read_binary(
    object: &callgrind_fmt::Object,
    usage: &Usage,
    finder: &Finder,
) -> (Found, Option<Cause>) {
    let found = (!usage.lines.is_empty()).then(|| Symbolizer::for_object(finder, object));
    let symbolizer = match found.flatten() {
        Some(Ok(symbolizer)) if symbolizer.has_debug_info() => symbolizer,
        Some(Ok(_)) => return (Vec::new(), Some(Cause::NoDebugInfo)),
        Some(Err(why)) => return (Vec::new(), Some(Cause::NamedByInput(why))),
        None => return (Vec::new(), None),
    };
    let mut addresses: Vec<_> = usage.lines.keys().copied().map(ElfAddress).collect();
    addresses.sort_unstable();
    let chains = symbolizer.chains(&addresses);
    let places = iter::zip(&addresses, &chains.scopes)
        .map(|(&address, chain)| (address, usage.lines[&address.0], &chain[..]));
    if object.build_id.is_empty() && !symbolizer.fits(places) {
        let why = NotFound::Rebuilt(symbolizer.binary().path().to_owned());
        return (Vec::new(), Some(Cause::NamedByInput(why)));
    }
    let says_more = |(_, chain): &(_, Vec<Scope>)| match &chain[..] {
        [symbol] => symbol.location.file.is_some(),
        chain => !chain.is_empty(),
    };
    let cause = symbolizer.gap(&chains);
    (iter::zip(addresses, chains.scopes).filter(says_more).collect(), cause)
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
