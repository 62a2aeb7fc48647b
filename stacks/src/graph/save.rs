//! Makes a callgrind profile of stacks.

use std::collections::BTreeMap;
use std::sync::Arc;

use callgrind_fmt::stack_table::{self as table, StackTable};
use callgrind_fmt::{Builder, Error, Events, Positions, Profile, Symbols};
use rustc_hash::FxHashMap;

use super::steps::{self, Interner};
use crate::frame::{Frame, Index};
use crate::rows::RowKey;
use crate::stacks::{FrameId, Stacks};

impl Stacks {
    /// The profile: these stacks, and the call graph that they give, with a node for each inlined
    /// copy and a part for each task. [`Profile::drop_stacks`] leaves the graph alone.
    pub fn to_profile(&self) -> Result<Profile, Error> {
        let events = Events::new(self.events.iter().chain(&self.derived).cloned())?;
        let mut builder = Builder::new(events);
        let frames = self.table_frames(builder.symbols_mut());

        let mut parts = BTreeMap::<u32, Vec<_>>::new();
        for row @ (key, ..) in self.rows.iter(self.events.len()) {
            parts.entry(key.part).or_default().push(row);
        }
        if parts.is_empty() {
            parts.insert(0, Vec::new());
        }
        let positions = self.positions();
        for (part, rows) in parts {
            let mut header = self.header(part as usize);
            header.positions = positions;
            builder.start_part(header);
            builder.stacks_mut().widen_slices(self.rows.slicer.width());
            let mut ids = TableIds::default();
            for (key, samples, values) in rows {
                let mut row = ids.row(self, &frames, key, builder.stacks_mut());
                row.samples = samples;
                builder.add_stack_row(row, values)?;
            }
        }
        builder.finish()
    }

    /// Returns each frame in a profile's terms, or `None` if it only names a task.
    fn table_frames(&self, symbols: &mut Symbols) -> Vec<Option<table::SavedFrame>> {
        let mut interner = Interner::default();
        let mut objects = FxHashMap::default();
        let mut steps = Vec::new();
        let mut frames = Vec::with_capacity(self.frames.len());
        for (index, Frame { object, address, entry, scopes }) in self.frames.iter().enumerate() {
            let known = objects.entry(object.as_ref().map(Arc::as_ptr));
            let object = *known.or_insert_with(|| steps::add_object(symbols, object.as_deref()));
            steps.clear();
            interner.add_scopes(symbols, (object, *address), scopes, None, &mut steps);
            let innermost = steps.last().filter(|_| !self.is_task(FrameId::new(index)));
            frames.push(innermost.map(|step| {
                let mut frame = table::SavedFrame::new(step.routine, step.at);
                frame.address = address.unwrap_or(0);
                frame.entry = entry.unwrap_or(0);
                frame
            }));
        }
        frames
    }

    fn positions(&self) -> Positions {
        let has_instruction = |frame: &Frame| {
            let mut indexes = frame.scopes.iter().map(|scope| scope.location.index);
            frame.address.is_some() || indexes.any(|at| matches!(at, Some(Index::Bytecode(_))))
        };
        if self.frames.iter().any(has_instruction) {
            Positions::INSTR_LINE
        } else {
            Positions::LINE
        }
    }
}

/// The ids that frames, stacks and labels have been given in the table of one part.
#[derive(Default)]
struct TableIds {
    frames: FxHashMap<FrameId, table::FrameId>,
    stacks: FxHashMap<crate::StackId, table::StackId>,
    labels: FxHashMap<crate::LabelsId, table::LabelsId>,
}

impl TableIds {
    /// Returns the row of `table` for `key`, after adding its stack and labels if they are new.
    fn row(
        &mut self,
        stacks: &Stacks,
        frames: &[Option<table::SavedFrame>],
        key: RowKey,
        table: &mut StackTable,
    ) -> table::Row {
        let stack = *self.stacks.entry(key.stack).or_insert_with(|| {
            let mut stack = table::StackId::EMPTY;
            for &id in &stacks.stacks[key.stack.index()] {
                let Some(frame) = frames[id.index()] else { continue };
                let frame = *self.frames.entry(id).or_insert_with(|| table.add_frame(frame));
                stack = table.add_stack(stack, frame);
            }
            stack
        });
        let add_labels = || table.add_labels(stacks.labels[key.labels.index()].clone());
        let mut row =
            table::Row::new(stack, *self.labels.entry(key.labels).or_insert_with(add_labels));
        row.slice = key.slice;
        row
    }
}
