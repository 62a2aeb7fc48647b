//! Answers every question that the other crates ask about the code of one binary.

use std::collections::HashMap;
use std::iter;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use machine::{Code, Disassembly};
use object::{Object as _, ObjectSymbol};
use stacks::{Function, Object, Scope};

use crate::ElfAddress;
use crate::binary::{Binary, Finder, NotFound, SearchPaths, Wanted};
use crate::dwarf::DwarfSource;
use crate::identity;
use crate::probes::{self, ProbeTable, Probes};
use crate::source::{Chains, InlineSource};
use crate::warning::Cause;

/// So many addresses of a profile may lie outside of the binary that it was made from.
const MAX_STRAY_ADDRESSES: usize = 8;

/// An address from a stack, which is to be looked up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lookup {
    /// The first byte of an instruction, such as the one that was running.
    Instruction(ElfAddress),
    /// The address after a call. It stands for that call, although it may belong to the next line
    /// or even the next function.
    Return(ElfAddress),
}

impl Lookup {
    /// A lookup of `address`, which either is a return address or starts an instruction.
    pub fn new(address: ElfAddress, is_return: bool) -> Self {
        if is_return { Self::Return(address) } else { Self::Instruction(address) }
    }

    /// A byte within the instruction that is meant.
    fn inside(self) -> ElfAddress {
        match self {
            Self::Instruction(address) => address,
            Self::Return(address) => address.minus(1),
        }
    }
}

/// What a binary says about one [`Lookup`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Located {
    /// The first byte of the instruction. For a return address, that is the call before it.
    pub address: ElfAddress,
    /// The first byte of the real function.
    pub entry: Option<ElfAddress>,
    /// The real function and then each inlined one. Empty if nothing is known.
    pub scopes: Vec<Scope>,
    /// Whether a symbol or debug info names the function. If not, `scopes` is empty or holds a
    /// placeholder for the function that the unwind table has here.
    pub is_named: bool,
}

impl Located {
    /// Whether the chain has a source file or an inlined call, and so more than a symbol gives.
    pub fn has_debug_info(&self) -> bool {
        self.scopes.len() > 1 || self.scopes.iter().any(|scope| scope.location.file.is_some())
    }
}

/// The answer to a batch of lookups.
#[derive(Debug)]
#[non_exhaustive]
pub struct Resolution {
    /// One answer for each lookup, in the same order.
    pub places: Vec<Located>,
    /// Why names, lines or inlined calls are missing, if they are. [`Cause::Stripped`] concerns
    /// only the places without a name, and any other cause concerns all of them.
    pub gap: Option<Cause>,
}

/// Turns the addresses of one binary into inline chains and instructions.
///
/// It reads DWARF or pseudo probes, and falls back on the symbol table and then on the unwind
/// table. Give it all addresses in one call: it then reads only the parts of the debug info that
/// they touch, each a single time. Clones share the binary, and are cheap.
#[derive(Clone, Debug)]
pub struct Symbolizer {
    binary: Arc<Binary>,
    /// Where the files of split DWARF may be.
    search: Arc<SearchPaths>,
    prefers_probes: bool,
}

impl Symbolizer {
    /// A symbolizer for a binary that is already open.
    pub fn new(binary: Arc<Binary>, finder: &Finder) -> Self {
        Self { binary, search: Arc::clone(finder.paths()), prefers_probes: false }
    }

    /// Looks for the binary that `wanted` describes. `finder` opens each binary only once.
    pub fn find(finder: &Finder, wanted: &Wanted) -> Result<Self, NotFound> {
        Ok(Self::new(finder.find_wanted(wanted)?, finder))
    }

    /// Looks for the binary of a profile's object. Returns `None` for a name that stands for no
    /// file, such as `[kernel.kallsyms]`, `[jvm]` or `//anon`.
    pub fn for_object(
        finder: &Finder,
        object: &callgrind_fmt::Object,
    ) -> Option<Result<Self, NotFound>> {
        let build_id = Some(&object.build_id[..]).filter(|id| !id.is_empty());
        let wanted = Wanted::new(&object.path.to_path(), build_id);
        (!object.path.is_unknown() && wanted.is_file()).then(|| {
            let found = Self::find(finder, &wanted)?;
            let path = found.binary.path();
            // A copy that the user has named is taken at their word, and so only this one is dated.
            let is_in_place = path.is_absolute() && path == wanted.path;
            let is_named = finder.paths().folders.iter().any(|folder| path.starts_with(folder));
            let times = identity::modified(path).zip(finder.paths().input_time);
            let is_newer = times.is_some_and(|(built, run)| identity::is_after(built, run));
            if build_id.is_none() && is_in_place && !is_named && is_newer {
                return Err(NotFound::Newer(path.to_owned()));
            }
            Ok(found)
        })
    }

    /// Chooses whether pseudo probes go before DWARF in a binary that has both.
    #[must_use]
    pub fn prefer_probes(self, prefers_probes: bool) -> Self {
        Self { prefers_probes, ..self }
    }

    /// The binary, with its path, build id and symbols.
    pub fn binary(&self) -> &Arc<Binary> {
        &self.binary
    }

    /// The object for the frames of this binary, which the recording called `path`.
    pub fn object(&self, path: impl Into<String>) -> Object {
        let mut object = Object::new(path);
        object.build_id = self.binary.build_id().map(<[u8]>::to_vec);
        object.found = Some(self.binary.path().to_owned());
        object
    }

    /// Whether the binary has the build id `wanted`, which perf may have padded or cut.
    pub fn is_build(&self, wanted: &[u8]) -> bool {
        self.binary.elf().is_build(wanted)
    }

    /// Whether the binary has DWARF or pseudo probes.
    pub fn has_debug_info(&self) -> bool {
        self.binary.has_dwarf() || self.has_probes()
    }

    /// Whether the binary was compiled with pseudo probes.
    pub fn has_probes(&self) -> bool {
        probes::are_in(&self.binary)
    }

    /// The bytes of the ELF file, for an unwinder. There are none if only a debug file was found,
    /// which has neither the unwind table nor the layout of the file that ran.
    pub fn elf_bytes(&self) -> &[u8] {
        if self.binary.has_code() { self.binary.elf().bytes() } else { &[] }
    }

    /// The bytes of the ELF file that has the symbol table: the debug file, or else the binary.
    pub fn symbol_file_bytes(&self) -> &[u8] {
        self.binary.holder_of(".symtab").bytes()
    }

    /// The decompressed `.debug_frame` of the binary or its debug file. It is empty if neither has
    /// one, and `None` if it is damaged.
    pub fn debug_frame(&self) -> Option<&[u8]> {
        self.binary.section(".debug_frame").ok()
    }

    /// The address at which the byte at `offset` in the file is loaded.
    pub fn address_of(&self, offset: u64) -> Option<ElfAddress> {
        self.binary.address_of(offset)
    }

    /// The address of a symbol of any kind, such as the kernel's `_text`.
    pub fn address_of_symbol(&self, name: &str) -> Option<ElfAddress> {
        let file = self.binary.holder_of(".symtab").parse();
        Some(ElfAddress(file.symbol_by_name(name)?.address()))
    }

    /// Does the slow work that needs no addresses, so that an idle core can do it early. Any
    /// damage that it meets is reported by the later lookups.
    pub fn preload(&self) {
        self.binary.symbols();
        self.dwarf().preload();
    }

    /// Looks up addresses from stacks. They may come in any order, and more than once.
    ///
    /// # Errors
    ///
    /// Fails if pseudo probes are the chosen source and are damaged. Damaged DWARF is reported in
    /// [`Resolution::gap`] instead, since the rest of it is still of use.
    pub fn locate(&self, lookups: &[Lookup]) -> Result<Resolution, probes::Error> {
        let addresses = sorted(lookups.iter().map(|lookup| lookup.inside()));
        let (chains, instructions) =
            rayon::join(|| self.try_chains(&addresses), || self.instructions(lookups));
        let chains = chains?;

        let locate = |(&lookup, address): (&Lookup, ElfAddress)| {
            let entry = self.entry(lookup);
            let mut scopes = chains.scopes[index_in(&addresses, lookup.inside())].clone();
            let is_named = !scopes.is_empty();
            if !is_named {
                scopes.extend(entry.map(|entry| Scope::of(self.placeholder(entry))));
            }
            Located { address, entry, scopes, is_named }
        };
        let places = iter::zip(lookups, instructions).map(locate).collect();
        Ok(Resolution { places, gap: self.gap(&chains) })
    }

    /// The [`Located::address`] of each lookup, which takes no debug info.
    pub fn instructions(&self, lookups: &[Lookup]) -> Vec<ElfAddress> {
        let returns = sorted(lookups.iter().filter_map(|lookup| match lookup {
            Lookup::Return(address) => Some(*address),
            Lookup::Instruction(_) => None,
        }));
        let calls = self.binary.calls_before(&returns);
        let instruction = |lookup: &Lookup| match *lookup {
            Lookup::Instruction(address) => address,
            Lookup::Return(address) => calls[index_in(&returns, address)],
        };
        lookups.iter().map(instruction).collect()
    }

    /// The [`Located::entry`] of a lookup, which takes no debug info.
    pub fn entry(&self, lookup: Lookup) -> Option<ElfAddress> {
        self.binary.function_at(lookup.inside()).map(|function| function.start)
    }

    /// The inline chains of `addresses`, which must be sorted and distinct. Where there is no
    /// debug info, a chain is the symbol alone, and it is empty where there is no symbol either.
    pub fn chains(&self, addresses: &[ElfAddress]) -> Chains {
        self.try_chains(addresses).unwrap_or_else(|error| {
            let mut chains = Chains::empty(addresses.len());
            chains.problems.push(error.to_string());
            self.fill_from_symbols(addresses, &mut chains.scopes);
            chains
        })
    }

    /// Why `chains`, which this symbolizer gave, may lack names, lines or inlined calls.
    pub fn gap(&self, chains: &Chains) -> Option<Cause> {
        if !chains.problems.is_empty() {
            let problems = chains.problems.join("; ");
            return Some(match chains.lacks_file {
                true => Cause::MissingDebugFile(problems),
                false => Cause::Damaged(problems),
            });
        }
        if let Some(problem) = self.binary.symbol_problem() {
            return Some(Cause::Damaged(problem.clone()));
        }
        // The vDSO has only its exported names, and nobody can install more.
        if self.has_debug_info() || self.binary.is_vdso() {
            return None;
        }
        Some(if self.binary.is_stripped() { Cause::Stripped } else { Cause::NoDebugInfo })
    }

    /// The compiler of the code at `address`, as DWARF names it. GCC adds its flags.
    pub fn producer(&self, address: ElfAddress) -> Option<String> {
        self.binary.has_dwarf().then(|| self.dwarf().producer(address))?
    }

    /// The code of the function around `address`, by the symbol table or else the unwind table.
    /// Where neither knows, it is the one instruction that starts at `address`.
    pub fn code_around(&self, address: ElfAddress) -> Option<Range<ElfAddress>> {
        let instruction = || Some(address..self.binary.instruction_at(address)?.end());
        self.binary.function_at(address).or_else(instruction)
    }

    /// The instructions in `range`, which must start with one. There are none if the file lacks
    /// that code, or if it is for another processor than x86 or AArch64.
    pub fn disassemble(&self, range: Range<ElfAddress>) -> Vec<Disassembly> {
        self.binary.code(range).map(Code::disassemble).unwrap_or_default()
    }

    /// The addresses of the instructions that [`Self::disassemble`] gives, found more quickly.
    pub fn instruction_starts(&self, range: Range<ElfAddress>) -> Vec<ElfAddress> {
        self.binary.code(range).map(Code::boundaries).unwrap_or_default()
    }

    /// Whether this can be the binary that a profile without build ids was made from.
    ///
    /// `places` are the profile's addresses in rising order, each with the profile's line (or 0)
    /// and the chain that this binary has there. In the right binary nearly every address starts
    /// an instruction, and most lines are those of the line table.
    pub fn fits<'c>(
        &self,
        places: impl IntoIterator<Item = (ElfAddress, u32, &'c [Scope])>,
    ) -> bool {
        let places = Vec::from_iter(places);
        let second_bytes = Vec::from_iter(places.iter().map(|(address, ..)| address.plus(1)));
        let starts = self.binary.calls_before(&second_bytes);

        let (mut outside, mut misplaced, mut moved) = (0, 0, 0);
        for (&(address, line, chain), start) in iter::zip(&places, starts) {
            let may_be_on_line = |scope: &Scope| [0, line].contains(&scope.location.line);
            if !self.binary.is_loaded(address) {
                outside += 1;
            } else if address != start {
                misplaced += 1;
            } else if line != 0 && !chain.is_empty() && !chain.iter().any(may_be_on_line) {
                moved += 1;
            }
        }
        // Valgrind charges the last few instructions of `vfork` to its caller, in another object.
        let excused =
            if outside * 2 <= places.len() { outside.min(MAX_STRAY_ADDRESSES) } else { 0 };
        (misplaced + outside - excused) * 100 <= places.len() && moved * 2 <= places.len()
    }

    /// The checksums that DWARF 5 gives for the source files of the code at the sorted `addresses`.
    pub(crate) fn source_checksums(&self, addresses: &[ElfAddress]) -> HashMap<Arc<str>, [u8; 16]> {
        let read = self.binary.has_dwarf().then(|| self.dwarf().checksums(addresses));
        read.flatten().unwrap_or_default()
    }

    fn dwarf(&self) -> DwarfSource<'_> {
        DwarfSource { binary: &self.binary, search: &self.search }
    }

    fn try_chains(&self, addresses: &[ElfAddress]) -> Result<Chains, probes::Error> {
        let binary = &*self.binary;
        let wants_probes = self.prefers_probes || !binary.has_dwarf();
        let table = if wants_probes { ProbeTable::read_around(binary, addresses)? } else { None };
        let mut chains = match table {
            Some(table) => Probes { table: &table, symbols: binary.symbols() }.chains(addresses),
            None if binary.has_dwarf() => self.dwarf().chains(addresses),
            None => Chains::empty(addresses.len()),
        };
        self.fill_from_symbols(addresses, &mut chains.scopes);
        Ok(chains)
    }

    /// Gives each empty chain the symbol that covers its address.
    fn fill_from_symbols(&self, addresses: &[ElfAddress], chains: &mut [Vec<Scope>]) {
        // Neighbouring addresses mostly share a symbol, and demangling is slow.
        let mut last: Option<(ElfAddress, Arc<Function>)> = None;
        for (&address, chain) in iter::zip(addresses, chains) {
            if chain.is_empty()
                && let Some(symbol) = self.binary.symbols().at(address)
            {
                last.take_if(|(start, _)| *start != symbol.start);
                let (_, function) = last.get_or_insert_with(|| (symbol.start, symbol.function()));
                chain.push(Scope::of(Arc::clone(function)));
            }
        }
    }

    /// Stands for the function without a name that starts at `entry`.
    fn placeholder(&self, entry: ElfAddress) -> Function {
        let file = Path::new(self.binary.recorded_name()).display();
        Function::new(format!("[unknown in {file} at {:#x}]", entry.0))
    }
}

fn sorted(addresses: impl Iterator<Item = ElfAddress>) -> Vec<ElfAddress> {
    let mut addresses = Vec::from_iter(addresses);
    addresses.sort_unstable();
    addresses.dedup();
    addresses
}

fn index_in(sorted: &[ElfAddress], address: ElfAddress) -> usize {
    sorted.partition_point(|&at| at < address)
}
