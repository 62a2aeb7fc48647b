//! Streams a log as lines of text without colour.

use std::io::Read;
use std::sync::LazyLock;

use inlinegrind_text::{LineError, LineFeeds};
use regex::Regex;

use crate::error::Error;
use crate::limits::MAX_RECORD_SIZE;

const ESCAPE: u8 = 0x1b;

/// Build tools often force colour on a compiler whose output they capture.
static COLOUR: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\x1b\[[0-9;]*[mK]").expect("the pattern is valid"));

/// Checks UTF-8 and looks for colour a block at a time, which is much faster than line by line.
pub(super) struct TextLines<R> {
    blocks: inlinegrind_text::Lines<LineFeeds<R>>,
    /// Whole lines, of which those before `start` have been handed out.
    block: String,
    start: usize,
    number: u64,
}

impl<R: Read> TextLines<R> {
    pub(super) fn new(reader: R) -> Self {
        let blocks = inlinegrind_text::Lines::new(LineFeeds::new(reader), MAX_RECORD_SIZE);
        Self { blocks, block: String::new(), start: 0, number: 0 }
    }

    /// Returns the next line with its number. The line has no trailing white space.
    pub(super) fn next(&mut self) -> Result<Option<(u64, &str)>, Error> {
        if self.start == self.block.len() {
            self.read_block()?;
        }
        let rest = &self.block[self.start..];
        if rest.is_empty() {
            return Ok(None);
        }
        let length = memchr::memchr(b'\n', rest.as_bytes()).map_or(rest.len(), |end| end + 1);
        self.start += length;
        self.number += 1;
        Ok(Some((self.number, rest[..length].trim_ascii_end())))
    }

    /// Whether the log ended in the middle of a compressed stream.
    pub(super) fn is_truncated(&self) -> bool {
        self.blocks.is_truncated()
    }

    fn read_block(&mut self) -> Result<(), Error> {
        let bytes = match self.blocks.next_block() {
            Ok(block) => block.unwrap_or_default(),
            Err(LineError::Io(error)) => return Err(Error::Io(error)),
            Err(LineError::TooLong { .. }) => return Err(Error::TooLong { line: self.number + 1 }),
        };
        let text = bstr::ByteSlice::to_str_lossy(bytes);
        self.block.clear();
        self.start = 0;
        if memchr::memchr(ESCAPE, bytes).is_some() {
            self.block.push_str(&COLOUR.replace_all(&text, ""));
        } else {
            self.block.push_str(&text);
        }
        Ok(())
    }
}
