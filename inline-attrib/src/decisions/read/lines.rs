//! Streams a log as lines of text.

use std::borrow::Cow;
use std::io::{BufRead, Read};
use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::bytes::Regex;

use crate::decisions::error::{Error, MAX_RECORD_SIZE};

const ESCAPE: u8 = 0x1b;

/// Build tools often force colour on a compiler whose output they capture.
static COLOUR: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\x1b\[[0-9;]*[mK]").expect("the pattern is valid"));

pub(super) struct Lines<R> {
    reader: R,
    buffer: Vec<u8>,
    number: u64,
}

impl<R: BufRead> Lines<R> {
    pub(super) fn new(reader: R) -> Self {
        Self { reader, buffer: Vec::new(), number: 0 }
    }

    /// The next line and its number, without colour or trailing white space.
    pub(super) fn next(&mut self) -> Result<Option<(u64, Cow<'_, str>)>, Error> {
        self.buffer.clear();
        self.number += 1;
        let mut bounded = self.reader.by_ref().take(MAX_RECORD_SIZE as u64 + 1);
        match bounded.read_until(b'\n', &mut self.buffer)? {
            0 => return Ok(None),
            length if length > MAX_RECORD_SIZE => return Err(Error::TooLong { line: self.number }),
            _ => {}
        }
        if memchr::memchr(ESCAPE, &self.buffer).is_some() {
            self.buffer = COLOUR.replace_all(&self.buffer, b"").into_owned();
        }
        Ok(Some((self.number, self.buffer.trim_ascii_end().to_str_lossy())))
    }
}
