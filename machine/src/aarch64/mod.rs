//! Decodes AArch64 code.

mod effects;
mod operators;

use yaxpeax_arch::{Decoder as _, U8Reader};
use yaxpeax_arm::armv8::a64::{self, Opcode, Operand};

pub(crate) use self::effects::operation;
use crate::{Code, Control, Disassembly, ElfAddress, Instruction};

/// The length of every instruction.
pub(crate) const WIDTH: usize = 4;
/// The decoder gives `nop` as one of many hints.
const NOP: [u8; WIDTH] = 0xd503_201f_u32.to_le_bytes();
/// The register that a PLT stub points at its slot's page.
const STUB_REGISTER: u16 = 16;
const PAGE_MASK: u64 = 0xfff;

/// The bytes of one instruction, and their address.
#[derive(Clone, Copy)]
pub(crate) struct Word {
    pub(crate) address: ElfAddress,
    bytes: [u8; WIDTH],
}

impl Word {
    fn decode(self) -> Option<a64::Instruction> {
        a64::InstDecoder::default().decode(&mut U8Reader::new(&self.bytes)).ok()
    }

    /// The address that an operand gives as a distance from the instruction.
    fn target(self, decoded: &a64::Instruction) -> Option<ElfAddress> {
        decoded.operands.iter().find_map(|operand| match operand {
            Operand::PCOffset(offset) if decoded.opcode != Opcode::ADRP => {
                Some(ElfAddress(self.address.0.wrapping_add_signed(*offset)))
            }
            _ => None,
        })
    }

    fn control(self) -> Control {
        use Opcode::*;

        let Some(decoded) = self.decode() else { return Control::Next };
        match (decoded.opcode, self.target(&decoded)) {
            _ if self.bytes == NOP => Control::Padding,
            (B | BR | BRAA | BRAAZ | BRAB | BRABZ, target) => Control::Jump(target),
            (BL | BLR | BLRAA | BLRAAZ | BLRAB | BLRABZ, target) => Control::Call(target),
            (Bcc(_) | BCcc(_) | CBZ | CBNZ | TBZ | TBNZ, Some(target)) => Control::Branch(target),
            (RET | RETAA | RETAB, _) => Control::Return,
            (BRK, _) => Control::Trap,
            _ => Control::Next,
        }
    }
}

pub(crate) fn words(code: Code<'_>) -> impl Iterator<Item = Word> {
    let addresses = (0..).step_by(WIDTH).map(move |offset| code.start.plus(offset));
    addresses.zip(code.bytes.as_chunks().0).map(|(address, &bytes)| Word { address, bytes })
}

pub(crate) fn instruction(word: Word) -> Instruction {
    Instruction { address: word.address, length: WIDTH, control: word.control(), memory: None }
}

pub(crate) fn disassemble(word: Word) -> Disassembly {
    let decoded = word.decode();
    let mut text = decoded.as_ref().map_or_else(|| "(bad)".to_owned(), ToString::to_string);
    let target = decoded.and_then(|decoded| word.target(&decoded));
    // The decoder prints a target as `$+0x1c`.
    if let (Some(target), Some(relative)) = (target, text.rfind('$')) {
        text.replace_range(relative.., &format!("{:#x}", target.0));
    }
    Disassembly { address: word.address, length: WIDTH, text, target }
}

/// Reads `adrp x16, page` and then `ldr x17, [x16, #offset]`.
pub(crate) fn jump_slot(code: Code<'_>) -> Option<ElfAddress> {
    let mut decoded = words(code).filter_map(|word| Some((word.address, word.decode()?)));
    let page = decoded.find_map(|(address, adrp)| match (adrp.opcode, adrp.operands) {
        (Opcode::ADRP, [Operand::Register(_, STUB_REGISTER), Operand::PCOffset(distance), ..]) => {
            Some((address.0 & !PAGE_MASK).wrapping_add_signed(distance))
        }
        _ => None,
    })?;
    match decoded.next()?.1.operands {
        [_, Operand::RegPreIndex(STUB_REGISTER, offset, _), ..] => {
            Some(ElfAddress(page.wrapping_add_signed(offset.into())))
        }
        _ => None,
    }
}
