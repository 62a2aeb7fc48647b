//! Which threads ran an instruction.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use callgrind_fmt::stack_table::Task;
use rustc_hash::FxHashMap;

use crate::view::{Address, View, sum};

/// A thread with less than one part in this many of the busiest one's cost only passed by.
const BUSIEST_PER_PASSING: i64 = 10;

/// A thread, and the process whose memory it shares.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Thread {
    pub(crate) process: Option<i64>,
    id: Option<i64>,
}

/// Each instruction's cost by thread, added up when a rule first asks.
pub(crate) struct Threads<'v> {
    view: &'v View<'v>,
    costs: OnceCell<FxHashMap<Address, BTreeMap<Thread, i64>>>,
}

impl<'v> Threads<'v> {
    pub(super) fn new(view: &'v View<'v>) -> Self {
        Self { view, costs: OnceCell::new() }
    }

    /// The threads that have a fair part of the cost of some instructions, in the process that has
    /// the most such threads. There are none in a profile that does not name threads.
    pub(crate) fn at(&self, addresses: &[Address]) -> BTreeSet<Thread> {
        let all = self.costs.get_or_init(|| self.count());
        let mut costs = BTreeMap::<Thread, i64>::new();
        for (&thread, &cost) in addresses.iter().filter_map(|address| all.get(address)).flatten() {
            let total = costs.entry(thread).or_default();
            *total = sum([*total, cost]);
        }
        let least = costs.values().max().map_or(0, |busiest| busiest / BUSIEST_PER_PASSING);
        let busy =
            Vec::from_iter(costs.into_iter().filter(|&(_, cost)| cost > least).map(|it| it.0));
        let largest = busy.chunk_by(|a, b| a.process == b.process).max_by_key(|it| it.len());
        largest.into_iter().flatten().copied().collect()
    }

    /// Samples have their thread in the stacks. Valgrind writes a part for each thread, if asked to.
    fn count(&self) -> FxHashMap<Address, BTreeMap<Thread, i64>> {
        let (symbols, event) = (self.view.symbols, self.view.inputs.event);
        let mut costs = FxHashMap::<Address, BTreeMap<Thread, i64>>::default();
        let mut add = |object, address, thread, cost: Option<i64>| {
            let by_thread = costs.entry(Address { object, address }).or_default();
            let total = by_thread.entry(thread).or_default();
            *total = sum([*total, cost.unwrap_or(0)]);
        };
        for part in self.view.inputs.profile.parts() {
            if let Some(id) = part.header().thread {
                let process = part.header().pid.map(u64::cast_signed);
                let thread = Thread { process, id: Some(id.cast_signed()) };
                for (site, values) in part.costs() {
                    let object = symbols.routine_of(site.function).object;
                    add(object, site.position.instr, thread, values.get(event));
                }
            } else if let Some(table) = part.stacks() {
                let id = |task: &Option<Task>| task.as_ref().and_then(|task| task.id);
                for (row, values) in table.rows() {
                    let Some(leaf) = table.frames_of(row.stack).next() else { continue };
                    let labels = table.labels(row.labels);
                    let thread = Thread { process: id(&labels.process), id: id(&labels.thread) };
                    add(symbols[leaf.routine].object, leaf.address, thread, values.get(event));
                }
            }
        }
        costs
    }
}
