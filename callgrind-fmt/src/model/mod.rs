//! A profile in memory.

mod arena;
mod builder;
mod canonical;
mod caveat;
mod graph;
mod header;
mod name;
mod part;
mod record;
mod renumber;
pub(crate) mod sources;
pub(crate) mod stacks;
mod symbols;
mod table;

use std::collections::BTreeSet;

pub use builder::Builder;
pub use caveat::Caveat;
pub use graph::ROOT;
pub use header::{CallCounts, Header};
pub use name::Name;
pub use part::Part;
pub use record::{Call, Jump, Position, Positions, Site};
pub use sources::{SourceVersion, SourceVersions};
pub use symbols::{
    CallSite, FileId, Function, FunctionId, Inlined, Object, ObjectId, Probe, Routine, RoutineId,
    Symbols,
};

use self::stacks::StackTable;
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

    /// Whether the whole graph comes with the stacks that it was derived from.
    pub fn has_stacks(&self) -> bool {
        let lacks_stacks = |part: &Part| part.stacks().is_none() && part.record_count() > 0;
        self.parts.iter().any(|part| part.stacks().is_some())
            && !self.parts.iter().any(lacks_stacks)
    }

    /// Forgets the stacks, and keeps the graph as it is.
    pub fn drop_stacks(&mut self) {
        for part in &mut self.parts {
            part.stacks = None;
        }
        // A source file may have been named by frames alone.
        renumber::renumber_graphs(&mut self.symbols, &mut self.parts);
    }

    /// The symbols, and the stacks of each part that has some, with its header. This gives up the
    /// graph to save a copy of the stacks.
    pub fn into_stacks(self) -> (Symbols, Vec<(Header, StackTable)>) {
        let parts = self.parts.into_iter().filter_map(|mut part| {
            part.header.call_counts = Some(part.call_counts());
            Some((part.header, *part.stacks?))
        });
        (self.symbols, parts.collect())
    }

    /// What the count of each call counts, in all parts that have calls.
    pub fn call_counts(&self) -> CallCounts {
        let with_calls = self.parts.iter().filter(|part| part.calls().len() > 0);
        let counts = with_calls.map(Part::call_counts).reduce(CallCounts::merge);
        counts.unwrap_or_else(|| self.parts[0].call_counts())
    }

    /// What is known against any of the parts, each thing once. Of the shares that several runs
    /// have lost in the same way, that is the greatest.
    pub fn caveats(&self) -> Vec<Caveat> {
        let mut all = Header::default();
        for caveat in self.parts.iter().flat_map(|part| part.header().caveats()) {
            all.add_caveat(&caveat);
        }
        let all = Vec::from_iter(all.caveats());
        let is_outweighed = |caveat: &Caveat| all.iter().any(|other| other.outweighs(caveat));
        all.iter().filter(|caveat| !is_outweighed(caveat)).cloned().collect()
    }

    /// Whether the costs of functions, lines and calls are estimates, as a caveat says.
    pub fn has_estimated_parts(&self) -> bool {
        self.caveats().iter().any(Caveat::estimates_parts)
    }

    /// Names the command that was profiled, in every part.
    pub fn set_command(&mut self, command: &str) {
        let command = Name::from(command.replace(['\r', '\n'], " "));
        self.parts.iter_mut().for_each(|part| part.header.command = Some(command.clone()));
    }

    /// Withdraws the caveats that `is_refuted` picks, for a caller that knows better.
    pub fn remove_caveats(&mut self, is_refuted: impl Fn(&Caveat) -> bool) {
        for part in &mut self.parts {
            let lines = &mut part.header.descriptions;
            lines.retain(|line| !Caveat::from_description(line).is_some_and(|it| is_refuted(&it)));
        }
    }

    /// Saves `caveat` in every part, so that it stays with any choice of them.
    pub fn add_caveat(&mut self, caveat: &Caveat) {
        self.parts.iter_mut().for_each(|part| part.header.add_caveat(caveat));
    }

    /// What the compiler said about the code that has cost, as lines that another crate reads.
    pub fn remarks(&self) -> BTreeSet<&Name> {
        self.parts.iter().flat_map(|part| &part.header.remarks).collect()
    }

    /// Replaces the remarks, none of which may hold a line break. The first part gets them all.
    pub fn set_remarks(&mut self, mut remarks: BTreeSet<Name>) {
        for part in &mut self.parts {
            part.header.remarks = std::mem::take(&mut remarks);
        }
    }

    /// The kinds of position that any part has.
    pub fn positions(&self) -> Positions {
        let kinds = self.parts.iter().map(|part| part.header().positions);
        kinds.reduce(Positions::union).unwrap_or_default()
    }
}
