//! Splits a function's machine code into basic blocks, at the places where BOLT does.

mod aarch64;
#[cfg(test)]
mod tests;
mod x86;

use std::collections::{BTreeMap, BTreeSet};

use crate::binary::{Binary, ElfAddress, Finder, Symbol};
use crate::code::InstructionSet;
use crate::dwarf::DwarfSource;
use crate::source::InlineSource;
use stacks::Scope;

/// What an instruction does to the flow of control.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Control {
    /// It goes on to the next instruction.
    Next,
    /// It does nothing, and is there to align what follows.
    Padding,
    /// It calls this address, or one that it computes.
    Call(Option<ElfAddress>),
    /// It jumps to this address, or to one that it computes.
    Jump(Option<ElfAddress>),
    /// It jumps to this address or goes on.
    Branch(ElfAddress),
    /// It jumps to one of the addresses in a table.
    Switch(Vec<ElfAddress>),
    /// It returns.
    Return,
    /// It ends the program.
    Trap,
}

impl Control {
    fn targets(&self) -> &[ElfAddress] {
        match self {
            Self::Jump(Some(target)) | Self::Branch(target) => std::slice::from_ref(target),
            Self::Switch(targets) => targets,
            _ => &[],
        }
    }

    fn goes_on(&self) -> bool {
        !matches!(self, Self::Jump(_) | Self::Switch(_) | Self::Return | Self::Trap)
    }
}

/// One instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Step {
    /// Its first byte.
    pub address: ElfAddress,
    /// Where it leads.
    pub control: Control,
}

/// Instructions that run as often as each other.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Block {
    /// The first byte.
    pub start: ElfAddress,
    /// The byte after the last.
    pub end: ElfAddress,
    /// The instructions.
    pub steps: Vec<Step>,
    /// The indexes of the blocks that may run next, each once.
    pub successors: Vec<usize>,
    /// Whether control may go from here to no known block, as by a return or a tail call.
    pub leaves: bool,
}

impl Block {
    /// Whether the block only fills a gap.
    pub fn is_padding(&self) -> bool {
        self.steps.iter().all(|step| step.control == Control::Padding)
    }
}

/// The blocks of `symbol` in address order, unless its code is missing or of an unknown kind.
pub fn of(binary: &Binary, symbol: Symbol<'_>) -> Option<Vec<Block>> {
    let code = binary.code(symbol.start..symbol.end)?;
    let steps = match code.set {
        InstructionSet::Aarch64 => aarch64::steps(code),
        InstructionSet::X86 | InstructionSet::X86_64 => {
            x86::steps(code, |at, size| Some(binary.code(at..at.plus(size))?.bytes))
        }
    };
    Some(connect(split(steps, symbol.end))).filter(|blocks| !blocks.is_empty())
}

/// The inline chain of each instruction of `blocks`, by address, if `binary` has DWARF.
pub fn source_of<'a>(
    binary: &Binary,
    finder: &Finder,
    blocks: impl IntoIterator<Item = &'a Block>,
) -> Option<BTreeMap<ElfAddress, Vec<Scope>>> {
    let steps = blocks.into_iter().flat_map(|block| &block.steps);
    let addresses = Vec::from_iter(steps.map(|step| step.address).collect::<BTreeSet<_>>());
    let chains = binary
        .has_dwarf()
        .then(|| DwarfSource { binary, search: finder.paths() }.chains(&addresses))?;
    Some(addresses.into_iter().zip(chains.scopes).collect())
}

/// The function that the code generator split `symbol` off from, if it did.
pub fn whole_of(symbol: &str) -> Option<&str> {
    let numbered = || Some(symbol.split_once(".__part.")?.0);
    symbol.strip_suffix(".cold").or_else(|| symbol.strip_suffix(".eh")).or_else(numbered)
}

fn split(steps: Vec<Step>, end: ElfAddress) -> Vec<Block> {
    let labels: BTreeSet<_> = steps.iter().flat_map(|s| s.control.targets()).copied().collect();
    let mut blocks: Vec<Block> = Vec::new();
    // Whether the last block is padding that nothing leads to.
    let mut in_gap = false;
    for step in steps {
        let previous = blocks.last().and_then(|block| block.steps.last()).map(|s| &s.control);
        let follows_stop = previous.is_some_and(|control| !control.goes_on());
        let is_label = labels.contains(&step.address);
        let starts_block = match (previous, &step.control) {
            (None, _) => true,
            // A branch and the jump after it are the two ways out of one block.
            (Some(Control::Branch(_)), next) => !matches!(next, Control::Jump(Some(_))),
            (_, next) => follows_stop || (in_gap && *next != Control::Padding),
        };
        in_gap = (in_gap || follows_stop) && !is_label && step.control == Control::Padding;
        match blocks.last_mut() {
            Some(block) if !starts_block && !is_label => block.steps.push(step),
            last => {
                let start = step.address;
                last.into_iter().for_each(|block| block.end = start);
                let successors = Vec::new();
                blocks.push(Block { start, end, steps: vec![step], successors, leaves: false });
            }
        }
    }
    blocks
}

fn connect(mut blocks: Vec<Block>) -> Vec<Block> {
    let starts: Vec<_> = blocks.iter().map(|block| block.start).collect();
    for block in &mut blocks {
        let last = block.steps.last().map_or(&Control::Next, |step| &step.control);
        let mut jumps = block.steps.iter().flat_map(|step| step.control.targets()).copied();
        let ways: BTreeSet<_> = jumps.clone().chain(last.goes_on().then_some(block.end)).collect();
        block.successors = ways.iter().filter_map(|way| starts.binary_search(way).ok()).collect();
        // Running off the end means that the last call does not return.
        let jumps_out = jumps.any(|target| starts.binary_search(&target).is_err());
        block.leaves = jumps_out || matches!(last, Control::Return | Control::Jump(None));
    }
    blocks
}
