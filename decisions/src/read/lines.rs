//! Streams a log as lines of text.

use std::io::{BufRead, Read};
use std::sync::LazyLock;

use bstr::ByteVec;
use regex::bytes::Regex;

use crate::error::{Error, MAX_RECORD_SIZE};

const ESCAPE: u8 = 0x1b;
/// Lines are read and decoded this many bytes at a time.
const BLOCK_SIZE: u64 = 64 << 10;

/// Build tools often force colour on a compiler whose output they capture.
static COLOUR: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\x1b\[[0-9;]*[mK]").expect("the pattern is valid"));

pub(super) struct Lines<R> {
    reader: R,
    /// Whole lines, of which those before `start` have been given out.
    block: String,
    start: usize,
    number: u64,
}

impl<R: BufRead> Lines<R> {
    pub(super) fn new(reader: R) -> Self {
        Self { reader, block: String::new(), start: 0, number: 0 }
    }

    /// The next line and its number, without colour or trailing white space.
    pub(super) fn next(&mut self) -> Result<Option<(u64, &str)>, Error> {
        if self.start == self.block.len() {
            self.read_block()?;
        }
        let rest = &self.block[self.start..];
        let length = memchr::memchr(b'\n', rest.as_bytes()).map_or(rest.len(), |end| end + 1);
        self.start += length;
        self.number += 1;
        Ok((length > 0).then(|| (self.number, rest[..length].trim_ascii_end())))
    }

    fn read_block(&mut self) -> Result<(), Error> {
        let mut bytes = std::mem::take(&mut self.block).into_bytes();
        bytes.clear();
        self.reader.by_ref().take(BLOCK_SIZE).read_to_end(&mut bytes)?;
        let mut end_of_line = self.reader.by_ref().take(MAX_RECORD_SIZE as u64);
        if end_of_line.read_until(b'\n', &mut bytes)? == MAX_RECORD_SIZE {
            let whole_lines = memchr::memchr_iter(b'\n', &bytes).count() as u64;
            return Err(Error::TooLong { line: self.number + whole_lines + 1 });
        }
        if memchr::memchr(ESCAPE, &bytes).is_some() {
            bytes = COLOUR.replace_all(&bytes, b"").into_owned();
        }
        (self.block, self.start) = (bytes.into_string_lossy(), 0);
        Ok(())
    }
}
