//! Finds and reads the ELF files that a profile refers to.

mod calls;
mod code;
mod elf;
mod finder;
mod got;
mod plt;
mod segments;
mod supplement;
mod symbols;
mod unwind_table;
mod vdso;

use std::ffi::{OsStr, OsString};
use std::io::Read;
use std::ops::Range;
use std::path::Path;
use std::sync::OnceLock;

use machine::InstructionSet;
use object::Object;

pub use self::calls::CallTarget;
pub(crate) use self::elf::Elf;
pub use self::elf::{DamagedSection, OpenError, is_gnu_build_id};
pub(crate) use self::finder::cached_kallsyms;
pub use self::finder::{Finder, NotFound, PACKAGE_ROOTS, SearchPaths, Wanted, find_file};
use self::got::Got;
use self::segments::Segments;
pub(crate) use self::symbols::{Binding, Extent, SymbolsBuilder};
pub use self::symbols::{Symbol, Symbols, whole_of};
use self::unwind_table::UnwindTable;
pub use crate::ElfAddress;
use crate::dwarf::UnitMemo;

/// The section that holds a compressed symbol table.
const MINI_DEBUG_INFO: &str = ".gnu_debugdata";
/// The most that [`MINI_DEBUG_INFO`] may expand to, in bytes.
const MAX_MINI_DEBUG_INFO: u64 = 256 << 20;

/// An executable or library, with its separate debug file if it has one.
#[derive(Debug)]
pub struct Binary {
    /// The file that ran or, if only that was found, its debug file.
    elf: Elf,
    /// The name of the file when it ran. Caches and debug folders rename files.
    recorded_name: OsString,
    debug: Option<Elf>,
    /// The file of DWARF that dwz moved out of several binaries.
    supplement: Option<Elf>,
    segments: Segments,
    instruction_set: Option<InstructionSet>,
    symbols: OnceLock<Symbols>,
    mini_debug_info: OnceLock<Result<Option<Elf>, String>>,
    unwind_table: OnceLock<UnwindTable>,
    got: OnceLock<Got>,
    pub(crate) units: UnitMemo,
}

impl Binary {
    /// Opens exactly this file, and looks for its debug file in the usual places.
    pub fn open(path: &Path) -> Result<Self, OpenError> {
        Ok(Finder::default().complete(Elf::open(path)?, path))
    }

    fn new(recorded: &Path, elf: Elf, debug: Option<Elf>, supplement: Option<Elf>) -> Self {
        let file = elf.parse();
        let segments =
            if elf.is_debug_only() { Segments::infer(&file) } else { Segments::read(&file) };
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
            mini_debug_info: OnceLock::new(),
            unwind_table: OnceLock::new(),
            got: OnceLock::new(),
            units: UnitMemo::default(),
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
            if let Ok(Some(mini)) = self.mini_debug_info() {
                symbols.add_elf(&mini.parse());
            }
            if let Some(set) = self.instruction_set {
                plt::add_stubs(&mut symbols, &self.elf.parse(), set);
            }
            symbols.finish()
        })
    }

    /// The code of the function that holds `address`, by the symbol table or else the unwind table.
    pub fn function_at(&self, address: ElfAddress) -> Option<Range<ElfAddress>> {
        if let Some(symbol) = self.symbols().at(address) {
            return Some(symbol.start..symbol.end);
        }
        self.unwind_table.get_or_init(|| UnwindTable::read(&self.elf.parse())).function_at(address)
    }

    /// Whether the file that ran was found, and not only its debug file.
    pub(crate) fn has_code(&self) -> bool {
        self.segments.has_code
    }

    pub(crate) fn recorded_name(&self) -> &OsStr {
        &self.recorded_name
    }

    /// Whether `address` is in one of the segments that are loaded from the file.
    pub(crate) fn is_loaded(&self, address: ElfAddress) -> bool {
        self.segments.offsets_of(address..address.plus(1)).is_some()
    }

    /// Whether there is only the table of exported symbols.
    pub(crate) fn is_stripped(&self) -> bool {
        !self.has_section(".symtab") && !matches!(self.mini_debug_info(), Ok(Some(_)))
    }

    /// Why the compressed symbol table cannot be read, if there is one and it is needed.
    pub(crate) fn symbol_problem(&self) -> Option<&String> {
        self.mini_debug_info().as_ref().err()
    }

    pub(crate) fn is_vdso(&self) -> bool {
        self.path() == Path::new(vdso::NAME)
    }

    /// Whether there is DWARF that can be read. A kernel module's would have to be relocated.
    pub(crate) fn has_dwarf(&self) -> bool {
        self.has_section(".debug_info")
            && self.elf.parse().kind() != object::ObjectKind::Relocatable
    }

    /// Whether the binary or its debug file has this section.
    pub(crate) fn has_section(&self, name: &str) -> bool {
        self.holder_of(name).has_section(name)
    }

    /// A section of the binary or its debug file, decompressed. Empty if neither has it.
    pub(crate) fn section(&self, name: &str) -> Result<&[u8], DamagedSection> {
        self.holder_of(name).section(name)
    }

    /// The file to read `section` from.
    pub(crate) fn holder_of(&self, section: &str) -> &Elf {
        self.debug.as_ref().filter(|debug| debug.has_section(section)).unwrap_or(&self.elf)
    }

    pub(crate) fn elf(&self) -> &Elf {
        &self.elf
    }

    pub(crate) fn supplement(&self) -> Option<&Elf> {
        self.supplement.as_ref()
    }

    /// The address at which the byte at `offset` in the file is loaded.
    pub(crate) fn address_of(&self, offset: u64) -> Option<ElfAddress> {
        self.segments.address_of(offset)
    }

    /// The symbols that Fedora and its kin keep in stripped binaries, as an ELF file of their own.
    fn mini_debug_info(&self) -> &Result<Option<Elf>, String> {
        self.mini_debug_info.get_or_init(|| {
            if self.has_section(".symtab") || !self.elf.has_section(MINI_DEBUG_INFO) {
                return Ok(None);
            }
            let damaged = |cause: String| format!("section {MINI_DEBUG_INFO} is damaged: {cause}");
            let packed = self.elf.section(MINI_DEBUG_INFO).map_err(|error| error.to_string())?;
            let mut image = Vec::new();
            let mut reader = lzma_rust2::XzReader::new(packed, false).take(MAX_MINI_DEBUG_INFO + 1);
            let size =
                reader.read_to_end(&mut image).map_err(|error| damaged(error.to_string()))?;
            if size as u64 > MAX_MINI_DEBUG_INFO {
                let limit = MAX_MINI_DEBUG_INFO >> 20;
                return Err(format!(
                    "section {MINI_DEBUG_INFO} expands past the limit of {limit} MiB"
                ));
            }
            Elf::from_bytes(self.path(), image)
                .map(Some)
                .map_err(|error| damaged(error.to_string()))
        })
    }
}
