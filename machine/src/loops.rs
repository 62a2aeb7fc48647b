//! Finds the natural loops of a function.
//!
//! An edge to a block that dominates its source is a back edge. Its target is a loop's header, and
//! the loop is every block that reaches a back edge without passing through the header.

use std::collections::{BTreeMap, BTreeSet};

use petgraph::algo::dominators;
use petgraph::graph::{DiGraph, NodeIndex};

use crate::blocks::Block;

/// A natural loop. Blocks are given by their index in the function.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Loop {
    /// The block that starts each turn.
    pub header: usize,
    /// All its blocks in address order, with those of the loops inside it.
    pub blocks: Vec<usize>,
    /// The blocks that lead back to the header.
    pub latches: Vec<usize>,
}

impl Loop {
    /// Whether `block` is part of this loop.
    pub fn contains(&self, block: usize) -> bool {
        self.blocks.binary_search(&block).is_ok()
    }
}

/// The loops among `blocks`, each before those that are around it.
pub fn find(blocks: &[Block]) -> Vec<Loop> {
    let (graph, root) = flow_graph(blocks);
    let dominators = dominators::simple_fast(&graph, root);
    let dominates = |header: NodeIndex, block| {
        dominators.dominators(block).is_some_and(|mut all| all.any(|it| it == header))
    };
    let mut latches = BTreeMap::<usize, Vec<usize>>::new();
    for edge in graph.raw_edges().iter().filter(|edge| dominates(edge.target(), edge.source())) {
        latches.entry(edge.target().index()).or_default().push(edge.source().index());
    }

    let complete = |(header, latches): (usize, Vec<usize>)| {
        let mut body = BTreeSet::from([header]);
        let mut pending = latches.clone();
        while let Some(block) = pending.pop() {
            if body.insert(block) {
                let before = graph.neighbors_directed(NodeIndex::new(block), petgraph::Incoming);
                pending.extend(before.map(NodeIndex::index));
            }
        }
        Loop { header, blocks: Vec::from_iter(body), latches }
    };
    let mut loops = Vec::from_iter(latches.into_iter().map(complete));
    loops.sort_by_key(|found| found.blocks.len());
    loops
}

/// The blocks as a graph, and one more node from which all of them can be reached.
///
/// No known edge leads to padding, to a landing pad, or to the cases of a jump table that we cannot
/// read. Such code becomes a region of its own. Its edges into earlier regions are left out, since
/// they would look like second entries into the loops there.
fn flow_graph(blocks: &[Block]) -> (DiGraph<(), ()>, NodeIndex) {
    let mut graph = DiGraph::new();
    let nodes = Vec::from_iter(blocks.iter().map(|_| graph.add_node(())));
    let root = graph.add_node(());
    let mut regions = vec![None; blocks.len()];
    for entry in 0..blocks.len() {
        if regions[entry].is_some() {
            continue;
        }
        regions[entry] = Some(entry);
        graph.add_edge(root, nodes[entry], ());
        let mut pending = vec![entry];
        while let Some(block) = pending.pop() {
            for &next in &blocks[block].successors {
                if regions[next].is_none() {
                    regions[next] = Some(entry);
                    pending.push(next);
                }
                if regions[next] == Some(entry) {
                    graph.add_edge(nodes[block], nodes[next], ());
                }
            }
        }
    }
    (graph, root)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Code, ElfAddress, InstructionSet, blocks};

    fn loops_in(bytes: &[u8]) -> Vec<Vec<usize>> {
        let code = Code { set: InstructionSet::X86_64, start: ElfAddress(0), bytes };
        find(&blocks::of(code, |_, _| None)).into_iter().map(|found| found.blocks).collect()
    }

    #[test]
    fn an_inner_loop_comes_before_the_one_around_it() {
        // 0: push; 1: push; jne 1; 4: jne 0; 6: ret
        assert_eq!(loops_in(&[0x50, 0x50, 0x75, 0xfd, 0x75, 0xfa, 0xc3]), [vec![1], vec![0, 1, 2]]);
    }

    #[test]
    fn a_jump_back_from_a_rare_path_is_no_loop() {
        // 0: jne 3; 2: ret; 3: push; jmp 2
        assert!(loops_in(&[0x75, 0x01, 0xc3, 0x50, 0xeb, 0xfc]).is_empty());
    }

    #[test]
    fn a_landing_pad_that_jumps_into_a_loop_does_not_hide_it() {
        // 0: push; 1: jne 0; 3: ret; 4: jmp 1
        assert_eq!(loops_in(&[0x50, 0x75, 0xfd, 0xc3, 0xeb, 0xfb]), [[0, 1]]);
    }
}
