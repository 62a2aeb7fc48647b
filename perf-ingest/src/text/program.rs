//! Compares what `perf script` printed with the symbols and the code of a binary.

use std::cell::OnceCell;

use bstr::ByteSlice;
use object::{Architecture, Object as _, ObjectKind, ObjectSymbol, SymbolKind};

use crate::Bytes;
use crate::elf::Elf;

/// Objects are loaded at multiples of this, so it leaves the low bits of an address alone.
const PAGE_SIZE: u64 = 4096;

const X86_CALL: u8 = 0xe8;

/// A binary on this machine, which may or may not be the one that the text is about.
pub(super) struct Program {
    pub(super) elf: Elf,
    pub(super) is_relocatable: bool,
    architecture: Architecture,
    /// The file that has the full symbol table, if that is not `elf` itself.
    symbol_file: Option<Bytes>,
    symbols: OnceCell<SymbolTable>,
}

/// What a binary says about a function that the text names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    Agrees,
    Contradicts,
    /// The binary has no symbol to compare with.
    Unknown,
}

struct Symbol {
    start: u64,
    size: u64,
    /// The name as the linker knows it.
    name: Box<[u8]>,
}

#[derive(Default)]
struct SymbolTable {
    /// In order of their starts. A function has an entry for each of its aliases.
    symbols: Vec<Symbol>,
    /// The indexes of `symbols`, in order of how far into a page each starts.
    by_page_offset: Vec<usize>,
    /// Whether it lists local functions as well as exported ones.
    is_full: bool,
}

impl Program {
    pub(super) fn new(elf: Elf, symbol_file: impl FnOnce() -> Option<Bytes>) -> Option<Self> {
        let file = elf.parse()?;
        let is_relocatable = file.kind() != ObjectKind::Executable;
        let architecture = file.architecture();
        let symbol_file = if file.symbol_table().is_none() { symbol_file() } else { None };
        Some(Self { elf, is_relocatable, architecture, symbol_file, symbols: OnceCell::new() })
    }

    fn table(&self) -> &SymbolTable {
        self.symbols.get_or_init(|| {
            let separate = self.symbol_file.as_ref().map(|bytes| (**bytes).as_ref());
            let mut table = SymbolTable::default();
            for bytes in [self.elf.bytes()].into_iter().chain(separate) {
                if let Ok(file) = object::File::parse(bytes) {
                    table.add(&file);
                }
            }
            table.sort();
            table
        })
    }

    pub(super) fn has_function_at(&self, address: u64) -> bool {
        !self.table().starting_at(address).is_empty()
    }

    /// Checks that the ELF address `address` is in the function that perf calls `name`, and
    /// `offset` bytes into it if the text says that too.
    pub(super) fn check(&self, address: u64, name: &[u8], offset: Option<u64>) -> Verdict {
        // PLT stubs have no symbols: perf makes their names up.
        if name.ends_with(b"@plt") {
            return Verdict::Unknown;
        }
        let table = self.table();
        let nearest = table.nearest_before(address);
        let candidates = match offset {
            Some(offset) => table.starting_at(address.wrapping_sub(offset)),
            None => nearest,
        };
        let is_covered = nearest.iter().any(|symbol| address - symbol.start < symbol.size);
        if candidates.iter().any(|symbol| may_be_printed_as(&symbol.name, name)) {
            Verdict::Agrees
        } else if is_covered || table.is_full {
            Verdict::Contradicts
        } else {
            Verdict::Unknown
        }
    }

    /// Finds the ELF address of the function that perf calls `name` and that was loaded at `start`.
    /// Unless exactly one function can be meant, it gives what that says about the binary.
    pub(super) fn function_loaded_at(&self, start: u64, name: &[u8]) -> Result<u64, Verdict> {
        let table = self.table();
        let mut starts = (table.with_page_offset(start % PAGE_SIZE))
            .filter(|symbol| may_be_printed_as(&symbol.name, name))
            .map(|symbol| symbol.start);
        match starts.next() {
            Some(first) if starts.all(|other| other == first) => Ok(first),
            None if table.is_full && !name.ends_with(b"@plt") => Err(Verdict::Contradicts),
            _ => Err(Verdict::Unknown),
        }
    }

    /// Whether a call certainly ends just before the file offset `end`.
    pub(super) fn call_ends_at(&self, end: u64) -> bool {
        match self.architecture {
            Architecture::Aarch64 => end.is_multiple_of(4),
            Architecture::X86_64 | Architecture::I386 => self.direct_call_target(end).is_some(),
            _ => false,
        }
    }

    fn direct_call_target(&self, end: u64) -> Option<u64> {
        let before = self.elf.bytes().get(..usize::try_from(end).ok()?)?;
        let &[X86_CALL, ref distance @ ..] = before.last_chunk::<5>()? else { return None };
        let distance = i32::from_le_bytes(*distance);
        self.elf.offset_of(self.elf.address_of(end)?.checked_add_signed(distance.into())?)
    }
}

impl SymbolTable {
    fn add(&mut self, file: &object::File<'_>) {
        self.is_full |= file.symbol_table().is_some();
        // On 32-bit ARM, the lowest bit of a symbol says that its code is Thumb.
        let address_mask = !u64::from(file.architecture() == Architecture::Arm);
        for symbol in file.symbols().chain(file.dynamic_symbols()) {
            // perf names code after the untyped labels of assembly, too.
            let is_code =
                matches!(symbol.kind(), SymbolKind::Text | SymbolKind::Label | SymbolKind::Unknown);
            if is_code
                && symbol.section_index().is_some()
                && let Ok(name) = symbol.name_bytes()
                && !name.starts_with(b"$")
            {
                let start = symbol.address() & address_mask;
                self.symbols.push(Symbol { start, size: symbol.size(), name: name.into() });
            }
        }
    }

    fn sort(&mut self) {
        self.symbols.sort_unstable_by_key(|symbol| symbol.start);
        self.by_page_offset = (0..self.symbols.len()).collect();
        self.by_page_offset.sort_unstable_by_key(|&index| self.symbols[index].start % PAGE_SIZE);
    }

    fn starting_at(&self, address: u64) -> &[Symbol] {
        let rest = &self.symbols[self.symbols.partition_point(|symbol| symbol.start < address)..];
        &rest[..rest.partition_point(|symbol| symbol.start == address)]
    }

    /// The aliases of the last function that starts at or before `address`.
    fn nearest_before(&self, address: u64) -> &[Symbol] {
        let before = &self.symbols[..self.symbols.partition_point(|it| it.start <= address)];
        before.last().map_or(&[], |last| self.starting_at(last.start))
    }

    fn with_page_offset(&self, offset: u64) -> impl Iterator<Item = &Symbol> {
        let offset_of = |index: usize| self.symbols[index].start % PAGE_SIZE;
        let first = self.by_page_offset.partition_point(|&index| offset_of(index) < offset);
        let indexes = self.by_page_offset[first..].iter();
        indexes.take_while(move |&&index| offset_of(index) == offset).map(|&it| &self.symbols[it])
    }
}

/// Whether perf may print `symbol` as `printed`. Each version of perf demangles in its own way, so
/// of a mangled symbol only the function's own identifier is compared.
fn may_be_printed_as(symbol: &[u8], printed: &[u8]) -> bool {
    let (symbol, printed) = (without_version(symbol), without_version(printed));
    let is_mangled = ["_Z", "_R", "caml"].iter().any(|prefix| symbol.starts_with_str(prefix));
    if symbol == printed || !is_mangled {
        return symbol == printed;
    }
    // Mangling spells out neither operators nor lambdas, nor the commonest classes of `std`.
    let is_abbreviated = matches!(symbol, [b'_', b'Z', b'N', b'S', b'a'..=b's', ..]);
    is_abbreviated
        || printed.contains_str("operator")
        || printed.contains_str("#")
        || last_identifier(printed).is_none_or(|identifier| symbol.contains_str(identifier))
}

fn without_version(name: &[u8]) -> &[u8] {
    name.split_once_str("@").map_or(name, |(name, _version)| name)
}

/// The last name outside all brackets: `sort` of `std::sort<int*>(int*) const [clone .cold]`.
fn last_identifier(name: &[u8]) -> Option<String> {
    let name = name.to_str().ok()?;
    let last = inlinegrind_text::names::components(name).into_iter().last()?;
    let mut words = last.identifier.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    words.find(|word| !word.is_empty()).map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::may_be_printed_as;

    #[test]
    fn printed_names_are_compared_with_symbols() {
        for (symbol, printed, expected) in [
            ("memcpy", "memcpy@@GLIBC_2.14", true),
            ("hot_loop", "hot", false),
            ("_ZNK4shop4Cart5totalEi", "shop::Cart::total", true),
            ("_ZNK4shop4Cart5totalEi", "shop::Cart::total(int) const [clone .cold]", true),
            ("_ZNK4shop4Cart5totalEi", "shop::Cart::price", false),
            ("_ZN4shop4CartD2Ev", "shop::Cart::~Cart", true),
            ("_Z4nameB5cxx11v", "name[abi:cxx11]", true),
            ("_Znwm", "operator new(unsigned long)", true),
            ("_ZN3app4main28_$u7b$$u7b$closure$u7d$$u7d$17h01E", "app::main::{{closure}}", true),
        ] {
            assert_eq!(
                may_be_printed_as(symbol.as_bytes(), printed.as_bytes()),
                expected,
                "{printed}"
            );
        }
    }
}
