//! Attributes a profile that is a graph already, such as Valgrind's, by its addresses.
//!
//! An instruction has one inline chain whoever called its function, so no stacks are needed: each
//! record moves to the innermost copy at its address, and the inlined calls above it carry its cost.

mod chains;
mod hosts;

use callgrind_fmt::{Builder, Call, Error, FunctionId, Part, Position, Profile, RoutineId, Site};
use rustc_hash::{FxHashMap, FxHashSet};

use self::chains::SiteChains;
use self::hosts::Hosts;
use stacks::Inlining;
use stacks::graph::steps::{Identity, Interner, Step};
use stacks::graph::{describe_mode, sample_counter};
use stacks::{Index, Scope};
use symbols::Warning;
use symbols::binary::Finder;

/// Gives `profile` the inlined copies that `inlining` shows, in place of any that it has.
///
/// Inline chains come from the binaries, and from the profile itself where those are not at hand.
/// Every total and the count of every real call stay as they are, and real functions keep their
/// names.
pub fn reattribute(
    profile: &Profile,
    finder: &Finder,
    inlining: &Inlining,
) -> Result<(Profile, Vec<Warning>), Error> {
    let (chains, warnings) = SiteChains::find(profile, finder, inlining);
    let mut rewriter = Rewriter::new(profile, &chains);
    for part in profile.parts() {
        let mut header = part.header().clone();
        describe_mode(&mut header, inlining.mode());
        rewriter.builder.start_part(header);
        rewriter.add_part(part)?;
    }
    Ok((rewriter.builder.finish()?, warnings))
}

struct Rewriter<'a> {
    old: &'a Profile,
    chains: &'a SiteChains,
    builder: Builder,
    interner: Interner<'a>,
    /// For each old routine, its real function in the new profile.
    hosts: Vec<RoutineId>,
    /// The inlined functions through which a recursion runs.
    recursing: FxHashSet<Identity>,
    counter: Option<usize>,
    /// The steps and the sites of the record at hand, from the real function inwards.
    steps: Vec<Step>,
    path: Vec<Site>,
}

impl<'a> Rewriter<'a> {
    fn new(old: &'a Profile, chains: &'a SiteChains) -> Self {
        let mut rewriter = Self {
            old,
            chains,
            builder: Builder::with_symbols(old.events().clone(), old.symbols().clone()),
            interner: Interner::default(),
            hosts: Vec::new(),
            recursing: FxHashSet::default(),
            counter: sample_counter(old.events()),
            steps: Vec::new(),
            path: Vec::new(),
        };
        rewriter.declare_hosts();
        rewriter.find_recursion();
        rewriter
    }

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
        for (id, routine) in symbols.routines() {
            let host = match (routine.inlined, declarations.get(&id)) {
                (Some(inlined), _) => self.hosts[inlined.parent.index()],
                (None, Some(function)) if routine.line.is_none() && function.line != 0 => {
                    let (mut routine, new) = (routine.clone(), self.builder.symbols_mut());
                    routine.file =
                        function.file.as_deref().map_or(routine.file, |f| new.add_file(f));
                    routine.line = Some(function.line);
                    new.add_routine(routine)
                }
                (None, _) => id,
            };
            self.hosts.push(host);
        }
    }

    /// Without stacks it cannot be known whether an inlined function in `f'2` is on the stack
    /// already. It is taken to be if it calls a recursive function.
    fn find_recursion(&mut self) {
        let symbols = self.old.symbols();
        let deeper = symbols.functions().filter(|(_, function)| function.level > 1);
        let recursive: FxHashSet<_> = deeper.map(|(_, function)| function.routine).collect();
        for (call, _) in self.old.parts().iter().flat_map(Part::calls) {
            if self.is_real(call.callee) && recursive.contains(&symbols[call.callee].routine) {
                self.walk(&call.site, 1);
                self.recursing.extend(self.steps.iter().map(|step| step.identity));
            }
        }
    }

    fn add_part(&mut self, part: &Part) -> Result<(), Error> {
        let symbols = self.old.symbols();
        let mut hosts = Hosts::new(symbols, self.old.events(), part)?;
        let mut row = Vec::new();
        // The records of first-level copies have the first claim to the first level of their host.
        for first_level in [true, false] {
            let costs = part.costs().map(|(site, values)| (site, None, values));
            let calls = part.calls().map(|(call, values)| (&call.site, Some(*call), values));
            for (site, mut call, values) in costs.chain(calls) {
                let is_due = (symbols[site.function].level == 1) == first_level;
                if !is_due || call.is_some_and(|call| !self.is_real(call.callee)) {
                    continue;
                }
                row.clear();
                row.extend(values.iter());
                let (portion, level) = hosts.share(site, &mut row);
                if let Some(portion) = portion {
                    let share = call.as_mut().map(|call| split_count(call, &portion.values, &row));
                    self.add_record(site, portion.level, share, &portion.values)?;
                }
                self.add_record(site, level, call, &row)?;
            }
        }
        for mut jump in part.jumps().iter().copied() {
            jump.site = self.walk(&jump.site, hosts.level(&jump.site));
            jump.target = self.walk(&jump.target, hosts.level(&jump.target));
            self.builder.add_jump(jump);
        }
        Ok(())
    }

    /// Adds self cost or a real call, and the inlined calls that lead to it.
    fn add_record(
        &mut self,
        old: &Site,
        level: u32,
        call: Option<Call>,
        row: &[Option<i64>],
    ) -> Result<(), Error> {
        let site = self.walk(old, level);
        let count =
            self.counter.and_then(|samples| row[samples]).unwrap_or(1).max(1).unsigned_abs();
        for (sites, steps) in self.path.windows(2).zip(self.steps.windows(2)) {
            let mut inlined = Call::new(sites[0], sites[1].function, count);
            inlined.column = steps[0].at.column;
            inlined.target = Position::new(steps[1].instr, steps[1].first_line);
            self.builder.add_call(inlined, row)?;
        }
        let Some(mut call) = call else { return self.builder.add_cost(site, row) };
        call.site = site;
        call.callee = self.host(call.callee, self.old.symbols()[call.callee].level);
        let column = self.steps.last().map(|step| step.at.column);
        call.column = column.filter(|&column| column != 0).unwrap_or(call.column);
        self.builder.add_call(call, row)
    }

    /// Fills `steps` and `path` for the site `old` in that level of its host, and gives the
    /// innermost site.
    fn walk(&mut self, old: &Site, level: u32) -> Site {
        self.steps.clear();
        self.path.clear();
        let (before, after) = (self.old.symbols(), self.builder.symbols_mut());
        let Some(scopes) = self.chains.of(before, old) else {
            return Site { function: self.host(old.function, level), ..*old };
        };
        let routine = before[old.function].routine;
        let is_bytecode = |scope: &Scope| matches!(scope.location.index, Some(Index::Bytecode(_)));
        let address = (!scopes.iter().any(is_bytecode)).then_some(old.position.instr);
        let (place, host) = ((before[routine].object, address), self.hosts[routine.index()]);
        self.interner.add_steps(after, place, scopes, Some(host), &mut self.steps);
        for (depth, step) in self.steps.iter().enumerate() {
            let level = match depth {
                0 => level,
                _ if self.steps[..depth].iter().any(|outer| outer.identity == step.identity) => 2,
                _ if self.recursing.contains(&step.identity) => level.min(2),
                _ => 1,
            };
            let mut position = old.position;
            position.line = step.at.line;
            if is_bytecode(&scopes[depth]) {
                position.instr = step.instr;
            }
            let function = after.add_function(step.routine, level);
            self.path.push(Site { function, file: step.at.file, position });
        }
        self.path[self.path.len() - 1]
    }

    fn host(&mut self, old: FunctionId, level: u32) -> FunctionId {
        let host = self.hosts[self.old.symbols()[old].routine.index()];
        self.builder.symbols_mut().add_function(host, level)
    }

    fn is_real(&self, old: FunctionId) -> bool {
        self.old.symbols().routine_of(old).inlined.is_none()
    }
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
