//! Makes stacks of the stack tables of a callgrind profile.

use std::mem;
use std::sync::Arc;

use callgrind_fmt::stack_table::{self as table, StackTable};
use callgrind_fmt::{
    Aggregate, CallSite, FileId, ObjectId, Overflow, Part, Profile, RoutineId, Symbols,
};
use rustc_hash::FxHashMap;

use crate::frame::{Frame, Function, Index, Location, Object, ProbeDescriptor, Scope};
use crate::header::says_folded;
use crate::rows::{LabelsId, RowKey};
use crate::stacks::{FrameId, Stacks};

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
    /// The stacks would not fit in memory one by one.
    #[error(
        "the stacks hold more than the limit of 2^28 frames, or the frames more than 2^24 functions"
    )]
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
        let tables = || profile.parts().iter().filter_map(|part| Some((part, part.stacks()?)));
        if tables().map(|(_, table)| frames_in_all_stacks(table)).sum::<usize>()
            > StackTable::MAX_FUNCTIONS
        {
            return Err(LoadError::TooLarge);
        }
        let (ratios, stored): (Vec<_>, Vec<_>) = (0..profile.events().len())
            .partition(|&at| profile.events()[at].aggregate == Aggregate::Ratio);
        let events =
            |indexes: &[usize]| indexes.iter().map(|&at| profile.events()[at].clone()).collect();

        let mut stacks = Self::new(events(&stored));
        stacks.derived = events(&ratios);
        stacks.widen_slices(
            tables().filter_map(|(_, table)| table.slice_width()).max().unwrap_or(1),
        )?;
        let mut loader = Loader::new(profile.symbols(), stacks, stored);
        for (part, table) in tables() {
            loader.add_part(part, table)?;
        }

        let mut stacks = loader.stacks;
        let command = &stacks.parts[0].command;
        let is_shared = stacks.parts.iter().all(|header| header.command == *command);
        stacks.command = command.as_ref().filter(|_| is_shared).map(ToString::to_string);
        stacks.caveats = profile.caveats();
        stacks.is_folded = stacks.parts.iter().any(says_folded);
        Ok(stacks)
    }
}

/// Returns how many frames the stacks that have rows hold, once each is spelled out by itself.
fn frames_in_all_stacks(table: &StackTable) -> usize {
    let mut depths = vec![0; table.stack_count()];
    for (stack, parent, _) in table.stacks() {
        depths[stack.index()] = depths[parent.index()] + 1;
    }
    table.rows().map(|(row, _)| mem::take(&mut depths[row.stack.index()])).sum()
}

struct Loader<'a> {
    symbols: &'a Symbols,
    stacks: Stacks,
    /// The index in the profile of each event of the stacks.
    events: Vec<usize>,
    frames: FxHashMap<table::SavedFrame, FrameId>,
    objects: FxHashMap<ObjectId, Option<Arc<Object>>>,
    files: FxHashMap<FileId, Option<Arc<str>>>,
    functions: FxHashMap<RoutineId, Arc<Function>>,
    /// The number of scopes in all frames.
    scope_count: usize,
}

impl<'a> Loader<'a> {
    fn new(symbols: &'a Symbols, stacks: Stacks, events: Vec<usize>) -> Self {
        Self {
            symbols,
            stacks,
            events,
            frames: FxHashMap::default(),
            objects: FxHashMap::default(),
            files: FxHashMap::default(),
            functions: FxHashMap::default(),
            scope_count: 0,
        }
    }

    fn add_part(&mut self, part: &Part, table: &StackTable) -> Result<(), LoadError> {
        let part_index = self.stacks.parts.len() as u32;
        let mut header = part.header().clone();
        header.call_counts = Some(part.call_counts());
        // The stacks may be cut down, and a stated summary would then be wrong.
        header.summary = None;
        self.stacks.parts.push(header);

        let frames: Vec<FrameId> =
            table.frames().map(|frame| self.frame(frame)).collect::<Result<_, _>>()?;
        let labels: Vec<LabelsId> =
            table.label_sets().map(|labels| self.stacks.add_labels(labels.clone())).collect();
        let doublings =
            self.stacks.rows.slicer.width().ilog2() - table.slice_width().map_or(0, u64::ilog2);

        // Rows are sorted by stack, so each stack is spelled out once.
        let mut previous = None;
        let mut values = Vec::new();
        for (row, row_values) in table.rows() {
            let stack = match previous {
                Some((known, stack)) if known == row.stack => stack,
                _ => {
                    let innermost_first = table.frames_of(row.stack);
                    let mut stack: Vec<_> = innermost_first.map(|id| frames[id.index()]).collect();
                    stack.reverse();
                    self.stacks.add_stack(&stack)
                }
            };
            previous = Some((row.stack, stack));
            let key = RowKey {
                stack,
                labels: labels[row.labels.index()],
                slice: row.slice.map(|slice| slice.checked_shr(doublings).unwrap_or(0)),
                part: part_index,
            };
            values.clear();
            values.extend(self.events.iter().map(|&event| row_values.get(event)));
            self.stacks.insert(key, row.samples, &values)?;
        }
        Ok(())
    }

    fn frame(&mut self, frame: &table::SavedFrame) -> Result<FrameId, LoadError> {
        if let Some(&known) = self.frames.get(frame) {
            return Ok(known);
        }
        let symbols = self.symbols;
        let mut scopes = Vec::new();
        let mut at = frame.at;
        for routine in symbols.inline_chain(frame.routine) {
            let function = self.function(routine);
            let location = self.location(at, &function);
            scopes.push(Scope { function, location });
            at = symbols[routine].inlined.map_or(at, |inlined| inlined.site);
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
        let id = self.stacks.add_frame(loaded);
        self.frames.insert(*frame, id);
        Ok(id)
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
