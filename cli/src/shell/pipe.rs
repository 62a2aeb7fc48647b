//! Reads a pipe in large pieces, however small those are that its writer sends.

use std::io::{self, Read};
use std::os::fd::AsFd;
use std::thread;
use std::time::Duration;

/// The largest pipe that Linux allows an ordinary user by default.
const PIPE_SIZE: usize = 1 << 20;
/// A read of fewer bytes than this means that the pipe was nearly empty.
const SMALL_READ: usize = 64 << 10;
const PAUSE: Duration = Duration::from_millis(1);

/// A reader that sleeps briefly after a small read, so that the pipe can fill.
///
/// `perf script` writes 4 kB at a time, and waking up for each piece costs more than parsing it.
pub(crate) struct Batched<R> {
    pipe: R,
    /// Whether the input is a pipe with room for all that can be written during a pause.
    can_pause: bool,
    /// Whether the last read was small, so that we are reading faster than the writer writes.
    is_ahead: bool,
}

impl<R: AsFd> Batched<R> {
    pub(crate) fn new(pipe: R) -> Self {
        let can_pause = rustix::pipe::fcntl_setpipe_size(&pipe, PIPE_SIZE).is_ok();
        Self { pipe, can_pause, is_ahead: false }
    }
}

impl<R: Read> Read for Batched<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.can_pause && self.is_ahead {
            thread::sleep(PAUSE);
        }
        let count = self.pipe.read(buffer)?;
        self.is_ahead = count < buffer.len().min(SMALL_READ);
        Ok(count)
    }
}
