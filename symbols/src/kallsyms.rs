//! Reads a kernel's symbols in the format of `/proc/kallsyms`.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use bstr::ByteSlice;
use inlinegrind_text::{Lines, decode, parse_hex};

use crate::ElfAddress;
use crate::binary::{Binding, Extent, Finder, Symbols, SymbolsBuilder, cached_kallsyms};
use crate::bytes::Bytes;

const RUNNING_KALLSYMS: &str = "/proc/kallsyms";
/// kallsyms gives no sizes, so a symbol reaches to the next one, but never further than this.
const MAX_SYMBOL_SIZE: u64 = 1 << 20;
/// So many bytes of the table reach past the per-CPU symbols, whose addresses may always be zero.
const TABLE_START: u64 = 32 << 10;
/// The longest line, in bytes. The kernel limits names to 512.
const MAX_LINE: usize = 1 << 16;

/// The code symbols of a kernel and of each of its modules, at the addresses of one boot.
#[derive(Debug)]
pub struct Kallsyms {
    kernel: Symbols,
    modules: HashMap<String, Symbols>,
}

impl Kallsyms {
    /// Reads a copy of `/proc/kallsyms`. Returns `None` if all its addresses are zero, which is
    /// what the kernel shows to most users.
    pub fn read(path: &Path) -> io::Result<Option<Self>> {
        Self::parse(inlinegrind_text::files::open(path)?)
    }

    /// The symbols of the kernel that runs here and of its modules, unless they are hidden. Those
    /// of BPF programs are left out, since programs come and go without a trace.
    pub fn running(finder: &Finder) -> Option<Self> {
        let text = match (finder.paths().cache(), running_state()) {
            (Some(cache), Ok(state)) => cache.get_or_make(&state, lasting_lines).ok()?,
            _ => Bytes::Owned(lasting_lines().ok()?),
        };
        Self::parse(&*text).ok()?
    }

    /// The copy that perf's build-id cache has of this kernel's symbols. perf keeps the first copy
    /// that it makes, which may be from an earlier boot.
    pub fn saved_by_perf(build_id: &[u8]) -> Option<Self> {
        Self::read(&cached_kallsyms(build_id)?).ok()?
    }

    /// The symbols of the kernel itself.
    pub fn kernel(&self) -> &Symbols {
        &self.kernel
    }

    /// The symbols that are marked `[name]`: those of a module, or `bpf` for all BPF programs.
    pub fn module(&self, name: &str) -> Option<&Symbols> {
        // The kernel spells a module's name with underscores, whatever its file is called.
        self.modules.get(&name.replace('-', "_"))
    }

    /// The address of one of the kernel's own code symbols, such as `_text`.
    pub fn address_of(&self, name: &str) -> Option<ElfAddress> {
        self.kernel.iter().find(|symbol| symbol.name == name).map(|symbol| symbol.start)
    }

    fn parse(text: impl Read) -> io::Result<Option<Self>> {
        let mut kernel = SymbolsBuilder::default();
        let mut modules = HashMap::<String, SymbolsBuilder>::new();
        let mut is_empty = true;
        let mut lines = Lines::new(decode(text), MAX_LINE);
        while let Some(line) = lines.next_line().map_err(io::Error::other)? {
            let Some(Entry { start, binding, name, module }) = Entry::parse(line.text) else {
                continue;
            };
            let table = match module {
                Some(module) => modules.entry(module.to_owned()).or_default(),
                None => &mut kernel,
            };
            table.add(name, start, Extent::OpenUntil(start.plus(MAX_SYMBOL_SIZE)), binding);
            is_empty = false;
        }
        let modules = modules.into_iter().map(|(name, table)| (name, table.finish())).collect();
        Ok((!is_empty).then(|| Self { kernel: kernel.finish(), modules }))
    }
}

/// The lines of the running kernel's table that change only when a module is loaded or removed.
/// The kernel takes several times as long to print them as they take to parse.
fn lasting_lines() -> io::Result<Vec<u8>> {
    let table = fs::read(RUNNING_KALLSYMS)?;
    let is_lasting = |line: &&[u8]| match Entry::parse(line) {
        Some(Entry { module: Some(name), .. }) => name != "bpf" && !name.starts_with("__builtin__"),
        entry => entry.is_some(),
    };
    Ok(bstr::concat(table.lines_with_terminator().filter(is_lasting)))
}

/// Describes all that [`lasting_lines`] depends on: the boot, the modules with their addresses,
/// and whether this user may see addresses, which the start of the table shows.
fn running_state() -> io::Result<String> {
    let mut state = fs::read_to_string("/proc/sys/kernel/random/boot_id")?;
    // A kernel that is built without modules has no such file.
    for module in fs::read_to_string("/proc/modules").unwrap_or_default().lines() {
        // The fields between the size and the address say who uses the module, which varies.
        let fields = Vec::from_iter(module.split(' '));
        state.extend([0, 1, 5].iter().filter_map(|&field| fields.get(field).copied()));
    }
    File::open(RUNNING_KALLSYMS)?.take(TABLE_START).read_to_string(&mut state)?;
    Ok(state)
}

/// One line: `ADDRESS TYPE NAME`, followed by `[MODULE]` if the symbol is in one.
struct Entry<'a> {
    start: ElfAddress,
    binding: Binding,
    name: &'a str,
    module: Option<&'a str>,
}

impl<'a> Entry<'a> {
    /// Returns `None` for data symbols, for hidden addresses, and for anything else.
    fn parse(line: &'a [u8]) -> Option<Self> {
        let mut words = line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
        let start = parse_hex(words.next()?).filter(|&address| address != 0)?;
        let binding = match words.next()? {
            b"T" => Binding::Global,
            b"W" | b"w" => Binding::Weak,
            b"t" => Binding::Local,
            _ => return None,
        };
        let name = str::from_utf8(words.next()?).ok()?;
        let module = words.next().map(str::from_utf8).transpose().ok()?;
        let module = module.map(|module| module.trim_matches(['[', ']']));
        Some(Self { start: ElfAddress(start), binding, name, module })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_module_has_a_table_of_its_own() {
        let text = "ffff1000 T _text\nffff1100 t idle\nffff1200 D data\n\
                    ffff8000 t filter\t[net_filter]\nffff9000 t mount\t[overlay]\n";
        let table = Kallsyms::parse(text.as_bytes()).unwrap().unwrap();
        let name = |symbols: &Symbols, at| symbols.at(ElfAddress(at)).map(|s| s.name.to_owned());
        assert_eq!(table.address_of("_text"), Some(ElfAddress(0xffff_1000)));
        assert_eq!(name(table.kernel(), 0xffff_1108).as_deref(), Some("idle"));
        assert_eq!(name(table.module("net-filter").unwrap(), 0xffff_8004).unwrap(), "filter");
        assert_eq!(name(table.module("overlay").unwrap(), 0xffff_8004), None);
        assert!(table.module("ext4").is_none());
    }

    #[test]
    fn hidden_addresses_are_no_table() {
        assert!(Kallsyms::parse(&b"0000000000000000 T _text\n"[..]).unwrap().is_none());
    }
}
