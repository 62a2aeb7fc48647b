//! Cuts one file or pipe into records, and opens the compressed ones.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::rc::Rc;

use zstd::stream::raw::InBuffer;

use super::blocks::{Block, Inflater, Origin, Supply, Usage};
use super::record::{COMPRESSED, COMPRESSED2, Record, TRACING_DATA};
use crate::cursor::{Cursor, Endian};
use crate::limits::{self, MAX_EXPANSION, MAX_TRACING_DATA};
use crate::{Error, Warning};

/// Blocks of a mapped file that have to wait are made non-resident past this total.
const MOST_RESIDENT: usize = 48 << 20;

/// Takes the records in the order of the input.
pub(crate) trait Visitor {
    fn record(
        &mut self,
        record: &Record<'_>,
        block: &Rc<Block>,
        position: usize,
    ) -> Result<(), Error>;

    /// Called between blocks, with the memory that they all hold.
    fn pause(&mut self, _usage: &Usage) -> Result<(), Error> {
        Ok(())
    }
}

/// A recording has one part, unless it was made with `--threads`.
pub(crate) struct Part<'a> {
    supply: Supply<'a>,
    endian: Endian,
    path: Option<PathBuf>,
    /// The offset of the first byte that is not in a whole record, and the bytes from there on.
    offset: u64,
    unused: Vec<u8>,
    inflater: Option<Inflater>,
    flaw: Option<&'static str>,
}

/// How far a block could be read: to a record that it does not hold all of, or to damage.
type Scanned = ControlFlow<usize, usize>;

impl<'a> Part<'a> {
    pub(crate) fn new(supply: Supply<'a>, endian: Endian, offset: u64) -> Self {
        Self { supply, endian, path: None, offset, unused: Vec::new(), inflater: None, flaw: None }
    }

    pub(crate) fn named(self, path: PathBuf) -> Self {
        Self { path: Some(path), ..self }
    }

    pub(crate) fn with_flaw(self, flaw: Option<&'static str>) -> Self {
        Self { flaw, ..self }
    }

    pub(crate) fn offset(&self) -> u64 {
        self.offset
    }

    /// Visits the records of the next block. Gives false at the end.
    pub(crate) fn advance(
        &mut self,
        usage: &Rc<Usage>,
        visitor: &mut impl Visitor,
    ) -> Result<bool, Error> {
        let Some(bytes) = self.supply.next(&self.unused)? else {
            let inflated = self.inflater.as_ref().map_or(0, |inflater| inflater.unused.len());
            if self.unused.len() + inflated > 0 {
                self.flaw.get_or_insert("is cut off");
            }
            return Ok(false);
        };
        let block = Block::new(bytes, Origin::At(self.offset), usage);
        let scanned = self.scan(&block, usage, visitor)?;
        let (ControlFlow::Continue(used) | ControlFlow::Break(used)) = scanned;
        self.offset += used as u64;
        self.unused = block.bytes()[used..].to_vec();
        if scanned.is_break() {
            self.flaw = Some("is damaged");
        }
        if usage.mapped.get() > MOST_RESIDENT {
            block.evict();
        }
        visitor.pause(usage)?;
        Ok(scanned.is_continue())
    }

    fn scan(
        &mut self,
        block: &Rc<Block>,
        usage: &Rc<Usage>,
        visitor: &mut impl Visitor,
    ) -> Result<Scanned, Error> {
        split(block, self.endian, |record, position| match record.kind {
            COMPRESSED | COMPRESSED2 => {
                self.inflate(record, block.offset_of(position), usage, visitor)
            }
            _ => visitor.record(record, block, position).map(|()| true),
        })
    }

    /// Visits the records within a compressed one. Gives false if it is damaged.
    fn inflate(
        &mut self,
        record: &Record<'_>,
        offset: u64,
        usage: &Rc<Usage>,
        visitor: &mut impl Visitor,
    ) -> Result<bool, Error> {
        let mut body = record.body;
        let data = match record.kind {
            COMPRESSED => Some(body),
            _ => body.u64().and_then(|size| body.take(size)),
        };
        let Some(data) = data else { return Ok(false) };
        let inflater = match &mut self.inflater {
            Some(inflater) => inflater,
            empty => empty.insert(Inflater::new()?),
        };
        let (mut input, mut expansion) = (InBuffer::around(data.rest), 0);
        loop {
            let block = match inflater.next(&mut input) {
                Ok(Some(bytes)) => Block::new(bytes, Origin::CompressedAt(offset), usage),
                other => return Ok(other.is_ok()),
            };
            let scanned = split(&block, self.endian, |record, position| {
                let is_nested = matches!(record.kind, COMPRESSED | COMPRESSED2 | TRACING_DATA);
                visitor.record(record, &block, position).map(|()| !is_nested)
            })?;
            let ControlFlow::Continue(used) = scanned else { return Ok(false) };
            expansion += used;
            limits::check("the decompressed size of a record", expansion, MAX_EXPANSION)?;
            inflater.unused = block.bytes()[used..].to_vec();
            visitor.pause(usage)?;
        }
    }

    /// Says where the part ended, if that was not its proper end.
    pub(crate) fn warning(&self) -> Option<Warning> {
        self.flaw.map(|cause| Warning::CutOff {
            offset: self.offset,
            part: self.path.clone(),
            cause,
        })
    }
}

/// Gives `visit` each whole record and its position, until it answers that one is damaged.
#[inline]
fn split(
    block: &Block,
    endian: Endian,
    mut visit: impl FnMut(&Record<'_>, usize) -> Result<bool, Error>,
) -> Result<Scanned, Error> {
    let bytes = block.bytes();
    let mut position = 0;
    loop {
        let rest = Cursor::new(&bytes[position..], endian);
        if Record::is_garbage(rest) {
            return Ok(ControlFlow::Break(position));
        }
        let Some(mut record) = Record::parse(rest) else { break };
        let mut size = record.size();
        if record.kind == TRACING_DATA {
            // The data follows the record, which holds only its size.
            let length = record.body.u32().unwrap_or(0);
            limits::check("the size of the tracing data", length as usize, MAX_TRACING_DATA)?;
            let Some(data) = rest.at(size as u64).and_then(|mut after| after.take(length.into()))
            else {
                break;
            };
            record.body = data;
            size += length as usize;
        }
        if !visit(&record, position)? {
            return Ok(ControlFlow::Break(position));
        }
        position += size;
    }
    Ok(ControlFlow::Continue(position))
}
