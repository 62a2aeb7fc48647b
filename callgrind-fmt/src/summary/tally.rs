//! The cost of any kind of place: a line, an instruction, a call, an inlined copy or a file.
//!
//! A sample counts once towards the inclusive cost of each place that its stack passes through.
//! Where the profile has its stacks, that is counted directly. A graph only has the cost of each
//! call, and adding those up counts a sample again whenever it comes back to the same place. The
//! sum is then marked as an upper bound, unless the graph shows that no sample can come back.

use std::hash::Hash;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Summary;
use super::cycles::Cycles;
use crate::model::stacks::walk::{Cost, Visitor};
use crate::stack_table::{FrameId, ROOT, StackTable};
use crate::{
    CallCounts, CallSite, Events, FunctionId, Overflow, Position, RoutineId, Site, Symbols, Values,
};

/// One step of a stack: a call, or at its end the self cost of a site.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Step {
    /// Where execution stands.
    pub site: Site,
    /// The function that is called there, inlined or not. The last step of a stack has none.
    pub callee: Option<FunctionId>,
}

/// The cost of one place, by event.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tally {
    /// The cost of the stacks that end at the place.
    pub own: Vec<Option<i64>>,
    /// The cost of the stacks that pass through it or end at it.
    pub inclusive: Vec<Option<i64>>,
    /// The number of calls that it makes or, in a sampled profile, of samples within them.
    pub calls: u64,
    /// Whether the sums in `inclusive` are only upper bounds.
    pub is_bound: bool,
}

impl Tally {
    fn add_calls(&mut self, count: u64) -> Result<(), Overflow> {
        self.calls = self.calls.checked_add(count).ok_or(Overflow)?;
        Ok(())
    }
}

/// The places that have been met, with their costs so far.
struct Places<'a, P, F> {
    events: &'a Events,
    tallies: IndexMap<P, Tally, FxBuildHasher>,
    places_of: F,
    buffer: Vec<P>,
}

impl<P: Hash + Eq, F: FnMut(&Step, &mut Vec<P>)> Places<'_, P, F> {
    /// Appends the index of each place of `step` to `indexes`.
    fn find(&mut self, step: &Step, indexes: &mut Vec<usize>) {
        (self.places_of)(step, &mut self.buffer);
        for place in self.buffer.drain(..) {
            let entry = self.tallies.entry(place);
            indexes.push(entry.index());
            entry.or_insert_with(|| Tally {
                own: self.events.empty_row(),
                inclusive: self.events.empty_row(),
                calls: 0,
                is_bound: false,
            });
        }
    }

    /// Like [`Places::find`], but adds no new places.
    fn find_known(&mut self, step: &Step, indexes: &mut Vec<usize>) {
        (self.places_of)(step, &mut self.buffer);
        indexes.extend(self.buffer.drain(..).filter_map(|place| self.tallies.get_index_of(&place)));
    }
}

impl Summary<'_> {
    /// Adds up the cost of places. `places_of` appends the places that a step is at, each once.
    /// They come back in an order that depends on the profile alone.
    ///
    /// ```
    /// use callgrind_fmt::{Grouping, Reader, Summary};
    ///
    /// let text = "events: Ir\nfn=main\n16 20\ncfn=parse\ncalls=1 50\n16 400\nfn=parse\n51 400\n";
    /// let (profile, _) = Reader::new().read(text.as_bytes())?;
    /// let summary = Summary::new(&profile, Grouping::Function)?;
    ///
    /// let lines = summary.tally(|step, lines| lines.push(step.site.position.line))?;
    /// let (line, cost) = &lines[0];
    /// assert_eq!((*line, cost.own[0], cost.inclusive[0]), (16, Some(20), Some(420)));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn tally<P: Hash + Eq>(
        &self,
        places_of: impl FnMut(&Step, &mut Vec<P>),
    ) -> Result<Vec<(P, Tally)>, Overflow> {
        let events = self.profile.events();
        let mut places =
            Places { events, tallies: IndexMap::default(), places_of, buffer: Vec::new() };
        let nodes = Nodes::new(self.profile.symbols());
        if self.profile.has_stacks() {
            self.add_up_stacks(&nodes, &mut places)?;
        } else {
            self.add_up_graph(&nodes, &mut places)?;
        }
        Ok(places.tallies.into_iter().collect())
    }

    fn add_up_stacks<P: Hash + Eq>(
        &self,
        nodes: &Nodes<'_>,
        places: &mut Places<'_, P, impl FnMut(&Step, &mut Vec<P>)>,
    ) -> Result<(), Overflow> {
        let Some(root) = nodes.root() else { return Ok(()) };
        let identities = nodes.symbols.identities();
        for part in self.profile.parts() {
            let Some(table) = part.stacks() else { continue };
            table.walk(&mut StackCounter {
                table,
                call_counts: part.call_counts(),
                nodes,
                identities: &identities,
                places,
                site: root,
                open_places: Open::default(),
                open_functions: Open::default(),
                callers: Vec::new(),
                found: Vec::new(),
                chain: Vec::new(),
            })?;
        }
        Ok(())
    }

    fn add_up_graph<P: Hash + Eq>(
        &self,
        nodes: &Nodes<'_>,
        places: &mut Places<'_, P, impl FnMut(&Step, &mut Vec<P>)>,
    ) -> Result<(), Overflow> {
        let events = places.events;
        // By the index of each place, the records that make up its inclusive cost.
        let mut records: Vec<Vec<(Step, Values<'_>)>> = Vec::new();
        let (mut found, mut enclosing) = (Vec::new(), Vec::new());
        for part in self.profile.parts() {
            let costs = part.costs().map(|(&site, values)| (site, None, 0, values));
            let calls =
                part.calls().map(|(it, values)| (it.site, Some(it.callee), it.count, values));
            for (site, callee, count, values) in costs.chain(calls) {
                let step = Step { site, callee };
                places.find(&step, &mut found);
                if found.is_empty() {
                    continue;
                }
                // A closure that is inlined on the line that declares it is part of that line's call.
                enclosing.clear();
                for call in nodes.inlined_calls_around(&site) {
                    places.find_known(&call, &mut enclosing);
                }
                records.resize_with(places.tallies.len(), Vec::new);
                for index in found.drain(..) {
                    let tally = &mut places.tallies[index];
                    if callee.is_none() {
                        events.combine(&mut tally.own, values.iter())?;
                    }
                    if !enclosing.contains(&index) {
                        events.combine(&mut tally.inclusive, values.iter())?;
                        tally.add_calls(count)?;
                        records[index].push((step, values));
                    }
                }
            }
        }

        let mut cycles = None;
        for (tally, records) in places.tallies.values_mut().zip(records) {
            if records.is_empty() {
                tally.inclusive.clone_from(&tally.own);
            } else if self.may_count_twice(&records, &mut cycles) {
                tally.inclusive = self.bound(&records)?;
                tally.is_bound = tally.inclusive != tally.own;
            }
        }
        Ok(())
    }

    /// Whether one stack might pass through `records` twice. `cycles` caches the graph of all nodes.
    fn may_count_twice(&self, records: &[(Step, Values<'_>)], cycles: &mut Option<Cycles>) -> bool {
        let callers = records.iter().map(|(step, _)| step.site.function);
        let callees = records.iter().filter_map(|(step, _)| step.callee);
        let are_all_calls = callees.clone().count() == records.len();
        if callees.clone().next().is_none()
            || self.appear_once(callers.clone())
            || (are_all_calls && self.appear_once(callees.clone()))
        {
            return false;
        }
        let cycles = cycles.get_or_insert_with(|| Cycles::of_nodes(self.profile));
        let sources: Vec<usize> = callees.map(FunctionId::index).collect();
        let targets: Vec<usize> = callers.map(FunctionId::index).collect();
        cycles.may_reach(&sources, &targets)
    }

    /// Whether these are all the first level of one function, which a stack holds at most once.
    fn appear_once(&self, mut functions: impl Iterator<Item = FunctionId> + Clone) -> bool {
        let Some(first) = functions.clone().next() else { return true };
        let is_first_level = |function: FunctionId| {
            let borrows_level = |function: FunctionId| self.borrows_level[function.index()];
            self.profile.symbols()[function].level == 1
                && self.entry_of[function.index()] == self.entry_of[first.index()]
                && (function == first || !(borrows_level(function) || borrows_level(first)))
        };
        self.has_levels && functions.all(is_first_level)
    }

    /// The sum of `records`, with what each entry adds held to the entry's inclusive cost, and the
    /// whole to the total.
    fn bound(&self, records: &[(Step, Values<'_>)]) -> Result<Vec<Option<i64>>, Overflow> {
        let events = self.profile.events();
        let mut shares = FxHashMap::default();
        for (step, values) in records {
            let entry = self.entry_of[step.site.function.index()];
            let share = shares.entry(entry).or_insert_with(|| events.empty_row());
            events.combine(share, values.iter())?;
        }
        let mut sum = events.empty_row();
        for (entry, mut share) in shares {
            events.cap(&mut share, &self.entries[entry].inclusive);
            events.combine(&mut sum, share)?;
        }
        events.cap(&mut sum, &self.ceiling);
        Ok(sum)
    }
}

/// Finds the nodes of the graph that the routines of a stack stand for.
struct Nodes<'a> {
    symbols: &'a Symbols,
    /// By routine, its nodes at the first and at the deeper recursion levels.
    levels: Vec<[Option<FunctionId>; 2]>,
}

impl<'a> Nodes<'a> {
    fn new(symbols: &'a Symbols) -> Self {
        let mut levels = vec![[None; 2]; symbols.routines().len()];
        for (id, function) in symbols.functions() {
            levels[function.routine.index()][usize::from(function.level > 1)].get_or_insert(id);
        }
        Self { symbols, levels }
    }

    /// The node of `routine` at the level that is asked for, or else at the other.
    fn node(&self, routine: RoutineId, is_recursive: bool) -> Option<FunctionId> {
        let [first, deeper] = self.levels[routine.index()];
        if is_recursive { deeper.or(first) } else { first.or(deeper) }
    }

    /// The inlined calls that lead to `site`, from the inside out.
    fn inlined_calls_around(&self, site: &Site) -> impl Iterator<Item = Step> {
        let instr = site.position.instr;
        let call_of = move |callee: FunctionId| {
            let inlined = self.symbols.routine_of(callee).inlined?;
            let function = self.node(inlined.parent, false)?;
            let position = Position::new(instr, inlined.site.line);
            let site = Site { function, file: inlined.site.file, position };
            Some(Step { site, callee: Some(callee) })
        };
        std::iter::successors(call_of(site.function), move |step| call_of(step.site.function))
    }

    /// The site of the function that all stacks hang from.
    fn root(&self) -> Option<Site> {
        let (function, _) = self.symbols.functions().find(|&(id, _)| is_root(self.symbols, id))?;
        let file = self.symbols.routine_of(function).file;
        Some(Site { function, file, position: Position::default() })
    }
}

/// Whether `function` is the one that a converter hangs all stacks from. It is not the program's.
pub(super) fn is_root(symbols: &Symbols, function: FunctionId) -> bool {
    let routine = symbols.routine_of(function);
    routine.name.as_bytes() == ROOT.as_bytes() && symbols[routine.object].path.is_unknown()
}

/// Charges all that is below a call to each of its places that no call further up has.
struct StackCounter<'a, 'e, P, F> {
    table: &'a StackTable,
    call_counts: CallCounts,
    nodes: &'a Nodes<'a>,
    /// By routine, the number that all copies of its function share.
    identities: &'a [usize],
    places: &'a mut Places<'e, P, F>,
    /// Where execution stands in the innermost function of the current stack.
    site: Site,
    /// The places and the functions that the current stack passes through.
    open_places: Open,
    open_functions: Open,
    /// For each frame of the current stack, how things stood before it was entered.
    callers: Vec<Caller>,
    /// Room for the places of one step, and for the inline chain of one frame.
    found: Vec<usize>,
    chain: Vec<(RoutineId, CallSite)>,
}

struct Caller {
    site: Site,
    open_places: usize,
    open_functions: usize,
}

impl<P: Hash + Eq, F: FnMut(&Step, &mut Vec<P>)> Visitor for StackCounter<'_, '_, P, F> {
    type Error = Overflow;

    fn enter(&mut self, frame: FrameId, times: u64) -> Result<(), Overflow> {
        let (frame, symbols) = (self.table.frame(frame), self.nodes.symbols);
        self.callers.push(Caller {
            site: self.site,
            open_places: self.open_places.len(),
            open_functions: self.open_functions.len(),
        });
        self.chain.extend(frame.scopes(symbols));
        while let Some((routine, at)) = self.chain.pop() {
            let is_recursive = !self.open_functions.insert(self.identities[routine.index()]);
            let Some(callee) = self.nodes.node(routine, is_recursive) else { continue };
            self.places.find(&Step { site: self.site, callee: Some(callee) }, &mut self.found);
            let is_counted =
                self.call_counts == CallCounts::Calls && symbols[routine].inlined.is_none();
            for index in self.found.drain(..) {
                self.open_places.insert(index);
                if is_counted {
                    self.places.tallies[index].add_calls(times)?;
                }
            }
            let position = frame.position(symbols, routine, at);
            self.site = Site { function: callee, file: at.file, position };
        }
        Ok(())
    }

    fn spend(&mut self, own: &Cost) -> Result<(), Overflow> {
        let events = self.places.events;
        self.places.find(&Step { site: self.site, callee: None }, &mut self.found);
        for index in self.found.drain(..) {
            let tally = &mut self.places.tallies[index];
            events.combine(&mut tally.own, events.values(&own.values).iter())?;
            if !self.open_places.contains(index) {
                events.combine(&mut tally.inclusive, events.values(&own.values).iter())?;
            }
        }
        Ok(())
    }

    fn leave(&mut self, inclusive: &Cost) -> Result<(), Overflow> {
        let events = self.places.events;
        let Some(caller) = self.callers.pop() else { return Ok(()) };
        for &index in self.open_places.added_since(caller.open_places) {
            let tally = &mut self.places.tallies[index];
            events.combine(&mut tally.inclusive, events.values(&inclusive.values).iter())?;
            if self.call_counts != CallCounts::Calls {
                tally.add_calls(inclusive.samples)?;
            }
        }
        self.site = caller.site;
        self.open_places.truncate(caller.open_places);
        self.open_functions.truncate(caller.open_functions);
        Ok(())
    }
}

/// A set of small numbers, from which the latest can be taken out again.
#[derive(Default)]
struct Open {
    in_order: Vec<usize>,
    is_open: Vec<bool>,
}

impl Open {
    fn len(&self) -> usize {
        self.in_order.len()
    }

    fn contains(&self, number: usize) -> bool {
        self.is_open.get(number) == Some(&true)
    }

    /// Returns whether `number` was new.
    fn insert(&mut self, number: usize) -> bool {
        if self.contains(number) {
            return false;
        }
        self.is_open.resize(self.is_open.len().max(number + 1), false);
        self.is_open[number] = true;
        self.in_order.push(number);
        true
    }

    /// The numbers that came after the set had this `length`.
    fn added_since(&self, length: usize) -> &[usize] {
        &self.in_order[length..]
    }

    fn truncate(&mut self, length: usize) {
        for number in self.in_order.drain(length..) {
            self.is_open[number] = false;
        }
    }
}
