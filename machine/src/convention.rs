//! The registers that the System V and Arm calling conventions give a role.

use crate::InstructionSet;
use crate::operation::Register;

impl InstructionSet {
    /// The register that points at the frame, in a function that keeps a frame pointer.
    pub(crate) fn frame_pointer(self) -> Register {
        Register::General(if self == Self::Aarch64 { 29 } else { 5 })
    }

    /// The registers that a call may change.
    pub(crate) fn caller_saved(self) -> Vec<Register> {
        let (general, vector): (Vec<u8>, Vec<u8>) = match self {
            Self::X86 => ((0..=2).collect(), (0..8).collect()),
            Self::X86_64 => ((0..=2).chain(6..=11).collect(), (0..32).collect()),
            Self::Aarch64 => ((0..=18).chain([30]).collect(), (0..8).chain(16..32).collect()),
        };
        let general = general.into_iter().map(Register::General);
        general.chain(vector.into_iter().map(Register::Vector)).chain([Register::Flags]).collect()
    }
}
