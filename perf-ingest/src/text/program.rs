//! Works out from a binary what the numbers in `perf script` text mean.
//!
//! They are file offsets in the call chains of some versions of perf, and runtime addresses
//! elsewhere. Callers are return addresses, but one less if perf unwound the stack.

use std::cell::OnceCell;

use bstr::ByteSlice;
use object::{Architecture, Object as _, ObjectKind, ObjectSymbol, SymbolKind};

use crate::elf::Elf;

/// Objects are loaded at multiples of this, so it leaves the low bits of an address alone.
const PAGE_SIZE: u64 = 4096;

const X86_CALL: u8 = 0xe8;

pub(super) struct Program {
    pub(super) elf: Elf,
    pub(super) is_relocatable: bool,
    architecture: Architecture,
    /// The ELF address and raw name of each function, in order of [`sort_key`].
    functions: OnceCell<Vec<(u64, Box<[u8]>)>>,
}

fn sort_key(address: u64) -> (u64, u64) {
    (address % PAGE_SIZE, address)
}

impl Program {
    pub(super) fn new(elf: Elf) -> Option<Self> {
        let file = elf.parse()?;
        let (is_relocatable, architecture) =
            (file.kind() != ObjectKind::Executable, file.architecture());
        Some(Self { elf, is_relocatable, architecture, functions: OnceCell::new() })
    }

    /// The functions that start as far into a page as `address` is.
    fn functions_like(&self, address: u64) -> impl Iterator<Item = &(u64, Box<[u8]>)> {
        let functions = self.functions.get_or_init(|| {
            let Some(file) = self.elf.parse() else { return Vec::new() };
            let symbols = file.symbols().chain(file.dynamic_symbols());
            let symbols = symbols
                .filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.is_definition());
            let mut functions: Vec<_> = symbols
                .filter_map(|symbol| Some((symbol.address(), symbol.name_bytes().ok()?.into())))
                .collect();
            functions.sort_unstable_by_key(|&(start, _)| sort_key(start));
            functions
        });
        let low_bits = address % PAGE_SIZE;
        let first = functions.partition_point(|(start, _)| start % PAGE_SIZE < low_bits);
        functions[first..].iter().take_while(move |(start, _)| start % PAGE_SIZE == low_bits)
    }

    pub(super) fn has_function_at(&self, address: u64) -> bool {
        self.functions_like(address).any(|&(start, _)| start == address)
    }

    /// The ELF address of the function that perf calls `name` and that was loaded at `start`, if
    /// only one can be meant.
    pub(super) fn function_loaded_at(&self, start: u64, name: &[u8]) -> Option<u64> {
        let identifier = last_identifier(name)?;
        let named = self.functions_like(start).filter(|(_, raw)| raw.contains_str(identifier));
        let mut addresses = named.map(|&(address, _)| address);
        addresses.next().filter(|&first| addresses.all(|other| other == first))
    }

    /// Whether a call certainly ends just before the file offset `end`.
    pub(super) fn call_ends_at(&self, end: u64) -> bool {
        match self.architecture {
            Architecture::Aarch64 => end.is_multiple_of(4),
            Architecture::X86_64 => self.direct_call_target(end).is_some(),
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

/// The last name outside template arguments, which any mangling keeps as it is: `sort` of
/// `std::sort<int*>`.
fn last_identifier(name: &[u8]) -> Option<&[u8]> {
    let mut depth = 0_usize;
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let end = name.iter().rposition(|byte| {
        match byte {
            b'>' | b')' => depth += 1,
            b'<' | b'(' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0 && is_word(byte)
    })?;
    name[..=end].rsplit(|byte| !is_word(byte)).next()
}
