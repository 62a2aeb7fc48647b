//! The frame around every record, and the kinds of record that perf itself adds.

use crate::cursor::Cursor;

pub(crate) const HEADER_SIZE: usize = 8;

pub(crate) const CALLCHAIN_DEFERRED: u32 = 22;
pub(crate) const ATTR: u32 = 64;
pub(crate) const TRACING_DATA: u32 = 66;
pub(crate) const BUILD_ID: u32 = 67;
pub(crate) const FINISHED_ROUND: u32 = 68;
pub(crate) const AUXTRACE: u32 = 71;
pub(crate) const EVENT_UPDATE: u32 = 78;
pub(crate) const FEATURE: u32 = 80;
pub(crate) const COMPRESSED: u32 = 81;
pub(crate) const COMPRESSED2: u32 = 83;

/// No kind of record will have a number this high, so one that does is not a record.
const KIND_LIMIT: u32 = 256;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Record<'a> {
    pub(crate) kind: u32,
    pub(crate) misc: u16,
    pub(crate) body: Cursor<'a>,
}

impl<'a> Record<'a> {
    /// The record at the start of `bytes`, if all of it is there.
    #[inline]
    pub(crate) fn parse(mut bytes: Cursor<'a>) -> Option<Self> {
        let (kind, misc, size) = (bytes.u32()?, bytes.u16()?, bytes.u16()?);
        let body = bytes.take(u64::from(size).checked_sub(HEADER_SIZE as u64)?)?;
        Some(Self { kind, misc, body })
    }

    /// Whether `bytes` cannot be the start of a record, however they go on.
    #[inline]
    pub(crate) fn is_garbage(mut bytes: Cursor<'_>) -> bool {
        let header = (bytes.u32(), bytes.u16(), bytes.u16());
        matches!(header, (Some(kind), _, Some(size))
            if kind == 0 || kind >= KIND_LIMIT || usize::from(size) < HEADER_SIZE)
    }

    #[inline]
    pub(crate) fn size(&self) -> usize {
        HEADER_SIZE + self.body.rest.len()
    }
}
