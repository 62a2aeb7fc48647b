//! Hands a binary's bytes to the decoder.

use std::ops::Range;

use machine::blocks::{self, Block};
use machine::{Code, Control, ElfAddress, Function, Instruction, MAX_INSTRUCTION};
use object::{Object, ObjectKind, ObjectSection};

use super::Binary;
use super::symbols::is_executable;

impl Binary {
    /// The machine code in `range`, if the file holds all of it and we know the instruction set.
    pub fn code(&self, range: Range<ElfAddress>) -> Option<Code<'_>> {
        let offsets = self.segments.offsets_of(range.clone()).filter(|_| self.segments.has_code)?;
        let offsets = usize::try_from(offsets.start).ok()?..usize::try_from(offsets.end).ok()?;
        let bytes = self.elf.bytes().get(offsets)?;
        Some(Code { set: self.instruction_set?, start: range.start, bytes })
    }

    /// The addresses of the executable sections, in order. A file that is not linked, or is only a
    /// debug file, has none.
    pub fn code_sections(&self) -> Vec<Range<ElfAddress>> {
        let file = self.elf.parse();
        let is_linked = file.kind() != ObjectKind::Relocatable;
        let sections = file.sections().filter(|it| is_linked && is_executable(it));
        let stored = sections.filter(|it| it.file_range().is_some_and(|(_, size)| size > 0));
        let starts = stored.map(|it| (ElfAddress(it.address()), it.size()));
        let mut ranges = Vec::from_iter(starts.map(|(start, size)| start..start.plus(size)));
        ranges.sort_by_key(|range| range.start);
        ranges
    }

    /// The first byte of each instruction that ends at one of `return_addresses`, which are
    /// sorted. Where that cannot be found, it is the byte before the return address.
    pub(crate) fn calls_before(&self, return_addresses: &[ElfAddress]) -> Vec<ElfAddress> {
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
                let guessed =
                    || Some(self.code(after.minus(MAX_INSTRUCTION)..after)?.final_call()?.address);
                decoded.copied().or_else(guessed).unwrap_or(after.minus(1))
            }));
        }
        calls
    }

    /// The call that returns to `return_address`, if the instruction before it is one.
    pub fn call_before(&self, return_address: ElfAddress) -> Option<Instruction> {
        let call = self.instruction_at(*self.calls_before(&[return_address]).first()?)?;
        (matches!(call.control, Control::Call(_)) && call.end() == return_address).then_some(call)
    }

    /// The instruction that starts at `address`.
    pub fn instruction_at(&self, address: ElfAddress) -> Option<Instruction> {
        // The longest instruction may not fit before the end of the segment.
        let mut sizes = (1..=MAX_INSTRUCTION).rev();
        let code = sizes.find_map(|size| self.code(address..address.plus(size)))?;
        code.instructions().into_iter().next()
    }

    /// The basic blocks of `function`, unless its code is missing or of an unknown kind.
    pub fn blocks(&self, function: Range<ElfAddress>) -> Option<Vec<Block>> {
        let blocks = blocks::of(self.code(function)?, |at, size| self.bytes_at(at, size));
        Some(blocks).filter(|blocks| !blocks.is_empty())
    }

    /// `function`, decoded for analysis.
    pub fn decode(&self, function: Range<ElfAddress>) -> Option<Function> {
        Some(Function::decode(self.code(function)?, |at, size| self.bytes_at(at, size)))
    }

    fn bytes_at(&self, address: ElfAddress, size: u64) -> Option<&[u8]> {
        Some(self.code(address..address.plus(size))?.bytes)
    }
}
