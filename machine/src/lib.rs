#![doc = include_str!("../README.md")]

mod aarch64;
mod address;
pub mod blocks;
mod code;
mod instruction;
pub mod loops;
mod x86;

pub use self::address::ElfAddress;
pub use self::code::{Code, InstructionSet, MAX_INSTRUCTION};
pub use self::instruction::{Control, Disassembly, Instruction};
