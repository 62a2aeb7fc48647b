//! Turns a profile's stacks, or else its graph, into the page's frames, nodes and rows.

use std::collections::BTreeSet;
use std::collections::hash_map::Entry;

use callgrind_fmt::stack_table::{Labels, StackTable, rescale};
use callgrind_fmt::{Events, FileId, FunctionId, Overflow, RoutineId, Site, Values};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::catalog::{Build, Place, ROOT_ROUTINE};
use crate::column::Column;
use crate::data::{self, Data, Index, index};
use crate::input::Input;
use crate::threads::ThreadNames;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Frame {
    routine: Index,
    place: Place,
    instruction: Option<Index>,
}

impl Frame {
    /// A frame at no known place in `routine`.
    fn of(routine: Index) -> Self {
        Self { routine, place: Place::default(), instruction: None }
    }
}

#[derive(PartialEq, Eq, Hash)]
struct RowKey {
    node: Index,
    labels: Index,
    slice: Option<u32>,
}

impl Input<'_> {
    fn frame(&self, routine: RoutineId, file: FileId, line: u32, address: u64) -> Frame {
        let object = self.build.profile().symbols()[routine].object;
        let code = self.code.filter(|_| self.is_listed[routine.index()]);
        Frame {
            routine: self.build.routine(routine),
            place: self.build.place(routine, file, line),
            instruction: code.and_then(|code| code.instruction(object, address)),
        }
    }

    fn frame_at(&self, site: &Site) -> Frame {
        let routine = self.build.profile().symbols()[site.function].routine;
        self.frame(routine, site.file, site.position.line, site.position.instr)
    }
}

/// Adds up the costs of profiles. Those that differ only in what the page leaves out share a row.
pub(crate) struct Samples<'a> {
    events: &'a Events,
    slice_width: Option<u64>,
    thread_names: ThreadNames,
    frames: IndexSet<Frame, FxBuildHasher>,
    nodes: IndexSet<(Option<Index>, Index), FxBuildHasher>,
    threads: IndexSet<String>,
    labels: IndexSet<data::Labels>,
    /// The number of calls in each row.
    rows: IndexMap<RowKey, u64, FxBuildHasher>,
    /// For each row, a value for each event.
    values: Vec<Option<i64>>,
    /// For each of the page's events, its index in the profile that is being added.
    columns: Vec<Option<usize>>,
    abridged: BTreeSet<Index>,
}

impl<'a> Samples<'a> {
    /// Adds the costs of `inputs` to `data`: those of the profile, and then those of its baseline.
    pub(crate) fn gather(inputs: &[Input<'a>], data: &mut Data) -> Result<(), Overflow> {
        let profiles = || inputs.iter().map(|input| input.build.profile());
        data.has_stacks = profiles().all(|profile| profile.has_stacks());
        let tables =
            profiles().flat_map(|profile| profile.parts()).filter_map(|part| part.stacks());
        let slice_width = tables.filter_map(StackTable::slice_width).max();
        let mut samples = Self {
            events: inputs[0].build.profile().events(),
            slice_width: slice_width.filter(|_| data.has_stacks),
            thread_names: ThreadNames::new(&Vec::from_iter(profiles())),
            frames: IndexSet::default(),
            nodes: IndexSet::default(),
            threads: IndexSet::new(),
            labels: IndexSet::new(),
            rows: IndexMap::default(),
            values: Vec::new(),
            columns: Vec::new(),
            abridged: BTreeSet::new(),
        };
        data.inclusive.values.values = vec![Column::default(); samples.events.len()];

        for (number, input) in inputs.iter().enumerate() {
            let profile = input.build.profile();
            let column = |name| profile.events().index_of(name).ok();
            samples.columns = samples.events.iter().map(|event| column(&event.name)).collect();
            if data.has_stacks {
                for table in profile.parts().iter().filter_map(|part| part.stacks()) {
                    samples.add_stacks(input, table)?;
                }
            } else {
                samples.add_graph(input)?;
                samples.add_inclusive_costs(input.build, &mut data.inclusive);
            }
            if number == 0 {
                data.rows.values.first_of_baseline = samples.rows.len();
                data.inclusive.values.first_of_baseline = input.build.functions_of_entries.len();
            }
        }
        samples.finish(data);
        Ok(())
    }

    fn add_stacks(&mut self, input: &Input<'_>, table: &StackTable) -> Result<(), Overflow> {
        let nodes = table.tree().scan(None, |parent, frame| {
            let frame = table.frame(frame);
            let frame = input.frame(frame.routine, frame.at.file, frame.at.line, frame.address);
            Some(self.node(parent, frame))
        });
        let labels: Vec<Index> =
            table.label_sets().iter().map(|labels| self.labels(labels)).collect();
        let counts_calls: Vec<bool> = table.label_sets().iter().map(Labels::counts_calls).collect();
        let widths = table.slice_width().zip(self.slice_width);

        for (row, values) in table.rows() {
            let node = nodes[row.stack.index()];
            let key = RowKey {
                node: node.unwrap_or_else(|| self.node(None, Frame::of(ROOT_ROUTINE))),
                labels: labels[row.labels.index()],
                slice: widths.and_then(|(own, widest)| rescale(row.slice, own, widest)),
            };
            let calls = if counts_calls[row.labels.index()] { row.samples } else { 0 };
            self.add_row(key, calls, values)?;
        }
        Ok(())
    }

    fn add_graph(&mut self, input: &Input<'_>) -> Result<(), Overflow> {
        let build = input.build;
        let symbols = build.profile().symbols();
        let labels = self.labels(&Labels::default());
        let key = |node| RowKey { node, labels, slice: None };
        let mut abridged_nodes = FxHashMap::default();
        for part in build.profile().parts() {
            for (site, values) in part.costs() {
                let routine = symbols[site.function].routine;
                let node = if input.keeps_lines[routine.index()] {
                    self.node(None, input.frame_at(site))
                } else {
                    match abridged_nodes.entry(routine) {
                        Entry::Occupied(known) => *known.get(),
                        Entry::Vacant(new) => {
                            self.abridged.insert(build.function(routine));
                            *new.insert(self.node(None, Frame::of(build.routine(routine))))
                        }
                    }
                };
                self.add_row(key(node), 0, values)?;
            }
            for (call, values) in part.calls() {
                // The page derives an inlined call from the costs of the copy that it leads to.
                let callee = symbols[call.callee].routine;
                if symbols[callee].inlined.is_none() {
                    let site = self.node(None, input.frame_at(&call.site));
                    let node = self.node(Some(site), Frame::of(build.routine(callee)));
                    self.add_row(key(node), call.count, values)?;
                }
            }
        }
        Ok(())
    }

    fn add_inclusive_costs(&self, build: &Build<'_>, table: &mut data::Inclusive) {
        let profile = build.profile();
        let calls_itself = |node| {
            let mut calls = profile.parts().iter().flat_map(|part| part.calls_of(node));
            let entry = build.summary.index_of(node);
            calls.any(|(call, _)| build.summary.index_of(call.callee) == entry)
        };
        let recurses = |&node: &FunctionId| profile.symbols()[node].level > 1 || calls_itself(node);
        for (entry, &function) in build.summary.entries().iter().zip(&build.functions_of_entries) {
            table.function.push(function);
            table.is_bound.push(entry.is_bound);
            table.may_recurse.push(entry.is_bound || entry.functions.iter().any(recurses));
            for (values, column) in table.values.values.iter_mut().zip(&self.columns) {
                values.push_optional(column.and_then(|event| entry.inclusive[event]));
            }
        }
    }

    fn node(&mut self, parent: Option<Index>, frame: Frame) -> Index {
        let frame = index(self.frames.insert_full(frame).0);
        index(self.nodes.insert_full((parent, frame)).0)
    }

    fn labels(&mut self, labels: &Labels) -> Index {
        let thread = index(self.threads.insert_full(self.thread_names.of(labels)).0);
        let pairs = labels.pairs.iter().map(|(key, value)| format!("{key}={value}")).collect();
        index(self.labels.insert_full(data::Labels { thread, pairs }).0)
    }

    fn add_row(&mut self, key: RowKey, calls: u64, values: Values<'_>) -> Result<(), Overflow> {
        let row = self.rows.entry(key);
        let start = row.index() * self.events.len();
        let count = row.or_default();
        *count = count.checked_add(calls).ok_or(Overflow)?;
        self.values.resize(self.rows.len() * self.events.len(), None);
        let values = self.columns.iter().map(|&column| values.get(column?));
        self.events.combine(&mut self.values[start..], values)
    }

    fn finish(self, data: &mut Data) {
        for Frame { routine, place, instruction } in self.frames {
            data.frames.routine.push(routine);
            data.frames.file.push(place.file);
            data.frames.line.push(place.line);
            data.frames.instruction.push_optional(instruction);
        }
        for (parent, frame) in self.nodes {
            data.nodes.parent.push_optional(parent);
            data.nodes.frame.push(frame);
        }
        for (RowKey { node, labels, slice }, calls) in self.rows {
            data.rows.node.push(node);
            data.rows.labels.push(labels);
            data.rows.slice.push_optional(slice);
            data.rows.calls.push(calls);
        }
        let width = self.events.len();
        let column = |event| self.values.iter().skip(event).step_by(width).copied().collect();
        data.rows.values.values = (0..width).map(column).collect();
        data.threads = self.threads.into_iter().collect();
        data.labels = self.labels.into_iter().collect();
        data.slice_width = self.slice_width;
        data.abridged = self.abridged.into_iter().collect();
    }
}
