//! Finds where a call gets its target, by following its register back to what set it.
//!
//! Position-independent code calls known functions through slots of the GOT, and compilers load
//! such a slot once before a loop. Such a call looks indirect, and is not.

use std::collections::BTreeSet;

use crate::operation::{Effect, Input, Register};
use crate::{Control, ElfAddress, Function, Operator};

/// How many copies and loads are followed back.
const MAX_DEPTH: usize = 6;
/// How many assignments to one register are compared.
const MAX_DEFINITIONS: usize = 4;

/// Where a call or a jump leads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Callee {
    /// To this address.
    Fixed(ElfAddress),
    /// To the address that is stored at this one, which is a slot of the GOT or a global variable.
    StoredAt(ElfAddress),
    /// To an address that depends on the program's data.
    Computed,
}

/// An operation, and one of its effects.
type Point = (usize, usize);

impl Function {
    /// Where an operation leads, if it is a call or a jump that could be a tail call.
    pub fn callee_of(&self, operation: usize) -> Option<Callee> {
        let call = &self.operations[operation];
        match call.instruction.control {
            Control::Call(Some(target)) | Control::Jump(Some(target)) => {
                Some(Callee::Fixed(target))
            }
            _ => call.effects.iter().enumerate().find_map(|(index, effect)| match effect {
                Effect::GoTo(target) => Some(self.resolve(target, (operation, index), MAX_DEPTH)),
                _ => None,
            }),
        }
    }

    fn resolve(&self, input: &Input, at: Point, depth: usize) -> Callee {
        let register = match *input.terms() {
            [] => return Callee::Fixed(ElfAddress(input.constant.cast_unsigned())),
            [(register, 1)] if depth > 0 => register,
            _ => return Callee::Computed,
        };
        let definitions = self.definitions(register, at).unwrap_or_default();
        let mut values = definitions.into_iter().map(|at| self.resolve_effect(at, depth - 1));
        match values.next().filter(|&first| values.all(|other| other == first)) {
            Some(Callee::Fixed(base)) => {
                Callee::Fixed(ElfAddress(base.0.wrapping_add_signed(input.constant)))
            }
            Some(callee) if input.constant == 0 => callee,
            _ => Callee::Computed,
        }
    }

    fn resolve_effect(&self, at: Point, depth: usize) -> Callee {
        match &self.operations[at.0].effects[at.1] {
            Effect::Compute { operator: Operator::Sum, inputs, .. } => {
                self.resolve(&inputs[0], at, depth)
            }
            Effect::Load { address, .. } => match self.resolve(address, at, depth) {
                Callee::Fixed(slot) => Callee::StoredAt(slot),
                _ => Callee::Computed,
            },
            _ => Callee::Computed,
        }
    }

    /// The effects whose value `register` may hold at a point. There is no answer if the value may
    /// be an argument or the result of a call.
    fn definitions(&self, register: Register, at: Point) -> Option<Vec<Point>> {
        let mut definitions = Vec::new();
        let mut seen = BTreeSet::new();
        let mut pending = vec![at];
        while let Some((operation, end)) = pending.pop() {
            let effects = &self.operations[operation].effects[..end];
            if let Some(effect) = effects.iter().rposition(|it| it.written() == Some(register)) {
                definitions.push((operation, effect));
                continue;
            }
            for before in self.operations_before(operation)? {
                let is_call =
                    matches!(self.operations[before].instruction.control, Control::Call(_));
                if is_call && self.written_by(before).contains(&register) {
                    return None;
                }
                if seen.insert(before) {
                    pending.push((before, self.operations[before].effects.len()));
                }
            }
        }
        Some(definitions).filter(|found| found.len() <= MAX_DEFINITIONS)
    }

    /// The operations that may run just before one, unless it is the function's first.
    fn operations_before(&self, operation: usize) -> Option<Vec<usize>> {
        let (previous, block) = (operation.checked_sub(1)?, self.block_of(operation));
        if self.block_of(previous) == block {
            return Some(vec![previous]);
        }
        Some(self.predecessors(block).iter().map(|&it| self.operations_of(it).end - 1).collect())
    }
}
