//! Notices when the inputs of a merge come from different builds of an object.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::MergeWarning;
use crate::{Name, Profile};

/// By address, a hash of what is there.
type Code = FxHashMap<u64, u64>;

#[derive(Debug, Default)]
pub(super) struct Builds(BTreeMap<Name, Seen>);

/// What the inputs so far say about the object at one path.
#[derive(Debug, Default)]
struct Seen {
    build_ids: BTreeSet<Vec<u8>>,
    /// From the inputs that give no build id, as Valgrind's do not.
    code: Code,
    /// Where in that code each function was first seen.
    functions: FxHashMap<u64, (u64, u64)>,
    is_mixed: bool,
}

impl Builds {
    pub(super) fn add(&mut self, profile: &Profile) {
        let symbols = profile.symbols();
        for ((_, object), sample) in symbols.objects().zip(samples(profile)) {
            let seen = self.0.entry(object.path.clone()).or_default();
            seen.build_ids.insert(object.build_id.clone());
            if sample.is_consistent && !object.path.is_unknown() {
                seen.compare(sample);
            }
        }
    }

    pub(super) fn warnings(self) -> Vec<MergeWarning> {
        let warning = |(path, seen): (Name, Seen)| match seen.build_ids.len() {
            2.. => Some(MergeWarning::SeveralBuilds(path)),
            _ => seen.is_mixed.then_some(MergeWarning::MixedAddresses(path)),
        };
        self.0.into_iter().filter_map(warning).collect()
    }
}

impl Seen {
    fn compare(&mut self, sample: Sample) {
        for (address, what) in sample.code {
            self.is_mixed |= *self.code.entry(address).or_insert(what) != what;
        }
        // A function that has moved need not overlap anything.
        for (function, entries) in sample.entries {
            let known = self.functions.entry(function).or_insert(entries);
            self.is_mixed |= entries.1 < known.0 || known.1 < entries.0;
        }
    }
}

/// What one input says about the code of one object without a build id.
#[derive(Clone)]
struct Sample {
    code: Code,
    /// By a hash of each function, the lowest and highest address that calls enter it at.
    entries: FxHashMap<u64, (u64, u64)>,
    /// False if one address has two meanings, as a bytecode index has.
    is_consistent: bool,
}

fn samples(profile: &Profile) -> Vec<Sample> {
    let symbols = profile.symbols();
    let empty =
        Sample { code: Code::default(), entries: FxHashMap::default(), is_consistent: true };
    let mut samples = vec![empty; symbols.objects().len()];
    // By function id, its object and a hash that is the same for all of Valgrind's contexts of it.
    let functions = symbols.functions().map(|(id, _)| {
        let routine = symbols.routine_of(id);
        let stem = routine.name.as_bytes().split(|&byte| byte == b'\'').next();
        let is_unidentified = symbols[routine.object].build_id.is_empty();
        is_unidentified.then(|| {
            (routine.object.index(), FxBuildHasher.hash_one((stem, &symbols[routine.file])))
        })
    });
    let functions: Vec<_> = functions.collect();
    for part in profile.parts().iter().filter(|part| part.header().positions.instr) {
        for (site, _) in part.costs().filter(|(site, _)| site.position.instr != 0) {
            if let Some((object, function)) = functions[site.function.index()] {
                // Without lines, the name is all there is to go by.
                let what =
                    if site.position.line == 0 { function } else { site.position.line.into() };
                let sample = &mut samples[object];
                sample.is_consistent &=
                    *sample.code.entry(site.position.instr).or_insert(what) == what;
            }
        }
        for (call, _) in part.calls().filter(|(call, _)| call.target.instr != 0) {
            if let Some((object, function)) = functions[call.callee.index()] {
                let at = call.target.instr;
                let range = samples[object].entries.entry(function).or_insert((at, at));
                *range = (range.0.min(at), range.1.max(at));
            }
        }
    }
    samples
}
