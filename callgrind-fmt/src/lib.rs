//! Reads, writes, merges and compares callgrind profiles without loss.
//!
//! A [`Reader`] reads the dialect of any profiler, into a [`Profile`] or record by record into a
//! [`Sink`]. A [`Summary`] gives self and inclusive costs, and [`Merger`], [`Filter`] and [`Diff`] work
//! on whole profiles. An [`Event`] can take a minimum, a maximum or a ratio instead of a sum.
//!
//! ```
//! use callgrind_fmt::{Grouping, Reader, Summary};
//!
//! let text = "events: Ir\nfn=main\n16 20\ncfn=parse\ncalls=1 50\n17 400\nfn=parse\n51 400\n";
//! let (profile, warnings) = Reader::new().read(text.as_bytes())?;
//! assert!(warnings.is_empty());
//!
//! let summary = Summary::new(&profile, Grouping::Function)?;
//! assert_eq!(summary.find("main")?.inclusive, [Some(420)]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A [`Profile`] is always in canonical form: equal profiles compare equal and are written as the
//! same bytes, in whatever order they were put together. A [`Builder`] makes one.
//!
//! ```
//! use callgrind_fmt::{Builder, Event, Events, Header, Object, Position, Routine, Site};
//!
//! let mut builder = Builder::new(Events::new([Event::new("Ir")])?);
//! builder.start_part(Header::default());
//! let symbols = builder.symbols_mut();
//! let object = symbols.add_object(Object::new("app"));
//! let file = symbols.add_file("main.c");
//! let main = symbols.add_routine(Routine::new(object, file, "main"));
//! let function = symbols.add_function(main, 1);
//! builder.add_cost(Site { function, file, position: Position::new(0, 16) }, &[Some(20)])?;
//!
//! let mut text = Vec::new();
//! builder.finish()?.write(&mut text)?;
//! assert!(text.ends_with(b"fn=(1) main\n16 20\n\ntotals: 20\n"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod contexts;
mod diff;
mod error;
mod event;
mod filter;
mod hosts;
mod merge;
mod model;
mod paths;
mod read;
mod rewrite;
mod stock;
mod summary;
mod syntax;
mod write;

pub use contexts::Contexts;
pub use diff::{Change, Diff, Pair, Presence, Run, Side, bare_name, stable_name};
pub use error::Error;
pub use event::{
    Aggregate, Event, EventError, Events, Formula, Overflow, Term, Unit, Value, Values,
};
pub use filter::{Filter, Pattern, PatternError, Rename};
pub use merge::{MergeWarning, Merger};
pub use model::{
    Builder, Call, CallCounts, CallSite, Caveat, FileId, Function, FunctionId, Header, Inlined,
    Jump, Name, Object, ObjectId, Part, Position, Positions, Probe, Profile, Routine, RoutineId,
    Site, SourceVersion, SourceVersions, Symbols,
};
pub use paths::{PathMap, PathMapError};
pub use read::{MAX_LINE_LENGTH, Malformed, ReadError, Reader, Sink, Warning};
pub use stock::StockChange;
pub use summary::{
    Entry, Grouping, Inlining, Link, LookupError, Query, Step, Summary, Tally,
    distinguishing_places,
};

/// The stacks that a profile was made from, with their labels and their time.
///
/// [`Part::stacks`] gives them, and [`Builder::set_stacks`] takes them.
pub mod stack_table {
    pub use crate::model::ROOT;
    pub use crate::model::stacks::{
        FrameId, Labels, LabelsId, Row, SavedFrame, Stack, StackCopier, StackId, StackTable,
        StackTree, Task, rescale,
    };
}
