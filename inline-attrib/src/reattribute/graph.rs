//! Moves the records of a call graph to the inlined copies that hold their instructions.
//!
//! Each record goes to the innermost copy at its address. Every copy around that one, out to the
//! real function that is their *host*, gets an inlined call that carries the same cost.

use std::iter;

use callgrind_fmt::{
    Builder, Call, Error, Event, FileId, FunctionId, Header, Jump, ObjectId, Part, Position,
    Profile, RoutineId, Site, Symbols, Values,
};
use rustc_hash::{FxHashMap, FxHashSet};
use stacks::graph::steps::{Identity, Interner, Step};
use stacks::{Index, Scope};

use super::chains::SiteChains;
use super::levels::Levels;
use super::names::RealNames;

/// Where the records of the new profile go.
pub(super) trait Records {
    fn symbols_mut(&mut self) -> &mut Symbols;
    /// Starts a part whose self costs will add up to `totals`.
    fn start_part(&mut self, header: Header, totals: Values<'_>);
    fn add_cost(&mut self, site: Site, row: &[Option<i64>]) -> Result<(), Error>;
    fn add_call(&mut self, call: Call, row: &[Option<i64>]) -> Result<(), Error>;
    fn add_jump(&mut self, jump: Jump) -> Result<(), Error>;
}

impl Records for Builder {
    fn symbols_mut(&mut self) -> &mut Symbols {
        self.symbols_mut()
    }

    fn start_part(&mut self, header: Header, _totals: Values<'_>) {
        self.start_part(header);
    }

    fn add_cost(&mut self, site: Site, row: &[Option<i64>]) -> Result<(), Error> {
        self.add_cost(site, row)
    }

    fn add_call(&mut self, call: Call, row: &[Option<i64>]) -> Result<(), Error> {
        self.add_call(call, row)
    }

    fn add_jump(&mut self, jump: Jump) -> Result<(), Error> {
        self.add_jump(jump);
        Ok(())
    }
}

pub(super) struct Rewriter<'a, R> {
    pub(super) records: R,
    old: &'a Profile,
    chains: &'a SiteChains,
    interner: Interner<'a>,
    /// The new ids of the old profile's objects and files.
    objects: Vec<ObjectId>,
    files: Vec<FileId>,
    /// For each old routine, its host in the new profile.
    hosts: Vec<RoutineId>,
    /// The inlined functions through which a recursion runs.
    recursing: FxHashSet<Identity>,
    /// The event that counts samples, which also gives the counts of inlined calls.
    counter: Option<usize>,
    path: Path<'a>,
}

/// The way from a host to the instruction of the latest record. Neighbouring instructions share
/// most of it, so the next record starts from this one.
#[derive(Default)]
struct Path<'a> {
    /// The host and its recursion level.
    host: Option<(RoutineId, u32)>,
    scopes: &'a [Scope],
    /// A step and a site in the new profile for each of the scopes.
    steps: Vec<Step>,
    sites: Vec<Site>,
}

impl<'a, R: Records> Rewriter<'a, R> {
    pub(super) fn new(old: &'a Profile, chains: &'a SiteChains, mut records: R) -> Self {
        let (symbols, new) = (old.symbols(), records.symbols_mut());
        let mut rewriter = Self {
            objects: symbols.objects().map(|(_, object)| new.add_object(object.clone())).collect(),
            files: symbols.files().map(|(_, file)| new.add_file(file.clone())).collect(),
            records,
            old,
            chains,
            interner: Interner::default(),
            hosts: Vec::new(),
            recursing: FxHashSet::default(),
            counter: old.events().iter().position(Event::counts_samples),
            path: Path::default(),
        };
        rewriter.declare_hosts();
        rewriter.find_recursion();
        rewriter
    }

    /// The functions of the old profile, grouped by their new hosts in the order of those ids.
    pub(super) fn functions_by_host(&self) -> Vec<Vec<FunctionId>> {
        let symbols = self.old.symbols();
        let host_of = |id: &FunctionId| self.hosts[symbols[*id].routine.index()];
        let mut functions = Vec::from_iter(symbols.functions().map(|(id, _)| id));
        functions.sort_by_key(host_of);
        functions.chunk_by(|a, b| host_of(a) == host_of(b)).map(Vec::from).collect()
    }

    /// Rewrites the records that `functions`, which share a host, have in `part`. Returns how many
    /// there were.
    pub(super) fn add_host(
        &mut self,
        part: &Part,
        functions: &[FunctionId],
        levels: &mut Levels<'_>,
    ) -> Result<usize, Error> {
        // The records of first-level copies have the first claim to the first level of their host.
        let symbols = self.old.symbols();
        let (first, deeper): (Vec<FunctionId>, Vec<_>) =
            functions.iter().partition(|&&id| symbols[id].level == 1);
        let mut row = Vec::new();
        let mut count = 0;
        for functions in [first, deeper] {
            let costs = functions.iter().flat_map(|&id| part.costs_of(id));
            let costs = costs.map(|(site, values)| (site, None, values));
            // The old inlined calls are dropped, since the new chains replace them.
            let calls = functions.iter().flat_map(|&id| part.calls_of(id));
            let calls = calls.filter(|(call, _)| is_real(symbols, call.callee));
            let calls = calls.map(|(call, values)| (&call.site, Some(*call), values));
            for (site, call, values) in costs.chain(calls) {
                row.clear();
                row.extend(values.iter());
                self.add_to_levels(site, call, &mut row, levels)?;
                count += 1;
            }
        }
        for mut jump in functions.iter().flat_map(|&id| part.jumps_of(id)).copied() {
            jump.site = self.move_site(&jump.site, levels.level(&jump.site));
            jump.target = self.move_site(&jump.target, levels.level(&jump.target));
            self.records.add_jump(jump)?;
            count += 1;
        }
        Ok(count)
    }

    /// Gives each real function of the old profile its routine in the new one.
    ///
    /// Valgrind files a function under the source of its first instruction, which may be inlined
    /// from a header. This moves it to the file that declares it.
    fn declare_hosts(&mut self) {
        let symbols = self.old.symbols();
        let mut declarations = FxHashMap::default();
        for (site, _) in self.old.parts().iter().flat_map(Part::costs) {
            let id = symbols[site.function].routine;
            if !declarations.contains_key(&id)
                && let Some([host, ..]) = self.chains.of(symbols, site)
            {
                declarations.insert(id, &host.function);
            }
        }

        let names = RealNames::of(symbols);
        let new = self.records.symbols_mut();
        for (id, routine) in symbols.routines() {
            if let Some(inlined) = routine.inlined {
                // A parent has a lower id than its children, so its host is known already.
                self.hosts.push(self.hosts[inlined.parent.index()]);
                continue;
            }
            let mut host = routine.clone();
            if let Some(name) = names.replacement(&routine.name.to_str()) {
                host.name = name.into();
            }
            host.object = self.objects[routine.object.index()];
            host.file = self.files[routine.file.index()];
            if host.line.is_none()
                && let Some(function) = declarations.get(&id).filter(|function| function.line != 0)
            {
                host.file = function.file.as_deref().map_or(host.file, |file| new.add_file(file));
                host.line = Some(function.line);
            }
            self.hosts.push(new.add_routine(host));
        }
    }

    /// Without stacks it cannot be known whether an inlined function in `f'2` is on the stack
    /// already. It is taken to be if it calls a recursive function.
    fn find_recursion(&mut self) {
        let symbols = self.old.symbols();
        let deeper = symbols.functions().filter(|(_, function)| function.level > 1);
        let recursive: FxHashSet<_> = deeper.map(|(_, function)| function.routine).collect();
        for (call, _) in self.old.parts().iter().flat_map(Part::calls) {
            if is_real(symbols, call.callee) && recursive.contains(&symbols[call.callee].routine) {
                self.move_site(&call.site, 1);
                self.recursing.extend(self.path.steps.iter().map(|step| step.identity));
            }
        }
        // The levels on the path were chosen before all recursions were known.
        self.path.keep(0);
    }

    /// Adds self cost, or a real `call`, to the recursion levels of its host that ran it.
    fn add_to_levels(
        &mut self,
        site: &Site,
        mut call: Option<Call>,
        row: &mut Vec<Option<i64>>,
        levels: &mut Levels<'_>,
    ) -> Result<(), Error> {
        let (first_level_row, level) = levels.divide(site, row);
        if let Some(first_level_row) = first_level_row {
            let first_call = call.as_mut().map(|call| split_count(call, &first_level_row, row));
            self.add_record(site, 1, first_call, &first_level_row)?;
        }
        self.add_record(site, level, call, row)
    }

    /// Adds self cost or a real call, and the inlined calls that lead to it.
    fn add_record(
        &mut self,
        old: &Site,
        level: u32,
        call: Option<Call>,
        row: &[Option<i64>],
    ) -> Result<(), Error> {
        let site = self.move_site(old, level);
        let samples = self.counter.and_then(|counter| row[counter]);
        let count = samples.unwrap_or(1).max(1).unsigned_abs();
        let Path { steps, sites, .. } = &self.path;
        for inner in 1..steps.len() {
            let mut inlined = Call::new(sites[inner - 1], sites[inner].function, count);
            inlined.column = steps[inner - 1].at.column;
            inlined.target = Position::new(steps[inner].instr, steps[inner].first_line);
            self.records.add_call(inlined, row)?;
        }

        let Some(mut call) = call else { return self.records.add_cost(site, row) };
        let column = steps.last().map(|step| step.at.column).filter(|&column| column != 0);
        call.column = column.unwrap_or(call.column);
        call.site = site;
        call.callee = self.host_node(call.callee, self.old.symbols()[call.callee].level);
        self.records.add_call(call, row)
    }

    /// Returns the new site for `old` in that recursion level of its host, and leaves the way to
    /// it in `self.path`.
    fn move_site(&mut self, old: &Site, level: u32) -> Site {
        let symbols = self.old.symbols();
        let Some(scopes) = self.chains.of(symbols, old) else {
            self.path.keep(0);
            let function = self.host_node(old.function, level);
            return Site { function, file: self.files[old.file.index()], position: old.position };
        };
        let routine = symbols[old.function].routine;
        let object = self.objects[symbols[routine].object.index()];
        let host = self.hosts[routine.index()];
        // Bytecode is numbered within each function, so each scope has a position of its own.
        let address = (!scopes.iter().any(is_bytecode)).then_some(old.position.instr);

        let shared =
            if address.is_some() { self.path.shared_with((host, level), scopes) } else { 0 };
        let parent = shared.checked_sub(1).map_or(host, |last| self.path.steps[last].routine);
        // The last shared copy is done again, since the place within it may differ.
        let kept = shared.saturating_sub(1);
        self.path.keep(kept);
        (self.path.host, self.path.scopes) = (Some((host, level)), scopes);
        let Path { steps, sites, .. } = &mut self.path;
        let new = self.records.symbols_mut();
        self.interner.add_steps(new, (object, address), &scopes[kept..], Some(parent), steps);

        for depth in kept..steps.len() {
            let Step { routine, identity, at, .. } = steps[depth];
            let level = match depth {
                0 => level,
                _ if steps[..depth].iter().any(|outer| outer.identity == identity) => 2,
                _ if self.recursing.contains(&identity) => level.min(2),
                _ => 1,
            };
            let function = new.add_function(routine, level);
            sites.push(Site { function, file: at.file, position: old.position });
        }
        for ((step, site), scope) in iter::zip(steps, &mut *sites).zip(scopes) {
            step.instr = address.unwrap_or(step.instr);
            site.position = old.position;
            site.position.line = step.at.line;
            if is_bytecode(scope) {
                site.position.instr = step.instr;
            }
        }
        sites[sites.len() - 1]
    }

    /// The node for the host of the old function `old`, at a recursion level.
    fn host_node(&mut self, old: FunctionId, level: u32) -> FunctionId {
        let host = self.hosts[self.old.symbols()[old].routine.index()];
        self.records.symbols_mut().add_function(host, level)
    }
}

impl Path<'_> {
    /// How many of `scopes`, from the outside in, are the same copies as on this path.
    fn shared_with(&self, host: (RoutineId, u32), scopes: &[Scope]) -> usize {
        if self.host != Some(host) {
            return 0;
        }
        let mut shared = 0;
        for (mine, other) in iter::zip(self.scopes, scopes) {
            if mine.function != other.function {
                break;
            }
            shared += 1;
            if mine.location != other.location {
                break;
            }
        }
        shared
    }

    fn keep(&mut self, depth: usize) {
        self.scopes = &self.scopes[..depth];
        self.steps.truncate(depth);
        self.sites.truncate(depth);
    }
}

fn is_real(symbols: &Symbols, function: FunctionId) -> bool {
    symbols.routine_of(function).inlined.is_none()
}

fn is_bytecode(scope: &Scope) -> bool {
    matches!(scope.location.index, Some(Index::Bytecode(_)))
}

/// Takes out of `call` the share of its count that goes with `taken` rather than with `left`.
fn split_count(call: &mut Call, taken: &[Option<i64>], left: &[Option<i64>]) -> Call {
    let cost = |row: &[Option<i64>]| u128::from(row[0].unwrap_or(0).unsigned_abs());
    let share = u128::from(call.count) * cost(taken) / (cost(taken) + cost(left)).max(1);
    let mut first = *call;
    first.count = u64::try_from(share).unwrap_or(call.count);
    call.count -= first.count;
    first
}
