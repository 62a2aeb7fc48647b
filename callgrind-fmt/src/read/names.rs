//! Resolves the names of objects, files and functions, and the ids that stand for them.

use rustc_hash::{FxHashMap, FxHashSet};

use super::diagnostics::{Malformed, Parsed, Tally};
use super::ids::IdMap;
use crate::syntax::{split_id, split_level};
use crate::{FileId, FunctionId, Name, Object, ObjectId, Routine, Symbols};

/// The most bytes that all names made by `--compress-mangled` may grow to.
const MAX_NESTED_NAME_BYTES: usize = 256 << 20;

/// What follows `fn=`, `cfn=` or `jfn=`.
#[derive(Clone, Copy)]
pub(super) enum FunctionName {
    /// The index of a [`PlainName`], whose object and file come from the lines around it.
    Plain(u32),
    /// A function that the extension has identified.
    Node(FunctionId),
}

/// The name of a function as the file spells it.
enum PlainName {
    /// Nothing has said yet which object and file it is in.
    Unused { name: Name, level: u32 },
    /// What it stood for last time, which spares hashing a long name on each use.
    Used { object: ObjectId, file: FileId, function: FunctionId },
}

/// The symbols so far, and what the file's ids stand for. Ids hold across parts.
#[derive(Default)]
pub(super) struct Names {
    pub(super) symbols: Symbols,
    pub(super) undefined: Tally,
    objects: IdMap<ObjectId>,
    files: IdMap<FileId>,
    functions: IdMap<FunctionName>,
    plain_names: Vec<PlainName>,
    /// Names without ids, so that repeating one allocates nothing.
    spelled_out: FxHashSet<Name>,
    spelled_out_functions: FxHashMap<Box<[u8]>, FunctionName>,
    nested_bytes: usize,
}

impl Names {
    pub(super) fn object(&mut self, text: &[u8], line: u64) -> ObjectId {
        let Some((id, name)) = split_id(text) else {
            let path = self.spelled_out(text);
            return self.symbols.add_object(Object::new(path));
        };
        let mut add = |path| self.symbols.add_object(Object::new(path));
        define_or_find(&mut self.objects, id, name, &mut self.undefined, line, &mut add)
    }

    pub(super) fn file(&mut self, text: &[u8], line: u64) -> FileId {
        let Some((id, name)) = split_id(text) else {
            let path = self.spelled_out(text);
            return self.symbols.add_file(path);
        };
        let mut add = |path| self.symbols.add_file(path);
        define_or_find(&mut self.files, id, name, &mut self.undefined, line, &mut add)
    }

    /// `node` is what an extension comment before this line said the name stands for.
    pub(super) fn function(
        &mut self,
        text: &[u8],
        node: Option<FunctionId>,
        line: u64,
    ) -> Parsed<FunctionName> {
        let (id, name) = split_id(text).map_or((None, text), |(id, name)| (Some(id), name));
        let function = match (node, id, name.trim_ascii_start()) {
            (Some(node), ..) => FunctionName::Node(node),
            (None, None, name) => {
                self.spelled_out_functions.get(name).copied().unwrap_or_else(|| {
                    let function = self.add_plain(name);
                    self.spelled_out_functions.insert(name.into(), function);
                    function
                })
            }
            (None, Some(id), []) => {
                if let Some(function) = self.functions.get(id) {
                    return Ok(function);
                }
                self.undefined.add(line);
                self.add_plain(format!("??? ({id})").as_bytes())
            }
            (None, Some(_), name) => {
                let nested = self.expand_nested(name)?;
                self.add_plain(nested.as_deref().unwrap_or(name))
            }
        };
        if let Some(id) = id {
            self.functions.insert(id, function);
        }
        Ok(function)
    }

    pub(super) fn resolve(
        &mut self,
        name: FunctionName,
        object: ObjectId,
        file: FileId,
    ) -> FunctionId {
        let index = match name {
            FunctionName::Node(function) => return function,
            FunctionName::Plain(index) => index,
        };
        if let PlainName::Used { object: last_object, file: last_file, function } =
            self.plain_names[index as usize]
            && (last_object, last_file) == (object, file)
        {
            return function;
        }
        let (name, level) = self.name_and_level(index);
        let routine = self.symbols.add_routine(Routine::new(object, file, name.clone()));
        let function = self.symbols.add_function(routine, level);
        self.plain_names[index as usize] = PlainName::Used { object, file, function };
        function
    }

    /// The function of the cost lines that come before any `fn=`.
    pub(super) fn unknown_function(&mut self, object: ObjectId, file: FileId) -> FunctionId {
        let routine = self.symbols.add_routine(Routine::new(object, file, Name::unknown()));
        self.symbols.add_function(routine, 1)
    }

    fn add_plain(&mut self, text: &[u8]) -> FunctionName {
        let (name, level) = split_level(text);
        self.plain_names.push(PlainName::Unused { name: name.into(), level });
        // Memory runs out long before there are 2³² names.
        FunctionName::Plain(self.plain_names.len() as u32 - 1)
    }

    fn name_and_level(&self, index: u32) -> (&Name, u32) {
        match &self.plain_names[index as usize] {
            PlainName::Unused { name, level } => (name, *level),
            PlainName::Used { function, .. } => {
                (&self.symbols.routine_of(*function).name, self.symbols[*function].level)
            }
        }
    }

    fn spelled_out(&mut self, text: &[u8]) -> Name {
        let text = if text.is_empty() { b"???" } else { text };
        self.spelled_out.get(text).cloned().unwrap_or_else(|| {
            let name = Name::from(text);
            self.spelled_out.insert(name.clone());
            name
        })
    }

    /// Spells out Valgrind's `(942)'2'(934)`. Gives `None` for any other name.
    fn expand_nested(&mut self, name: &[u8]) -> Parsed<Option<Vec<u8>>> {
        if !name.starts_with(b"(") {
            return Ok(None);
        }
        let mut pieces = Vec::new();
        for piece in name.split(|&byte| byte == b'\'') {
            let known = match split_id(piece) {
                Some((id, [])) => self.functions.get(id),
                _ => None,
            };
            pieces.push(match known {
                Some(FunctionName::Plain(index)) => self.name_and_level(index).0.as_bytes(),
                _ if piece.iter().all(u8::is_ascii_digit) => piece,
                _ => return Ok(None),
            });
        }
        let length = pieces.iter().fold(0usize, |sum, piece| sum.saturating_add(piece.len()));
        let nested_bytes = self.nested_bytes.saturating_add(length);
        if length > super::MAX_LINE_LENGTH {
            return Err(Malformed::NamesTooLarge(super::MAX_LINE_LENGTH).into());
        } else if nested_bytes > MAX_NESTED_NAME_BYTES {
            return Err(Malformed::NamesTooLarge(MAX_NESTED_NAME_BYTES).into());
        }
        let name = pieces.join(&b'\'');
        self.nested_bytes = nested_bytes;
        Ok(Some(name))
    }
}

fn define_or_find<Id: Copy>(
    ids: &mut IdMap<Id>,
    id: u64,
    name: &[u8],
    undefined: &mut Tally,
    line: u64,
    add: &mut dyn FnMut(Name) -> Id,
) -> Id {
    if name.is_empty() {
        if let Some(known) = ids.get(id) {
            return known;
        }
        undefined.add(line);
    }
    let added = add(name.into());
    ids.insert(id, added);
    added
}
