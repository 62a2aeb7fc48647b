//! The flow of control in AArch64 code.

use super::{Control, Step};
use crate::binary::ElfAddress;
use crate::code::{Code, signed_bits};

const NOP: u32 = 0xd503_201f;

pub(super) fn steps(code: Code<'_>) -> Vec<Step> {
    code.words().map(|(address, word)| Step { address, control: control(address, word) }).collect()
}

fn control(address: ElfAddress, word: u32) -> Control {
    let is = |mask, pattern| word & mask == pattern;
    let target =
        |low, width| ElfAddress(address.0.wrapping_add_signed(signed_bits(word, low, width) * 4));
    match word {
        NOP => Control::Padding,
        _ if is(0xfc00_0000, 0x1400_0000) => Control::Jump(Some(target(0, 26))), // b
        _ if is(0xfc00_0000, 0x9400_0000) => Control::Call(Some(target(0, 26))), // bl
        _ if is(0xff00_0000, 0x5400_0000) => Control::Branch(target(5, 19)),     // b.cond
        _ if is(0x7e00_0000, 0x3400_0000) => Control::Branch(target(5, 19)),     // cbz, cbnz
        _ if is(0x7e00_0000, 0x3600_0000) => Control::Branch(target(5, 14)),     // tbz, tbnz
        _ if is(0xfeff_0000, 0xd61f_0000) => Control::Jump(None),                // br
        _ if is(0xfeff_0000, 0xd63f_0000) => Control::Call(None),                // blr
        _ if is(0xffff_0000, 0xd65f_0000) => Control::Return,                    // ret
        _ if is(0xffe0_001f, 0xd420_0000) => Control::Trap,                      // brk
        _ => Control::Next,
    }
}
