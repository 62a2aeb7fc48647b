//! Where the calls in a binary lead.

use std::ops::Range;

use machine::{Control, ElfAddress, Instruction};

use super::Binary;

/// What a call instruction leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallTarget<'a> {
    /// The function at this address.
    Local(ElfAddress),
    /// The function of this name in whichever object has it.
    Imported(&'a str),
    /// A function that depends on the program's data.
    Computed,
}

impl Binary {
    /// What the instruction at `address` calls, if it is a call.
    pub fn call_at(&self, address: ElfAddress) -> Option<CallTarget<'_>> {
        self.target_of(&self.instruction_at(address)?)
    }

    /// The address of each call in `function`, and what it leads to.
    pub fn calls_in(&self, function: Range<ElfAddress>) -> Vec<(ElfAddress, CallTarget<'_>)> {
        let instructions = self.code(function).map(|code| code.instructions()).unwrap_or_default();
        instructions.iter().filter_map(|call| Some((call.address, self.target_of(call)?))).collect()
    }

    fn target_of(&self, call: &Instruction) -> Option<CallTarget<'_>> {
        let Control::Call(target) = call.control else { return None };
        let stub = target.and_then(|target| self.symbols().at(target)?.imported_name());
        let local = target.or_else(|| self.slot_address(call.memory?));
        Some(match (stub, local) {
            (Some(name), _) => CallTarget::Imported(name),
            (None, Some(address)) => CallTarget::Local(address),
            (None, None) => {
                let name = call.memory.and_then(|slot| self.slot_target(slot));
                name.map_or(CallTarget::Computed, CallTarget::Imported)
            }
        })
    }
}
