//! Makes stacks of the stack tables of a callgrind profile.

use std::sync::Arc;

use callgrind_fmt::stack_table::{SavedFrame, StackTable};
use callgrind_fmt::{
    Aggregate, CallSite, Event, FileId, Header, ObjectId, Overflow, Profile, RoutineId, Symbols,
};
use rustc_hash::FxHashMap;

use crate::frame::{Frame, Function, Index, Location, Object, ProbeDescriptor, Scope};
use crate::header::says_folded;
use crate::stacks::{Parts, Stacks};

/// The most scopes in all frames together. A scope takes 56 bytes, so this is about 1 GB.
const MAX_SCOPES: usize = 1 << 24;

/// Why a profile gives no stacks.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    /// The profile is a call graph alone.
    #[error(
        "the profile holds a call graph but no stacks, and a graph cannot tell what ran below what, in which thread, or when"
    )]
    NoStacks,
    /// The frames would not fit in memory with their inline chains spelled out.
    #[error("the frames hold more than the limit of 2^24 functions")]
    TooLarge,
    /// A sum is too large.
    #[error(transparent)]
    Overflow(#[from] Overflow),
}

impl Stacks {
    /// The stacks that `profile` was made from. They remember its parts, so that
    /// [`Stacks::to_profile`] gives it back. Nothing is guessed from a graph without stacks.
    pub fn from_profile(profile: &Profile) -> Result<Self, LoadError> {
        if !profile.has_stacks() {
            return Err(LoadError::NoStacks);
        }
        profile.clone().try_into()
    }
}

/// As [`Stacks::from_profile`], but without a copy.
impl TryFrom<Profile> for Stacks {
    type Error = LoadError;

    fn try_from(profile: Profile) -> Result<Self, LoadError> {
        if !profile.has_stacks() {
            return Err(LoadError::NoStacks);
        }
        let is_ratio = |event: &Event| event.aggregate == Aggregate::Ratio;
        let (ratios, stored) = profile.events().iter().cloned().partition(is_ratio);
        let caveats = profile.caveats();
        let (symbols, tables) = profile.into_stacks();
        let (mut table, parts) = join_parts(tables)?;
        table.set_events(stored)?;

        let mut loader = Loader::new(&symbols);
        let frames = table.frames().iter().map(|frame| loader.frame(frame));
        let frames = frames.collect::<Result<_, _>>()?;
        let mut stacks = Self::of_table(table.with_frames(frames));
        let command = &parts.headers[0].command;
        let is_shared = parts.headers.iter().all(|header| header.command == *command);
        stacks.command = command.as_ref().filter(|_| is_shared).map(ToString::to_string);
        stacks.is_folded = parts.headers.iter().any(says_folded);
        (stacks.derived, stacks.caveats, stacks.parts) = (ratios, caveats, parts);
        Ok(stacks)
    }
}

/// Adds the tables of later parts to that of the first, with their rows kept apart by their labels.
fn join_parts(tables: Vec<(Header, StackTable)>) -> Result<(StackTable, Parts), LoadError> {
    let (headers, tables): (Vec<Header>, Vec<StackTable>) = tables.into_iter().unzip();
    let mut parts = Parts { headers, ..Parts::default() };
    // The stacks may be cut down, and a stated summary would then be wrong.
    parts.headers.iter_mut().for_each(|header| header.summary = None);

    let mut tables = tables.into_iter();
    let mut whole = tables.next().ok_or(LoadError::NoStacks)?;
    for (part, table) in (1..).zip(tables) {
        let frames = Vec::from_iter(table.frames().iter().map(|&it| Some(whole.add_frame(it))));
        let sets = table.label_sets().iter();
        let labels = Vec::from_iter(sets.map(|labels| whole.push_labels(labels.clone())));
        parts.of_labels.extend(labels.iter().map(|&labels| (labels, part)));
        whole.absorb(&table, &frames, &labels)?;
    }
    Ok((whole, parts))
}

/// Gives frames their names.
struct Loader<'a> {
    symbols: &'a Symbols,
    objects: FxHashMap<ObjectId, Option<Arc<Object>>>,
    files: FxHashMap<FileId, Option<Arc<str>>>,
    functions: FxHashMap<RoutineId, Arc<Function>>,
    /// The number of scopes in all frames.
    scope_count: usize,
}

impl<'a> Loader<'a> {
    fn new(symbols: &'a Symbols) -> Self {
        let (objects, files, functions) = Default::default();
        Self { symbols, objects, files, functions, scope_count: 0 }
    }

    fn frame(&mut self, frame: &SavedFrame) -> Result<Frame, LoadError> {
        let symbols = self.symbols;
        let mut scopes = Vec::new();
        for (routine, at) in frame.scopes(symbols) {
            let function = self.function(routine);
            let location = self.location(at, &function);
            scopes.push(Scope { function, location });
        }
        scopes.reverse();
        self.scope_count += scopes.len();
        if self.scope_count > MAX_SCOPES {
            return Err(LoadError::TooLarge);
        }

        let known = |address: u64| Some(address).filter(|&address| address != 0);
        let object = self.object(symbols[frame.routine].object);
        let mut loaded = Frame::new(object, known(frame.address), scopes);
        loaded.entry = known(frame.entry);
        Ok(loaded)
    }

    fn location(&mut self, at: CallSite, function: &Function) -> Location {
        let mut location = Location::new(self.file(at.file), at.line).at_column(at.column);
        let kind = if function.probe.is_some() { Index::Probe } else { Index::Bytecode };
        location.index = at.index.map(kind);
        location
    }

    fn function(&mut self, id: RoutineId) -> Arc<Function> {
        let routine = &self.symbols[id];
        let file = self.file(routine.file);
        Arc::clone(self.functions.entry(id).or_insert_with(|| {
            let line = routine.line.unwrap_or(0);
            let mut function = Function::new(routine.name.to_str()).declared_at(file, line);
            function.probe =
                routine.probe.map(|probe| ProbeDescriptor { guid: probe.guid, hash: probe.hash });
            Arc::new(function)
        }))
    }

    fn file(&mut self, id: FileId) -> Option<Arc<str>> {
        let name = &self.symbols[id];
        let load = || (!name.is_unknown()).then(|| name.to_str().into());
        self.files.entry(id).or_insert_with(load).clone()
    }

    fn object(&mut self, id: ObjectId) -> Option<Arc<Object>> {
        let saved = &self.symbols[id];
        let load = || {
            let mut object = Object::new(saved.path.to_str());
            object.build_id = Some(saved.build_id.clone()).filter(|id| !id.is_empty());
            (!saved.path.is_unknown() || object.build_id.is_some()).then(|| Arc::new(object))
        };
        self.objects.entry(id).or_insert_with(load).clone()
    }
}
