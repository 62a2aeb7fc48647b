//! Finds where a function moves what a call has left in its frame.

use crate::operation::Register;
use crate::trace::Trace;
use crate::{Access, Control, Function, InstructionSet, Origin, ValueId};

/// Compilers move a large value in pieces of at least this many bytes.
const MIN_PIECE: u32 = 16;
/// On AArch64, this register tells a callee where to leave a large result.
const ARM_RESULT: Register = Register::General(8);

/// A copy of a value from the frame to another place, just after a call.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ResultCopy {
    /// The operations that load its pieces.
    pub loads: Vec<usize>,
    /// The operations that store them.
    pub stores: Vec<usize>,
    /// The size of all the pieces.
    pub bytes: u32,
}

impl Function {
    /// The copies in a block, at most one after each call. A large result is returned in the
    /// caller's frame, and has to be moved from there unless the compiler can build it in place.
    pub fn result_copies(&self, block: usize) -> Vec<ResultCopy> {
        let is_call =
            |it: &usize| matches!(self.operations[*it].instruction.control, Control::Call(_));
        let operations = Vec::from_iter(self.operations_of(block));
        let mut trace = Trace::new(self);
        let mut copies = Vec::new();
        let mut after_call = None;
        for run in operations.split_inclusive(is_call) {
            let (call, rest) = match run.split_last() {
                Some((last, rest)) if is_call(last) => (Some(*last), rest),
                _ => (None, run),
            };
            trace.accesses.clear();
            rest.iter().for_each(|&operation| trace.run(operation));
            copies.extend(after_call.map(|result| copy_in(&trace, result)));
            let is_arm = self.set == InstructionSet::Aarch64;
            after_call = Some(trace.registers.get(&ARM_RESULT).copied().filter(|_| is_arm));
            call.into_iter().for_each(|call| trace.run(call));
        }
        copies.retain(|copy| copy.bytes > 0);
        copies
    }
}

/// The pieces that `trace` moves from the frame, or from the address `result`.
fn copy_in(trace: &Trace<'_>, result: Option<ValueId>) -> ResultCopy {
    let is_source = |access: &&Access| {
        let is_near = |base: ValueId| trace[base].sum.terms() == trace[access.address].sum.terms();
        !access.is_store && (access.is_in_frame || result.is_some_and(is_near))
    };
    let mut copy = ResultCopy::default();
    for load in trace.accesses.iter().filter(is_source) {
        let mut stores = trace.accesses.iter().filter(|it| it.is_store);
        if load.bytes >= MIN_PIECE
            && trace[load.value].origin == Origin::Load
            && let Some(store) = stores.find(|store| store.value == load.value)
        {
            copy.loads.push(load.operation);
            copy.stores.push(store.operation);
            copy.bytes += load.bytes;
        }
    }
    copy
}
