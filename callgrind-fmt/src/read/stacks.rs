//! Reads the stack table of a part. `docs/format.md` specifies its lines.
//!
//! Ids count up from 1 and must be declared before they are used, so the tree cannot hold a loop.

use bstr::ByteSlice;
use percent_encoding::percent_decode;

use super::cursor::Cursor;
use super::diagnostics::{Malformed, Parsed};
use super::extension::{Extension, number};
use crate::stack_table::{FrameId, Labels, LabelsId, Row, SavedFrame, StackId, StackTable};
use crate::{Aggregate, CallSite, Error, Events, Overflow, Symbols};

/// The keywords of the lines that make up a table.
pub(super) fn is_table_keyword(keyword: &[u8]) -> bool {
    matches!(keyword, b"row" | b"stack" | b"frame" | b"labels" | b"weight")
}

/// A table as far as it has been read.
pub(super) struct StackReader {
    pub(super) table: StackTable,
    events: Events,
    /// By the file's id less 1, each frame and the number of functions in it.
    frames: Vec<(FrameId, usize)>,
    /// By the file's id, each stack and the number of functions in it.
    stacks: Vec<(StackId, usize)>,
    /// By the file's id less 1.
    labels: Vec<LabelsId>,
    /// The number of functions in the frames of all nodes of the tree.
    functions: usize,
    /// The values of one sample, for the cells that give none.
    weight: Option<Vec<i64>>,
    values: Vec<i64>,
}

impl StackReader {
    pub(super) fn new(events: &Events, slice_width: u64) -> Result<Self, Overflow> {
        let mut table = StackTable::with_events(events.clone());
        table.widen_slices(slice_width)?;
        Ok(Self {
            table,
            events: events.clone(),
            frames: Vec::new(),
            stacks: vec![(StackId::EMPTY, 0)],
            labels: Vec::new(),
            functions: 0,
            weight: None,
            values: Vec::new(),
        })
    }

    /// Takes in what follows one of the table's keywords.
    pub(super) fn line(
        &mut self,
        keyword: &[u8],
        text: &[u8],
        declarations: &mut Extension,
        symbols: &Symbols,
    ) -> Parsed<()> {
        let cursor = Cursor(text);
        match keyword {
            b"row" => self.row(cursor),
            b"stack" => self.stack(cursor),
            b"frame" => self.frame(cursor, declarations, symbols),
            b"labels" => self.labels(cursor),
            _ => {
                self.read_values(words(text))?;
                self.weight = Some(self.values.clone());
                Ok(())
            }
        }
    }

    fn labels(&mut self, mut cursor: Cursor<'_>) -> Parsed<()> {
        next_id(&mut cursor, "labels", self.labels.len() + 1)?;
        let mut labels = Labels::default();
        for (key, value) in pairs(cursor.0) {
            let id = || Cursor(value).value(Aggregate::Sum);
            match key {
                b"pid" => labels.process.get_or_insert_default().id = Some(id()?),
                b"process" => labels.process.get_or_insert_default().name = unescape(value),
                b"tid" => labels.thread.get_or_insert_default().id = Some(id()?),
                b"thread" => labels.thread.get_or_insert_default().name = unescape(value),
                b"sampled" => labels.sampled = Some(unescape(value)),
                _ => {
                    let key = key.strip_prefix(b"label:");
                    labels.pairs.extend(key.map(|key| (unescape(key), unescape(value))));
                }
            }
        }
        self.labels.push(self.table.add_labels(labels));
        Ok(())
    }

    fn frame(
        &mut self,
        mut cursor: Cursor<'_>,
        declarations: &mut Extension,
        symbols: &Symbols,
    ) -> Parsed<()> {
        next_id(&mut cursor, "frame", self.frames.len() + 1)?;
        let routine = declarations.routine_id(cursor.field("the id of a routine")?)?;
        let address = cursor.field("an address")?;
        let line = cursor.field("a line number")?;
        let column = cursor.field("a column")?;
        let at = CallSite::new(symbols[routine].file, line, column);
        let mut frame = SavedFrame { address, ..SavedFrame::new(routine, at) };
        for (key, value) in pairs(cursor.0) {
            match key {
                b"entry" => frame.entry = number(value)?,
                b"file" => frame.at.file = declarations.file_id(number(value)?)?,
                b"index" => frame.at.index = Some(number(value)?),
                _ => {}
            }
        }
        let functions = declarations.chain_length(symbols, routine);
        self.frames.push((self.table.push_frame(frame), functions));
        Ok(())
    }

    fn stack(&mut self, mut cursor: Cursor<'_>) -> Parsed<()> {
        next_id(&mut cursor, "stack", self.stacks.len())?;
        let (mut stack, mut depth) = declared(&mut cursor, "stack", &self.stacks, 0)?;
        loop {
            let (frame, functions) = declared(&mut cursor, "frame", &self.frames, 1)?;
            depth += functions;
            self.functions += functions;
            if depth > StackTable::MAX_DEPTH {
                return Err(Malformed::StackTooDeep.into());
            }
            if self.functions > StackTable::MAX_FUNCTIONS {
                return Err(Error::TooManyStacks.into());
            }
            stack = self.table.tree_mut().push(stack, frame);
            self.stacks.push((stack, depth));
            if cursor.at_line_end() {
                return Ok(());
            }
        }
    }

    fn row(&mut self, mut cursor: Cursor<'_>) -> Parsed<()> {
        let (stack, _) = declared(&mut cursor, "stack", &self.stacks, 0)?;
        let labels = declared(&mut cursor, "labels", &self.labels, 1)?;
        for cell in words(cursor.0) {
            let mut fields = cell.splitn(3, |&byte| byte == b':');
            let slice = fields.next().filter(|slice| *slice != b".").map(number).transpose()?;
            let samples = fields.next().map(number).transpose()?.unwrap_or(1);
            if slice.is_some_and(|slice| {
                self.table.next_slice_width().checked_mul(u64::from(slice)).is_none()
            }) {
                return Err(Cursor(cell).unexpected("a slice within 2^64 nanoseconds"));
            }
            match fields.next() {
                Some(values) => self.read_values(values.split(|&byte| byte == b','))?,
                None => self.scale_weight(samples)?,
            }
            // The file gives the values of its formulas too, since a row may combine many samples.
            self.events.derive_stored(&mut self.values, |_| true)?;
            self.table.push_row(Row { stack, labels, slice, samples }, &self.values);
        }
        Ok(())
    }

    fn read_values<'a>(&mut self, words: impl Iterator<Item = &'a [u8]>) -> Parsed<()> {
        self.values.clear();
        for word in words {
            let event = self.events.get(self.values.len());
            let event = event.ok_or(Malformed::TooManyValues(self.events.len()))?;
            self.values.push(Cursor(word).value(event.aggregate)?);
        }
        Ok(())
    }

    fn scale_weight(&mut self, samples: u64) -> Parsed<()> {
        let weight = self.weight.as_ref().ok_or(Malformed::Missing("the values of a row"))?;
        self.values.clear();
        for &value in weight {
            let scaled = i64::try_from(i128::from(value) * i128::from(samples));
            self.values.push(scaled.ok().filter(|&value| value != i64::MIN).ok_or(Overflow)?);
        }
        Ok(())
    }
}

/// Reads the id that a line declares, which must be `expected`.
fn next_id(cursor: &mut Cursor<'_>, kind: &'static str, expected: usize) -> Parsed<()> {
    let found: u64 = cursor.field("an id")?;
    let expected = expected as u64;
    if found != expected {
        return Err(Malformed::IdOutOfOrder { kind, expected, found }.into());
    }
    Ok(())
}

/// Reads an id and looks it up among `items`, whose ids start at `first`.
fn declared<T: Copy>(
    cursor: &mut Cursor<'_>,
    kind: &'static str,
    items: &[T],
    first: u64,
) -> Parsed<T> {
    let id: u64 = cursor.field("an id")?;
    let item = id.checked_sub(first).and_then(|index| items.get(usize::try_from(index).ok()?));
    Ok(*item.ok_or(Malformed::Undeclared { kind, id })?)
}

fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}

fn pairs(text: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    words(text).filter_map(|word| word.split_once_str("="))
}

fn unescape(text: &[u8]) -> String {
    percent_decode(text).decode_utf8_lossy().into_owned()
}
