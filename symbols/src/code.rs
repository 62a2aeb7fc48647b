//! Decodes machine instructions.

use std::iter;

use iced_x86::{Decoder, DecoderOptions, Formatter, GasFormatter, Mnemonic, OpKind};
use yaxpeax_arch::{Decoder as _, U8Reader};
use yaxpeax_arm::armv8::a64;

use crate::address::ElfAddress;

/// The length of the longest x86 instruction.
pub(crate) const MAX_INSTRUCTION: u64 = 15;
const AARCH64_WIDTH: usize = 4;
/// The lengths of x86's call instructions, commonest first.
const X86_CALL_LENGTHS: [usize; 6] = [5, 6, 2, 3, 7, 4];

/// An instruction set that can be decoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum InstructionSet {
    X86,
    X86_64,
    Aarch64,
}

/// One instruction, in the syntax that objdump prints by default.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Instruction {
    /// Its first byte.
    pub address: ElfAddress,
    /// Its length in bytes.
    pub length: usize,
    /// The mnemonic and the operands.
    pub text: String,
    /// Where a direct call or jump leads.
    pub target: Option<ElfAddress>,
    /// The memory that the instruction addresses relative to itself, such as a GOT slot.
    pub memory: Option<ElfAddress>,
}

/// Bytes of machine code and the address of the first.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Code<'a> {
    pub(crate) set: InstructionSet,
    pub(crate) start: ElfAddress,
    pub(crate) bytes: &'a [u8],
}

impl<'a> Code<'a> {
    /// Decodes everything. Bytes that are no instruction come out as `(bad)`.
    pub(crate) fn disassemble(self) -> Vec<Instruction> {
        match self.set {
            InstructionSet::Aarch64 => self.words().map(disassemble_aarch64).collect(),
            InstructionSet::X86 | InstructionSet::X86_64 => self.disassemble_x86(),
        }
    }

    /// The address of each instruction.
    pub(crate) fn boundaries(self) -> Vec<ElfAddress> {
        match self.set {
            InstructionSet::Aarch64 => self.words().map(|(address, _)| address).collect(),
            _ => self.x86().map(|instruction| ElfAddress(instruction.ip())).collect(),
        }
    }

    /// The call that ends where this code ends, for when no instruction boundary is known.
    pub(crate) fn final_call(self) -> Option<ElfAddress> {
        if self.set == InstructionSet::Aarch64 {
            return self.tail(AARCH64_WIDTH).map(|tail| tail.start);
        }
        let mut tails = X86_CALL_LENGTHS.into_iter().filter_map(|length| self.tail(length));
        let is_one_call = |tail: &Code<'_>| {
            let first = tail.x86().next();
            first.is_some_and(|i| i.mnemonic() == Mnemonic::Call && i.len() == tail.bytes.len())
        };
        tails.find(is_one_call).map(|tail| tail.start)
    }

    /// The GOT slot through which this PLT stub jumps.
    pub(crate) fn jump_slot(self) -> Option<ElfAddress> {
        if self.set != InstructionSet::Aarch64 {
            let jump = self.x86().find(|instruction| instruction.mnemonic() == Mnemonic::Jmp)?;
            return relative_memory(&jump);
        }
        // `adrp x16, page` and then `ldr x17, [x16, #offset]`.
        let mut words = self.words().skip_while(|(_, word)| word & 0x9f00_001f != 0x9000_0010);
        let ((address, adrp), (_, ldr)) = (words.next()?, words.next()?);
        let pages = signed_bits(adrp, 5, 19) << 2 | i64::from(adrp >> 29 & 3);
        let page = (address.0 & !0xfff).wrapping_add_signed(pages << 12);
        Some(ElfAddress(page).plus(u64::from(ldr >> 10 & 0xfff) * 8))
    }

    fn tail(self, length: usize) -> Option<Self> {
        let skipped = self.bytes.len().checked_sub(length)?;
        Some(Self { start: self.start.plus(skipped as u64), bytes: &self.bytes[skipped..], ..self })
    }

    pub(crate) fn words(self) -> impl Iterator<Item = (ElfAddress, u32)> + 'a {
        let addresses = (0..).step_by(AARCH64_WIDTH).map(move |offset| self.start.plus(offset));
        addresses.zip(self.bytes.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)))
    }

    pub(crate) fn x86(self) -> impl Iterator<Item = iced_x86::Instruction> + 'a {
        let bitness = if self.set == InstructionSet::X86 { 32 } else { 64 };
        let mut decoder = Decoder::with_ip(bitness, self.bytes, self.start.0, DecoderOptions::NONE);
        iter::from_fn(move || decoder.can_decode().then(|| decoder.decode()))
    }

    fn disassemble_x86(self) -> Vec<Instruction> {
        let mut formatter = GasFormatter::new();
        let options = formatter.options_mut();
        options.set_uppercase_hex(false);
        options.set_branch_leading_zeros(false);
        options.set_rip_relative_addresses(true);
        options.set_first_operand_char_index(7);
        let describe = |instruction: iced_x86::Instruction| {
            let mut text = String::new();
            formatter.format(&instruction, &mut text);
            let is_direct =
                matches!(instruction.op0_kind(), OpKind::NearBranch32 | OpKind::NearBranch64);
            Instruction {
                address: ElfAddress(instruction.ip()),
                length: instruction.len(),
                text,
                target: is_direct.then(|| ElfAddress(instruction.near_branch_target())),
                memory: relative_memory(&instruction),
            }
        };
        self.x86().map(describe).collect()
    }
}

fn relative_memory(instruction: &iced_x86::Instruction) -> Option<ElfAddress> {
    let is_relative = instruction.is_ip_rel_memory_operand();
    is_relative.then(|| ElfAddress(instruction.ip_rel_memory_address()))
}

fn disassemble_aarch64((address, word): (ElfAddress, u32)) -> Instruction {
    let decoded = a64::InstDecoder::default().decode(&mut U8Reader::new(&word.to_le_bytes()));
    let mut text = decoded.as_ref().map_or_else(|_| "(bad)".to_owned(), ToString::to_string);
    let target = decoded.ok().and_then(|instruction| {
        instruction.operands.iter().find_map(|operand| match operand {
            a64::Operand::PCOffset(offset) if instruction.opcode != a64::Opcode::ADRP => {
                Some(ElfAddress(address.0.wrapping_add_signed(*offset)))
            }
            _ => None,
        })
    });
    // The decoder prints a target as `$+0x1c`.
    if let (Some(target), Some(relative)) = (target, text.rfind('$')) {
        text.replace_range(relative.., &format!("{:#x}", target.0));
    }
    Instruction { address, length: AARCH64_WIDTH, text, target, memory: None }
}

/// The `width` bits of `word` from bit `low` up, with their sign extended.
pub(crate) fn signed_bits(word: u32, low: u32, width: u32) -> i64 {
    i64::from((word << (32 - low - width)).cast_signed() >> (32 - width))
}
