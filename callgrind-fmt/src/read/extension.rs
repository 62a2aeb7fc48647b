//! Reads the comment lines that say what the format cannot. `docs/format.md` specifies them.

use bstr::ByteSlice;
use rustc_hash::FxHashMap;

use super::cursor::Cursor;
use super::diagnostics::{Malformed, Parsed, Warning};
use crate::syntax::EXTENSION_VERSION;
use crate::{
    CallSite, FileId, FunctionId, Inlined, Object, ObjectId, Probe, Routine, RoutineId, Symbols,
};

/// The declarations so far, and what has been said about the lines to come.
#[derive(Default)]
pub(super) struct Extension {
    is_active: bool,
    objects: FxHashMap<u64, ObjectId>,
    files: FxHashMap<u64, FileId>,
    routines: FxHashMap<u64, RoutineId>,
    /// By id, the length of each routine's inline chain, as far as that has been asked for.
    chain_lengths: Vec<usize>,
    /// The function that the next name stands for.
    pub(super) node: Option<FunctionId>,
    /// The column of the next call.
    pub(super) column: u32,
    /// The `event=value` words for the next cost line.
    pub(super) values: Vec<u8>,
}

impl Extension {
    /// Whether a version line has said that comments are extension comments.
    pub(super) fn is_active(&self) -> bool {
        self.is_active
    }

    /// The routine that the file has declared with this id.
    pub(super) fn routine_id(&self, id: u64) -> Parsed<RoutineId> {
        find(&self.routines, "routine", id)
    }

    /// The source file that the file has declared with this id.
    pub(super) fn file_id(&self, id: u64) -> Parsed<FileId> {
        find(&self.files, "file", id)
    }

    /// The number of functions in the inline chain that ends in `routine`.
    pub(super) fn chain_length(&mut self, symbols: &Symbols, routine: RoutineId) -> usize {
        let lengths = &mut self.chain_lengths;
        while lengths.len() <= routine.index() {
            let inlined = symbols[RoutineId(lengths.len() as u32)].inlined;
            lengths.push(1 + inlined.map_or(0, |inlined| lengths[inlined.parent.index()]));
        }
        lengths[routine.index()]
    }

    /// Takes in a keyword and what follows it. Unknown keywords and keys are left for later versions.
    pub(super) fn comment(
        &mut self,
        keyword: &[u8],
        rest: &[u8],
        symbols: &mut Symbols,
        line: u64,
    ) -> Parsed<Option<Warning>> {
        match keyword {
            b"inlinegrind" => {
                let Ok(version) = number(rest) else { return Ok(None) };
                let chain_lengths = std::mem::take(&mut self.chain_lengths);
                let is_active = version == EXTENSION_VERSION;
                *self = Self { is_active, chain_lengths, ..Self::default() };
                return Ok((!self.is_active).then_some(Warning::ExtensionVersion { line, version }));
            }
            _ if !self.is_active => {}
            b"object" => {
                let fields = Fields::parse(rest)?;
                let build_id = fields.get("build").map(hex_bytes).transpose()?.unwrap_or_default();
                let object = Object { build_id, ..Object::new(fields.name()?) };
                self.objects.insert(fields.id, symbols.add_object(object));
            }
            b"file" => {
                let fields = Fields::parse(rest)?;
                self.files.insert(fields.id, symbols.add_file(fields.name()?));
            }
            b"routine" => {
                let fields = Fields::parse(rest)?;
                let routine = self.routine(&fields)?;
                self.routines.insert(fields.id, symbols.add_routine(routine));
            }
            b"node" => {
                let fields = Fields::parse(rest)?;
                let routine = find(&self.routines, "routine", fields.id)?;
                self.node =
                    Some(symbols.add_function(routine, fields.number("level")?.unwrap_or(1)));
            }
            b"column" => self.column = number(rest)?,
            b"values" => rest.clone_into(&mut self.values),
            _ => {}
        }
        Ok(None)
    }

    fn routine(&self, fields: &Fields<'_>) -> Parsed<Routine> {
        let required = |key, what| fields.get(key).ok_or(Malformed::Missing(what));
        let object = find(&self.objects, "object", number(required("object", "`object=`")?)?)?;
        let file = find(&self.files, "file", number(required("file", "`file=`")?)?)?;
        let mut routine = Routine::new(object, file, fields.name()?);
        routine.line = fields.number("line")?;
        let hash = fields.number("hash")?;
        routine.probe = fields.number("guid")?.map(|guid| Probe { guid, hash });
        if let Some(parent) = fields.number("parent")? {
            let mut numbers = required("site", "`site=`")?.splitn_str(3, ":");
            let mut next = || numbers.next().unwrap_or_default();
            let file = find(&self.files, "file", number(next())?)?;
            let mut site = CallSite::new(file, number(next())?, number(next())?);
            site.index = fields.number("index")?;
            routine.inlined =
                Some(Inlined { parent: find(&self.routines, "routine", parent)?, site });
        }
        Ok(routine)
    }
}

/// `ID key=value ... name=the rest of the line`.
struct Fields<'a> {
    id: u64,
    pairs: &'a [u8],
    name: Option<&'a [u8]>,
}

impl<'a> Fields<'a> {
    fn parse(text: &'a [u8]) -> Parsed<Self> {
        let (id, rest) = split_word(text);
        let (pairs, name) =
            rest.split_once_str("name=").map_or((rest, None), |(p, n)| (p, Some(n)));
        Ok(Self { id: number(id)?, pairs, name })
    }

    fn get(&self, key: &str) -> Option<&'a [u8]> {
        let mut words = self.pairs.split(u8::is_ascii_whitespace);
        words.find_map(|word| word.strip_prefix(key.as_bytes())?.strip_prefix(b"="))
    }

    fn number<T: TryFrom<u64>>(&self, key: &str) -> Parsed<Option<T>> {
        self.get(key).map(number).transpose()
    }

    fn name(&self) -> Parsed<&'a [u8]> {
        Ok(self.name.ok_or(Malformed::Missing("`name=`"))?)
    }
}

pub(super) fn split_word(text: &[u8]) -> (&[u8], &[u8]) {
    let text = text.trim_ascii_start();
    let (word, rest) = text.split_at(text.find_byteset(" \t").unwrap_or(text.len()));
    (word, rest.trim_ascii_start())
}

pub(super) fn number<T: TryFrom<u64>>(text: &[u8]) -> Parsed<T> {
    Cursor(text).field("a number")
}

fn find<Id: Copy>(ids: &FxHashMap<u64, Id>, kind: &'static str, id: u64) -> Parsed<Id> {
    Ok(*ids.get(&id).ok_or(Malformed::Undeclared { kind, id })?)
}

fn hex_bytes(digits: &[u8]) -> Parsed<Vec<u8>> {
    hex::decode(digits).map_err(|_| Cursor(digits).unexpected("a hexadecimal build id"))
}
