//! Estimates how often blocks and the edges between them ran, from samples of where time went.
//!
//! A block draws samples in proportion to its runs times its length, so samples per instruction
//! are a first estimate of its runs. That estimate is poor for a short block. But a block runs as
//! often as it is entered and as often as it is left, so each round pools a block's own samples
//! with what its neighbours say, and then scales the edges to agree with the blocks at their ends.

/// How many instructions' worth of evidence the flow through a block's edges counts as.
const NEIGHBOUR_WEIGHT: f64 = 30.0;
const ROUNDS: usize = 200;

/// What the samples say about one block.
#[derive(Clone, Copy, Debug)]
pub(super) struct Evidence {
    pub(super) samples: f64,
    pub(super) instructions: usize,
}

/// A way from one block to another. A missing end is outside the function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Edge {
    pub(super) from: Option<usize>,
    pub(super) to: Option<usize>,
}

/// Runs, in samples per instruction, indexed like the blocks and the edges that were given.
#[derive(Debug)]
pub(super) struct Flow {
    pub(super) blocks: Vec<f64>,
    pub(super) edges: Vec<f64>,
}

pub(super) fn estimate(blocks: &[Evidence], edges: &[Edge]) -> Flow {
    let samples: f64 = blocks.iter().map(|block| block.samples).sum();
    let instructions: usize = blocks.iter().map(|block| block.instructions).sum();
    let mean = samples / instructions.max(1) as f64;
    let mut flow = Flow { blocks: vec![mean; blocks.len()], edges: vec![mean; edges.len()] };
    for _ in 0..ROUNDS {
        flow.refine(blocks, edges);
    }
    flow
}

impl Flow {
    fn refine(&mut self, blocks: &[Evidence], edges: &[Edge]) {
        let entered = self.totals(edges.iter().map(|edge| edge.to));
        let left = self.totals(edges.iter().map(|edge| edge.from));
        for (index, block) in blocks.iter().enumerate() {
            let neighbours = (entered[index] + left[index]) / 2.0;
            self.blocks[index] = (block.samples + NEIGHBOUR_WEIGHT * neighbours)
                / (block.instructions as f64 + NEIGHBOUR_WEIGHT);
        }
        for (edge, runs) in edges.iter().zip(&mut self.edges) {
            // What the block at one end would have this edge carry.
            let wanted = |end: Option<usize>, totals: &[f64]| match end {
                Some(block) if totals[block] > 0.0 => self.blocks[block] * (*runs / totals[block]),
                _ => *runs,
            };
            *runs = (wanted(edge.from, &left) * wanted(edge.to, &entered)).sqrt();
        }
    }

    /// For each block, the sum of the edges that have it as the given end.
    fn totals(&self, ends: impl Iterator<Item = Option<usize>>) -> Vec<f64> {
        let mut totals = vec![0.0; self.blocks.len()];
        for (end, runs) in ends.zip(&self.edges) {
            if let Some(block) = end {
                totals[block] += runs;
            }
        }
        totals
    }
}
