#![doc = include_str!("../README.md")]

mod aarch64;
mod address;
pub mod blocks;
mod callee;
mod code;
mod convention;
mod copies;
mod function;
mod instruction;
mod linear;
pub mod loops;
mod operation;
mod trace;
mod turn;
mod unoptimized;
mod x86;

pub use self::address::ElfAddress;
pub use self::callee::Callee;
pub use self::code::{Code, InstructionSet, MAX_INSTRUCTION};
pub use self::copies::ResultCopy;
pub use self::function::Function;
pub use self::instruction::{Control, Disassembly, Instruction};
pub use self::linear::Linear;
pub use self::operation::{Operation, Operator};
pub use self::trace::{Access, Condition, Origin, Value, ValueId};
pub use self::turn::{Recurrence, Stream, Stride, Turn};
