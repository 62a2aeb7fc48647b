//! Puts a profile together.

use std::mem;

use super::arena::Arena;
use super::graph::{Deriver, Lineless, add_root};
use super::renumber::{renumber, renumber_functions};
use super::stacks::StackTable;
use super::stacks::order::{self, Usage};
use super::{
    Call, CallCounts, Header, Jump, Part, Positions, Profile, RoutineId, Site, Symbols, canonical,
};
use crate::event::Columns;
use crate::{Error, Events};

/// Fewer records than this are not worth combining early.
const MIN_RECORDS_TO_COMPACT: usize = 1 << 18;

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
    /// The number of records in the last part at which they are combined again.
    compact_at: usize,
    /// The same for the part that others are joined to, while one of those is the last.
    compact_joined_at: usize,
}

impl Builder {
    /// An empty profile of these events.
    pub fn new(events: Events) -> Self {
        Self::with_symbols(events, Symbols::default())
    }

    /// An empty profile in which the ids of `symbols` hold, for rewriting another profile.
    pub fn with_symbols(events: Events, symbols: Symbols) -> Self {
        Self {
            events,
            symbols,
            parts: Vec::new(),
            scratch: Vec::new(),
            compact_at: MIN_RECORDS_TO_COMPACT,
            compact_joined_at: MIN_RECORDS_TO_COMPACT,
        }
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
        self.compact_at = MIN_RECORDS_TO_COMPACT;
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

    /// Gives the last part its stacks, whose frames refer to the builder's symbols and whose events
    /// are matched by name. Its graph is derived from them, so add no other records to that part.
    pub fn set_stacks(&mut self, mut table: StackTable) -> Result<(), Error> {
        table.convert_events(&self.events)?;
        self.part().stacks = Some(Box::new(table));
        Ok(())
    }

    /// The stack table of the last part, which is made by the first call.
    pub(crate) fn stacks_mut(&mut self) -> &mut StackTable {
        let events = self.events.clone();
        self.part().stacks.get_or_insert_with(|| Box::new(StackTable::with_events(events)))
    }

    /// Removes the last part and returns it, with its records sorted and combined. Symbols keep
    /// their ids. This makes the pieces for [`Profile::write_in_pieces`].
    pub fn take_part(&mut self) -> Result<Part, Error> {
        self.part();
        let mut part = self.parts.remove(self.parts.len() - 1);
        canonical::combine(&mut part)?;
        Ok(part)
    }

    /// Sorts and combines the records, and derives the graph of each part that has stacks. This
    /// renumbers the symbols and may reorder the events.
    pub fn finish(mut self) -> Result<Profile, Error> {
        if let Some(root) = self.put_in_order()? {
            let mut deriver = Deriver::new(&mut self.symbols, root, Lineless::WhereAlone);
            for part in &mut self.parts {
                let Some(table) = part.stacks.take() else { continue };
                deriver.derive(&table, part, usize::MAX)?;
                part.stacks = Some(table);
            }
            renumber_functions(&mut self.symbols, &mut self.parts);
        }
        self.into_profile()
    }

    /// As [`Builder::finish`], for parts that came with both a graph and stacks. A part whose graph
    /// is not the one that its stacks give loses the stacks.
    pub(crate) fn finish_checking_stacks(mut self) -> Result<Profile, Error> {
        let root = self.put_in_order()?;
        let mut deriver = root.map(|it| Deriver::new(&mut self.symbols, it, Lineless::WhereAlone));
        let mut has_dropped = false;
        for part in &mut self.parts {
            let Some(table) = part.stacks.take() else { continue };
            if gives_graph(deriver.as_mut(), &table, part)? {
                part.stacks = Some(table);
            } else {
                has_dropped = true;
            }
        }
        // Some symbols may have been named by those stacks alone.
        if has_dropped {
            renumber(&mut self.symbols, &mut self.parts, None)?;
        }
        self.into_profile()
    }

    /// Gives the events, the symbols and the stacks their canonical order. Returns the routine that
    /// stacks hang from, if there are any.
    fn put_in_order(&mut self) -> Result<Option<RoutineId>, Error> {
        self.part();
        self.set_events(self.events.in_column_order()?)?;
        self.parts.iter_mut().for_each(canonical::drop_frame_positions);
        let has_rows = self.parts.iter().filter_map(Part::stacks).any(|it| it.rows().len() > 0);
        let root = has_rows.then(|| add_root(&mut self.symbols));
        Ok(renumber(&mut self.symbols, &mut self.parts, root)?)
    }

    /// Combines the records, once the symbols are in order.
    fn into_profile(self) -> Result<Profile, Error> {
        let Self { events, symbols, mut parts, .. } = self;
        let mut totals = Vec::new();
        for part in &mut parts {
            if part.header.positions == (Positions { instr: false, bb: false, line: false }) {
                canonical::drop_positions(part);
                part.header.positions = Positions::LINE;
            }
            canonical::combine(part)?;
            canonical::total(part)?;
            super::sources::forget_unused(&mut part.header.sources, &symbols);
            part.header.call_counts.take_if(|counts| *counts == CallCounts::implied_by(&events));
            events.combine_stored(&mut totals, &part.totals)?;
        }
        totals.truncate(events.trim(&totals).len());
        Ok(Profile { events, symbols, parts, totals })
    }

    #[inline]
    pub(crate) fn push_cost(&mut self, site: Site, stored: &[i64]) {
        let part = self.part();
        part.costs.push((site, part.values.push(part.events.trim(stored))));
    }

    #[inline]
    pub(crate) fn push_call(&mut self, call: Call, stored: &[i64]) {
        let part = self.part();
        part.calls.push((call, part.values.push(part.events.trim(stored))));
    }

    pub(crate) fn header_mut(&mut self) -> &mut Header {
        &mut self.part().header
    }

    pub(crate) fn part_count(&self) -> usize {
        self.parts.len()
    }

    /// Replaces the table of the last part by its graph, so that other records can be added to it.
    pub(crate) fn flatten_stacks(&mut self) -> Result<(), Error> {
        let Some(part) = self.parts.last_mut() else { return Ok(()) };
        canonical::drop_frame_positions(part);
        let Some(mut table) = part.stacks.take() else { return Ok(()) };
        let usage = Usage::of(&table);
        order::renumber(&mut table, &usage, |_| ())?;
        let root = add_root(&mut self.symbols);
        Deriver::new(&mut self.symbols, root, Lineless::All).derive(&table, part, usize::MAX)
    }

    /// Adds the last part to the one before it, unless either has stacks.
    pub(crate) fn join_last_parts(&mut self) -> Result<(), Error> {
        let [.., earlier, last] = &mut self.parts[..] else { return Ok(()) };
        if earlier.stacks.is_some() || last.stacks.is_some() {
            return Ok(());
        }
        canonical::join(earlier, last)?;
        self.parts.pop();
        self.compact_at = self.compact_joined_at;
        self.compact()?;
        self.compact_joined_at = self.compact_at;
        Ok(())
    }

    /// Combines the records of the last part once they have multiplied since this last did, which
    /// keeps memory in proportion to the result.
    #[inline]
    pub(crate) fn compact(&mut self) -> Result<(), Error> {
        if self.part().record_count() < self.compact_at { Ok(()) } else { self.compact_now() }
    }

    #[cold]
    fn compact_now(&mut self) -> Result<(), Error> {
        let part = self.part();
        let before = part.record_count();
        canonical::combine(part)?;
        // Most files say each thing once, and sorting those again and again would be wasted.
        let after = part.record_count();
        let growth = if after < before / 10 * 9 { 2 } else { 8 };
        self.compact_at = MIN_RECORDS_TO_COMPACT.max(growth * after);
        Ok(())
    }

    /// Changes to other events, of which each keeps the values of the old one with its name.
    pub(crate) fn set_events(&mut self, events: Events) -> Result<(), Error> {
        if events == self.events {
            return Ok(());
        }
        let mut columns = Columns::new(&self.events, &events);
        for part in &mut self.parts {
            let old = mem::take(&mut part.values);
            part.values = Arena::sized_like(&old);
            let costs = part.costs.iter_mut().map(|(_, row)| row);
            for row in costs.chain(part.calls.iter_mut().map(|(_, row)| row)) {
                *row = part.values.push(columns.convert(old.get(*row))?);
            }
            part.header.summary = part.header.summary.take().map(|row| columns.select(&row));
            part.events = events.clone();
            if let Some(table) = &mut part.stacks {
                table.convert_events(&events)?;
            }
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
        push: impl FnOnce(&mut Self, &[i64]),
    ) -> Result<(), Error> {
        let mut stored = mem::take(&mut self.scratch);
        self.events.store(row.iter().copied(), &mut stored)?;
        self.events.derive_stored(&mut stored, |event| event < row.len())?;
        push(self, &stored);
        self.scratch = stored;
        Ok(())
    }
}

/// Whether the records of `part` are the graph of `table`. Only a table without rows has no deriver.
fn gives_graph(
    deriver: Option<&mut Deriver<'_>>,
    table: &StackTable,
    part: &mut Part,
) -> Result<bool, Error> {
    canonical::combine(part)?;
    let mut derived = Part::new(part.header.clone(), part.events.clone());
    // Calls that differ only in positions that the part lacks are one call in the body.
    let max_calls = part.calls.len().saturating_mul(16).saturating_add(1024);
    match deriver.map_or(Ok(()), |deriver| deriver.derive(table, &mut derived, max_calls)) {
        Err(Error::TooManyStacks) => return Ok(false),
        result => result?,
    }
    canonical::combine(&mut derived)?;
    Ok(derived == *part)
}
