//! Lets a carriage return end a line by itself, as it does in a capture from a terminal.

use std::io::{self, Read};

use memchr::memchr;

/// Reads text with each CR or CRLF turned into a line feed.
#[derive(Debug)]
pub struct LineFeeds<R> {
    reader: R,
    follows_return: bool,
}

impl<R> LineFeeds<R> {
    /// Wraps a reader of text whose lines may end in any way.
    pub fn new(reader: R) -> Self {
        Self { reader, follows_return: false }
    }

    /// Converts `bytes` in place, and returns how many are left.
    fn convert(&mut self, bytes: &mut [u8]) -> usize {
        if !self.follows_return && memchr(b'\r', bytes).is_none() {
            return bytes.len();
        }
        let mut length = 0;
        for index in 0..bytes.len() {
            let byte = bytes[index];
            let is_line_end = matches!(byte, b'\r' | b'\n');
            // A terminal turns the CRLF that a program writes into CRCRLF.
            if !(self.follows_return && is_line_end) {
                bytes[length] = if is_line_end { b'\n' } else { byte };
                length += 1;
            }
            self.follows_return = byte == b'\r';
        }
        length
    }
}

impl<R: Read> Read for LineFeeds<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let read = self.reader.read(buffer)?;
            let length = self.convert(&mut buffer[..read]);
            if length > 0 || read == 0 {
                return Ok(length);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_ends_once_wherever_the_input_is_split() {
        let text = b"a\rb\r\nc\n\nd\r\r\ne";
        for split in 0..text.len() {
            let (first, second) = text.split_at(split);
            let read = io::read_to_string(LineFeeds::new(first.chain(second))).unwrap();
            assert_eq!(read, "a\nb\nc\n\nd\ne");
        }
    }
}
