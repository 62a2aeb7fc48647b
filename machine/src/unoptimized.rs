//! Tells code that was compiled without optimisation.
//!
//! Such code keeps every variable in the frame. It loads one again although it has registers to
//! spare, and next to nothing stays in a register from one block to the next.

use std::collections::BTreeSet;

use crate::operation::{Effect, Register};
use crate::trace::Trace;
use crate::{Function, Origin};

/// At least one operation in this many reads or writes the frame.
const OPERATIONS_PER_FRAME_ACCESS: usize = 4;
/// At most one block in this many reads a register that another block set. Compilers do that for
/// conditional expressions and for the results of calls, even without optimising.
const BLOCKS_PER_INHERITANCE: usize = 3;
/// Optimised code that has to use the frame as much has run out of registers of some kind, of which
/// every processor has more than this.
const MAX_REGISTERS: usize = 12;
/// Optimised code too builds a record in the frame and then moves it, in pieces of more bytes than this.
const MAX_VARIABLE: u32 = 8;

impl Function {
    /// Whether the code has the marks of a build without optimisation.
    pub fn looks_unoptimized(&self) -> bool {
        let inheriting = (1..self.blocks.len()).filter(|&block| self.inherits_register(block));
        if inheriting.count() * BLOCKS_PER_INHERITANCE > self.blocks.len()
            || self.uses_most_registers()
        {
            return false;
        }
        let mut frame_accesses = 0;
        let mut reloads = false;
        for block in 0..self.blocks.len() {
            let mut trace = Trace::new(self);
            self.operations_of(block).for_each(|operation| trace.run(operation));
            let in_frame = trace.accesses.iter().filter(|access| access.is_in_frame);
            for access in in_frame.filter(|access| !self.saves_register(access.operation)) {
                frame_accesses += 1;
                let is_reload = !access.is_store && trace[access.value].origin == Origin::Reload;
                reloads |= is_reload && access.bytes <= MAX_VARIABLE;
            }
        }
        reloads && frame_accesses * OPERATIONS_PER_FRAME_ACCESS >= self.operations.len()
    }

    fn uses_most_registers(&self) -> bool {
        let effects = self.operations.iter().flat_map(|operation| &operation.effects);
        let written = BTreeSet::from_iter(effects.filter_map(Effect::written));
        let general = written.iter().filter(|it| matches!(it, Register::General(_))).count();
        let vector = written.iter().filter(|it| matches!(it, Register::Vector(_))).count();
        general.max(vector) > MAX_REGISTERS
    }

    /// Whether an operation is a push or a pop, which optimised code has too.
    fn saves_register(&self, operation: usize) -> bool {
        self.written_by(operation).contains(&Register::Stack)
    }

    /// Whether a block reads a variable from a register that it has not set.
    fn inherits_register(&self, block: usize) -> bool {
        let mut known = BTreeSet::from([Register::Stack, Register::Flags]);
        known.extend(self.has_frame_pointer.then(|| self.set.frame_pointer()));
        self.operations_of(block).any(|operation| {
            let inherits = self.operations[operation].effects.iter().any(|effect| {
                let inherits = effect.read().iter().any(|register| !known.contains(register));
                known.extend(effect.written());
                inherits
            });
            known.extend(self.written_by(operation));
            inherits
        })
    }
}
