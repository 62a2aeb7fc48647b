//! Self and inclusive costs, with inlined copies and recursion levels added up.

mod cycles;
mod inclusive;
pub(crate) mod lookup;

use std::borrow::Cow;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

pub use self::lookup::LookupError;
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
    ///
    /// Where a cycle of calls has no recursion levels, the graph does not hold the exact figure, and
    /// this is an upper bound that never passes the cost of the whole cycle.
    pub inclusive: Vec<Option<i64>>,
}

impl Entry {
    /// An entry without functions or costs, of which `routine` will be the first member.
    fn new(symbols: &Symbols, routine: &Routine, grouping: Grouping, name: Option<&Name>) -> Self {
        let (file, object) = (symbols[routine.file].clone(), symbols[routine.object].path.clone());
        let (name, file, object) = match (name, grouping) {
            (Some(name), _) => (name.clone(), file, object),
            (None, Grouping::File) => (file, Name::unknown(), Name::unknown()),
            (None, _) => (object, Name::unknown(), Name::unknown()),
        };
        let inlining = Inlining::of(routine);
        let (functions, self_cost, inclusive) = Default::default();
        Self { name, file, line: None, object, inlining, functions, self_cost, inclusive }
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
}

/// The flat view of a profile.
#[derive(Clone, Debug)]
pub struct Summary<'a> {
    profile: &'a Profile,
    entries: Vec<Entry>,
    /// By function id, the index of its entry.
    entry_of: Vec<usize>,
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
        Self::with_names(profile, grouping, count, |name| Cow::Borrowed(name))
    }

    /// Adds up `profile` as if its functions had other names.
    pub(crate) fn with_names(
        profile: &'a Profile,
        grouping: Grouping,
        events: usize,
        rename: impl Fn(&Name) -> Cow<'_, Name>,
    ) -> Result<Self, Overflow> {
        let symbols = profile.symbols();
        let mut entries: Vec<Entry> = Vec::with_capacity(symbols.routines().len());
        let mut indexes = FxHashMap::default();
        let mut entry_of = Vec::with_capacity(symbols.functions().len());
        // Builds of one object count as one, and are side by side.
        let mut objects: Vec<usize> = Vec::new();
        for (id, object) in symbols.objects() {
            let previous = objects
                .last()
                .filter(|&&first| symbols[ObjectId(first as u32)].path == object.path);
            objects.push(previous.copied().unwrap_or(id.index()));
        }
        indexes.reserve(entries.capacity());
        for (id, _) in symbols.functions() {
            let routine = symbols.routine_of(id);
            let (file, object) = (routine.file.index(), objects[routine.object.index()]);
            let key = match grouping {
                Grouping::Function => (Some(rename(&routine.name)), file, object),
                Grouping::File => (None, file, 0),
                Grouping::Object => (None, 0, object),
            };
            let index = *indexes.entry(key).or_insert_with_key(|(name, ..)| {
                entries.push(Entry::new(symbols, routine, grouping, name.as_deref()));
                entries.len() - 1
            });
            entries[index].add(id, routine, grouping);
            entry_of.push(index);
        }
        drop(indexes);
        inclusive::fill_costs(profile, grouping, events, &entry_of, &mut entries)?;
        Ok(Self { profile, entries, entry_of })
    }

    /// The profile that was added up.
    pub fn profile(&self) -> &'a Profile {
        self.profile
    }

    /// The entries, in an order that does not depend on their costs.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The entry that a node counts towards.
    pub fn entry_of(&self, function: FunctionId) -> &Entry {
        &self.entries[self.entry_of[function.index()]]
    }

    /// The entry that a user means by `query`: see [`Summary::could_name`].
    pub fn find(&self, query: &str) -> Result<&Entry, LookupError> {
        let entries: Vec<&Entry> = self.entries.iter().collect();
        lookup::find(&entries, query).map(|index| entries[index])
    }

    /// Whether `query` might turn out to mean a function with this name.
    ///
    /// A query is an exact name, else `PLACE:NAME` with the end of the function's file or
    /// object, else a name without its arguments, else part of a name.
    pub fn could_name(query: &str, name: &Name) -> bool {
        lookup::could_name(query, name)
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
        let mut links = BTreeMap::new();
        for (call, values) in self.profile.parts().iter().flat_map(|part| part.calls()) {
            let (near, far) = ends(call.site.function, call.callee);
            if entry.functions.binary_search(&near).is_err() {
                continue;
            }
            let (file, line) = (call.site.file, call.site.position.line);
            let is_inlined = symbols.routine_of(call.callee).inlined.is_some();
            let is_recursive = symbols[near].level > 1 || near == far;
            let key = (self.entry_of[far.index()], file, line, is_inlined, is_recursive);
            let link = links.entry(key).or_insert_with(|| {
                let (other, cost) = (self.entry_of(far), events.empty_row());
                Link { other, file, line, is_inlined, is_recursive, count: 0, cost }
            });
            link.count = link.count.checked_add(call.count).ok_or(Overflow)?;
            events.combine(&mut link.cost, values.iter())?;
        }
        // Each round of a recursion counts the same cost again.
        links.values_mut().for_each(|link| events.cap(&mut link.cost, &entry.inclusive));
        Ok(links.into_values().collect())
    }
}
