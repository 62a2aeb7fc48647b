//! One function's code, decoded for analysis.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::blocks::{self, Block};
use crate::loops::{self, Loop};
use crate::operation::{Effect, Register};
use crate::{Code, Control, ElfAddress, InstructionSet, Operation, aarch64, x86};

/// The most paths through one loop that are listed.
const MAX_PATHS: usize = 64;
/// The most blocks that the search for those paths visits.
const MAX_VISITS: usize = 10_000;
/// The most blocks before a loop that are read for the values that it starts with.
const MAX_LEAD_IN: usize = 8;

/// The operations, blocks and loops of a function. Each is known by its index in these lists.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Function {
    /// Every instruction, in address order.
    pub operations: Vec<Operation>,
    /// The basic blocks, in address order.
    pub blocks: Vec<Block>,
    /// The natural loops, each before those around it.
    pub loops: Vec<Loop>,
    pub(crate) set: InstructionSet,
    /// The blocks that lead to each block, apart from padding that never runs.
    predecessors: Vec<Vec<usize>>,
    /// The operations of each block.
    ranges: Vec<Range<usize>>,
    /// Whether the frame pointer's register points into the stack.
    pub(crate) has_frame_pointer: bool,
}

impl Function {
    /// Decodes a whole function. `read` is as for [`blocks::of`].
    pub fn decode<'a>(code: Code<'_>, read: impl Fn(ElfAddress, u64) -> Option<&'a [u8]>) -> Self {
        let blocks = blocks::of(code, read);
        let operations = match code.set {
            InstructionSet::Aarch64 => aarch64::words(code).map(aarch64::operation).collect(),
            _ => {
                let instructions = blocks.iter().flat_map(|block| block.instructions.clone());
                x86::operations(code, instructions.collect())
            }
        };
        let mut predecessors = vec![Vec::new(); blocks.len()];
        let mut ranges: Vec<Range<usize>> = Vec::new();
        for (index, block) in blocks.iter().enumerate() {
            let start = ranges.last().map_or(0, |last| last.end);
            ranges.push(start..start + block.instructions.len());
            if index == 0 || !block.is_padding() || !predecessors[index].is_empty() {
                block.successors.iter().for_each(|&next| predecessors[next].push(index));
            }
        }
        let sets_frame_pointer = |effect: &Effect| {
            matches!(effect, Effect::Compute { .. })
                && effect.written() == Some(code.set.frame_pointer())
                && effect.read() == [Register::Stack]
        };
        let has_frame_pointer =
            operations.iter().flat_map(|it| &it.effects).any(sets_frame_pointer);
        let loops = loops::find(&blocks);
        Self { operations, blocks, loops, set: code.set, predecessors, ranges, has_frame_pointer }
    }

    /// The operation that starts at `address`.
    pub fn operation_at(&self, address: ElfAddress) -> Option<usize> {
        self.operations.binary_search_by_key(&address, |it| it.instruction.address).ok()
    }

    /// The operations of a block.
    pub fn operations_of(&self, block: usize) -> Range<usize> {
        self.ranges[block].clone()
    }

    /// The block of an operation.
    pub fn block_of(&self, operation: usize) -> usize {
        self.ranges.partition_point(|range| range.end <= operation)
    }

    /// The blocks that may run just before a block.
    pub fn predecessors(&self, block: usize) -> &[usize] {
        &self.predecessors[block]
    }

    /// The operations that may run just after an operation, in this function.
    pub fn successors(&self, operation: usize) -> Vec<usize> {
        let control = &self.operations[operation].instruction.control;
        let targets = control.jump_targets().iter().filter_map(|&to| self.operation_at(to));
        let next = Some(operation + 1).filter(|&next| next < self.operations.len());
        targets.chain(next.filter(|_| control.falls_through())).collect()
    }

    /// The innermost loop that holds a block.
    pub fn loop_around(&self, block: usize) -> Option<&Loop> {
        self.loops.iter().find(|it| it.contains(block))
    }

    /// The loop that `inner` is directly inside.
    pub fn parent_of(&self, inner: &Loop) -> Option<&Loop> {
        self.loops.iter().find(|it| it.header != inner.header && it.contains(inner.header))
    }

    /// The ways from a loop's header back to it that enter no inner loop, as lists of blocks.
    ///
    /// A loop with many branches has too many to list. Those through the blocks with the highest
    /// `rank` are tried first.
    pub fn paths(&self, of: &Loop, rank: impl Fn(usize) -> i64) -> Vec<Vec<usize>> {
        let mut paths = Vec::new();
        let mut pending = vec![vec![of.header]];
        for _ in 0..MAX_VISITS {
            let Some(path) = pending.pop().filter(|_| paths.len() < MAX_PATHS) else { break };
            let mut successors = self.blocks[path[path.len() - 1]].successors.clone();
            successors.sort_by_key(|&next| rank(next));
            for next in successors {
                if next == of.header {
                    paths.push(path.clone());
                } else if self.loop_around(next) == Some(of) && !path.contains(&next) {
                    pending.push([&path[..], &[next]].concat());
                }
            }
        }
        paths
    }

    /// The blocks that are sure to have run just before a loop is entered, in order.
    pub(crate) fn lead_in(&self, to: &Loop) -> Vec<usize> {
        let mut blocks = Vec::new();
        let mut before = self.predecessors[to.header].clone();
        before.retain(|&block| !to.contains(block) && to.header != 0);
        while let [only] = before[..]
            && blocks.len() < MAX_LEAD_IN
        {
            blocks.insert(0, only);
            before = if only == 0 { Vec::new() } else { self.predecessors[only].clone() };
        }
        blocks
    }

    /// The registers that an operation may change.
    pub(crate) fn written_by(&self, operation: usize) -> BTreeSet<Register> {
        let operation = &self.operations[operation];
        match operation.instruction.control {
            Control::Call(_) => self.set.caller_saved().into_iter().collect(),
            _ => operation.effects.iter().filter_map(Effect::written).collect(),
        }
    }
}
