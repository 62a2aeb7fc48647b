//! Streams the samples of a Linux perf recording, each with its stack.
//!
//! [`read`] takes a perf.data file, a pipe, a `perf record --threads` directory or the text of
//! `perf script`. It follows the mappings of every process, unwinds `--call-graph dwarf` stacks,
//! and gives each sample to a closure. Equal stacks share one [`StackId`], so a caller can add up
//! costs first and look at each distinct stack once. Nothing here reads symbols or debug info.
//!
//! ```
//! use perf_ingest::{Options, Source};
//!
//! let text = "\
//! app 7 1.000250: 250000 cpu-clock:
//! \t    1139 parse+0x19 (/opt/example/app)
//! \t    1187 main+0x27 (/opt/example/app)
//! ";
//! let mut costs = Vec::new();
//! let source = Source::Stream(Box::new(text.as_bytes()));
//! let recording = perf_ingest::read(source, &Options::default(), &(), |sample, _| {
//!     costs.push((sample.stack, sample.period));
//! })?;
//!
//! let (stack, period) = costs[0];
//! let leaf = recording.frame(recording.stack(stack)[0]);
//! assert_eq!(recording.events[0].name, "cpu-clock");
//! assert_eq!((leaf.symbol.map(|id| recording.symbol(id)), period), (Some("parse"), 250_000));
//! # Ok::<(), perf_ingest::Error>(())
//! ```

mod cursor;
mod data;
mod elf;
mod error;
mod feed;
mod fields;
mod filter;
mod limits;
mod machine;
mod recording;
mod selection;
mod source;
mod stack;
mod text;
mod unwind;

use std::sync::Arc;

pub use error::{Error, Warning};
pub use feed::{Decoded, Feed, Resolved};
pub use recording::{
    Event, Field, FileOffset, Frame, FrameId, Inode, Jitdump, Kernel, Object, ObjectId, ObjectKind,
    Place, Recording, RuntimeAddress, Sample, StackId, SymbolId, Thread, ThreadId,
};
pub use selection::{CpuRange, Selection, SelectionError, TimeRanges};
pub use source::Source;

use source::Input;

/// What to take from a recording.
#[derive(Default)]
#[non_exhaustive]
pub struct Options {
    /// The samples to keep.
    pub selection: Selection,
    /// The names of the [`Field`]s whose values each [`Sample`] should carry. The name of an event,
    /// with `_` for its punctuation, gives the period of that event's samples and 0 for others.
    pub fields: Vec<String>,
    /// Called now and then with the number of bytes read so far.
    pub progress: Option<Box<dyn Fn(u64)>>,
}

impl Options {
    fn report_progress(&self, bytes: u64) {
        if let Some(progress) = &self.progress {
            progress(bytes);
        }
    }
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
    source: Source<'_>,
    options: &Options,
    binaries: &dyn Binaries,
    mut sink: impl FnMut(&Sample<'_>, &Recording),
) -> Result<Recording, Error> {
    match source.open()? {
        Input::Data(data) => data.read(options, binaries, &mut sink),
        Input::Text(reader) => text::read(reader, options, binaries, &mut sink),
    }
}

/// The events of a recording with their fields. Only text has to be read to its end for this.
pub fn events(source: Source<'_>) -> Result<Vec<Event>, Error> {
    match source.open()? {
        Input::Data(data) => Ok(data.prelude()?.recording.events),
        Input::Text(reader) => {
            Ok(text::read(reader, &Options::default(), &(), &mut |_, _| {})?.events)
        }
    }
}

type Sink<'a> = &'a mut dyn FnMut(&Sample<'_>, &Recording);
