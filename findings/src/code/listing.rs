//! One function's instructions, each with its cost.

use std::collections::BTreeSet;
use std::ops::Range;
use std::rc::Rc;

use callgrind_fmt::RoutineId;
use machine::{Control, Function, Operation, Operator};
use symbols::{ElfAddress, Symbolizer};

use super::{Measure, Miss};
use crate::Kind;
use crate::library::Role;
use crate::view::{Address, Executed, View, sum};

/// Instructions miss often if they do so once in this many runs, where both are counted.
const RUNS_PER_MISS: i64 = 8;
/// Where misses are sampled, instructions miss often if they have one in this many of all samples.
const MISSES_PER_OWN_MISS: i64 = 20;

/// The second instruction after a slow one has at most this many samples for each of its own.
const MAX_LATE_RATIO: i64 = 6;

/// Some of a function's operations, by index.
pub(crate) type Operations = BTreeSet<usize>;

/// A decoded function, and what the profile says about each of its operations.
pub(crate) struct Listing<'v> {
    pub(crate) view: &'v View<'v>,
    pub(crate) measure: Measure,
    pub(crate) symbolizer: Rc<Symbolizer>,
    pub(crate) routine: RoutineId,
    pub(crate) function: Function,
    /// The cost of all the operations.
    pub(crate) total: i64,
    /// The profile's records of each operation. Most have one or none.
    executed: Vec<&'v [Executed]>,
    /// The inline chain of each operation, if the function holds any code of the user's.
    pub(super) chains: Vec<Vec<stacks::Scope>>,
}

impl<'v> Listing<'v> {
    /// There is none if an instruction that ran is not in the code, which is then another build's.
    pub(super) fn new(
        view: &'v View<'v>,
        measure: Measure,
        symbolizer: Rc<Symbolizer>,
        routine: RoutineId,
        range: Range<ElfAddress>,
        records: &'v [Executed],
    ) -> Option<Self> {
        let function = symbolizer.binary().decode(range)?;
        let mut executed = vec![&[][..]; function.operations.len()];
        for same in records.chunk_by(|a, b| a.address == b.address) {
            executed[function.operation_at(ElfAddress(same[0].address.address))?] = same;
        }
        let total = sum(records.iter().map(|it| it.cost));
        Some(Self {
            view,
            measure,
            symbolizer,
            routine,
            function,
            total,
            executed,
            chains: Vec::new(),
        })
    }

    pub(crate) fn operation(&self, index: usize) -> &Operation {
        &self.function.operations[index]
    }

    /// The indexes of all operations.
    pub(crate) fn all(&self) -> Range<usize> {
        0..self.function.operations.len()
    }

    pub(crate) fn executed(&self, operation: usize) -> &'v [Executed] {
        self.executed[operation]
    }

    pub(crate) fn address(&self, operation: usize) -> Address {
        let object = self.view.symbols[self.routine].object;
        Address { object, address: self.operation(operation).instruction.address.0 }
    }

    pub(crate) fn cost(&self, operations: impl IntoIterator<Item = usize>) -> i64 {
        sum(operations.into_iter().flat_map(|it| self.executed[it]).map(|it| it.cost))
    }

    pub(crate) fn cost_of_block(&self, block: usize) -> i64 {
        self.cost(self.function.operations_of(block))
    }

    /// The operations whose recorded cost is really that of `slow`.
    ///
    /// A sample names the instruction after the one that the processor waited for. Precise events
    /// name that one itself. So both count, unless the samples on it are those of the one before.
    pub(crate) fn with_skid(&self, slow: impl IntoIterator<Item = usize>) -> Operations {
        let slow = Operations::from_iter(slow);
        if !self.view.is_sampled() {
            return slow;
        }
        let follows_a_wait = |operation: usize| {
            operation.checked_sub(1).is_some_and(|before| may_wait(self.operation(before)))
        };
        let mut charged =
            Operations::from_iter(slow.iter().copied().filter(|&it| !follows_a_wait(it)));
        for &operation in &slow {
            for next in self.function.successors(operation) {
                charged.insert(next);
                // A comparison and its branch are fused, and retire as one.
                let is_branch =
                    matches!(self.operation(next).instruction.control, Control::Branch(_));
                if is_branch && self.operation(operation).does(Operator::Compare) {
                    charged.extend(self.function.successors(next));
                }
            }
        }
        charged
    }

    /// Gives each of `slow` the operations that hold its cost, and none of those to two of them.
    pub(crate) fn share_out(
        &self,
        slow: impl Iterator<Item = usize>,
    ) -> impl Iterator<Item = (usize, Operations)> {
        let mut taken = Operations::new();
        slow.map(move |operation| {
            let mut charged = self.with_skid([operation]);
            charged.extend(self.late_samples(operation, self.cost(charged.iter().copied())));
            charged.retain(|&it| taken.insert(it));
            (operation, charged)
        })
    }

    /// The operation that has more of the samples for `slow`, which has `cost` so far.
    ///
    /// The instruction that uses a slow result finishes just after it, and samples land behind that
    /// one too. If it waits for something of its own, such as memory, the slow instruction runs in
    /// the shadow of that and has next to no samples.
    fn late_samples(&self, slow: usize, cost: i64) -> Option<usize> {
        let block = self.function.operations_of(self.function.block_of(slow));
        Some(slow + 2).filter(|late| {
            self.measure == Measure::Time
                && block.contains(late)
                && self.cost([*late]) <= cost.saturating_mul(MAX_LATE_RATIO)
        })
    }

    /// Whether operations miss often, if the profile counts such misses.
    pub(crate) fn misses_often(&self, miss: Miss, operations: &Operations) -> Option<bool> {
        let (profile, events) = (self.view.inputs.profile, miss.events(self.view));
        if events.is_empty() {
            return None;
        }
        let charged = self.with_skid(operations.iter().copied());
        let count = |events: &[usize]| {
            let records = charged.iter().flat_map(|&it| self.executed[it]);
            sum(records.flat_map(|it| events.iter().map(|&event| it.values[event])))
        };
        let misses = count(&events);
        Some(match profile.events().iter().position(|event| event.name == "Ir") {
            Some(runs) => misses.saturating_mul(RUNS_PER_MISS) > count(&[runs]),
            None => {
                let all = sum(events.iter().filter_map(|&event| profile.totals().get(event)));
                misses.saturating_mul(MISSES_PER_OWN_MISS) > all
            }
        })
    }

    /// Whether an operation is part of a well-known function, which has a rule of its own.
    pub(crate) fn is_well_known(&self, operation: usize) -> bool {
        self.known_kind(operation).is_some()
    }

    /// The kind of work that an operation is, if it is part of a well-known function.
    pub(crate) fn known_kind(&self, operation: usize) -> Option<Kind> {
        self.first_known(operation, Role::kind)
    }

    /// Whether an operation is part of a library's function with `wanted` for a role.
    pub(crate) fn has_role(&self, operation: usize, wanted: Role) -> bool {
        self.first_known(operation, |role| (role == wanted).then_some(())).is_some()
    }

    /// The first answer of `ask` for the roles of the functions that an operation is part of.
    fn first_known<T>(&self, operation: usize, ask: impl Fn(Role) -> Option<T>) -> Option<T> {
        let view = self.view;
        let answer = |roles: &[Role]| roles.iter().copied().find_map(&ask);
        if let Some(record) = self.executed[operation].first() {
            let chain = view.inline_chain(record.scope);
            let mut below_line = chain.take_while(|&it| !view.is_own_line(it));
            return below_line.find_map(|it| answer(view.roles(it.routine)));
        }
        // A slow instruction often has no sample, and then only the binary says whose it is.
        let Some(chain) = self.chains.get(operation) else {
            return answer(view.roles(self.routine));
        };
        let is_library = |function: &&stacks::Function| {
            function.file.as_ref().is_none_or(|file| view.inputs.libraries.is_library(file))
        };
        let mut below_line = chain.iter().rev().map(|it| &*it.function).take_while(is_library);
        below_line.find_map(|function| answer(&view.roles_of_inlined(function)))
    }
}

/// Whether the processor may stand still for an operation.
fn may_wait(operation: &Operation) -> bool {
    let is_slow = [Operator::Divide, Operator::FloatDivide, Operator::SquareRoot];
    operation.loads() || operation.is_atomic || is_slow.into_iter().any(|it| operation.does(it))
}
