//! From addresses to names and inline chains, in binaries of several compilers.

#![allow(clippy::unwrap_used, reason = "a failure here is a failed test")]

mod cache;
mod names;
mod oracle;
mod reattribution;

use std::path::Path;
use std::sync::Arc;

use object::{Object, ObjectSection};
use symbols::binary::Binary;
use symbols::{ElfAddress, Finder, Located, Lookup, Symbolizer};

fn open(binary: &Path) -> Symbolizer {
    Symbolizer::new(Arc::new(Binary::open(binary).unwrap()), &Finder::default())
}

/// What is known about each byte of a binary's code.
fn locate_every_byte(symbolizer: &Symbolizer) -> Vec<Located> {
    let elf = object::File::parse(symbolizer.elf_bytes()).unwrap();
    let text = elf.section_by_name(".text").unwrap();
    let addresses = (text.address()..text.address() + text.size()).map(ElfAddress);
    symbolizer.locate(&Vec::from_iter(addresses.map(Lookup::Instruction))).unwrap().places
}
