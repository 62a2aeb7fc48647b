//! Finds and reads the ELF files that a profile refers to.

mod elf;
mod finder;
mod fit;
mod plt;
mod symbols;
mod unwind_table;
mod vdso;

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::OnceLock;

use object::{Object, ObjectSection, ObjectSegment};

pub use self::elf::Elf;
pub use self::elf::{DamagedSection, OpenError};
pub use self::finder::{Finder, NotFound, SearchPaths};
pub use self::finder::{Wanted, cached_kallsyms, find_file};
pub use self::fit::Fit;
pub use self::symbols::{Binding, Extent, SymbolsBuilder};
pub use self::symbols::{Symbol, Symbols};
use self::unwind_table::UnwindTable;
pub use crate::address::ElfAddress;
pub use crate::code::MAX_INSTRUCTION;
use crate::code::{Code, InstructionSet};

/// The most that `.gnu_debugdata`, a compressed symbol table, may expand to.
const MAX_MINI_DEBUG_INFO: usize = 256 << 20;

/// A stretch of the file and the address at which it is loaded.
#[derive(Debug)]
struct Segment {
    offsets: Range<u64>,
    start: ElfAddress,
}

/// An executable or library, with its separate debug file if it has one.
#[derive(Debug)]
pub struct Binary {
    elf: Elf,
    /// The name of the file when it ran. Caches and debug folders rename files.
    recorded_name: OsString,
    debug: Option<Elf>,
    /// The file of DWARF that dwz moved out of several binaries.
    supplement: Option<Elf>,
    segments: Vec<Segment>,
    instruction_set: Option<InstructionSet>,
    symbols: OnceLock<Symbols>,
    unwind_table: OnceLock<UnwindTable>,
}

impl Binary {
    /// Opens exactly this file, and looks for its debug file in the usual places.
    pub fn open(path: &Path) -> Result<Self, OpenError> {
        Ok(Finder::default().complete(Elf::open(path)?, path))
    }

    fn new(recorded: &Path, elf: Elf, debug: Option<Elf>, supplement: Option<Elf>) -> Self {
        let file = elf.parse();
        let segment = |(offset, size): (u64, u64), start| Segment {
            offsets: offset..offset.saturating_add(size),
            start: ElfAddress(start),
        };
        let mut segments: Vec<_> =
            file.segments().map(|load| segment(load.file_range(), load.address())).collect();
        if segments.is_empty() {
            // A kernel module has sections only.
            let text = file.section_by_name(".text").and_then(|text| text.file_range());
            segments.extend(text.map(|range| segment(range, 0)));
        }
        let instruction_set = match file.architecture() {
            object::Architecture::I386 => Some(InstructionSet::X86),
            object::Architecture::X86_64 => Some(InstructionSet::X86_64),
            object::Architecture::Aarch64 => Some(InstructionSet::Aarch64),
            _ => None,
        };
        Self {
            elf,
            recorded_name: recorded.file_name().unwrap_or_default().to_owned(),
            debug,
            supplement,
            segments,
            instruction_set,
            symbols: OnceLock::new(),
            unwind_table: OnceLock::new(),
        }
    }

    /// Where the file was found.
    pub fn path(&self) -> &Path {
        self.elf.path()
    }

    /// The GNU build id.
    pub fn build_id(&self) -> Option<&[u8]> {
        self.elf.build_id()
    }

    /// The code symbols, PLT stubs included.
    pub fn symbols(&self) -> &Symbols {
        self.symbols.get_or_init(|| {
            let mut symbols = SymbolsBuilder::default();
            symbols.add_elf(&self.holder_of(".symtab").parse());
            if let Some(mini) = self.mini_debug_info() {
                symbols.add_elf(&mini.parse());
            }
            if let Some(set) = self.instruction_set {
                plt::add_stubs(&mut symbols, &self.elf.parse(), set);
            }
            symbols.finish()
        })
    }

    /// The code of the function that holds `address`, by the symbol table or else the unwind table.
    pub(crate) fn function_at(&self, address: ElfAddress) -> Option<Range<ElfAddress>> {
        if let Some(symbol) = self.symbols().at(address) {
            return Some(symbol.start..symbol.end);
        }
        self.unwind_table.get_or_init(|| UnwindTable::read(&self.elf.parse())).function_at(address)
    }

    pub(crate) fn recorded_name(&self) -> &OsStr {
        &self.recorded_name
    }

    /// Whether `address` is in one of the segments that are loaded from the file.
    pub(crate) fn is_loaded(&self, address: ElfAddress) -> bool {
        self.segments.iter().any(|Segment { offsets, start }| {
            (*start..start.plus(offsets.end - offsets.start)).contains(&address)
        })
    }

    /// Whether there is only the table of exported symbols.
    pub fn is_stripped(&self) -> bool {
        !self.has_section(".symtab") && self.mini_debug_info().is_none()
    }

    pub fn is_vdso(&self) -> bool {
        self.path() == Path::new(vdso::NAME)
    }

    /// Whether there is DWARF that can be read. A kernel module's would have to be relocated.
    pub fn has_dwarf(&self) -> bool {
        self.has_section(".debug_info")
            && self.elf.parse().kind() != object::ObjectKind::Relocatable
    }

    /// Whether the binary or its debug file has this section.
    pub fn has_section(&self, name: &str) -> bool {
        self.holder_of(name).has_section(name)
    }

    /// A section of the binary or its debug file, decompressed. Empty if neither has it.
    pub fn section(&self, name: &str) -> Result<&[u8], DamagedSection> {
        self.holder_of(name).section(name)
    }

    /// The file to read `section` from.
    pub fn holder_of(&self, section: &str) -> &Elf {
        self.debug.as_ref().filter(|debug| debug.has_section(section)).unwrap_or(&self.elf)
    }

    pub fn elf(&self) -> &Elf {
        &self.elf
    }

    pub fn supplement(&self) -> Option<&Elf> {
        self.supplement.as_ref()
    }

    /// The address at which the byte at `offset` in the file is loaded.
    pub fn address_of(&self, offset: u64) -> Option<ElfAddress> {
        let segment = self.segments.iter().find(|segment| segment.offsets.contains(&offset))?;
        Some(segment.start.plus(offset - segment.offsets.start))
    }

    /// The machine code in `range`, if the file holds all of it and we know the instruction set.
    pub fn code(&self, range: Range<ElfAddress>) -> Option<Code<'_>> {
        let size = range.end.0.checked_sub(range.start.0)?;
        let offset = self.segments.iter().find_map(|segment| {
            let offset = range.start.0.checked_sub(segment.start.0)?;
            let offset = offset.checked_add(segment.offsets.start)?;
            (offset.checked_add(size)? <= segment.offsets.end).then_some(offset)
        })?;
        let bytes = self.elf.bytes().get(usize::try_from(offset).ok()?..)?;
        let bytes = bytes.get(..usize::try_from(size).ok()?)?;
        Some(Code { set: self.instruction_set?, start: range.start, bytes })
    }

    /// The first byte of each instruction that ends at one of `return_addresses`, which are
    /// sorted. Where that cannot be found, it is the byte before the return address.
    pub fn calls_before(&self, return_addresses: &[ElfAddress]) -> Vec<ElfAddress> {
        let function_of = |after: &ElfAddress| self.function_at(after.minus(1));
        let mut calls = Vec::with_capacity(return_addresses.len());
        for group in return_addresses.chunk_by(|a, b| function_of(a) == function_of(b)) {
            // x86 can only be decoded forwards, from the start of the function.
            let code = function_of(&group[0]).and_then(|function| {
                let end = group[group.len() - 1].plus(MAX_INSTRUCTION).min(function.end);
                self.code(function.start..end)
            });
            let starts = code.map(Code::boundaries).unwrap_or_default();
            calls.extend(group.iter().map(|&after| {
                let decoded = starts[..starts.partition_point(|&start| start < after)].last();
                let guessed = || self.code(after.minus(MAX_INSTRUCTION)..after)?.final_call();
                decoded.copied().or_else(guessed).unwrap_or(after.minus(1))
            }));
        }
        calls
    }

    /// The symbols that Fedora and its kin keep in stripped binaries.
    fn mini_debug_info(&self) -> Option<Elf> {
        let mut packed =
            self.elf.section(".gnu_debugdata").ok().filter(|bytes| !bytes.is_empty())?;
        let mut image = Capped(Vec::new());
        lzma_rs::xz_decompress(&mut packed, &mut image).ok()?;
        Elf::from_bytes(self.path(), image.0).ok()
    }
}

/// A buffer that refuses to grow past [`MAX_MINI_DEBUG_INFO`].
struct Capped(Vec<u8>);

impl Write for Capped {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(&bytes[..bytes.len().min(MAX_MINI_DEBUG_INFO - self.0.len())])
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
