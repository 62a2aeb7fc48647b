//! Gives the scopes of frames their ids in a callgrind profile.

use std::ptr;
use std::sync::Arc;

use callgrind_fmt::{
    CallSite, FileId, Inlined, Name, ObjectId, Position, Probe, Routine, RoutineId, Symbols,
};
use rustc_hash::FxHashMap;

use crate::{Function, Index, Object, Scope};

/// Stands for a function whether it is real or inlined: its object, declaring file and name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Identity(pub usize);

/// One scope of a frame, in a profile's terms.
#[derive(Clone, Copy, Debug)]
pub struct InternedScope {
    /// The real function or the inlined copy.
    pub routine: RoutineId,
    /// What all copies of the function share.
    pub identity: Identity,
    /// Where in the routine execution stands.
    pub at: CallSite,
    /// The address, or else the bytecode index, or else 0.
    pub instr: u64,
    /// The line that declares the routine.
    pub first_line: u32,
}

impl InternedScope {
    /// The instruction and the line.
    pub fn position(&self) -> Position {
        Position::new(self.instr, self.at.line)
    }
}

/// Turns scopes into [`InternedScope`]s.
///
/// Names are long and frames share them, so each is looked up by its address before its text.
/// The borrow for `'a` keeps those addresses from being reused.
#[derive(Default)]
pub struct Interner<'a> {
    files: FxHashMap<Option<*const u8>, FileId>,
    functions: FxHashMap<(ObjectId, *const Function), (Routine, Identity)>,
    identities: FxHashMap<(ObjectId, FileId, &'a str), Identity>,
}

impl<'a> Interner<'a> {
    /// How many identities there are.
    pub fn identities(&self) -> usize {
        self.identities.len()
    }

    /// Appends a step for each of `scopes`, which lie at `address` in `object`. A `host` stands in
    /// for the routine of the first.
    pub fn add_scopes(
        &mut self,
        symbols: &mut Symbols,
        (object, address): (ObjectId, Option<u64>),
        scopes: &'a [Scope],
        mut host: Option<RoutineId>,
        steps: &mut Vec<InternedScope>,
    ) {
        let mut inlined = None;
        for Scope { function, location } in scopes {
            let (mut routine, identity) = self.real(symbols, object, function);
            routine.inlined = inlined;
            let routine = host.take().unwrap_or_else(|| symbols.add_routine(routine));
            let file = self.file(symbols, location.file.as_ref().or(function.file.as_ref()));
            let mut at = CallSite::new(file, location.line, location.column);
            at.index = location.index.map(|(Index::Bytecode(index) | Index::Probe(index))| index);
            let instr = match (address, location.index) {
                (None, Some(Index::Bytecode(index))) => index.into(),
                _ => address.unwrap_or(0),
            };
            steps.push(InternedScope { routine, identity, at, instr, first_line: function.line });
            inlined = Some(Inlined { parent: routine, site: at });
        }
    }

    /// `function` as a real routine, whose name all its inlined copies share.
    fn real(
        &mut self,
        symbols: &mut Symbols,
        object: ObjectId,
        function: &'a Function,
    ) -> (Routine, Identity) {
        let key = (object, ptr::from_ref(function));
        if let Some(known) = self.functions.get(&key) {
            return known.clone();
        }
        let file = self.file(symbols, function.file.as_ref());
        let next = Identity(self.identities.len());
        let identity = *self.identities.entry((object, file, &function.name)).or_insert(next);
        self.functions.entry(key).or_insert((routine_of(function, object, file), identity)).clone()
    }

    fn file(&mut self, symbols: &mut Symbols, file: Option<&'a Arc<str>>) -> FileId {
        let add = || symbols.add_file(file.map_or("", |file| file));
        *self.files.entry(file.map(|file| file.as_ptr())).or_insert_with(add)
    }
}

/// `function` as a real routine.
pub fn routine_of(function: &Function, object: ObjectId, file: FileId) -> Routine {
    let mut routine = Routine::new(object, file, function.name.as_str());
    routine.line = Some(function.line).filter(|&line| line != 0);
    routine.probe = function.probe.map(|probe| Probe { guid: probe.guid, hash: probe.hash });
    routine
}

/// Returns the id of `object`, or of the unknown object.
pub fn add_object(symbols: &mut Symbols, object: Option<&Object>) -> ObjectId {
    let path = object.map_or_else(Name::unknown, |object| object.path.as_str().into());
    let mut added = callgrind_fmt::Object::new(path);
    added.build_id = object.and_then(|object| object.build_id.clone()).unwrap_or_default();
    symbols.add_object(added)
}
