#![doc = include_str!("../README.md")]

pub mod binary;
mod bytes;
mod cache;
mod dwarf;
pub mod identity;
pub mod jit;
mod kallsyms;
pub mod probes;
mod source;
mod symbolizer;
pub mod warning;

pub use machine::ElfAddress;

pub use self::binary::{Finder, NotFound, PACKAGE_ROOTS, SearchPaths, Wanted, find_file};
pub use self::kallsyms::Kallsyms;
pub use self::source::{Chains, dwarf_chains};
pub use self::symbolizer::{Located, Lookup, Resolution, Symbolizer};
pub use self::warning::{Cause, Warning, WarningKind};
