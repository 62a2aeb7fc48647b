//! A table from addresses to the names of functions.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use object::{Object, ObjectSection, ObjectSymbol, SectionFlags, SymbolKind, elf};
use stacks::Function;

use super::ElfAddress;

/// A named range of code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Symbol<'a> {
    /// The name as the linker knows it.
    pub name: &'a str,
    /// The first byte.
    pub start: ElfAddress,
    /// The byte after the last.
    pub end: ElfAddress,
    /// Whether only its own compilation unit could see it.
    pub is_local: bool,
    /// Whether another definition may take its place at link time.
    pub is_weak: bool,
}

impl<'a> Symbol<'a> {
    /// Whether this is a PLT stub, which the linker made.
    pub fn is_stub(&self) -> bool {
        self.imported_name().is_some()
    }

    /// The function that this leads to, if it is a PLT stub.
    pub fn imported_name(&self) -> Option<&'a str> {
        self.name.strip_suffix("@plt")
    }

    /// The function that this symbol names.
    pub(crate) fn function(&self) -> Arc<Function> {
        Arc::new(Function::from_symbol(self.name))
    }
}

/// How widely a symbol is visible. Among aliases, the first of these names the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Binding {
    Global,
    Weak,
    Local,
}

/// How far a symbol reaches.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Extent {
    Size(u64),
    /// To the next symbol, but no further than this.
    OpenUntil(ElfAddress),
}

#[derive(Debug)]
struct Entry {
    start: ElfAddress,
    extent: Extent,
    binding: Binding,
    name: Range<usize>,
}

/// Collects symbols in any order.
#[derive(Debug, Default)]
pub(crate) struct SymbolsBuilder {
    entries: Vec<Entry>,
    names: String,
}

impl SymbolsBuilder {
    pub(crate) fn add(&mut self, name: &str, start: ElfAddress, extent: Extent, binding: Binding) {
        let first = self.names.len();
        self.names.push_str(name);
        self.entries.push(Entry { start, extent, binding, name: first..self.names.len() });
    }

    /// Adds the code symbols of a file's full table or, if that is stripped, of its dynamic one.
    pub(crate) fn add_elf(&mut self, file: &object::File<'_>) {
        let table = file.symbol_table().map_or_else(|| file.dynamic_symbols(), |_| file.symbols());
        let is_arm = file.architecture() == object::Architecture::Arm;
        // A kernel module is not linked yet, so each of its sections starts at 0.
        let is_unlinked = file.kind() == object::ObjectKind::Relocatable;
        for symbol in table {
            let section = symbol.section_index().and_then(|at| file.section_by_index(at).ok());
            let (Some(section), Ok(name)) = (section, symbol.name_bytes()) else { continue };
            let is_label = symbol.kind() == SymbolKind::Unknown
                && is_executable(&section)
                && !name.starts_with(b"$")
                && !name.starts_with(b".L");
            let is_code = symbol.kind() == SymbolKind::Text || is_label;
            if !is_code || name.is_empty() || (is_unlinked && section.name() != Ok(".text")) {
                continue;
            }
            let extent = match symbol.size() {
                0 => Extent::OpenUntil(ElfAddress(section.address()).plus(section.size())),
                size => Extent::Size(size),
            };
            let binding = match (symbol.is_local(), symbol.is_weak()) {
                (true, _) => Binding::Local,
                (_, true) => Binding::Weak,
                _ => Binding::Global,
            };
            // The low bit of a 32-bit Arm symbol says Thumb.
            let start = ElfAddress(symbol.address() & !u64::from(is_arm));
            self.add(&String::from_utf8_lossy(name), start, extent, binding);
        }
    }

    pub(crate) fn finish(self) -> Symbols {
        let Self { mut entries, names } = self;
        // The best alias of an address sorts last, where a search finds it.
        let rank = |entry: &Entry| {
            let name = &names[entry.name.clone()];
            let underscores = name.bytes().take_while(|&byte| byte == b'_').count();
            let is_open = matches!(entry.extent, Extent::OpenUntil(_));
            Reverse((is_open, entry.binding, underscores, name))
        };
        // kallsyms is long and in order already, which this sort notices at once.
        entries.sort_unstable_by_key(|entry| entry.start);
        for aliases in entries.chunk_by_mut(|a, b| a.start == b.start) {
            aliases.sort_unstable_by_key(rank);
        }
        // A label inside a function of known size must not hide that function.
        let mut covered = ElfAddress(0);
        entries.retain(|entry| match entry.extent {
            Extent::Size(size) => {
                covered = covered.max(entry.start.plus(size));
                true
            }
            Extent::OpenUntil(_) => entry.start >= covered,
        });
        Symbols { entries, names }
    }
}

/// Goes by the flags of a section, since its kind is not that of code in a debug file, which omits
/// the contents.
pub(super) fn is_executable(section: &object::Section<'_, '_>) -> bool {
    matches!(section.flags(), SectionFlags::Elf { sh_flags, .. } if sh_flags.contains(elf::SHF_EXECINSTR))
}

/// The code symbols of a binary, by address.
#[derive(Debug, Default)]
pub struct Symbols {
    entries: Vec<Entry>,
    names: String,
}

impl Symbols {
    /// The symbol that covers `address`.
    pub fn at(&self, address: ElfAddress) -> Option<Symbol<'_>> {
        let after = self.entries.partition_point(|entry| entry.start <= address);
        Some(self.symbol(after.checked_sub(1)?)).filter(|symbol| address < symbol.end)
    }

    /// All symbols in order of address, aliases included.
    pub fn iter(&self) -> impl Iterator<Item = Symbol<'_>> {
        (0..self.entries.len()).map(|index| self.symbol(index))
    }

    fn symbol(&self, index: usize) -> Symbol<'_> {
        let Entry { start, extent, binding, ref name } = self.entries[index];
        let end = match extent {
            Extent::Size(size) => start.plus(size),
            Extent::OpenUntil(limit) => {
                let next = self.entries[index..].iter().find(|entry| entry.start > start);
                next.map_or(limit, |next| next.start.min(limit))
            }
        };
        Symbol {
            name: &self.names[name.clone()],
            start,
            end,
            is_local: binding == Binding::Local,
            is_weak: binding == Binding::Weak,
        }
    }
}

/// The function that the code generator split `symbol` off from, if it did.
pub fn whole_of(symbol: &str) -> Option<&str> {
    let numbered = || Some(symbol.split_once(".__part.")?.0);
    symbol.strip_suffix(".cold").or_else(|| symbol.strip_suffix(".eh")).or_else(numbered)
}
