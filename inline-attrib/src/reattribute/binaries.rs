//! Looks up the addresses of a profile in its binaries.

use std::collections::BTreeMap;
use std::iter;

use callgrind_fmt::{ObjectId, Profile, Routine, Site};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use symbols::warning::percent;
use symbols::{Cause, ElfAddress, Finder, Located, Lookup, NotFound, Symbolizer, Warning};

/// What the binaries say about the addresses of a profile.
#[derive(Default)]
pub(super) struct AddressChains {
    pub(super) places: FxHashMap<(ObjectId, u64), Located>,
    /// For the entry of each function, one of the profile's addresses in that function.
    pub(super) inside: FxHashMap<(ObjectId, ElfAddress), u64>,
    /// The objects whose binaries were found and fit the profile.
    pub(super) binaries: FxHashMap<ObjectId, Symbolizer>,
}

/// What the profile says about one object.
#[derive(Default)]
struct Usage {
    /// The line of each address, or 0.
    lines: FxHashMap<u64, u32>,
    /// The self cost, in the first event.
    cost: f64,
    /// Whether the binary was certainly read when the profile was made.
    was_read: bool,
    has_unnamed_code: bool,
}

/// A binary that fits the profile, and what it has at each of the profile's addresses.
type Answer = (Symbolizer, Vec<(u64, Located)>);

impl AddressChains {
    /// Reads the binaries on all cores, and warns about those that are of no use.
    pub(super) fn find(profile: &Profile, finder: &Finder) -> (Self, Vec<Warning>) {
        let usages = usages(profile);
        let total: f64 = usages.values().map(|usage| usage.cost).sum();
        let read = |(&object, usage)| (object, read_binary(profile, object, usage, finder));
        let results: Vec<_> = usages.par_iter().map(read).collect();

        let mut found = Self::default();
        let mut warnings = Vec::new();
        for (object, (answer, cause)) in results {
            if let Some((symbolizer, places)) = answer {
                found.binaries.insert(object, symbolizer);
                for (address, place) in places {
                    found.inside.extend(place.entry.map(|entry| ((object, entry), address)));
                    found.places.insert((object, address), place);
                }
            }
            let fraction = usages[&object].cost / total.max(1.0);
            let share = format!("{} of {}", percent(fraction), profile.events()[0].name);
            let path = profile.symbols()[object].path.to_str();
            warnings.extend(cause.and_then(|cause| cause.warning(&path, fraction, &share)));
        }
        (found, warnings)
    }
}

/// Whether `name` only stands in for a function's name: ours, or the address that Valgrind writes.
pub(super) fn is_placeholder(name: &[u8]) -> bool {
    name.starts_with(b"[unknown")
        || (name.starts_with(b"0x") && inlinegrind_text::parse_hex(name).is_some())
}

/// Whether what the binary has at `place` is to replace the placeholder `name`.
///
/// Valgrind writes addresses for stubs too. It has seen their symbols, so only debug info says more.
pub(super) fn names_better(place: &Located, name: &[u8]) -> bool {
    place.has_debug_info() || (!name.starts_with(b"0x") && !place.scopes.is_empty())
}

/// Whether `routine` is a real function without a name.
pub(super) fn is_unnamed(routine: &Routine) -> bool {
    // A function that pseudo probes know only by its GUID has a name that looks like an address.
    routine.inlined.is_none() && routine.probe.is_none() && is_placeholder(routine.name.as_bytes())
}

/// Every site of every record.
pub(super) fn sites(profile: &Profile) -> impl Iterator<Item = &Site> {
    profile.parts().iter().flat_map(|part| {
        let costs = part.costs().map(|(site, _)| site);
        let calls = part.calls().map(|(call, _)| &call.site);
        let jumps = part.jumps().iter().flat_map(|jump| [&jump.site, &jump.target]);
        costs.chain(calls).chain(jumps)
    })
}

fn usages(profile: &Profile) -> BTreeMap<ObjectId, Usage> {
    let symbols = profile.symbols();
    let mut usages = Vec::from_iter(symbols.objects().map(|(id, _)| (id, Usage::default())));
    let has_stacks = profile.has_stacks();
    let index_of = |site: &Site| symbols.routine_of(site.function).object.index();
    for site in sites(profile).filter(|site| site.position.instr != 0) {
        let (_, usage) = &mut usages[index_of(site)];
        usage.lines.insert(site.position.instr, site.position.line);
        usage.was_read |= site.position.line != 0 && !has_stacks;
    }
    for part in profile.parts() {
        for (site, values) in part.costs() {
            usages[index_of(site)].1.cost += values.get(0).unwrap_or(0) as f64;
        }
        // Only a binary tells where a function starts.
        for frame in part.stacks().iter().flat_map(|table| table.frames()) {
            usages[symbols[frame.routine].object.index()].1.was_read |= frame.entry != 0;
        }
    }
    for (_, routine) in symbols.routines().filter(|(_, routine)| is_unnamed(routine)) {
        usages[routine.object.index()].1.has_unnamed_code = true;
    }
    usages.into_iter().filter(|(_, usage)| !usage.lines.is_empty()).collect()
}

fn read_binary(
    profile: &Profile,
    object: ObjectId,
    usage: &Usage,
    finder: &Finder,
) -> (Option<Answer>, Option<Cause>) {
    let object = &profile.symbols()[object];
    let symbolizer = match Symbolizer::for_object(finder, object) {
        None => return (None, None),
        Some(Err(why)) => return (None, Some(Cause::NamedByInput(why))),
        Some(Ok(symbolizer)) => symbolizer,
    };
    if !symbolizer.has_debug_info() && !usage.has_unnamed_code {
        return (None, Some(Cause::NoDebugInfo));
    }
    let mut recorded = Vec::from_iter(usage.lines.keys().copied());
    recorded.sort_unstable();
    let has_build_id = !object.build_id.is_empty();
    let lookups = (has_build_id && !usage.was_read)
        .then(|| as_file_offsets(&symbolizer, &recorded, profile.has_stacks()))
        .flatten();
    let as_they_are = || recorded.iter().map(|&at| Lookup::Instruction(ElfAddress(at))).collect();
    let resolution = match symbolizer.locate(&lookups.unwrap_or_else(as_they_are)) {
        Ok(resolution) => resolution,
        Err(damage) => return (None, Some(Cause::Damaged(damage.to_string()))),
    };

    let places = Vec::from_iter(iter::zip(recorded, resolution.places));
    let evidence =
        places.iter().map(|(at, place)| (place.address, usage.lines[at], &*place.scopes));
    if !has_build_id && !symbolizer.fits(evidence) {
        let why = NotFound::Rebuilt(symbolizer.binary().path().to_owned());
        return (None, Some(Cause::NamedByInput(why)));
    }
    // The profile may well have the names that a stripped binary lacks.
    let cause =
        resolution.gap.map(|gap| if gap == Cause::Stripped { Cause::NoDebugInfo } else { gap });
    (Some((symbolizer, places)), cause)
}

/// A profile that was made without its binary has offsets in the file for addresses, and a caller's
/// is the last byte of its call. Returns the lookups for `recorded` if they can be such offsets.
fn as_file_offsets(
    symbolizer: &Symbolizer,
    recorded: &[u64],
    has_stacks: bool,
) -> Option<Vec<Lookup>> {
    // A graph alone does not say whether its binary was missing or only stripped.
    let as_addresses = recorded.iter().map(|&address| (ElfAddress(address), 0, &[][..]));
    if !has_stacks && symbolizer.fits(as_addresses) {
        return None;
    }
    // The byte after any byte of an instruction leads back to that instruction's start.
    let lookup = |&offset: &u64| Some(Lookup::Return(symbolizer.address_of(offset)?.plus(1)));
    recorded.iter().map(lookup).collect()
}
