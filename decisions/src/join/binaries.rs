//! What the machine code says about a call and its callee, if the binary can be found.

use std::ops::Range;

use callgrind_fmt::{ObjectId, RoutineId, Symbols};
use machine::Instruction;
use machine::blocks::Block;
use rustc_hash::{FxHashMap, FxHashSet};
use stacks::demangle;
use symbols::{ElfAddress, Finder, Symbolizer};

use super::observed::{Graph, ObservedCall};
use crate::names::{stem, without_clone_suffix};
use crate::tree::{Cause, Linkage};

/// A longer function is not disassembled. No call to it could matter.
const MAX_FUNCTION_SIZE: u64 = 1 << 20;

/// What a call instruction shows.
#[derive(Default)]
pub(super) struct CallInstruction {
    /// The linkage name of the function that holds it.
    pub(super) host: Option<String>,
    /// The linkage name of the callee, if the instruction leads straight to it.
    pub(super) callee: Option<String>,
    /// Set if the call is indirect, or leads to another function than the profile's callee.
    pub(super) cause: Option<Cause>,
}

/// Where the calls and jumps of one function lead.
#[derive(Default)]
struct Exits {
    targets: FxHashSet<ElfAddress>,
    has_pointer: bool,
    /// Whether any goes through a slot at a fixed address, which could hold any function.
    has_slot: bool,
}

impl Exits {
    fn of(code: &[Instruction]) -> Self {
        let mut exits = Self::default();
        for branch in code.iter().filter(|instruction| instruction.control.may_call()) {
            match (branch.control.target(), &branch.memory) {
                (Some(target), _) => exits.targets.extend([target]),
                (None, Some(_)) => exits.has_slot = true,
                (None, None) => exits.has_pointer = true,
            }
        }
        exits
    }

    /// Whether the function can reach the one that starts at `entry` only through a pointer.
    fn need_pointer_to(&self, entry: ElfAddress) -> bool {
        self.has_pointer && !self.has_slot && !self.targets.contains(&entry)
    }
}

/// Opens the binary of each object once.
pub(super) struct Binaries<'a> {
    symbols: &'a Symbols,
    graph: &'a Graph,
    finder: &'a Finder,
    open: FxHashMap<ObjectId, Option<Symbolizer>>,
    /// By the object and the start of the function.
    exits: FxHashMap<(ObjectId, ElfAddress), Exits>,
}

impl<'a> Binaries<'a> {
    pub(super) fn new(symbols: &'a Symbols, graph: &'a Graph, finder: &'a Finder) -> Self {
        Self { symbols, graph, finder, open: FxHashMap::default(), exits: FxHashMap::default() }
    }

    /// Reads the instruction that makes `call`. What cannot be told is left empty.
    pub(super) fn call_instruction(&mut self, call: &ObservedCall) -> CallInstruction {
        self.read_call(call).unwrap_or_default()
    }

    /// The blocks of a real function. There are none without a binary and a symbol.
    pub(super) fn blocks_of(&mut self, routine: RoutineId) -> Vec<Block> {
        let address = self.graph.costs_by_address(routine).first().map(|&(address, _)| address);
        let code = address.zip(self.binary_of(routine)).and_then(|(address, binary)| {
            let symbol = binary.binary().symbols().at(ElfAddress(address))?;
            let code = symbol.start..symbol.end;
            is_small(&code).then(|| binary.binary().blocks(code))?
        });
        code.unwrap_or_default()
    }

    /// What the symbol of a real function says.
    pub(super) fn linkage_of(&mut self, routine: RoutineId) -> Linkage {
        let address = self.graph.costs_by_address(routine).first().map(|&(address, _)| address);
        let found = address.zip(self.binary_of(routine));
        match found.and_then(|(address, it)| it.binary().symbols().at(ElfAddress(address))) {
            None => Linkage::Unknown,
            Some(symbol) if symbol.is_local => Linkage::Local,
            Some(symbol) if symbol.is_weak => Linkage::Weak,
            Some(_) => Linkage::Global,
        }
    }

    fn read_call(&mut self, call: &ObservedCall) -> Option<CallInstruction> {
        if call.is_inlined || call.address == 0 {
            return None;
        }
        let (callee, graph) = (&self.symbols[call.callee], self.graph);
        let is_same_object = callee.object == self.symbols[call.caller].object;
        let binary = self.binary_of(call.caller)?;
        let symbol_at = |address| binary.binary().symbols().at(address);
        let linkage_name = |name| without_clone_suffix(name).to_owned();

        let instruction = binary
            .binary()
            .instruction_at(ElfAddress(call.address))
            .filter(|it| it.control.may_call())?;
        let host = symbol_at(instruction.address).map(|symbol| linkage_name(symbol.name));
        let mut found = CallInstruction { host, ..CallInstruction::default() };
        let Some(target) = instruction.control.target() else {
            // Position-independent code makes direct calls through a slot at a fixed address.
            found.cause = instruction.memory.is_none().then_some(Cause::Indirect);
            return Some(found);
        };
        let Some(target) = symbol_at(target).filter(|symbol| !symbol.is_stub()) else {
            return Some(found);
        };
        // Addresses settle it where they are known, since a function's names can differ.
        let is_in_target =
            |&(address, _): &(u64, i64)| (target.start.0..target.end.0).contains(&address);
        let holds_callee =
            is_same_object && graph.costs_by_address(call.callee).iter().any(is_in_target);
        let name = demangle(target.name);
        if holds_callee || stem(&name) == stem(&callee.name.to_str()) {
            found.callee = Some(linkage_name(target.name));
            return Some(found);
        }

        // The stacks lack the frame of `target`, whose code shows how it reaches the callee.
        let (name, code) = (name.into_owned(), target.start..target.end);
        let sampled = graph.costs_by_address(call.callee).first().filter(|_| is_same_object);
        let entry = sampled.and_then(|&(address, _)| symbol_at(ElfAddress(address)));
        let is_indirect = entry.map(|symbol| symbol.start).is_some_and(|entry| {
            self.exits(call.caller, code).is_some_and(|exits| exits.need_pointer_to(entry))
        });
        found.cause = Some(if is_indirect { Cause::Indirect } else { Cause::Through(name) });
        Some(found)
    }

    /// The ways out of the function that has `code`, in the binary of `neighbour`.
    fn exits(&mut self, neighbour: RoutineId, code: Range<ElfAddress>) -> Option<&Exits> {
        let key = (self.symbols[neighbour].object, code.start);
        if !self.exits.contains_key(&key) && is_small(&code) {
            let exits = Exits::of(&self.binary_of(neighbour)?.binary().code(code)?.instructions());
            self.exits.insert(key, exits);
        }
        self.exits.get(&key)
    }

    fn binary_of(&mut self, routine: RoutineId) -> Option<&Symbolizer> {
        let object = self.symbols[routine].object;
        let open = || Symbolizer::for_object(self.finder, &self.symbols[object])?.ok();
        self.open.entry(object).or_insert_with(open).as_ref()
    }
}

fn is_small(code: &Range<ElfAddress>) -> bool {
    code.end.0.saturating_sub(code.start.0) <= MAX_FUNCTION_SIZE
}
