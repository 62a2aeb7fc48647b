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
mod options;
mod recording;
mod sample;
mod selection;
mod source;
mod stack;
mod text;
mod unwind;
mod waits;

pub use error::{Error, Warning};
pub use feed::{Decoded, Feed, Resolved};
pub use options::{Binaries, Bytes, Options};
pub use recording::{
    CallGraph, Event, EventKind, Field, FileOffset, FrameId, Inode, Jitdump, Kernel, Object,
    ObjectId, ObjectKind, Place, PrintedScope, RawFrame, Recording, RuntimeAddress, StackId,
    SymbolId, Thread, ThreadId,
};
pub use sample::{Sample, Wait, WaitKind};
pub use selection::{CpuRange, Selection, SelectionError};
pub use source::Source;
pub use unwind::FramePointers;

use sample::Sink;
use source::Input;

/// Gives `sink` each selected sample, in order of time, with the tables that it refers to. Waits,
/// and samples whose call chains the kernel deferred, come when they are complete.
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
