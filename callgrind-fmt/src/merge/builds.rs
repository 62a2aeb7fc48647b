//! Notices when the inputs of a merge come from different builds of an object.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::MergeWarning;
use crate::{Name, Profile};

/// If one address in this many has two meanings within an input, they are not machine addresses but
/// something like bytecode indexes.
const AMBIGUITY_RATIO: usize = 10;

/// By address, a hash of what is there, or `None` if one input has several things there.
type Code = FxHashMap<u64, Option<u64>>;

#[derive(Debug, Default)]
pub(super) struct Builds(BTreeMap<Name, Seen>);

/// What the inputs so far say about the object at one path.
#[derive(Debug, Default)]
struct Seen {
    build_ids: BTreeSet<Vec<u8>>,
    /// From the inputs that give no build id, as Valgrind's do not.
    code: FxHashMap<u64, u64>,
    is_mixed: bool,
}

impl Builds {
    pub(super) fn add(&mut self, profile: &Profile) {
        for ((_, object), code) in profile.symbols().objects().zip(code_by_object(profile)) {
            let seen = self.0.entry(object.path.clone()).or_default();
            seen.build_ids.insert(object.build_id.clone());
            let ambiguous = code.values().filter(|what| what.is_none()).count();
            if ambiguous * AMBIGUITY_RATIO < code.len() && !object.path.is_unknown() {
                for (address, what) in code.into_iter().filter_map(|(at, what)| Some((at, what?))) {
                    seen.is_mixed |= *seen.code.entry(address).or_insert(what) != what;
                }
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

/// By object id, what a profile has at each address. Objects with a build id need no such check.
fn code_by_object(profile: &Profile) -> Vec<Code> {
    let symbols = profile.symbols();
    let names = symbols.routines().map(|(_, routine)| {
        // The same for all of Valgrind's calling contexts of a function.
        FxBuildHasher.hash_one(routine.name.as_bytes().split(|&byte| byte == b'\'').next())
    });
    let names: Vec<u64> = names.collect();
    let mut code = vec![Code::default(); symbols.objects().len()];
    for (site, _) in profile.parts().iter().flat_map(|part| part.costs()) {
        let routine = symbols[site.function].routine;
        let object = symbols[routine].object;
        if site.position.instr != 0 && symbols[object].build_id.is_empty() {
            let what = Some(FxBuildHasher.hash_one((names[routine.index()], site.position.line)));
            let known = code[object.index()].entry(site.position.instr).or_insert(what);
            *known = known.filter(|_| *known == what);
        }
    }
    code
}
