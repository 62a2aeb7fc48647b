//! Streams lines without copying them, and refuses a line that would fill the memory.

use std::io::{self, Read};
use std::ops::Range;

use memchr::{memchr, memrchr};

/// The buffer starts at this size, and grows only for a line that does not fit.
const BUFFER_SIZE: usize = 128 << 10;

/// Why the next line cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum LineError {
    /// The line is longer than the limit that [`Lines::new`] was given.
    #[error("line {line} is longer than the limit of {} MiB", limit >> 20)]
    TooLong {
        /// The number of the line. Lines that were taken by [`Lines::next_block`] do not count.
        line: u64,
        /// The limit, in bytes.
        limit: usize,
    },
    /// The input failed.
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// One line of the input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Line<'a> {
    /// Counted from 1.
    pub number: u64,
    /// The line without its LF or CRLF.
    pub text: &'a [u8],
    /// Whether a newline ended it. Only the last line can lack one, and it may then be cut off.
    pub is_whole: bool,
}

/// A reader of lines whose length is bounded.
#[derive(Debug)]
pub struct Lines<R> {
    reader: R,
    limit: usize,
    buffer: Vec<u8>,
    /// The part of `buffer` that has been read but not handed out.
    unread: Range<usize>,
    number: u64,
    is_at_end: bool,
    is_truncated: bool,
}

impl<R: Read> Lines<R> {
    /// Reads lines of at most `limit` bytes, not counting the newline.
    pub fn new(reader: R, limit: usize) -> Self {
        Self {
            reader,
            limit,
            buffer: vec![0; BUFFER_SIZE.min(limit + 1)],
            unread: 0..0,
            number: 0,
            is_at_end: false,
            is_truncated: false,
        }
    }

    /// Returns the next line, or `None` at the end of the input.
    #[inline]
    pub fn next_line(&mut self) -> Result<Option<Line<'_>>, LineError> {
        let range = self.take_through(|bytes| memchr(b'\n', bytes))?;
        if range.is_empty() {
            return Ok(None);
        }
        self.number += 1;
        let line = &self.buffer[range];
        let whole = line.strip_suffix(b"\n");
        let text = whole.unwrap_or(line);
        let text = text.strip_suffix(b"\r").unwrap_or(text);
        Ok(Some(Line { number: self.number, text, is_whole: whole.is_some() }))
    }

    /// Returns as many whole lines as are at hand, with their newlines, for a parser that finds the
    /// ends of lines as it goes. Only the last block of the input can end without a newline.
    pub fn next_block(&mut self) -> Result<Option<&[u8]>, LineError> {
        let range = self.take_through(|bytes| memrchr(b'\n', bytes))?;
        Ok(Some(&self.buffer[range]).filter(|block| !block.is_empty()))
    }

    /// Whether the input stopped in the middle of a compressed stream. What came before that point
    /// is still handed out, so a caller should ask this at the end and warn.
    pub fn is_truncated(&self) -> bool {
        self.is_truncated
    }

    /// Takes the unread bytes up to and including the newline that `find` picks, or all of them at
    /// the end of the input.
    #[inline]
    fn take_through(
        &mut self,
        find: impl Fn(&[u8]) -> Option<usize>,
    ) -> Result<Range<usize>, LineError> {
        let mut searched = 0;
        let length = loop {
            let unread = &self.buffer[self.unread.clone()];
            if let Some(newline) = find(&unread[searched..]) {
                break searched + newline + 1;
            }
            searched = unread.len();
            if searched > self.limit {
                return Err(LineError::TooLong { line: self.number + 1, limit: self.limit });
            }
            if self.is_at_end {
                break searched;
            }
            self.fill()?;
        };
        let start = self.unread.start;
        self.unread.start += length;
        Ok(start..start + length)
    }

    /// Reads more bytes behind the unread ones. The buffer never holds more than the longest line
    /// and its newline, so no line that ends within it can be too long.
    #[cold]
    fn fill(&mut self) -> io::Result<()> {
        if self.unread.start > 0 {
            self.buffer.copy_within(self.unread.clone(), 0);
            self.unread = 0..self.unread.len();
        }
        if self.unread.end == self.buffer.len() {
            self.buffer.resize((2 * self.buffer.len()).min(self.limit + 1), 0);
        }
        match self.reader.read(&mut self.buffer[self.unread.end..]) {
            Ok(0) => self.is_at_end = true,
            Ok(count) => self.unread.end += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                self.is_at_end = true;
                self.is_truncated = true;
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::decode;

    fn texts(input: &[u8], limit: usize) -> Result<Vec<Vec<u8>>, LineError> {
        let mut lines = Lines::new(decode(input), limit);
        let mut texts = Vec::new();
        while let Some(line) = lines.next_line()? {
            texts.push(line.text.to_vec());
        }
        Ok(texts)
    }

    #[test]
    fn a_line_at_the_limit_is_read_and_a_longer_one_is_refused() {
        let limit = 1 << 20;
        let input = |length| [b"a\n", &vec![b'x'; length][..], b"\nb"].concat();
        assert_eq!(texts(&input(limit), limit).expect("the line fits").len(), 3);
        let error = texts(&input(limit + 1), limit).expect_err("the line is too long");
        assert_eq!(error.to_string(), "line 2 is longer than the limit of 1 MiB");
    }

    #[test]
    fn a_byte_order_mark_changes_nothing() {
        let utf16: Vec<u8> = "\u{feff}é\r\nb".encode_utf16().flat_map(u16::to_le_bytes).collect();
        for input in ["é\nb".as_bytes(), "\u{feff}é\nb\n".as_bytes(), &utf16] {
            assert_eq!(texts(input, 9).expect("the lines are short"), ["é".as_bytes(), b"b"]);
        }
    }

    #[test]
    fn bytes_that_are_not_utf8_are_kept() {
        assert_eq!(texts(b"\xef\xbb\xbfa\xff", 9).expect("the line is short"), [b"a\xff"]);
    }
}
