//! Gives the objects, files and real functions of the old profile their ids in the new one.
//!
//! The real function that holds an inlined copy is its *host*.

use callgrind_fmt::{FileId, FunctionId, ObjectId, Part, Profile, RoutineId, Symbols};
use rustc_hash::FxHashMap;
use stacks::Function;

use super::chains::SiteChains;
use super::names::RealNames;

pub(super) struct Hosts<'a> {
    old: &'a Symbols,
    objects: Vec<ObjectId>,
    files: Vec<FileId>,
    /// For each old routine, real or inlined, its host in the new profile.
    routines: Vec<RoutineId>,
}

impl<'a> Hosts<'a> {
    /// Adds to `new` what `profile` has besides inlined copies.
    pub(super) fn declare(profile: &'a Profile, chains: &SiteChains, new: &mut Symbols) -> Self {
        let old = profile.symbols();
        let mut hosts = Self {
            old,
            objects: old.objects().map(|(_, object)| new.add_object(object.clone())).collect(),
            files: old.files().map(|(_, file)| new.add_file(file.clone())).collect(),
            routines: Vec::new(),
        };
        let (names, declarations) = (RealNames::of(old), declarations(profile, chains));
        for (id, routine) in old.routines() {
            if let Some(inlined) = routine.inlined {
                // A parent has a lower id than its children, so its host is known already.
                hosts.routines.push(hosts.routines[inlined.parent.index()]);
                continue;
            }
            let mut host = routine.clone();
            let declared =
                declarations.get(&id).filter(|it| it.line != 0 && routine.line.is_none());
            if let Some(name) =
                names.replacement(&routine.name.to_str(), declared.map(|it| &*it.name))
            {
                host.name = name.into();
            }
            host.object = hosts.objects[routine.object.index()];
            host.file = hosts.file(routine.file);
            // Valgrind files a function under the source of its first instruction, which may be
            // inlined from a header. It moves to the file that declares it.
            if let Some(function) = declared {
                host.file = function.file.as_deref().map_or(host.file, |file| new.add_file(file));
                host.line = Some(function.line);
            }
            hosts.routines.push(new.add_routine(host));
        }
        hosts
    }

    /// The new host of an old function.
    pub(super) fn of(&self, function: FunctionId) -> RoutineId {
        self.routines[self.old[function].routine.index()]
    }

    /// The new id of the object that holds an old function.
    pub(super) fn object_of(&self, function: FunctionId) -> ObjectId {
        self.objects[self.old.routine_of(function).object.index()]
    }

    /// The new id of an old file.
    pub(super) fn file(&self, file: FileId) -> FileId {
        self.files[file.index()]
    }

    /// The old functions, grouped by their new hosts in the order of those ids.
    pub(super) fn groups(&self) -> Vec<Vec<FunctionId>> {
        let mut functions = Vec::from_iter(self.old.functions().map(|(id, _)| id));
        functions.sort_by_key(|&id| self.of(id));
        functions.chunk_by(|&a, &b| self.of(a) == self.of(b)).map(Vec::from).collect()
    }
}

/// For each routine, the function that its binary has at its first instruction with cost.
fn declarations<'c>(
    profile: &Profile,
    chains: &'c SiteChains,
) -> FxHashMap<RoutineId, &'c Function> {
    let symbols = profile.symbols();
    let mut declarations = FxHashMap::default();
    for (site, _) in profile.parts().iter().flat_map(Part::costs) {
        let id = symbols[site.function].routine;
        if !declarations.contains_key(&id)
            && let Some([host, ..]) = chains.of(symbols, site)
        {
            declarations.insert(id, &*host.function);
        }
    }
    declarations
}
