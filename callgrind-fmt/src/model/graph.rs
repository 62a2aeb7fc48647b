//! Derives the call graph of a part from its stacks.
//!
//! Entering a stack makes one call for each function of its innermost frame, and that call is
//! charged with all the cost below it.

use std::hash::Hash;

use rustc_hash::FxHashSet;

use super::arena::{Arena, Span};
use super::name::Name;
use super::part::Part;
use super::record::{Call, Position, Site};
use super::stacks::walk::{Cost, Visitor};
use super::stacks::{FrameId, StackTable};
use super::symbols::{CallSite, FileId, FunctionId, Object, Routine, RoutineId, Symbols};
use super::table::Table;
use crate::{CallCounts, Error, Events, Overflow};

/// The name of the function that every stack hangs from.
///
/// KCachegrind takes inclusive cost from incoming calls when there are any, so without this root a
/// function that also tops a cut-off stack would lose cost.
pub const ROOT: &str = "(all)";

/// Adds the routine that every stack hangs from.
pub(super) fn add_root(symbols: &mut Symbols) -> RoutineId {
    let object = symbols.add_object(Object::new(Name::unknown()));
    let file = symbols.add_file(Name::unknown());
    symbols.add_routine(Routine::new(object, file, ROOT))
}

/// Which self costs on line 0 are moved to the unknown file. They are moved at all because
/// callgrind_annotate trips over a source file whose only cost is on line 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Lineless {
    /// Those in a file that has no cost on any other line.
    WhereAlone,
    /// All of them. Only then is the graph of a sum of tables exactly the sum of their graphs.
    All,
}

/// Derives the graphs of the parts of one profile, and adds their nodes to its symbols.
pub(super) struct Deriver<'a> {
    symbols: &'a mut Symbols,
    root: RoutineId,
    lineless: Lineless,
    /// By routine, the number that all real and inlined copies of its function share.
    identities: Vec<usize>,
    /// By that number, how often the function is on the current stack.
    appearances: Vec<u32>,
    /// By routine, its nodes at the first and at the deeper recursion levels.
    nodes: Vec<[Option<FunctionId>; 2]>,
}

impl<'a> Deriver<'a> {
    /// `root` is the routine that [`add_root`] gave.
    pub(super) fn new(symbols: &'a mut Symbols, root: RoutineId, lineless: Lineless) -> Self {
        let identities = symbols.identities();
        let (appearances, nodes) = (vec![0; identities.len()], vec![[None; 2]; identities.len()]);
        Self { symbols, root, lineless, identities, appearances, nodes }
    }

    /// Adds the graph of `table`, which is in canonical order, to the records of `part`.
    ///
    /// Gives up with [`Error::TooManyStacks`] at more than `max_calls` calls.
    pub(super) fn derive(
        &mut self,
        table: &StackTable,
        part: &mut Part,
        max_calls: usize,
    ) -> Result<(), Error> {
        let mut walk = Walk::new(self, table, max_calls);
        let result = table.walk(&mut walk);
        let Walk { calls, costs, .. } = walk;
        if result.is_err() {
            self.appearances.fill(0);
            return result;
        }
        self.add_costs(&costs, part);
        self.add_calls(&calls, part);
        Ok(())
    }

    fn add_costs(&self, costs: &Totals<Place>, part: &mut Part) {
        let with_lines = costs.keys.iter().filter(|place| place.line != 0);
        let files_with_lines: FxHashSet<FileId> = with_lines.map(|place| place.file).collect();
        part.costs.reserve(costs.keys.len());
        for (place, _, values) in costs.iter() {
            let mut site = place.site();
            let is_moved = self.lineless == Lineless::All || !files_with_lines.contains(&site.file);
            if site.position.line == 0 && is_moved {
                site.file = self.symbols[self.root].file;
            }
            part.costs.push((site, part.values.push(values)));
        }
    }

    fn add_calls(&self, calls: &Totals<CallKey>, part: &mut Part) {
        let counts_calls = part.call_counts() == CallCounts::Calls;
        part.calls.reserve(calls.keys.len());
        for (&CallKey { caller, callee, entry }, total, values) in calls.iter() {
            let routine = self.symbols.routine_of(callee);
            let count = match routine.inlined {
                // Sampling cannot count calls, so the number of samples stands in for that.
                _ if !counts_calls => total.samples,
                // Nothing counts inlined calls, and viewers misread a count of 0.
                Some(_) => 1,
                None => total.times,
            };
            let target = Position::new(entry, routine.line.unwrap_or(0));
            let call = Call { site: caller.site(), column: caller.column, callee, target, count };
            part.calls.push((call, part.values.push(values)));
        }
    }

    /// Puts `routine` on the current stack, and returns its node in the graph. As in Valgrind, the
    /// first appearance of a function is `f` and all deeper ones are `f'2`.
    #[inline]
    fn enter(&mut self, routine: RoutineId) -> FunctionId {
        let appearances = &mut self.appearances[self.identities[routine.index()]];
        *appearances += 1;
        let level = (*appearances).min(2);
        let node = &mut self.nodes[routine.index()][level as usize - 1];
        *node.get_or_insert_with(|| self.symbols.add_function(routine, level))
    }

    #[inline]
    fn leave(&mut self, routine: RoutineId) {
        self.appearances[self.identities[routine.index()]] -= 1;
    }
}

/// Where execution stands in a function. It is a [`Site`] with a column, in half the bytes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Place {
    function: FunctionId,
    file: FileId,
    line: u32,
    column: u32,
    instr: u64,
}

impl Place {
    fn site(self) -> Site {
        let position = Position::new(self.instr, self.line);
        Site { function: self.function, file: self.file, position }
    }
}

/// What tells the calls of a graph apart.
#[derive(PartialEq, Eq, Hash)]
struct CallKey {
    caller: Place,
    callee: FunctionId,
    /// The address at which the callee is entered.
    entry: u64,
}

/// The cost of each distinct place or call.
struct Totals<K> {
    keys: Table<K>,
    totals: Vec<Total>,
    values: Arena,
}

#[derive(Clone, Copy, Default)]
struct Total {
    samples: u64,
    values: Span,
    /// How often the call was made, as far as rows say.
    times: u64,
    /// How often the call is on the current stack. Only its outermost appearance is charged.
    appearances: u32,
}

impl<K: Hash + Eq> Totals<K> {
    fn new() -> Self {
        Self { keys: Table::default(), totals: Vec::new(), values: Arena::default() }
    }

    /// The index of `key`. It is likely to be `guess`, which is corrected if it is not.
    #[inline]
    fn index_of(&mut self, key: K, guess: &mut u32) -> usize {
        if self.keys.get(*guess as usize) != Some(&key) {
            *guess = self.keys.intern(key);
            self.totals.resize(self.keys.len(), Total::default());
        }
        *guess as usize
    }

    #[inline]
    fn charge(&mut self, index: usize, cost: &Cost, events: &Events) -> Result<(), Overflow> {
        let total = &mut self.totals[index];
        total.samples = total.samples.checked_add(cost.samples).ok_or(Overflow)?;
        self.values.combine(&mut total.values, &cost.values, events)
    }

    fn iter(&self) -> impl Iterator<Item = (&K, &Total, &[i64])> {
        let pairs = self.keys.iter().zip(&self.totals);
        pairs.map(|(key, total)| (key, total, self.values.get(total.values)))
    }
}

/// For each frame, the indexes that its self cost and its inlined calls had the last time.
///
/// A frame is on many stacks, and nearly always makes the same records. Hashing those each time
/// would take half of the walk, most of it waiting for memory.
struct Guesses {
    /// By frame, where its indexes start. That of its self cost comes first.
    starts: Vec<Option<usize>>,
    indexes: Vec<u32>,
    /// The last real call. The stacks that follow one another are mostly in one callee.
    real_call: u32,
}

impl Guesses {
    /// Where the indexes start for a `frame` of this many `functions`.
    #[inline]
    fn start_of(&mut self, frame: FrameId, functions: usize) -> usize {
        *self.starts[frame.index()].get_or_insert_with(|| {
            self.indexes.resize(self.indexes.len() + functions, u32::MAX);
            self.indexes.len() - functions
        })
    }
}

/// A call on the current stack.
struct OpenCall {
    routine: RoutineId,
    /// Its index among the calls.
    index: usize,
}

struct Walk<'w, 'a> {
    deriver: &'w mut Deriver<'a>,
    table: &'w StackTable,
    max_calls: usize,
    current: Place,
    open: Vec<OpenCall>,
    /// For each frame of the current stack, the place of its caller and the length of `open` there.
    callers: Vec<(Place, usize)>,
    calls: Totals<CallKey>,
    costs: Totals<Place>,
    guesses: Guesses,
    /// Where in `guesses` the index of the current self cost is. The empty stack has the first.
    cost_guess: usize,
    /// Room for the inline chain of one frame.
    chain: Vec<(RoutineId, CallSite)>,
}

impl<'w, 'a> Walk<'w, 'a> {
    fn new(deriver: &'w mut Deriver<'a>, table: &'w StackTable, max_calls: usize) -> Self {
        let function = deriver.symbols.add_function(deriver.root, 1);
        let file = deriver.symbols[deriver.root].file;
        Self {
            deriver,
            table,
            max_calls,
            current: Place { function, file, line: 0, column: 0, instr: 0 },
            open: Vec::new(),
            callers: Vec::new(),
            calls: Totals::new(),
            costs: Totals::new(),
            guesses: Guesses {
                starts: vec![None; table.frames().len()],
                indexes: vec![0],
                real_call: 0,
            },
            cost_guess: 0,
            chain: Vec::new(),
        }
    }
}

impl Visitor for Walk<'_, '_> {
    type Error = Error;

    /// Calls the real function of the frame, and then each inlined one.
    fn enter(&mut self, id: FrameId, times: u64) -> Result<(), Error> {
        let frame = self.table.frame(id);
        self.callers.push((self.current, self.open.len()));
        self.chain.extend(frame.scopes(self.deriver.symbols));
        self.cost_guess = self.guesses.start_of(id, self.chain.len());
        for (depth, (routine, at)) in self.chain.drain(..).rev().enumerate() {
            // An inlined call has no entry, so it is taken to land on the instruction that it is at.
            let (entry, guess) = match depth {
                0 => (frame.entry, &mut self.guesses.real_call),
                _ => (frame.address, &mut self.guesses.indexes[self.cost_guess + depth]),
            };
            let callee = self.deriver.enter(routine);
            let index = self.calls.index_of(CallKey { caller: self.current, callee, entry }, guess);
            if index >= self.max_calls {
                return Err(Error::TooManyStacks);
            }
            let total = &mut self.calls.totals[index];
            total.times = total.times.checked_add(times).ok_or(Overflow)?;
            total.appearances += 1;
            self.open.push(OpenCall { routine, index });

            let Position { instr, line, .. } = frame.position(self.deriver.symbols, routine, at);
            self.current =
                Place { function: callee, file: at.file, line, column: at.column, instr };
        }
        Ok(())
    }

    fn spend(&mut self, own: &Cost) -> Result<(), Error> {
        let index = self.costs.index_of(self.current, &mut self.guesses.indexes[self.cost_guess]);
        Ok(self.costs.charge(index, own, self.table.events())?)
    }

    fn leave(&mut self, inclusive: &Cost) -> Result<(), Error> {
        let Some((caller, open_before)) = self.callers.pop() else { return Ok(()) };
        self.current = caller;
        for OpenCall { routine, index } in self.open.drain(open_before..) {
            self.deriver.leave(routine);
            self.calls.totals[index].appearances -= 1;
            if self.calls.totals[index].appearances == 0 {
                self.calls.charge(index, inclusive, self.table.events())?;
            }
        }
        Ok(())
    }
}
