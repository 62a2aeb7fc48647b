//! Follows values through operations that run one after another.
//!
//! Each result becomes a [`Value`] that knows what it was computed from, as in static single
//! assignment form. A value that is a sum of others also knows that sum, so two addresses can be
//! compared however the code arrived at them.

use std::collections::BTreeMap;
use std::ops::Index;

use crate::operation::{Effect, Input, Register};
use crate::{Control, Function, Linear, Operator};

/// The cycles that a load takes from the nearest cache, or from a store just before it.
const LOAD_LATENCY: u32 = 5;

/// Names a value of one trace. A value comes after all that it is computed from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ValueId(pub(crate) usize);

/// How a value came to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Origin {
    /// A register held it before the trace, or before this turn of a loop.
    Initial,
    /// A call left it in a register.
    Returned,
    /// It was loaded. Its input is the address.
    Load,
    /// It was loaded from where the trace had it before. Its input is that earlier value.
    Reload,
    /// It is a constant or an address, which takes no time of its own.
    Operand,
    /// It was computed from its inputs.
    Computed(Operator),
}

/// The result of one effect.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Value {
    /// How it came to be.
    pub origin: Origin,
    /// The values that it waits for.
    pub inputs: Vec<ValueId>,
    /// It as a sum of values that are no sums. Such a value is the sum of itself alone.
    pub sum: Linear<ValueId>,
    /// The operation that made it, or that first needed an initial value.
    pub operation: usize,
}

impl Value {
    /// The cycles from its inputs to it, by [`Operator::latency`].
    pub fn latency(&self) -> u32 {
        match self.origin {
            Origin::Load | Origin::Reload => LOAD_LATENCY,
            Origin::Computed(operator) => operator.latency(),
            _ => 0,
        }
    }
}

/// A load or a store.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Access {
    /// The operation that makes it.
    pub operation: usize,
    /// Its first byte.
    pub address: ValueId,
    /// How many bytes it moves.
    pub bytes: u32,
    /// What is loaded or stored.
    pub value: ValueId,
    /// Whether it writes.
    pub is_store: bool,
    /// Whether it is to a fixed place in the function's frame.
    pub is_in_frame: bool,
}

/// A conditional branch.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Condition {
    /// The branch.
    pub operation: usize,
    /// The flags or the register that it goes by.
    pub value: ValueId,
    /// Whether it asks only if two things are equal.
    pub is_equality: bool,
}

/// The values, accesses and conditions of operations that run one after another.
#[derive(Clone, Debug)]
pub(crate) struct Trace<'f> {
    function: &'f Function,
    pub(crate) values: Vec<Value>,
    pub(crate) accesses: Vec<Access>,
    pub(crate) conditions: Vec<Condition>,
    pub(crate) registers: BTreeMap<Register, ValueId>,
    /// What was last loaded or stored, by address and size. Different sums are taken not to overlap.
    pub(crate) memory: BTreeMap<(Linear<ValueId>, u32), ValueId>,
    /// The operation that is being run.
    operation: usize,
}

impl Index<ValueId> for Trace<'_> {
    type Output = Value;

    fn index(&self, id: ValueId) -> &Value {
        &self.values[id.0]
    }
}

impl<'f> Trace<'f> {
    pub(crate) fn new(function: &'f Function) -> Self {
        let (values, accesses, conditions, registers, memory) = Default::default();
        Self { function, values, accesses, conditions, registers, memory, operation: 0 }
    }

    pub(crate) fn run(&mut self, operation: usize) {
        self.operation = operation;
        let function = self.function;
        function.operations[operation].effects.iter().for_each(|effect| self.apply(effect));
        if matches!(function.operations[operation].instruction.control, Control::Call(_)) {
            self.memory.clear();
            let result = self.add(Origin::Returned, Vec::new(), None);
            self.registers
                .extend(function.written_by(operation).into_iter().map(|it| (it, result)));
        }
    }

    /// Gives `register` a value about which nothing is known.
    pub(crate) fn forget(&mut self, register: Register) -> ValueId {
        let value = self.add(Origin::Initial, Vec::new(), None);
        self.registers.insert(register, value);
        value
    }

    fn apply(&mut self, effect: &Effect) {
        match effect {
            Effect::Compute { to, operator, inputs } => {
                let value = self.compute(*operator, inputs, *to);
                self.registers.insert(*to, value);
            }
            Effect::Load { to, address, bytes } => {
                let address = self.evaluate(address);
                let place = (self[address].sum.clone(), *bytes);
                let value = match self.memory.get(&place) {
                    Some(&old) => self.add(Origin::Reload, vec![old], Some(self[old].sum.clone())),
                    None => self.add(Origin::Load, vec![address], None),
                };
                self.memory.entry(place).or_insert(value);
                self.registers.insert(*to, value);
                self.record(address, *bytes, value, false);
            }
            Effect::Store { from, address, bytes } => {
                let (value, address) = (self.evaluate(from), self.evaluate(address));
                self.memory.insert((self[address].sum.clone(), *bytes), value);
                self.record(address, *bytes, value, true);
            }
            &Effect::Branch { ref on, is_equality } => {
                let value = self.evaluate(on);
                self.conditions.push(Condition { operation: self.operation, value, is_equality });
            }
            Effect::GoTo(_) => {}
        }
    }

    fn compute(&mut self, operator: Operator, inputs: &[Input], to: Register) -> ValueId {
        let values = Vec::from_iter(inputs.iter().map(|input| self.evaluate(input)));
        let sum = match (operator, &values[..]) {
            // A processor renames a register in place of copying it.
            (Operator::Sum, &[only]) if inputs[0].as_variable().is_some() => return only,
            (Operator::Sum, &[only]) if to == Register::Address => return only,
            (Operator::Sum, &[only]) => Some(self[only].sum.clone()),
            (Operator::Multiply, &[left, right]) => {
                let (left, right) = (&self[left].sum, &self[right].sum);
                let scaled = |sum: &Linear<_>, factor| sum.clone().times(factor);
                let by_right = right.as_constant().map(|factor| scaled(left, factor));
                by_right.or_else(|| Some(scaled(right, left.as_constant()?)))
            }
            _ => None,
        };
        self.add(Origin::Computed(operator), values, sum)
    }

    fn evaluate(&mut self, input: &Input) -> ValueId {
        if let Some(register) = input.as_variable() {
            return self.value_in(register);
        }
        let mut sum = Linear::constant(input.constant);
        let mut values = Vec::new();
        for &(register, coefficient) in input.terms() {
            let value = self.value_in(register);
            sum = sum.plus(&self[value].sum.clone().times(coefficient));
            values.push(value);
        }
        self.add(Origin::Operand, values, Some(sum))
    }

    fn value_in(&mut self, register: Register) -> ValueId {
        self.registers.get(&register).copied().unwrap_or_else(|| self.forget(register))
    }

    fn add(
        &mut self,
        origin: Origin,
        inputs: Vec<ValueId>,
        sum: Option<Linear<ValueId>>,
    ) -> ValueId {
        let id = ValueId(self.values.len());
        let sum = sum.unwrap_or_else(|| id.into());
        self.values.push(Value { origin, inputs, sum, operation: self.operation });
        id
    }

    fn record(&mut self, address: ValueId, bytes: u32, value: ValueId, is_store: bool) {
        let frame_pointer =
            self.function.has_frame_pointer.then(|| self.function.set.frame_pointer());
        let mut bases = frame_pointer.into_iter().chain([Register::Stack]);
        let is_in_frame = bases.any(|register| {
            let base = self.value_in(register);
            self[base].sum.terms() == self[address].sum.terms()
        });
        let operation = self.operation;
        self.accesses.push(Access { operation, address, bytes, value, is_store, is_in_frame });
    }
}
