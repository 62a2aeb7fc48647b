//! What a caller asks of the readers, and the files that it lends them.

use std::error::Error;
use std::sync::Arc;

use crate::recording::{Object, Recording};
use crate::selection::Selection;

type EventCheck = Box<dyn Fn(&Recording) -> Result<(), Box<dyn Error + Send + Sync>>>;

/// What to take from a recording.
#[derive(Default)]
#[non_exhaustive]
pub struct Options {
    /// The samples to keep.
    pub selection: Selection,
    /// The names of the [`Field`](crate::Field)s whose values each sample should carry. The name of
    /// an event, with `_` for its punctuation, gives the period of that event's samples and 0 for
    /// others.
    pub fields: Vec<String>,
    /// Whether to pair context switches into waits. Each is handed over as a sample with a
    /// [`Wait`](crate::Wait) once it has ended and its stack is known.
    pub waits: bool,
    /// Called before the first sample of perf.data, when the recording's events are known. An error
    /// ends the reading as [`Error::Refused`](crate::Error::Refused). Text does not list its events.
    pub check_events: Option<EventCheck>,
    /// Called now and then with the number of bytes read so far.
    pub progress: Option<Box<dyn Fn(u64)>>,
}

impl Options {
    pub(crate) fn report_progress(&self, bytes: u64) {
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

    /// The ELF file that holds the object's full symbol table, such as its separate debug file.
    /// This is asked for only when text is read, and only if the object itself is stripped.
    fn symbol_file(&self, _object: &Object) -> Option<Bytes> {
        None
    }
}

/// Finds nothing, for callers that need no unwinding.
impl Binaries for () {
    fn elf(&self, _: &Object) -> Option<Bytes> {
        None
    }
}
