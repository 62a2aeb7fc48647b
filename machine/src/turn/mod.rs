//! One turn of a loop: how each value changes from turn to turn, and what the next turn waits for.

mod recurrence;
mod streams;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Index;

pub use self::recurrence::Recurrence;
pub use self::streams::Stream;
use crate::loops::Loop;
use crate::trace::Trace;
use crate::{Access, Condition, Function, Linear, Operator, Origin, Value, ValueId};

/// These find an invariant, a variable that is set to it, one that grows by that, and a copy of it.
const STRIDE_ROUNDS: usize = 4;

/// How a value differs from what it was one turn earlier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stride {
    /// By this much. An invariant has a stride of 0, and an induction variable has another.
    Constant(i64),
    /// By the same amount in each turn, which is known only when the program runs.
    Variable,
    /// In no regular way.
    Irregular,
}

impl Stride {
    /// The stride of a value that is the same in every turn.
    pub const INVARIANT: Self = Self::Constant(0);

    /// Whether the value moves, and by the same amount in each turn.
    pub fn is_induction(self) -> bool {
        !matches!(self, Self::INVARIANT | Self::Irregular)
    }

    fn plus(self, other: Self, times: i64) -> Self {
        match (self, other) {
            (Self::Irregular, _) | (_, Self::Irregular) => Self::Irregular,
            (Self::Constant(a), Self::Constant(b)) => {
                Self::Constant(a.wrapping_add(b.wrapping_mul(times)))
            }
            _ => Self::Variable,
        }
    }
}

/// What a loop does along one path from its header back to its header.
///
/// Index it with a [`ValueId`] to get the [`Value`].
#[derive(Clone, Debug)]
pub struct Turn<'f> {
    /// The operations of the path, in the order in which they run.
    pub operations: Vec<usize>,
    trace: Trace<'f>,
    /// The first value that is made in the loop. Those before it were made on the way to it.
    first: ValueId,
    /// For each value that is handed from turn to turn, what the next turn gets in its place.
    carried: BTreeMap<ValueId, ValueId>,
    /// The stride of each value, by its index.
    strides: Vec<Stride>,
}

impl Index<ValueId> for Turn<'_> {
    type Output = Value;

    fn index(&self, id: ValueId) -> &Value {
        &self.trace[id]
    }
}

impl<'f> Turn<'f> {
    /// Analyses `path`, which is one of those that [`Function::paths`] gives for the loop.
    pub fn new(function: &'f Function, of: &Loop, path: &[usize]) -> Self {
        let operations_in = |blocks: &[usize]| {
            Vec::from_iter(blocks.iter().flat_map(|&block| function.operations_of(block)))
        };
        // The way to the loop gives the constants and base addresses that it works with.
        let mut trace = Trace::new(function);
        operations_in(&function.lead_in(of)).into_iter().for_each(|it| trace.run(it));
        trace.accesses.clear();
        trace.conditions.clear();
        trace.memory.clear();

        let first = ValueId(trace.values.len());
        let changed: BTreeSet<_> =
            operations_in(&of.blocks).into_iter().flat_map(|it| function.written_by(it)).collect();
        let starts = Vec::from_iter(changed.into_iter().map(|it| (it, trace.forget(it))));
        let operations = operations_in(path);
        operations.iter().for_each(|&operation| trace.run(operation));
        let carried = starts.iter().map(|(register, start)| (*start, trace.registers[register]));

        let mut turn =
            Self { operations, carried: carried.collect(), trace, first, strides: Vec::new() };
        // Strides show which stores the next turn loads, and those in turn change the strides.
        turn.find_strides();
        turn.carry_memory();
        turn.find_strides();
        turn
    }

    /// The loads and stores, in order.
    pub fn accesses(&self) -> &[Access] {
        &self.trace.accesses
    }

    /// The conditional branches, in order.
    pub fn conditions(&self) -> &[Condition] {
        &self.trace.conditions
    }

    /// The values that the turn starts with or makes, in order.
    pub fn values(&self) -> impl Iterator<Item = ValueId> + use<> {
        (self.first.0..self.trace.values.len()).map(ValueId)
    }

    /// How a value changes from turn to turn.
    pub fn stride(&self, value: ValueId) -> Stride {
        self.strides[value.0]
    }

    /// Whether a value is the same in every turn.
    pub fn is_invariant(&self, value: ValueId) -> bool {
        self.stride(value) == Stride::INVARIANT
    }

    /// Whether a value is what a register holds as the turn starts. Such a value has the same id
    /// in the turns along all paths of a loop.
    pub fn is_carried_in_register(&self, value: ValueId) -> bool {
        self.carried.contains_key(&value) && self[value].origin == Origin::Initial
    }

    /// `source` and all the values of this turn that are computed from it.
    pub fn dependents(&self, source: ValueId) -> BTreeSet<ValueId> {
        let mut found = BTreeSet::from([source]);
        for value in self.values().filter(|&value| value > source) {
            if self[value].inputs.iter().any(|input| found.contains(input)) {
                found.insert(value);
            }
        }
        found
    }

    /// Finds the loads that get what the turn before stored.
    fn carry_memory(&mut self) {
        for load in &self.trace.accesses {
            if !load.is_store
                && self.trace[load.value].origin == Origin::Load
                && let Stride::Constant(stride) = self.strides[load.address.0]
                && let next = self.trace[load.address].sum.clone().offset(stride)
                && let Some(store) = self
                    .trace
                    .accesses
                    .iter()
                    .rfind(|store| store.is_store && self.trace[store.address].sum == next)
            {
                self.carried.insert(load.value, store.value);
            }
        }
    }

    fn find_strides(&mut self) {
        // What a variable grows by may be computed later in the turn than the variable is first
        // used. So each round builds on what the one before found to be regular.
        self.strides = vec![Stride::Irregular; self.trace.values.len()];
        for _ in 0..STRIDE_ROUNDS {
            for index in 0..self.strides.len() {
                self.strides[index] = self.derive_stride(ValueId(index));
            }
        }
    }

    fn derive_stride(&self, id: ValueId) -> Stride {
        let value = &self[id];
        if id < self.first {
            return Stride::INVARIANT;
        }
        if let Some(&next) = self.carried.get(&id) {
            let growth = self[next].sum.clone().minus(&id.into());
            return match growth.as_constant() {
                Some(constant) => Stride::Constant(constant),
                None if self.stride_of_sum(&growth) == Stride::INVARIANT => Stride::Variable,
                // A variable that is overwritten lags one turn behind what it is set to.
                None if self[next].sum.coefficient(id) == 0 => self.stride(next),
                None => Stride::Irregular,
            };
        }
        if value.sum.as_variable() != Some(id) {
            return self.stride_of_sum(&value.sum);
        }
        let mut moving = value.inputs.iter().filter(|&&input| !self.is_invariant(input));
        match (value.origin, moving.next(), moving.next()) {
            (Origin::Returned, ..) => Stride::Irregular,
            (_, None, _) => Stride::INVARIANT,
            (Origin::Computed(Operator::Multiply), Some(&factor), None)
                if self.stride(factor).is_induction() =>
            {
                Stride::Variable
            }
            _ => Stride::Irregular,
        }
    }

    fn stride_of_sum(&self, sum: &Linear<ValueId>) -> Stride {
        let add =
            |total: Stride, &(term, times): &(ValueId, i64)| total.plus(self.stride(term), times);
        sum.terms().iter().fold(Stride::INVARIANT, add)
    }
}
