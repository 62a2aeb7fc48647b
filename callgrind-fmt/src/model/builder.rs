//! Puts a profile together.

use std::mem;

use super::renumber::renumber;
use super::rows::Rows;
use super::{Call, Header, Jump, Part, Positions, Profile, Site, Symbols, canonical};
use crate::event::Columns;
use crate::{Error, Events};

/// Fewer records than this are not worth combining early.
const MIN_RECORDS_TO_COMPACT: usize = 1 << 17;

/// Collects records in any order, and makes a [`Profile`] of them.
///
/// Adding a record only appends it. Those that describe the same thing are combined at the end.
///
/// Values are given by event index. Derived events past the end of a row are worked out from their
/// formulas, and those within it are kept, so a row of combined lines can be copied as it is.
#[derive(Clone, Debug)]
pub struct Builder {
    events: Events,
    symbols: Symbols,
    parts: Vec<Part>,
    scratch: Vec<i64>,
    /// How many records the last part had when they were last combined.
    compacted: usize,
}

impl Builder {
    /// An empty profile of these events.
    pub fn new(events: Events) -> Self {
        Self::with_symbols(events, Symbols::default())
    }

    /// An empty profile in which the ids of `symbols` hold, for rewriting another profile.
    pub fn with_symbols(events: Events, symbols: Symbols) -> Self {
        Self { events, symbols, parts: Vec::new(), scratch: Vec::new(), compacted: 0 }
    }

    /// The events, in the order that rows follow.
    pub fn events(&self) -> &Events {
        &self.events
    }

    /// The symbols so far.
    pub fn symbols(&self) -> &Symbols {
        &self.symbols
    }

    /// The table that gives out ids. Symbols that no record uses are left out of the profile.
    pub fn symbols_mut(&mut self) -> &mut Symbols {
        &mut self.symbols
    }

    /// Starts the part that the next records go to. Without this, they get the default header.
    ///
    /// Kinds of position that the header does not list are dropped from them.
    pub fn start_part(&mut self, header: Header) {
        self.parts.push(Part::new(header, self.events.clone()));
        self.compacted = 0;
    }

    /// Adds self cost.
    pub fn add_cost(&mut self, site: Site, row: &[Option<i64>]) -> Result<(), Error> {
        self.with_stored(row, |builder, stored| builder.push_cost(site, stored))
    }

    /// Adds calls with their inclusive cost.
    pub fn add_call(&mut self, call: Call, row: &[Option<i64>]) -> Result<(), Error> {
        self.with_stored(row, |builder, stored| builder.push_call(call, stored))
    }

    /// Adds jumps.
    pub fn add_jump(&mut self, jump: Jump) {
        self.part().jumps.push(jump);
    }

    /// Sorts and combines the records. This renumbers the symbols and may reorder the events.
    pub fn finish(mut self) -> Result<Profile, Error> {
        self.part();
        self.set_events(self.events.in_column_order()?)?;
        let Self { events, symbols, mut parts, .. } = self;
        let symbols = renumber(symbols, &mut parts);
        let mut totals = Vec::new();
        for part in &mut parts {
            if part.header.positions == (Positions { instr: false, bb: false, line: false }) {
                canonical::drop_positions(part);
                part.header.positions = Positions::LINE;
            }
            canonical::combine(part)?;
            canonical::total(part)?;
            events.combine_stored(&mut totals, &part.totals)?;
        }
        totals.truncate(events.trim(&totals).len());
        Ok(Profile { events, symbols, parts, totals })
    }

    #[inline]
    pub(crate) fn push_cost(&mut self, site: Site, stored: &[i64]) -> Result<(), Error> {
        let part = self.part();
        part.costs.push((site, part.rows.push(part.events.trim(stored))?));
        Ok(())
    }

    #[inline]
    pub(crate) fn push_call(&mut self, call: Call, stored: &[i64]) -> Result<(), Error> {
        let part = self.part();
        part.calls.push((call, part.rows.push(part.events.trim(stored))?));
        Ok(())
    }

    pub(crate) fn header_mut(&mut self) -> &mut Header {
        &mut self.part().header
    }

    /// Combines the records of the last part if they have doubled since this last did, which keeps
    /// memory in proportion to the result.
    pub(crate) fn compact(&mut self) -> Result<(), Error> {
        let threshold = MIN_RECORDS_TO_COMPACT.max(2 * self.compacted);
        if self.part().record_count() >= threshold {
            canonical::combine(self.part())?;
            self.compacted = self.part().record_count();
        }
        Ok(())
    }

    /// Changes to other events, which keep the values of their namesakes.
    pub(crate) fn set_events(&mut self, events: Events) -> Result<(), Error> {
        if events == self.events {
            return Ok(());
        }
        let mut columns = Columns::new(&self.events, &events);
        for part in &mut self.parts {
            let old = mem::take(&mut part.rows);
            part.rows = Rows::sized_like(&old);
            let costs = part.costs.iter_mut().map(|(_, row)| row);
            for row in costs.chain(part.calls.iter_mut().map(|(_, row)| row)) {
                *row = part.rows.push(columns.convert(old.get(*row))?)?;
            }
            part.header.summary = part.header.summary.take().map(|row| columns.select(&row));
            part.events = events.clone();
        }
        self.events = events;
        Ok(())
    }

    #[inline]
    fn part(&mut self) -> &mut Part {
        if self.parts.is_empty() {
            self.start_part(Header::default());
        }
        let last = self.parts.len() - 1;
        &mut self.parts[last]
    }

    fn with_stored(
        &mut self,
        row: &[Option<i64>],
        push: impl FnOnce(&mut Self, &[i64]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut stored = mem::take(&mut self.scratch);
        self.events.store(row, &mut stored)?;
        self.events.derive_stored(&mut stored, |event| event < row.len())?;
        push(self, &stored)?;
        self.scratch = stored;
        Ok(())
    }
}
