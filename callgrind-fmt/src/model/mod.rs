//! A profile in memory.

mod builder;
mod canonical;
mod name;
mod part;
mod record;
mod renumber;
mod rows;
mod symbols;
mod table;

pub use builder::Builder;
pub use name::Name;
pub use part::{Header, Part};
pub use record::{Call, Jump, Position, Positions, Site};
pub use symbols::{
    CallSite, FileId, Function, FunctionId, Inlined, Object, ObjectId, Probe, Routine, RoutineId,
    Symbols,
};

use crate::{Events, Values};

/// A call graph with costs, in canonical form.
///
/// Its symbols are numbered in sorted order and all of them are used. Within a part, no two
/// records describe the same thing. Its events are in the order of a file's columns: recorded sums,
/// recorded minima and maxima, then derived events.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Profile {
    events: Events,
    symbols: Symbols,
    parts: Vec<Part>,
    totals: Vec<i64>,
}

impl Profile {
    /// The events of all parts.
    pub fn events(&self) -> &Events {
        &self.events
    }

    /// The objects, files and functions that records refer to.
    pub fn symbols(&self) -> &Symbols {
        &self.symbols
    }

    /// The parts, of which there is at least one.
    pub fn parts(&self) -> &[Part] {
        &self.parts
    }

    /// The aggregate of all cost lines of all parts.
    pub fn totals(&self) -> Values<'_> {
        self.events.values(&self.totals)
    }

    /// The kinds of position that any part has.
    pub fn positions(&self) -> Positions {
        let kinds = self.parts.iter().map(|part| part.header().positions);
        kinds.reduce(Positions::union).unwrap_or_default()
    }
}
