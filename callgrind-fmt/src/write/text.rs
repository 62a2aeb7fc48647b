//! Appends the smallest pieces of the format to a buffer.

use std::io::{self, Write};

const FLUSH_SIZE: usize = 64 * 1024;

/// Text on its way out. This is several times as fast as `write!` on millions of numbers.
#[derive(Default)]
pub(super) struct Text(Vec<u8>);

impl Text {
    #[inline]
    pub(super) fn put(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        self.0.extend_from_slice(bytes.as_ref());
        self
    }

    #[inline]
    pub(super) fn number(&mut self, number: impl itoa::Integer) -> &mut Self {
        self.put(itoa::Buffer::new().format(number))
    }

    #[inline]
    pub(super) fn hex(&mut self, number: u64) -> &mut Self {
        self.put("0x");
        let digit = |place: u32| b"0123456789abcdef"[(number >> (4 * place)) as usize & 15];
        self.0.extend((0..=number.checked_ilog2().unwrap_or(0) / 4).rev().map(digit));
        self
    }

    #[inline]
    pub(super) fn end_line(&mut self) {
        self.0.push(b'\n');
    }

    #[inline]
    pub(super) fn flush_if_full(&mut self, out: &mut dyn Write) -> io::Result<()> {
        if self.0.len() >= FLUSH_SIZE { self.flush(out) } else { Ok(()) }
    }

    pub(super) fn flush(&mut self, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(&self.0)?;
        self.0.clear();
        Ok(())
    }
}
