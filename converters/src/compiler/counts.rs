//! Turns a binary's samples into counts of its blocks, edges and calls.

use std::collections::{BTreeMap, BTreeSet};

use machine::blocks::Block;
use machine::{Control, Instruction};
use symbols::binary::{Binary, ElfAddress, Symbol};

use super::agreement;
use super::flow::{self, Edge, Evidence, Hint};
use super::samples::{Loss, Losses, Samples};

/// The count of a block that drew one sample for each of its instructions. Counts are relative,
/// and this keeps those of long blocks from rounding to nothing.
pub(super) const SCALE: f64 = 1000.0;

/// A function that was seen running.
#[derive(Debug)]
pub(super) struct CountedFunction<'a> {
    pub(super) symbol: Symbol<'a>,
    /// How often it was entered at its first byte.
    pub(super) entries: u64,
    pub(super) blocks: Vec<CountedBlock<'a>>,
}

#[derive(Debug)]
pub(super) struct CountedBlock<'a> {
    pub(super) code: Block,
    pub(super) samples: u64,
    pub(super) runs: u64,
    /// The count of the edge to each of `code.successors`.
    pub(super) edges: Vec<u64>,
    pub(super) calls: Vec<Call<'a>>,
}

/// A call or a tail call. An indirect one appears once for each callee.
#[derive(Debug)]
pub(super) struct Call<'a> {
    pub(super) address: ElfAddress,
    pub(super) callee: Symbol<'a>,
    pub(super) is_indirect: bool,
    pub(super) count: u64,
}

impl CountedFunction<'_> {
    pub(super) fn samples(&self) -> u64 {
        self.blocks.iter().map(|block| block.samples).sum()
    }
}

/// The function that holds `address`, or why a profile cannot name one.
pub(super) fn function_at(binary: &Binary, address: ElfAddress) -> Result<Symbol<'_>, Loss> {
    let symbol = binary.symbols().at(address).ok_or(Loss::NoSymbol)?;
    if symbol.is_stub() { Err(Loss::Stub) } else { Ok(symbol) }
}

/// Every function that drew a sample or was on a stack, in address order.
pub(super) fn estimate<'a>(
    binary: &'a Binary,
    samples: &Samples,
    losses: &mut Losses,
) -> Vec<CountedFunction<'a>> {
    let callers = samples.under.keys().map(|&call| (call, 0));
    let mut seen = BTreeMap::new();
    for (address, count) in samples.at.iter().map(|(&at, &count)| (at, count)).chain(callers) {
        match function_at(binary, address) {
            Ok(symbol) => seen.entry(symbol.start).or_insert((symbol, 0)).1 += count,
            Err(loss) => losses.add(loss, count),
        }
    }
    let mut functions = Vec::new();
    for (symbol, count) in seen.into_values() {
        match binary.blocks(symbol.start..symbol.end) {
            Some(blocks) => functions.push(count_blocks(symbol, blocks, samples, &[])),
            None => losses.add(Loss::NoCode, count),
        }
    }
    let callees = Callees::new(binary, samples, &functions);
    functions.iter_mut().for_each(|function| callees.add_calls(function));
    agreement::reconcile(&mut functions, samples, |function, hints| {
        let code = function.blocks.drain(..).map(|block| block.code).collect();
        *function = count_blocks(function.symbol, code, samples, hints);
        callees.add_calls(function);
    });
    functions
}

fn count_blocks<'a>(
    symbol: Symbol<'a>,
    code: Vec<Block>,
    samples: &Samples,
    hints: &[Hint],
) -> CountedFunction<'a> {
    let evidence: Vec<_> = code.iter().map(|block| evidence_of(block, samples)).collect();
    let edges = edges_of(&code);
    let flow = flow::estimate(&evidence, &edges, hints);
    let count = |runs: f64| (runs * SCALE).round() as u64;
    let edge_count = |from, to| {
        edges.binary_search(&Edge { from, to: Some(to) }).map_or(0, |at| count(flow.edges[at]))
    };
    let counted = |(index, code): (usize, Block)| {
        let is_on_a_stack = samples.under.range(code.start..code.end).next().is_some();
        let samples = evidence[index].iter().sum();
        let ran = index == 0 || samples > 0 || is_on_a_stack;
        CountedBlock {
            samples,
            runs: count(flow.blocks[index]).max(ran.into()),
            edges: code.successors.iter().map(|&to| edge_count(Some(index), to)).collect(),
            calls: Vec::new(),
            code,
        }
    };
    let blocks = code.into_iter().enumerate().map(counted).collect();
    CountedFunction { symbol, entries: edge_count(None, 0).max(1), blocks }
}

fn evidence_of(block: &Block, samples: &Samples) -> Evidence {
    let drawn = |it: &Instruction| samples.at.range(it.address..it.end()).map(|(_, n)| n).sum();
    block.instructions.iter().map(drawn).collect()
}

/// The ways between `blocks`, and into and out of them, sorted.
fn edges_of(blocks: &[Block]) -> Vec<Edge> {
    let mut edges = BTreeSet::from([Edge { from: None, to: Some(0) }]);
    let targets: BTreeSet<_> = blocks.iter().flat_map(|block| &block.successors).collect();
    let is_gap = |at: usize| at > 0 && !targets.contains(&at) && blocks[at].is_padding();
    let mut is_reached = vec![false; blocks.len()];
    for (index, block) in blocks.iter().enumerate().filter(|&(index, _)| !is_gap(index)) {
        for &successor in &block.successors {
            edges.insert(Edge { from: Some(index), to: Some(successor) });
            is_reached[successor] |= successor != index;
        }
        edges.extend(block.leaves.then_some(Edge { from: Some(index), to: None }));
    }
    // Landing pads, and the targets of computed jumps and of the function's other parts.
    let entered_unseen = (0..blocks.len()).filter(|&at| !is_reached[at] && !is_gap(at));
    edges.extend(entered_unseen.map(|at| Edge { from: None, to: Some(at) }));
    edges.into_iter().collect()
}

/// Finds whom each call instruction calls, and how often.
struct Callees<'a, 's> {
    binary: &'a Binary,
    samples: &'s Samples,
    /// For each function, its entries for each sample taken in it or under it.
    entries_per_sample: BTreeMap<ElfAddress, f64>,
}

impl<'a, 's> Callees<'a, 's> {
    fn new(binary: &'a Binary, samples: &'s Samples, functions: &[CountedFunction<'a>]) -> Self {
        let inclusive = samples.under_each_function();
        let rate = |function: &CountedFunction<'_>| {
            let start = function.symbol.start;
            Some((start, function.entries as f64 / *inclusive.get(&start)? as f64))
        };
        Self { binary, samples, entries_per_sample: functions.iter().filter_map(rate).collect() }
    }

    fn add_calls(&self, function: &mut CountedFunction<'a>) {
        for block in function.blocks.iter_mut().filter(|block| block.runs > 0) {
            block.calls = self.of(block, function.symbol);
        }
    }

    fn of(&self, block: &CountedBlock<'_>, caller: Symbol<'_>) -> Vec<Call<'a>> {
        let mut calls = Vec::new();
        for instruction in &block.code.instructions {
            let (shares, is_indirect) = match instruction.control {
                Control::Call(Some(target)) => (vec![(target, 1.0)], false),
                Control::Jump(Some(target)) if target != caller.start => {
                    (vec![(target, 1.0)], false)
                }
                Control::Call(None) => (self.shares(instruction.address), true),
                _ => continue,
            };
            calls.extend(shares.into_iter().filter_map(|(target, share)| {
                let callee = self.binary.symbols().at(target).filter(|s| s.start == target)?;
                let count = (block.runs as f64 * share).ceil() as u64;
                Some(Call { address: instruction.address, callee, is_indirect, count })
            }));
        }
        calls
    }

    /// Stacks show the time under each callee of an indirect call. A slow one took fewer calls
    /// to get there.
    fn shares(&self, call: ElfAddress) -> Vec<(ElfAddress, f64)> {
        let calls = |(callee, &samples): (&ElfAddress, &u64)| {
            Some((*callee, samples as f64 * self.entries_per_sample.get(callee)?))
        };
        let seen = self.samples.under.get(&call).into_iter().flatten();
        let estimates: Vec<_> = seen.filter_map(calls).collect();
        let total: f64 = estimates.iter().map(|(_, calls)| calls).sum();
        estimates.into_iter().map(|(callee, calls)| (callee, calls / total)).collect()
    }
}
