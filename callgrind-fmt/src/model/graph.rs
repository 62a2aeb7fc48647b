//! Derives the call graph of a part from its stacks.
//!
//! The prefix tree is walked depth first. Entering a stack makes one call for each function of its
//! innermost frame, and that call is charged with all the cost below it.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::name::Name;
use super::part::Part;
use super::record::{Call, Position, Site};
use super::stack_table::{SavedFrame, StackId, StackTable};
use super::symbols::{CallSite, FileId, FunctionId, Object, ObjectId, Routine, RoutineId, Symbols};
use crate::{CallCounts, Error, Events, Overflow};

/// The name of the function that every stack hangs from.
///
/// KCachegrind takes inclusive cost from incoming calls when there are any, so without this root a
/// function that also tops a cut-off stack would lose cost.
pub const ROOT: &str = "(all)";

/// Which self costs on line 0 are moved to the unknown file. They are moved at all because
/// callgrind_annotate trips over a source file whose only cost is on line 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Lineless {
    /// Those in a file that has no cost on any other line.
    WhereAlone,
    /// All of them. Only then is the graph of a sum of tables exactly the sum of their graphs.
    All,
}

/// Adds the graph of `table`, whose stacks are numbered depth first, to the records of `part`.
///
/// Gives up with [`Error::TooLarge`] at more than `max_calls` calls.
pub(super) fn derive(
    table: &StackTable,
    symbols: &mut Symbols,
    part: &mut Part,
    lineless: Lineless,
    max_calls: usize,
) -> Result<(), Error> {
    let events = part.events.clone();
    let (own, inclusive) = costs_by_stack(table, &events)?;
    let counts_calls = part.call_counts() == CallCounts::Calls;
    let mut walk = Walk::new(symbols, &events, max_calls);
    let mut costs = vec![(walk.current.site, &own[StackId::EMPTY.index()])];
    for (stack, parent, frame) in table.stacks() {
        walk.return_to(parent);
        walk.enter(stack, table.frame(frame), &inclusive[stack.index()], own[stack.index()].calls)?;
        costs.push((walk.current.site, &own[stack.index()]));
    }

    let Walk { calls, unknown_file, symbols, .. } = walk;
    costs.retain(|(_, cost)| cost.samples > 0);
    let sites = costs.iter().map(|(site, _)| site);
    let files_with_lines: FxHashSet<FileId> =
        sites.filter(|site| site.position.line != 0).map(|site| site.file).collect();
    for (mut site, cost) in costs {
        let is_moved = lineless == Lineless::All || !files_with_lines.contains(&site.file);
        if site.position.line == 0 && is_moved {
            site.file = unknown_file;
        }
        part.costs.push((site, part.rows.push(events.trim(&cost.values))?));
    }
    for (CallKey { site, column, callee, target }, Edge { cost, .. }) in calls {
        let count = match symbols.routine_of(callee).inlined {
            // Sampling cannot count calls, so the number of samples stands in for that.
            _ if !counts_calls => cost.samples,
            // Nothing counts inlined calls, and viewers misread a count of 0.
            Some(_) => 1,
            None => cost.calls,
        };
        let call = Call { site, column, callee, target, count };
        part.calls.push((call, part.rows.push(events.trim(&cost.values))?));
    }
    Ok(())
}

/// A number of samples and the aggregate of their values, in stored form.
#[derive(Clone, Default)]
struct Cost {
    samples: u64,
    values: Vec<i64>,
    /// Those of the samples that stand for a call. They do not count towards a caller's.
    calls: u64,
}

impl Cost {
    fn add(&mut self, events: &Events, samples: u64, values: &[i64]) -> Result<(), Overflow> {
        self.samples = self.samples.checked_add(samples).ok_or(Overflow)?;
        events.combine_stored(&mut self.values, values)
    }
}

/// Returns, by stack id, the cost of the stack's own rows, and that of all the rows below it too.
fn costs_by_stack(table: &StackTable, events: &Events) -> Result<(Vec<Cost>, Vec<Cost>), Overflow> {
    let mut own = vec![Cost::default(); table.stack_count()];
    for (row, values) in table.rows() {
        let cost = &mut own[row.stack.index()];
        cost.add(events, row.samples, values.stored)?;
        if table.labels(row.labels).counts_calls() {
            cost.calls += row.samples;
        }
    }
    let mut inclusive = own.clone();
    for (stack, parent, _) in table.stacks().rev() {
        let (earlier, rest) = inclusive.split_at_mut(stack.index());
        earlier[parent.index()].add(events, rest[0].samples, &rest[0].values)?;
    }
    Ok((own, inclusive))
}

/// What tells the calls of a graph apart.
#[derive(PartialEq, Eq, Hash)]
struct CallKey {
    site: Site,
    column: u32,
    callee: FunctionId,
    target: Position,
}

#[derive(Default)]
struct Edge {
    cost: Cost,
    /// How often the call is on the current stack. Only its outermost appearance is charged.
    appearances: u32,
}

/// Where execution stands in a function.
#[derive(Clone, Copy)]
struct Place {
    site: Site,
    column: u32,
}

/// A call on the current stack.
struct OpenCall {
    /// The stack whose innermost frame holds the callee.
    stack: StackId,
    caller: Place,
    /// The index of the call in `Walk::calls`.
    edge: usize,
    /// The index of the callee in `Walk::appearances`.
    identity: usize,
}

/// What all real and inlined copies of a function share: object, declaring file and name.
type Identity = (ObjectId, FileId, Name);

struct Walk<'a> {
    symbols: &'a mut Symbols,
    events: &'a Events,
    unknown_file: FileId,
    current: Place,
    open: Vec<OpenCall>,
    calls: IndexMap<CallKey, Edge, FxBuildHasher>,
    max_calls: usize,
    /// How often each function is on the current stack.
    appearances: IndexMap<Identity, u32, FxBuildHasher>,
    /// The index of each routine in `appearances`, which saves hashing its long name again.
    identities: FxHashMap<RoutineId, usize>,
    /// Room for the inline chain of one frame.
    chain: Vec<(RoutineId, CallSite)>,
}

impl<'a> Walk<'a> {
    fn new(symbols: &'a mut Symbols, events: &'a Events, max_calls: usize) -> Self {
        let object = symbols.add_object(Object::new(Name::unknown()));
        let file = symbols.add_file(Name::unknown());
        let root = symbols.add_routine(Routine::new(object, file, ROOT));
        let function = symbols.add_function(root, 1);
        Self {
            symbols,
            events,
            unknown_file: file,
            current: Place {
                site: Site { function, file, position: Position::default() },
                column: 0,
            },
            open: Vec::new(),
            calls: IndexMap::default(),
            max_calls,
            appearances: IndexMap::default(),
            identities: FxHashMap::default(),
            chain: Vec::new(),
        }
    }

    /// Leaves calls until `stack` is the current one again.
    fn return_to(&mut self, stack: StackId) {
        while let Some(call) = self.open.pop_if(|call| call.stack != stack) {
            self.calls[call.edge].appearances -= 1;
            self.appearances[call.identity] -= 1;
            self.current = call.caller;
        }
    }

    /// Calls the real function of `frame` and then each inlined one, with `cost` below them. The
    /// real function was called this many `times`, as far as rows say.
    fn enter(
        &mut self,
        stack: StackId,
        frame: &SavedFrame,
        cost: &Cost,
        times: u64,
    ) -> Result<(), Error> {
        let mut at = frame.at;
        for routine in self.symbols.inline_chain(frame.routine) {
            self.chain.push((routine, at));
            at = self.symbols[routine].inlined.map_or(at, |inlined| inlined.site);
        }
        while let Some((id, at)) = self.chain.pop() {
            let routine = &self.symbols[id];
            // An inlined call has no entry, so it is taken to land on the instruction that it is at.
            let entry = if routine.inlined.is_some() { frame.address } else { frame.entry };
            let target = Position::new(entry, routine.line.unwrap_or(0));
            let instr = match at.index {
                Some(bytecode) if frame.address == 0 && routine.probe.is_none() => bytecode.into(),
                _ => frame.address,
            };
            let callee = self.call(stack, id, target, cost, times)?;
            let position = Position::new(instr, at.line);
            let site = Site { function: callee, file: at.file, position };
            self.current = Place { site, column: at.column };
        }
        Ok(())
    }

    /// Calls `routine` from the current place, and returns its node in the graph.
    fn call(
        &mut self,
        stack: StackId,
        routine: RoutineId,
        target: Position,
        cost: &Cost,
        times: u64,
    ) -> Result<FunctionId, Error> {
        // As in Valgrind, the first appearance of a function is `f` and all deeper ones are `f'2`.
        let identity = self.identity(routine);
        self.appearances[identity] += 1;
        let callee = self.symbols.add_function(routine, self.appearances[identity].min(2));

        let Place { site, column } = self.current;
        let entry = self.calls.entry(CallKey { site, column, callee, target });
        if entry.index() >= self.max_calls {
            return Err(Error::TooLarge);
        }
        self.open.push(OpenCall { stack, caller: self.current, edge: entry.index(), identity });
        let edge = entry.or_default();
        if edge.appearances == 0 {
            edge.cost.add(self.events, cost.samples, &cost.values)?;
        }
        edge.cost.calls = edge.cost.calls.checked_add(times).ok_or(Overflow)?;
        edge.appearances += 1;
        Ok(callee)
    }

    fn identity(&mut self, id: RoutineId) -> usize {
        *self.identities.entry(id).or_insert_with(|| {
            let Routine { object, file, name, .. } = &self.symbols[id];
            let entry = self.appearances.entry((*object, *file, name.clone()));
            let index = entry.index();
            entry.or_default();
            index
        })
    }
}
