#![doc = include_str!("../README.md")]

mod address;
pub mod binary;
pub mod blocks;
mod bytes;
mod cache;
mod code;
mod dwarf;
pub mod jit;
mod kallsyms;
pub mod probes;
mod source;
mod symbolizer;
pub mod warning;

pub use self::address::ElfAddress;
pub use self::binary::{Finder, NotFound, SearchPaths, Wanted, find_file};
pub use self::code::Instruction;
pub use self::kallsyms::Kallsyms;
pub use self::source::Chains;
pub use self::symbolizer::{Located, Lookup, Resolution, Symbolizer};
pub use self::warning::{Cause, Warning, WarningKind};
