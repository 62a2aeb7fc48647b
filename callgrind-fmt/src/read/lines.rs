//! Cuts input into blocks of whole lines, without copying them.

use std::io::{self, BufRead};

use memchr::{memchr, memrchr};

use super::ReadError;

/// The longest line that is read, in bytes. C++ template names reach a few hundred kB.
pub const MAX_LINE_LENGTH: usize = 16 << 20;

/// How the input ended.
pub(super) enum End {
    /// With this text after the last newline, which may be none.
    Tail(Vec<u8>),
    /// In the middle of a compressed stream.
    Truncated,
    /// Not at all, because a line is too long.
    LongLine,
}

/// Calls `parse` with blocks that each end in a newline.
pub(super) fn for_each_block(
    mut input: impl BufRead,
    mut parse: impl FnMut(&[u8]) -> Result<(), ReadError>,
) -> Result<End, ReadError> {
    let mut partial = Vec::new();
    loop {
        let buffer = match input.fill_buf() {
            Ok([]) => return Ok(End::Tail(partial)),
            // No line within a block of this size can be too long.
            Ok(buffer) => &buffer[..buffer.len().min(MAX_LINE_LENGTH)],
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                return Ok(End::Truncated);
            }
            Err(error) => return Err(error.into()),
        };
        let first_end = memchr(b'\n', buffer);
        if partial.len() + first_end.unwrap_or(buffer.len()) > MAX_LINE_LENGTH {
            return Ok(End::LongLine);
        }
        let mut rest = buffer;
        if let (Some(first_end), Some(last_end)) = (first_end, memrchr(b'\n', buffer)) {
            partial.extend_from_slice(&buffer[..=first_end]);
            parse(&partial)?;
            partial.clear();
            parse(&buffer[first_end + 1..=last_end])?;
            rest = &buffer[last_end + 1..];
        }
        partial.extend_from_slice(rest);
        let length = buffer.len();
        input.consume(length);
    }
}
