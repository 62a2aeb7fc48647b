//! Self and inclusive costs, with inlined copies and recursion levels added up.

mod cycles;
mod groups;
mod inclusive;
mod lookup;
mod tally;
mod through;

use std::borrow::Cow;

use rustc_hash::FxHashMap;

pub use self::lookup::{LookupError, Query, distinguishing_places};
pub use self::tally::{Step, Tally};
use crate::{FileId, FunctionId, Name, ObjectId, Overflow, Profile, Routine, Symbols};

/// What the entries of a [`Summary`] stand for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Grouping {
    /// A function under its plain name, with all its inlined copies and recursion levels.
    #[default]
    Function,
    /// The functions that one file declares.
    File,
    /// The functions of one object.
    Object,
    /// A generic or a template, with all its instances and overloads.
    Generic,
    /// The functions that the files of one folder declare.
    Folder,
    /// The same for the folder that holds a `src`, such as a crate's, with all that is below it.
    Package,
}

/// Whether a function's code was inlined where it ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Inlining {
    /// It is a real function only.
    Never,
    /// It has inlined copies, and is a real function too.
    Partly,
    /// It has inlined copies only.
    Always,
}

impl Inlining {
    fn of(routine: &Routine) -> Self {
        if routine.inlined.is_some() { Self::Always } else { Self::Never }
    }
}

/// The costs of one function, file or object over all parts.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry {
    /// The plain name of the function, or the path of the file or object.
    pub name: Name,
    /// The file that declares a function.
    pub file: Name,
    /// The line that declares a function, or the first of them if its copies disagree.
    pub line: Option<u32>,
    /// The object that holds a function.
    pub object: Name,
    /// Whether it was inlined.
    pub inlining: Inlining,
    /// The nodes that were added up.
    pub functions: Vec<FunctionId>,
    /// The cost of its own lines, by event.
    pub self_cost: Vec<Option<i64>>,
    /// Its cost with that of everything it calls, by event.
    pub inclusive: Vec<Option<i64>>,
    /// Whether the sums in `inclusive` are only upper bounds, which never pass the cost of the whole
    /// cycle that the entry is in. That happens only in a profile without stacks, and to a function
    /// only if the profile has no recursion levels either.
    pub is_bound: bool,
}

impl Entry {
    /// An entry without functions or costs, of which `routine` will be the first member.
    fn new(symbols: &Symbols, routine: &Routine, grouping: Grouping, name: Option<&Name>) -> Self {
        let (file, object) = (symbols[routine.file].clone(), symbols[routine.object].path.clone());
        let (name, file, object) = match (name, grouping) {
            (Some(name), Grouping::Function) => (name.clone(), file, object),
            (Some(name), _) => (name.clone(), Name::unknown(), Name::unknown()),
            (None, Grouping::File) => (file, Name::unknown(), Name::unknown()),
            (None, _) => (object, Name::unknown(), Name::unknown()),
        };
        let inlining = Inlining::of(routine);
        let (functions, self_cost, inclusive) = Default::default();
        Self {
            name,
            file,
            line: None,
            object,
            inlining,
            functions,
            self_cost,
            inclusive,
            is_bound: false,
        }
    }

    fn add(&mut self, function: FunctionId, routine: &Routine, grouping: Grouping) {
        self.functions.push(function);
        if self.inlining != Inlining::of(routine) {
            self.inlining = Inlining::Partly;
        }
        if grouping == Grouping::Function {
            self.line = self.line.into_iter().chain(routine.line).min();
        }
    }
}

/// The calls between two entries from one source line.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Link<'a> {
    /// The entry at the other end.
    pub other: &'a Entry,
    /// The file of the call site.
    pub file: FileId,
    /// The line of the call site.
    pub line: u32,
    /// Whether the callee was inlined there.
    pub is_inlined: bool,
    /// Whether the calls are made within an earlier call from the same function or to it, so that
    /// their cost is counted there too.
    pub is_recursive: bool,
    /// The number of calls.
    pub count: u64,
    /// Their inclusive cost, by event, but at most that of the entry.
    pub cost: Vec<Option<i64>>,
    /// Whether the sums in `cost` are only upper bounds.
    pub is_bound: bool,
}

/// The flat view of a profile.
#[derive(Clone, Debug)]
pub struct Summary<'a> {
    profile: &'a Profile,
    grouping: Grouping,
    entries: Vec<Entry>,
    /// By function id, the index of its entry.
    entry_of: Vec<usize>,
    /// Whether the entries are functions, and no stack holds the first level of one twice.
    has_levels: bool,
    /// By function id, whether its level is only that of the function that it is inlined into.
    borrows_level: Vec<bool>,
    /// No inclusive cost is higher than this.
    ceiling: Vec<Option<i64>>,
}

impl<'a> Summary<'a> {
    /// Adds up `profile`.
    pub fn new(profile: &'a Profile, grouping: Grouping) -> Result<Self, Overflow> {
        Self::of_first_events(profile, grouping, usize::MAX)
    }

    /// Adds up the first `count` events alone, which for a few of many is much faster. The costs
    /// of its entries stop after those events.
    pub fn of_first_events(
        profile: &'a Profile,
        grouping: Grouping,
        count: usize,
    ) -> Result<Self, Overflow> {
        Self::add_up(profile, grouping, count, None)
    }

    /// Adds up `profile` as if its functions had other names.
    pub(crate) fn with_names(
        profile: &'a Profile,
        grouping: Grouping,
        events: usize,
        rename: impl Fn(&Name) -> Cow<'_, Name>,
    ) -> Result<Self, Overflow> {
        Self::add_up(profile, grouping, events, Some(&rename))
    }

    fn add_up(
        profile: &'a Profile,
        grouping: Grouping,
        events: usize,
        rename: Option<Renaming<'_>>,
    ) -> Result<Self, Overflow> {
        let symbols = profile.symbols();
        let (mut entries, entry_of) = group(symbols, grouping, rename);

        // The root is in no file or object, so the unknown one must not seem to call everything.
        let is_root = |&id: &FunctionId| tally::is_root(symbols, id);
        let skipped_caller = match grouping {
            Grouping::Function => None,
            _ => symbols.functions().map(|(id, _)| id).find(is_root),
        };
        let has_levels = grouping == Grouping::Function && has_levels(profile);
        let borrows_level = match grouping {
            Grouping::Function => borrowed_levels(symbols, &entry_of),
            _ => vec![false; entry_of.len()],
        };
        let graph = inclusive::Graph {
            profile,
            grouping,
            entry_of: &entry_of,
            has_levels,
            borrows_level: &borrows_level,
            skipped_caller,
        };
        let ceiling = inclusive::fill_costs(&graph, events, &mut entries)?;
        let mut summary =
            Self { profile, grouping, entries, entry_of, has_levels, borrows_level, ceiling };
        if profile.has_stacks() {
            summary.count_stacks(skipped_caller)?;
        }
        Ok(summary)
    }

    /// Replaces the inclusive cost of each entry with that of the stacks that pass through it.
    fn count_stacks(&mut self, skipped_caller: Option<FunctionId>) -> Result<(), Overflow> {
        let tallies = self.tally(|step, entries| {
            if step.callee.is_none() || Some(step.site.function) != skipped_caller {
                entries.push(self.entry_of[step.site.function.index()]);
            }
        })?;
        for (index, mut tally) in tallies {
            let entry = &mut self.entries[index];
            tally.inclusive.truncate(entry.inclusive.len());
            entry.inclusive = tally.inclusive;
            entry.is_bound = false;
        }
        Ok(())
    }

    /// The profile that was added up.
    pub fn profile(&self) -> &'a Profile {
        self.profile
    }

    /// What the entries stand for.
    pub fn grouping(&self) -> Grouping {
        self.grouping
    }

    /// The entries, in an order that does not depend on their costs.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The entry that a node counts towards.
    pub fn entry_of(&self, function: FunctionId) -> &Entry {
        &self.entries[self.entry_of[function.index()]]
    }

    /// The index in [`Summary::entries`] of the entry that a node counts towards.
    pub fn index_of(&self, function: FunctionId) -> usize {
        self.entry_of[function.index()]
    }

    /// Whether `function` is the one that a converter hangs all stacks from.
    pub fn is_root(&self, function: FunctionId) -> bool {
        tally::is_root(self.profile.symbols(), function)
    }

    /// The entry that a user means by `query`, which [`Query`] describes.
    pub fn find(&self, query: &str) -> Result<&Entry, LookupError> {
        let entries: Vec<&Entry> = self.entries.iter().collect();
        Query::new(query).find(&entries).map(|index| entries[index])
    }

    /// All the entries that `query` fits best.
    pub fn find_all(&self, query: &Query<'_>) -> Vec<&Entry> {
        query.best(&self.entries).into_iter().map(|index| &self.entries[index]).collect()
    }

    /// Whether `query` might turn out to mean a function with this name.
    pub fn could_name(query: &str, name: &Name) -> bool {
        Query::new(query).could_name(name)
    }

    /// The calls to `entry`, by caller and call-site line.
    pub fn callers(&self, entry: &Entry) -> Result<Vec<Link<'_>>, Overflow> {
        self.links(entry, |caller, callee| (callee, caller))
    }

    /// The calls that `entry` makes, by callee and call-site line.
    pub fn callees(&self, entry: &Entry) -> Result<Vec<Link<'_>>, Overflow> {
        self.links(entry, |caller, callee| (caller, callee))
    }

    /// `ends` turns a caller and a callee into the end that must be `entry` and the other one.
    fn links(
        &self,
        entry: &Entry,
        ends: impl Fn(FunctionId, FunctionId) -> (FunctionId, FunctionId),
    ) -> Result<Vec<Link<'_>>, Overflow> {
        let (symbols, events) = (self.profile.symbols(), self.profile.events());
        let mut tallies = self.tally(|Step { site, callee }, links| {
            let Some(callee) = *callee else { return };
            let (near, far) = ends(site.function, callee);
            if entry.functions.binary_search(&near).is_ok() {
                let is_inlined = symbols.routine_of(callee).inlined.is_some();
                let is_recursive = symbols[near].level > 1 || near == far;
                links.push((
                    self.index_of(far),
                    site.file,
                    site.position.line,
                    is_inlined,
                    is_recursive,
                ));
            }
        })?;
        tallies.sort_unstable_by_key(|(key, _)| *key);

        let links =
            tallies.into_iter().map(|((other, file, line, is_inlined, is_recursive), tally)| {
                let Tally { inclusive: mut cost, calls: count, is_bound, .. } = tally;
                if is_bound {
                    events.cap(&mut cost, &entry.inclusive);
                }
                let other = &self.entries[other];
                Link { other, file, line, is_inlined, is_recursive, count, cost, is_bound }
            });
        Ok(links.collect())
    }
}

/// Gives the name under which a function is added up.
type Renaming<'a> = &'a dyn Fn(&Name) -> Cow<'_, Name>;

/// Returns the entries without their costs, and by function id the index of its entry.
fn group(
    symbols: &Symbols,
    grouping: Grouping,
    rename: Option<Renaming<'_>>,
) -> (Vec<Entry>, Vec<usize>) {
    // Builds of one object count as one. They are side by side, and the first stands for all.
    let mut first_builds: Vec<ObjectId> = Vec::new();
    for (id, object) in symbols.objects() {
        let earlier = first_builds.last().filter(|&&first| symbols[first].path == object.path);
        first_builds.push(earlier.copied().unwrap_or(id));
    }
    // Real functions are sorted by object, file and name. If there are no others, then the nodes of
    // each entry are side by side too, and no long name has to be hashed.
    let are_sorted = grouping == Grouping::Function
        && rename.is_none()
        && symbols.objects().all(|(id, _)| first_builds[id.index()] == id)
        && symbols.routines().all(|(_, routine)| routine.inlined.is_none());

    let mut entries: Vec<Entry> = Vec::with_capacity(symbols.routines().len());
    let mut entry_of = Vec::with_capacity(symbols.functions().len());
    let mut indexes = FxHashMap::default();
    let mut last_key = None;
    for (id, _) in symbols.functions() {
        let routine = symbols.routine_of(id);
        let (file, object) = (Some(routine.file), Some(first_builds[routine.object.index()]));
        let name = || rename.map_or(Cow::Borrowed(&routine.name), |rename| rename(&routine.name));
        let key = match grouping {
            Grouping::Function => (Some(name()), file, object),
            Grouping::File => (None, file, None),
            Grouping::Object => (None, None, object),
            Grouping::Generic => (Some(Cow::Owned(groups::generic(&routine.name))), None, None),
            Grouping::Folder => {
                (Some(Cow::Owned(groups::folder(&symbols[routine.file]))), None, None)
            }
            Grouping::Package => {
                (Some(Cow::Owned(groups::package(&symbols[routine.file]))), None, None)
            }
        };
        let index = match entry_of.last() {
            Some(&last) if last_key.as_ref() == Some(&key) => last,
            _ if are_sorted => entries.len(),
            _ => *indexes.entry(key.clone()).or_insert(entries.len()),
        };
        if index == entries.len() {
            entries.push(Entry::new(symbols, routine, grouping, key.0.as_deref()));
        }
        entries[index].add(id, routine, grouping);
        entry_of.push(index);
        last_key = Some(key);
    }
    (entries, entry_of)
}

/// Whether the profiler told the first appearance of a function in a stack from the deeper ones.
fn has_levels(profile: &Profile) -> bool {
    let are_joined = profile.parts().iter().any(|part| part.header().has_joined_levels());
    let symbols = profile.symbols();
    // The converters that write a root write levels too, even if nothing happened to recurse.
    let shows_levels = |(id, function): (FunctionId, &crate::Function)| {
        function.level > 1 || tally::is_root(symbols, id)
    };
    !are_joined && symbols.functions().any(shows_levels)
}

/// By function id, whether it is an inlined copy whose level says nothing about its own recursion.
///
/// Levels that were derived from stacks, which hang from a root, hold for every function. A copy
/// that was added to Valgrind's graph just has the level of its host.
fn borrowed_levels(symbols: &Symbols, entry_of: &[usize]) -> Vec<bool> {
    if symbols.functions().any(|(id, _)| tally::is_root(symbols, id)) {
        return vec![false; entry_of.len()];
    }
    let mut entry_of_routine = vec![None; symbols.routines().len()];
    for (id, function) in symbols.functions() {
        entry_of_routine[function.routine.index()] = Some(entry_of[id.index()]);
    }
    // A copy's id is above its parent's, so the parent already has its host.
    let mut entry_of_host = entry_of_routine.clone();
    for (id, routine) in symbols.routines() {
        if let Some(inlined) = routine.inlined {
            entry_of_host[id.index()] = entry_of_host[inlined.parent.index()];
        }
    }
    let routines = symbols.functions().map(|(_, function)| function.routine.index());
    routines.map(|routine| entry_of_host[routine] != entry_of_routine[routine]).collect()
}
