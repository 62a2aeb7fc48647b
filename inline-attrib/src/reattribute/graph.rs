//! Moves the records of a call graph to the inlined copies that hold their instructions.
//!
//! Each record goes to the innermost copy at its address. Every copy around that one, out to the
//! real function that is their *host*, gets an inlined call that carries the same cost.

use callgrind_fmt::{Call, Error, Event, FunctionId, Part, Profile, Site, Symbols};
use rustc_hash::FxHashSet;

use super::chains::SiteChains;
use super::hosts::Hosts;
use super::levels::Levels;
use super::path::{Host, Path};
use super::records::Records;

pub(super) struct Rewriter<'a, R> {
    pub(super) records: R,
    old: &'a Profile,
    chains: &'a SiteChains,
    hosts: Hosts<'a>,
    /// The event that counts samples, which also gives the counts of inlined calls.
    counter: Option<usize>,
    /// The way to the instruction of the latest record.
    path: Path<'a>,
}

impl<'a, R: Records> Rewriter<'a, R> {
    pub(super) fn new(old: &'a Profile, chains: &'a SiteChains, mut records: R) -> Self {
        let hosts = Hosts::declare(old, chains, records.symbols_mut());
        let counter = old.events().iter().position(Event::counts_samples);
        let mut rewriter = Self { records, old, chains, hosts, counter, path: Path::default() };
        rewriter.find_recursion();
        rewriter
    }

    /// The functions of the old profile, grouped by their new hosts in the order of those ids.
    pub(super) fn functions_by_host(&self) -> Vec<Vec<FunctionId>> {
        self.hosts.groups()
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

    /// Without stacks it cannot be known whether an inlined function in `f'2` is on the stack
    /// already. It is taken to be if it calls a recursive function.
    fn find_recursion(&mut self) {
        let symbols = self.old.symbols();
        let deeper = symbols.functions().filter(|(_, function)| function.level > 1);
        let recursive: FxHashSet<_> = deeper.map(|(_, function)| function.routine).collect();
        for (call, _) in self.old.parts().iter().flat_map(Part::calls) {
            if is_real(symbols, call.callee) && recursive.contains(&symbols[call.callee].routine) {
                self.move_site(&call.site, 1);
                self.path.mark_as_recursing();
            }
        }
        // The levels on the path were chosen before all recursions were known.
        self.path.clear();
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
        for inlined in self.path.inlined_calls(count) {
            self.records.add_call(inlined, row)?;
        }

        let Some(mut call) = call else { return self.records.add_cost(site, row) };
        call.column = self.path.column().unwrap_or(call.column);
        call.site = site;
        call.callee = self.host_node(call.callee, self.old.symbols()[call.callee].level);
        self.records.add_call(call, row)
    }

    /// Returns the new site for `old` in that recursion level of its host, and leaves the way to
    /// it in `self.path`.
    fn move_site(&mut self, old: &Site, level: u32) -> Site {
        let Some(scopes) = self.chains.of(self.old.symbols(), old) else {
            self.path.clear();
            let function = self.host_node(old.function, level);
            return Site { function, file: self.hosts.file(old.file), position: old.position };
        };
        let (object, routine) = (self.hosts.object_of(old.function), self.hosts.of(old.function));
        let host = Host { object, routine, level };
        self.path.move_to(host, scopes, old.position, self.records.symbols_mut())
    }

    /// The node for the host of the old function `old`, at a recursion level.
    fn host_node(&mut self, old: FunctionId, level: u32) -> FunctionId {
        self.records.symbols_mut().add_function(self.hosts.of(old), level)
    }
}

fn is_real(symbols: &Symbols, function: FunctionId) -> bool {
    symbols.routine_of(function).inlined.is_none()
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
