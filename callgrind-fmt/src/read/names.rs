//! Resolves the names of objects, files and functions, and the ids that stand for them.

use rustc_hash::{FxHashMap, FxHashSet};

use super::diagnostics::{Malformed, Parsed, Tally};
use crate::syntax::{split_id, split_level};
use crate::{FileId, FunctionId, Name, Object, ObjectId, Routine, Symbols};

/// The most bytes that all names made by `--compress-mangled` may grow to.
const MAX_NESTED_NAME_BYTES: usize = 1 << 30;

/// What follows `fn=`, `cfn=` or `jfn=`.
#[derive(Clone)]
pub(super) enum FunctionName {
    /// A name, whose object and file come from the lines around it.
    Plain { name: Name, level: u32 },
    /// A function that the extension has identified.
    Node(FunctionId),
}

/// The symbols so far, and what the file's ids stand for. Ids hold across parts.
#[derive(Default)]
pub(super) struct Names {
    pub(super) symbols: Symbols,
    pub(super) undefined: Tally,
    objects: FxHashMap<u64, ObjectId>,
    files: FxHashMap<u64, FileId>,
    functions: FxHashMap<u64, FunctionName>,
    /// Names without ids, so that repeating one allocates nothing.
    spelled_out: FxHashSet<Name>,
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
                let (name, level) = split_level(name);
                FunctionName::Plain { name: self.spelled_out(name), level }
            }
            (None, Some(id), []) => {
                if let Some(function) = self.functions.get(&id) {
                    return Ok(function.clone());
                }
                self.undefined.add(line);
                FunctionName::Plain { name: format!("??? ({id})").into(), level: 1 }
            }
            (None, Some(_), name) => {
                let nested = self.expand_nested(name)?;
                let (name, level) = split_level(nested.as_deref().unwrap_or(name));
                FunctionName::Plain { name: name.into(), level }
            }
        };
        if let Some(id) = id {
            self.functions.insert(id, function.clone());
        }
        Ok(function)
    }

    pub(super) fn resolve(
        &mut self,
        name: FunctionName,
        object: ObjectId,
        file: FileId,
    ) -> FunctionId {
        match name {
            FunctionName::Node(function) => function,
            FunctionName::Plain { name, level } => {
                let routine = self.symbols.add_routine(Routine::new(object, file, name));
                self.symbols.add_function(routine, level)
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
                Some((id, [])) => self.functions.get(&id),
                _ => None,
            };
            pieces.push(match known {
                Some(FunctionName::Plain { name, .. }) => name.as_bytes(),
                _ if piece.iter().all(u8::is_ascii_digit) => piece,
                _ => return Ok(None),
            });
        }
        let length = pieces.iter().fold(0usize, |sum, piece| sum.saturating_add(piece.len()));
        self.nested_bytes = self.nested_bytes.saturating_add(length);
        if length > super::MAX_LINE_LENGTH {
            return Err(Malformed::NamesTooLarge(super::MAX_LINE_LENGTH).into());
        } else if self.nested_bytes > MAX_NESTED_NAME_BYTES {
            return Err(Malformed::NamesTooLarge(MAX_NESTED_NAME_BYTES).into());
        }
        Ok(Some(pieces.join(&b'\'')))
    }
}

fn define_or_find<Id: Copy>(
    ids: &mut FxHashMap<u64, Id>,
    id: u64,
    name: &[u8],
    undefined: &mut Tally,
    line: u64,
    add: &mut dyn FnMut(Name) -> Id,
) -> Id {
    if name.is_empty() {
        if let Some(&known) = ids.get(&id) {
            return known;
        }
        undefined.add(line);
    }
    let added = add(name.into());
    ids.insert(id, added);
    added
}
