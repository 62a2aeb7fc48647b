//! Bytes of machine code, and the questions that every instruction set answers about them.

use crate::{Control, Disassembly, ElfAddress, Instruction, aarch64, x86};

/// The length in bytes of the longest instruction of any set.
pub const MAX_INSTRUCTION: u64 = 15;

/// An instruction set that can be decoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InstructionSet {
    /// 32-bit x86.
    X86,
    /// 64-bit x86.
    X86_64,
    /// 64-bit Arm.
    Aarch64,
}

/// Bytes of machine code and the address of the first.
#[derive(Clone, Copy, Debug)]
pub struct Code<'a> {
    /// How to decode the bytes.
    pub set: InstructionSet,
    /// The address of the first byte.
    pub start: ElfAddress,
    /// The code. x86 can only be decoded forwards, so it must start with an instruction.
    pub bytes: &'a [u8],
}

impl Code<'_> {
    /// The address after the last byte.
    pub fn end(self) -> ElfAddress {
        self.start.plus(self.bytes.len() as u64)
    }

    /// Decodes everything. Bytes that are no instruction come out as one that goes on.
    pub fn instructions(self) -> Vec<Instruction> {
        match self.set {
            InstructionSet::Aarch64 => aarch64::words(self).map(aarch64::instruction).collect(),
            _ => x86::decode(self).map(|decoded| x86::instruction(&decoded)).collect(),
        }
    }

    /// The text of everything. Bytes that are no instruction come out as `(bad)`.
    pub fn disassemble(self) -> Vec<Disassembly> {
        match self.set {
            InstructionSet::Aarch64 => aarch64::words(self).map(aarch64::disassemble).collect(),
            _ => x86::disassemble(self),
        }
    }

    /// The address of each instruction, found more quickly than the instructions.
    pub fn boundaries(self) -> Vec<ElfAddress> {
        match self.set {
            InstructionSet::Aarch64 => aarch64::words(self).map(|word| word.address).collect(),
            _ => x86::decode(self).map(|decoded| ElfAddress(decoded.ip())).collect(),
        }
    }

    /// The call that ends where this code ends, for when no instruction boundary is known.
    pub fn final_call(self) -> Option<Instruction> {
        let lengths: &[usize] = match self.set {
            InstructionSet::Aarch64 => &[aarch64::WIDTH],
            _ => &x86::CALL_LENGTHS,
        };
        lengths.iter().find_map(|&length| {
            let first = self.tail(length)?.instructions().into_iter().next()?;
            (first.length == length && matches!(first.control, Control::Call(_))).then_some(first)
        })
    }

    /// The GOT slot through which this PLT stub jumps.
    pub fn jump_slot(self) -> Option<ElfAddress> {
        match self.set {
            InstructionSet::Aarch64 => aarch64::jump_slot(self),
            _ => {
                let mut instructions = self.instructions().into_iter();
                instructions.find(|it| matches!(it.control, Control::Jump(_)))?.memory
            }
        }
    }

    fn tail(self, length: usize) -> Option<Self> {
        let skipped = self.bytes.len().checked_sub(length)?;
        Some(Self { start: self.start.plus(skipped as u64), bytes: &self.bytes[skipped..], ..self })
    }
}
