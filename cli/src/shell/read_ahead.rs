//! Reads, and undoes gzip, on another core than the one that parses.

use std::io::{self, BufRead, Cursor, Read};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

const BLOCK_SIZE: usize = 256 * 1024;
const BLOCKS: usize = 4;

/// The same few blocks go back and forth between the two threads.
pub(super) struct ReadAhead {
    full: Receiver<io::Result<Vec<u8>>>,
    empty: Sender<Vec<u8>>,
    current: Cursor<Vec<u8>>,
}

impl ReadAhead {
    pub(super) fn new(mut source: impl Read + Send + 'static) -> io::Result<Self> {
        let (send_full, full) = mpsc::channel();
        let (empty, take_empty) = mpsc::channel();
        thread::Builder::new().spawn(move || {
            for mut block in vec![Vec::new(); BLOCKS].into_iter().chain(take_empty) {
                block.resize(BLOCK_SIZE, 0);
                let read = read_some(&mut source, &mut block).map(|size| {
                    block.truncate(size);
                    block
                });
                let is_last = !read.as_ref().is_ok_and(|block| !block.is_empty());
                if send_full.send(read).is_err() || is_last {
                    break;
                }
            }
        })?;
        Ok(Self { full, empty, current: Cursor::default() })
    }
}

impl BufRead for ReadAhead {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.current.fill_buf()?.is_empty() {
            // The reading thread hangs up after the end of the input, or after an error.
            let next = self.full.recv().unwrap_or_else(|_| Ok(Vec::new()))?;
            let _ = self
                .empty
                .send(std::mem::replace(&mut self.current, Cursor::new(next)).into_inner());
        }
        self.current.fill_buf()
    }

    fn consume(&mut self, amount: usize) {
        self.current.consume(amount);
    }
}

impl Read for ReadAhead {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.fill_buf()?;
        self.current.read(buffer)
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
