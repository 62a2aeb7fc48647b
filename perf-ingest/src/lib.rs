//! Streams the samples of a Linux perf recording, each with its stack.
#![allow(dead_code)]

mod error;
mod recording;
mod selection;

use std::io::BufRead;
use std::path::Path;
use std::sync::Arc;

pub use error::{Error, Warning};
pub use recording::{
    Event, Field, FileOffset, Frame, FrameId, Inode, Jitdump, Kernel, Object, ObjectId, ObjectKind,
    Place, Recording, RuntimeAddress, Sample, StackId, SymbolId, Thread, ThreadId,
};
pub use selection::{CpuRange, Selection, SelectionError, TimeRanges};

/// Where a recording comes from. Its format is recognised from its content.
#[non_exhaustive]
pub enum Source<'a> {
    /// A file, which is mapped into memory if it can be, or a `perf record --threads` directory.
    Path(&'a Path),
    /// Anything else, such as a pipe or a decompressor.
    Stream(Box<dyn BufRead + 'a>),
}

/// What to take from a recording.
#[derive(Default)]
#[non_exhaustive]
pub struct Options {
    /// The samples to keep.
    pub selection: Selection,
    /// The names of the [`Field`]s whose values each [`Sample`] should carry.
    pub fields: Vec<String>,
    /// Called every few megabytes with the number of bytes read so far.
    pub progress: Option<Box<dyn Fn(u64)>>,
}

/// Bytes that someone else keeps alive, such as a mapped file.
pub type Bytes = Arc<dyn AsRef<[u8]> + Send + Sync>;

/// Finds the files that were running. Unwinding needs them, and so does some `perf script` text.
///
/// Each method is called at most once for an object.
pub trait Binaries {
    /// The whole ELF file of a program, a library or the vDSO, if the recorded one can be found.
    fn elf(&self, object: &Object) -> Option<Bytes>;

    /// The object's `.debug_frame` section, decompressed, from wherever its debug info is.
    /// This is asked for only when `.eh_frame` does not cover some code.
    fn debug_frame(&self, _object: &Object) -> Option<Bytes> {
        None
    }
}

/// Finds nothing, for callers that need no unwinding.
impl Binaries for () {
    fn elf(&self, _: &Object) -> Option<Bytes> {
        None
    }
}

/// Gives `sink` each selected sample, in order of time, with the tables that it refers to.
pub fn read(
    _source: Source<'_>,
    _options: &Options,
    _binaries: &dyn Binaries,
    _sink: impl FnMut(&Sample<'_>, &Recording),
) -> Result<Recording, Error> {
    Err(Error::NotARecording)
}

/// The events of a recording with their fields. Reads no further than it must.
pub fn events(_source: Source<'_>) -> Result<Vec<Event>, Error> {
    Err(Error::NotARecording)
}
