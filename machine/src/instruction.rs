//! One instruction, whatever the processor.

use crate::ElfAddress;

/// Where an instruction lies, and where it leads.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Instruction {
    /// Its first byte.
    pub address: ElfAddress,
    /// Its length in bytes.
    pub length: usize,
    /// What runs after it.
    pub control: Control,
    /// The memory that it addresses relative to itself on x86-64, such as a GOT slot.
    pub memory: Option<ElfAddress>,
}

impl Instruction {
    /// The byte after its last.
    pub fn end(&self) -> ElfAddress {
        self.address.plus(self.length as u64)
    }
}

/// What an instruction does to the flow of control.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Control {
    /// It goes on to the next instruction.
    Next,
    /// It does nothing, and is there to align what follows.
    Padding,
    /// It calls this address, or one that it computes.
    Call(Option<ElfAddress>),
    /// It jumps to this address, or to one that it computes.
    Jump(Option<ElfAddress>),
    /// It jumps to this address or goes on.
    Branch(ElfAddress),
    /// It jumps to one of the addresses in a table. Only blocks tell this from a computed jump.
    Switch(Vec<ElfAddress>),
    /// It returns.
    Return,
    /// It ends the program.
    Trap,
}

impl Control {
    /// Where a direct call, jump or branch leads.
    pub fn target(&self) -> Option<ElfAddress> {
        match *self {
            Self::Call(target) | Self::Jump(target) => target,
            Self::Branch(target) => Some(target),
            _ => None,
        }
    }

    /// Whether this is a call, or a jump that may be a tail call.
    pub fn may_call(&self) -> bool {
        matches!(self, Self::Call(_) | Self::Jump(_))
    }

    /// Every known address that it may jump to.
    pub(crate) fn jump_targets(&self) -> &[ElfAddress] {
        match self {
            Self::Jump(Some(target)) | Self::Branch(target) => std::slice::from_ref(target),
            Self::Switch(targets) => targets,
            _ => &[],
        }
    }

    /// Whether the instruction after it may run next.
    pub fn falls_through(&self) -> bool {
        !matches!(self, Self::Jump(_) | Self::Switch(_) | Self::Return | Self::Trap)
    }
}

/// One instruction, in the syntax that objdump prints by default.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Disassembly {
    /// Its first byte.
    pub address: ElfAddress,
    /// Its length in bytes.
    pub length: usize,
    /// The mnemonic and the operands. They are for people, and nothing is decided by them.
    pub text: String,
    /// The address that the text shows, such as that of a direct call or jump.
    pub target: Option<ElfAddress>,
}
