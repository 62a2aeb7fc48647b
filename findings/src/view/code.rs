//! The instructions that ran, by real function.

use std::cmp::Reverse;

use callgrind_fmt::{CallSite, ObjectId, RoutineId, Site};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::{Scope, View, sum};

/// Where an instruction is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address {
    /// The executable or library.
    pub object: ObjectId,
    /// The ELF address, or 0 in a profile without addresses.
    pub address: u64,
}

/// A real function that has cost or makes calls.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct HotFunction {
    /// The function.
    pub routine: RoutineId,
    /// The cost of its instructions, with inlined code and without callees.
    pub cost: i64,
    /// Those that have cost or make calls, by address.
    pub instructions: Vec<Executed>,
}

/// An instruction that ran. In a profile without addresses, it stands for all those of a line.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Executed {
    /// Where it is.
    pub address: Address,
    /// The innermost scope of its inline chain. [`View::inline_chain`] gives the others.
    pub scope: Scope,
    /// Its own cost.
    pub cost: i64,
    /// Its own cost in each event of the profile.
    pub values: Vec<i64>,
    /// The real functions that it was seen to call.
    pub callees: Vec<Callee>,
}

/// The calls from one instruction to one real function.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Callee {
    /// The function.
    pub routine: RoutineId,
    /// The cost of the calls, with all that ran below them.
    pub inclusive: i64,
    /// The number of calls or, if [`View::is_sampled`], of samples.
    pub count: u64,
}

type Instructions = IndexMap<(RoutineId, u64, u32), Executed, FxBuildHasher>;

pub(super) fn functions(view: &View<'_>) -> Vec<HotFunction> {
    let symbols = view.symbols;
    let mut instructions = Instructions::default();
    for part in view.inputs.profile.parts() {
        for (site, values) in part.costs() {
            let executed = instruction(view, &mut instructions, site);
            for (event, total) in executed.values.iter_mut().enumerate() {
                *total = total.saturating_add(values.get(event).unwrap_or(0));
            }
            executed.cost = executed.values.get(view.inputs.event).copied().unwrap_or(0);
        }
        for (call, values) in part.calls() {
            let routine = symbols[call.callee].routine;
            if symbols[routine].inlined.is_some() {
                continue;
            }
            let executed = instruction(view, &mut instructions, &call.site);
            executed.scope.at.column = call.column;
            let inclusive = values.get(view.inputs.event).unwrap_or(0);
            match executed.callees.iter_mut().find(|callee| callee.routine == routine) {
                Some(callee) => {
                    callee.inclusive = callee.inclusive.saturating_add(inclusive);
                    callee.count = callee.count.saturating_add(call.count);
                }
                None => executed.callees.push(Callee { routine, inclusive, count: call.count }),
            }
        }
    }

    let mut by_host: IndexMap<RoutineId, Vec<Executed>, FxBuildHasher> = IndexMap::default();
    for executed in instructions.into_values() {
        by_host.entry(symbols.host(executed.scope.routine)).or_default().push(executed);
    }
    let function = |(routine, mut instructions): (RoutineId, Vec<Executed>)| {
        instructions.sort_by_key(|executed| executed.address);
        HotFunction { routine, cost: sum(instructions.iter().map(|it| it.cost)), instructions }
    };
    let mut functions: Vec<_> = by_host.into_iter().map(function).collect();
    functions.sort_by_key(|function| Reverse(function.cost));
    functions
}

/// The instruction at `site`, which is one for all levels of recursion.
fn instruction<'i>(view: &View<'_>, all: &'i mut Instructions, site: &Site) -> &'i mut Executed {
    let routine = view.symbols[site.function].routine;
    all.entry((routine, site.position.instr, site.position.line)).or_insert_with(|| Executed {
        address: Address { object: view.symbols[routine].object, address: site.position.instr },
        scope: Scope { routine, at: CallSite::new(site.file, site.position.line, 0) },
        cost: 0,
        values: vec![0; view.inputs.profile.events().len()],
        callees: Vec::new(),
    })
}
