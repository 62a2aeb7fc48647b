//! Decodes x86 code, of 32 or 64 bits.

mod effects;
mod jump_tables;
mod operators;

use std::iter;

use iced_x86::{Decoder, DecoderOptions, Formatter, GasFormatter, Mnemonic, OpKind};

pub(crate) use self::effects::operations;
pub(crate) use self::jump_tables::with_switches;
use crate::{Code, Control, Disassembly, ElfAddress, Instruction, InstructionSet};

/// The lengths of the call instructions, commonest first.
pub(crate) const CALL_LENGTHS: [usize; 6] = [5, 6, 2, 3, 7, 4];

pub(crate) fn decode(code: Code<'_>) -> impl Iterator<Item = iced_x86::Instruction> {
    let bitness = if code.set == InstructionSet::X86 { 32 } else { 64 };
    let mut decoder = Decoder::with_ip(bitness, code.bytes, code.start.0, DecoderOptions::NONE);
    iter::from_fn(move || decoder.can_decode().then(|| decoder.decode()))
}

pub(crate) fn instruction(decoded: &iced_x86::Instruction) -> Instruction {
    let control = match (decoded.mnemonic(), direct_target(decoded)) {
        (Mnemonic::Nop, _) => Control::Padding,
        (Mnemonic::Call, target) => Control::Call(target),
        (Mnemonic::Jmp, target) => Control::Jump(target),
        (Mnemonic::Ret, _) => Control::Return,
        (Mnemonic::Ud2 | Mnemonic::Hlt, _) => Control::Trap,
        (_, Some(target)) => Control::Branch(target),
        _ => Control::Next,
    };
    let is_relative = decoded.is_ip_rel_memory_operand();
    let memory = is_relative.then(|| ElfAddress(decoded.ip_rel_memory_address()));
    Instruction { address: ElfAddress(decoded.ip()), length: decoded.len(), control, memory }
}

pub(crate) fn disassemble(code: Code<'_>) -> Vec<Disassembly> {
    let mut formatter = GasFormatter::new();
    let options = formatter.options_mut();
    options.set_uppercase_hex(false);
    options.set_branch_leading_zeros(false);
    options.set_rip_relative_addresses(true);
    options.set_first_operand_char_index(7);
    let describe = |decoded: iced_x86::Instruction| {
        let mut text = String::new();
        formatter.format(&decoded, &mut text);
        let (address, length) = (ElfAddress(decoded.ip()), decoded.len());
        Disassembly { address, length, text, target: direct_target(&decoded) }
    };
    decode(code).map(describe).collect()
}

fn direct_target(decoded: &iced_x86::Instruction) -> Option<ElfAddress> {
    let is_direct = matches!(decoded.op0_kind(), OpKind::NearBranch32 | OpKind::NearBranch64);
    is_direct.then(|| ElfAddress(decoded.near_branch_target()))
}
