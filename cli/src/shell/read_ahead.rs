//! Reads, and undoes gzip, on another core than the one that parses.

use std::io::{self, BufRead, Read};
use std::ops::Range;
use std::sync::mpsc::{self, Receiver, Sender};
use std::{iter, mem, thread};

const BLOCK_SIZE: usize = 256 * 1024;
const BLOCKS_AHEAD: usize = 3;

/// A reader whose source is read by another thread. The same few blocks go back and forth between
/// the two, so memory stays bounded.
pub(super) struct ReadAhead {
    /// Each block, and how much of it was filled.
    full: Receiver<io::Result<(Vec<u8>, usize)>>,
    empty: Sender<Vec<u8>>,
    block: Vec<u8>,
    unread: Range<usize>,
    /// An error that `peek` has met. It is the reader's to see, after the bytes that came before it.
    error: Option<io::Error>,
}

impl ReadAhead {
    pub(super) fn new(mut source: impl Read + Send + 'static) -> io::Result<Self> {
        let new_block = || vec![0; BLOCK_SIZE];
        let (send_full, full) = mpsc::channel();
        let (empty, take_empty) = mpsc::channel();
        thread::Builder::new().spawn(move || {
            for mut block in iter::repeat_with(new_block).take(BLOCKS_AHEAD).chain(take_empty) {
                let read = read_some(&mut source, &mut block);
                let is_last = matches!(read, Ok(0) | Err(_));
                if send_full.send(read.map(|size| (block, size))).is_err() || is_last {
                    break;
                }
            }
        })?;
        Ok(Self { full, empty, block: new_block(), unread: 0..0, error: None })
    }

    /// Returns the first `count` bytes, or all if there are fewer, and leaves them to be read.
    /// Nothing may have been read yet.
    pub(super) fn peek(&mut self, count: usize) -> &[u8] {
        while self.unread.end < count
            && let Ok(read) = self.full.recv()
        {
            match read {
                Ok((block, size)) => {
                    let end = self.unread.end + size;
                    self.block.resize(end.max(BLOCK_SIZE), 0);
                    self.block[self.unread.end..end].copy_from_slice(&block[..size]);
                    self.unread.end = end;
                    let _ = self.empty.send(block);
                }
                Err(error) => self.error = Some(error),
            }
        }
        &self.block[..self.unread.end.min(count)]
    }
}

impl BufRead for ReadAhead {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.unread.is_empty()
            && let Some(error) = self.error.take()
        {
            return Err(error);
        }
        // The reading thread hangs up after the end of the input, or after an error.
        if self.unread.is_empty()
            && let Ok(read) = self.full.recv()
        {
            let (block, size) = read?;
            let _ = self.empty.send(mem::replace(&mut self.block, block));
            self.unread = 0..size;
        }
        Ok(&self.block[self.unread.clone()])
    }

    fn consume(&mut self, amount: usize) {
        self.unread.start = self.unread.end.min(self.unread.start + amount);
    }
}

impl Read for ReadAhead {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let size = self.fill_buf()?.read(buffer)?;
        self.consume(size);
        Ok(size)
    }
}

fn read_some(source: &mut impl Read, buffer: &mut [u8]) -> io::Result<usize> {
    loop {
        match source.read(buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            read => return read,
        }
    }
}
