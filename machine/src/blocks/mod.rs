//! Splits a function's machine code into basic blocks, at the places where BOLT does.

#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use crate::{Code, Control, ElfAddress, Instruction, InstructionSet, x86};

/// Instructions that run as often as each other.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Block {
    /// The first byte.
    pub start: ElfAddress,
    /// The byte after the last.
    pub end: ElfAddress,
    /// The instructions.
    pub instructions: Vec<Instruction>,
    /// The indexes of the blocks that may run next, each once.
    pub successors: Vec<usize>,
    /// Whether control may go from here to no known block, as by a return or a tail call.
    pub leaves: bool,
}

impl Block {
    /// Whether the block only fills a gap.
    pub fn is_padding(&self) -> bool {
        self.instructions.iter().all(|it| it.control == Control::Padding)
    }
}

/// The blocks of the function that has `code`, in address order.
///
/// `read` gives so many bytes of what the binary has at an address, for the sake of jump tables.
pub fn of<'a>(code: Code<'_>, read: impl Fn(ElfAddress, u64) -> Option<&'a [u8]>) -> Vec<Block> {
    let instructions = match code.set {
        InstructionSet::Aarch64 => code.instructions(),
        InstructionSet::X86 | InstructionSet::X86_64 => x86::with_switches(code, read),
    };
    connect(split(instructions, code.end()))
}

/// The index of the block that holds `address`.
pub fn index_at(blocks: &[Block], address: ElfAddress) -> Option<usize> {
    let index = blocks.partition_point(|block| block.end <= address);
    blocks.get(index).is_some_and(|block| block.start <= address).then_some(index)
}

fn split(instructions: Vec<Instruction>, end: ElfAddress) -> Vec<Block> {
    let labels: BTreeSet<_> =
        instructions.iter().flat_map(|it| it.control.jump_targets()).copied().collect();
    let mut blocks: Vec<Block> = Vec::new();
    // Whether the last block is padding that nothing leads to.
    let mut in_gap = false;
    for instruction in instructions {
        let previous =
            blocks.last().and_then(|block| block.instructions.last()).map(|it| &it.control);
        let follows_stop = previous.is_some_and(|control| !control.falls_through());
        let is_label = labels.contains(&instruction.address);
        let starts_block = match (previous, &instruction.control) {
            (None, _) => true,
            // A branch and the jump after it are the two ways out of one block.
            (Some(Control::Branch(_)), next) => !matches!(next, Control::Jump(Some(_))),
            (_, next) => follows_stop || (in_gap && *next != Control::Padding),
        };
        in_gap = (in_gap || follows_stop) && !is_label && instruction.control == Control::Padding;
        match blocks.last_mut() {
            Some(block) if !starts_block && !is_label => block.instructions.push(instruction),
            last => {
                let start = instruction.address;
                last.into_iter().for_each(|block| block.end = start);
                let successors = Vec::new();
                blocks.push(Block {
                    start,
                    end,
                    instructions: vec![instruction],
                    successors,
                    leaves: false,
                });
            }
        }
    }
    blocks
}

fn connect(mut blocks: Vec<Block>) -> Vec<Block> {
    let starts: Vec<_> = blocks.iter().map(|block| block.start).collect();
    for block in &mut blocks {
        let last = block.instructions.last().map_or(&Control::Next, |it| &it.control);
        let mut jumps = block.instructions.iter().flat_map(|it| it.control.jump_targets()).copied();
        let ways: BTreeSet<_> =
            jumps.clone().chain(last.falls_through().then_some(block.end)).collect();
        block.successors = ways.iter().filter_map(|way| starts.binary_search(way).ok()).collect();
        // Running off the end means that the last call does not return.
        let jumps_out = jumps.any(|target| starts.binary_search(&target).is_err());
        block.leaves = jumps_out || matches!(last, Control::Return | Control::Jump(None));
    }
    blocks
}
