//! Charges stacks to the calls and lines of one part.
//!
//! Stacks arrive in sorted order, so each shares its outer frames with the one before. The path of
//! shared calls stays open, and a call is charged once, on leaving it, with all that was under it.

use callgrind_fmt::{Builder, Call, Error, Event, FileId, FunctionId, Name, Site};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::{StepTable, sample_counter};
use crate::{FrameId, combine};

/// A call on the open path.
struct Link {
    /// The callee's step.
    step: usize,
    callee: FunctionId,
    call: usize,
}

struct Edge {
    call: Call,
    /// How often it is on the open path. Only its outermost appearance is charged.
    open: u32,
}

pub(super) struct PartGraph<'a> {
    table: &'a StepTable,
    events: &'a [Event],
    builder: &'a mut Builder,
    root: FunctionId,
    edges: IndexMap<(Site, u32, FunctionId), Edge, FxBuildHasher>,
    edge_values: Vec<Option<i64>>,
    frames: &'a [FrameId],
    path: Vec<Link>,
    /// For each link, what has been under it so far.
    path_values: Vec<Option<i64>>,
    /// For each identity, how often it is on the open path.
    appearances: Vec<u32>,
    /// Self costs on no line, which wait until the files that have others are known.
    lineless: Vec<(Site, &'a [Option<i64>])>,
    files_with_lines: FxHashSet<FileId>,
}

impl<'a> PartGraph<'a> {
    pub(super) fn new(table: &'a StepTable, events: &'a [Event], builder: &'a mut Builder) -> Self {
        let root = builder.symbols_mut().add_function(table.steps[StepTable::ROOT_STEP].routine, 1);
        Self {
            table,
            events,
            builder,
            root,
            edges: IndexMap::default(),
            edge_values: Vec::new(),
            frames: &[],
            path: Vec::new(),
            path_values: Vec::new(),
            appearances: vec![0; table.identities],
            lineless: Vec::new(),
            files_with_lines: FxHashSet::default(),
        }
    }

    pub(super) fn add(
        &mut self,
        stack: &'a [FrameId],
        values: &'a [Option<i64>],
    ) -> Result<(), Error> {
        let shared = self.frames.iter().zip(stack).take_while(|(a, b)| a == b).count();
        for &frame in &self.frames[shared..] {
            self.table.of(frame).try_for_each(|_| self.leave())?;
        }
        for &frame in &stack[shared..] {
            self.table.of(frame).for_each(|step| self.enter(step));
        }
        self.frames = stack;
        let site = self.site();
        if site.position.line == 0 {
            self.lineless.push((site, values));
        } else {
            self.files_with_lines.insert(site.file);
            self.builder.add_cost(site, values)?;
        }
        if let Some(last) = self.path.len().checked_sub(1) {
            combine(self.events, &mut self.path_values[last * self.events.len()..], values)?;
        }
        Ok(())
    }

    pub(super) fn finish(mut self) -> Result<(), Error> {
        while !self.path.is_empty() {
            self.leave()?;
        }
        let unknown = self.builder.symbols_mut().add_file(Name::unknown());
        for (mut site, values) in self.lineless {
            // callgrind_annotate trips over a source file whose only cost is on line 0.
            if !self.files_with_lines.contains(&site.file) {
                site.file = unknown;
            }
            self.builder.add_cost(site, values)?;
        }
        let counter = sample_counter(self.events);
        let rows = self.edge_values.chunks(self.events.len());
        for (Edge { mut call, .. }, row) in self.edges.into_values().zip(rows) {
            // callgrind_annotate takes the cost after `calls=0` for self cost.
            call.count =
                counter.and_then(|samples| row[samples]).unwrap_or(1).max(1).unsigned_abs();
            self.builder.add_call(call, row)?;
        }
        Ok(())
    }

    /// The innermost step of the open path, and its node.
    fn innermost(&self) -> (usize, FunctionId) {
        self.path.last().map_or((StepTable::ROOT_STEP, self.root), |link| (link.step, link.callee))
    }

    fn site(&self) -> Site {
        let (step, function) = self.innermost();
        let step = &self.table.steps[step];
        Site { function, file: step.at.file, position: step.position() }
    }

    fn enter(&mut self, index: usize) {
        let step = &self.table.steps[index];
        // As in Valgrind, the first appearance of a function is `f` and all deeper ones are `f'2`.
        let appearances = &mut self.appearances[step.identity.0];
        *appearances += 1;
        let callee = self.builder.symbols_mut().add_function(step.routine, (*appearances).min(2));

        let (site, column) = (self.site(), self.table.steps[self.innermost().0].at.column);
        let entry = self.edges.entry((site, column, callee));
        let call = entry.index();
        let edge = entry.or_insert_with(|| {
            let mut call = Call::new(site, callee, 0);
            (call.column, call.target) = (column, self.table.targets[index]);
            Edge { call, open: 0 }
        });
        edge.open += 1;
        self.path.push(Link { step: index, callee, call });
        self.edge_values.resize(self.edges.len() * self.events.len(), None);
        self.path_values.resize(self.path.len() * self.events.len(), None);
    }

    fn leave(&mut self) -> Result<(), Error> {
        let Some(Link { step, call, .. }) = self.path.pop() else { return Ok(()) };
        self.appearances[self.table.steps[step].identity.0] -= 1;
        let width = self.events.len();
        let (outer, values) = self.path_values.split_at_mut(self.path.len() * width);
        let edge = &mut self.edges[call];
        edge.open -= 1;
        if edge.open == 0 {
            combine(self.events, &mut self.edge_values[call * width..], values)?;
        }
        if let Some(parent) = outer.rchunks_mut(width).next() {
            combine(self.events, parent, values)?;
        }
        self.path_values.truncate(self.path.len() * width);
        Ok(())
    }
}
