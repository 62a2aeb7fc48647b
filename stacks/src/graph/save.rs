//! Makes a callgrind profile of stacks.

use std::collections::BTreeMap;
use std::iter;
use std::sync::Arc;

use callgrind_fmt::stack_table::{Row, SavedFrame, StackCopier, StackId, StackTable};
use callgrind_fmt::{Builder, Error, Events, Overflow, Positions, Profile, Symbols};
use rustc_hash::FxHashMap;

use super::interner::{self, InternedScope, Interner};
use crate::frame::{Frame, Index};
use crate::stacks::{Parts, Stacks};

impl Stacks {
    /// The profile: these stacks, and the call graph that they give, with a node for each inlined
    /// copy and a part for each task. [`Profile::drop_stacks`] leaves the graph alone.
    pub fn into_profile(self) -> Result<Profile, Error> {
        let events = Events::new(self.events().iter().chain(&self.derived).cloned())?;
        let mut builder = Builder::new(events);
        let frames = self.saved_frames(builder.symbols_mut());
        let positions = self.positions();
        let headers =
            Vec::from_iter((0..self.parts.headers.len().max(1)).map(|it| self.header(it)));

        let tables = by_part(self.table.with_frames(frames), &self.parts)?;
        for (part, table) in tables {
            let mut header = headers[part].clone();
            header.positions = positions;
            builder.start_part(header);
            builder.set_stacks(table)?;
        }
        builder.finish()
    }

    /// As [`Stacks::into_profile`], of a copy.
    pub fn to_profile(&self) -> Result<Profile, Error> {
        self.clone().into_profile()
    }

    /// Each frame in a profile's terms.
    fn saved_frames(&self, symbols: &mut Symbols) -> Vec<SavedFrame> {
        let mut interner = Interner::default();
        let mut objects = FxHashMap::default();
        let mut interned: Vec<InternedScope> = Vec::new();
        let mut previous: Option<&Frame> = None;
        let frames =
            self.frames().iter().map(|frame @ Frame { object, address, entry, scopes }| {
                let known = objects.entry(object.as_ref().map(Arc::as_ptr));
                let object =
                    *known.or_insert_with(|| interner::add_object(symbols, object.as_deref()));
                // Neighbouring frames mostly differ only in their last scopes.
                let shared = previous.replace(frame).map_or(0, |it| shared_routines(it, frame));
                let host = shared.checked_sub(1).map(|last| interned[last].routine);
                interned.truncate(shared.saturating_sub(1));
                let rest = &scopes[interned.len()..];
                interner.add_scopes(symbols, (object, *address), rest, host, &mut interned);
                let innermost = interned[interned.len() - 1];
                let mut frame = SavedFrame::new(innermost.routine, innermost.at);
                frame.address = address.unwrap_or(0);
                frame.entry = entry.unwrap_or(0);
                frame
            });
        frames.collect()
    }

    fn positions(&self) -> Positions {
        let has_instruction = |frame: &Frame| {
            let mut indexes = frame.scopes.iter().map(|scope| scope.location.index);
            frame.address.is_some() || indexes.any(|at| matches!(at, Some(Index::Bytecode(_))))
        };
        if self.frames().iter().any(has_instruction) {
            Positions::INSTR_LINE
        } else {
            Positions::LINE
        }
    }
}

/// How many of the outer scopes of two frames are sure to be the same routines.
fn shared_routines(first: &Frame, second: &Frame) -> usize {
    if first.object != second.object {
        return 0;
    }
    let mut shared = 0;
    for (a, b) in iter::zip(&first.scopes, &second.scopes) {
        if !Arc::ptr_eq(&a.function, &b.function) {
            break;
        }
        shared += 1;
        // The next function is inlined at this place.
        if a.location != b.location {
            break;
        }
    }
    shared
}

/// Returns the number and the table of each part that has rows, or else of the first.
fn by_part(whole: StackTable, parts: &Parts) -> Result<Vec<(usize, StackTable)>, Overflow> {
    if whole.rows().len() == 0 || (parts.headers.len() <= 1 && parts.tasks.is_empty()) {
        return Ok(vec![(0, whole)]);
    }
    let mut copies = BTreeMap::new();
    for (row, values) in whole.rows() {
        let part = parts.of_labels.get(&row.labels).copied().unwrap_or(0);
        let (table, copier, labels) = copies.entry(part).or_insert_with(|| {
            let table = StackTable::new(whole.events().to_vec());
            (table, StackCopier::new(StackId::EMPTY), FxHashMap::default())
        });
        // The part itself says which task it is.
        let stack = copier.copy(whole.tree().stack(row.stack), |parent, frame| {
            if parts.tasks.get(part) == Some(&frame) {
                return parent;
            }
            let frame = table.add_frame(*whole.frame(frame));
            table.tree_mut().add(parent, frame)
        });
        let add_labels = || table.add_labels(whole.labels(row.labels).clone());
        let mut copy = Row::new(stack, *labels.entry(row.labels).or_insert_with(add_labels));
        (copy.slice, copy.samples) = (row.slice, row.samples);
        table.widen_slices(whole.next_slice_width())?;
        table.add_row(copy, values.iter())?;
    }
    Ok(copies.into_iter().map(|(part, (table, ..))| (part, table)).collect())
}
