//! Estimates how often blocks and the edges between them ran, from samples of where time went.
//!
//! A block draws samples in proportion to its runs times its length, so samples per instruction
//! are a first estimate of its runs. That estimate is poor for a short block. But a block runs as
//! often as it is entered and as often as it is left, so each round pools a block's own samples
//! with what its neighbours say, and then scales the edges to agree with the blocks at their ends.
//!
//! An instruction that waits for memory draws far more samples than its runs explain. So the
//! estimate is made again with each instruction's samples cut down to near what was expected.

/// How many instructions' worth of evidence the flow through a block's edges counts as.
const NEIGHBOUR_WEIGHT: f64 = 100.0;
const ROUNDS: usize = 300;
/// How often the peaks are cut. Without a limit, a loop whose samples all fall on one
/// instruction would fade away.
const TRIMS: usize = 3;

/// The samples of each instruction of one block.
pub(super) type Evidence = Vec<u64>;

/// A way from one block to another. A missing end is outside the function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Edge {
    pub(super) from: Option<usize>,
    pub(super) to: Option<usize>,
}

/// What other functions say about how often a block ran.
#[derive(Clone, Copy, Debug)]
pub(super) struct Hint {
    pub(super) block: usize,
    /// In samples per instruction.
    pub(super) runs: f64,
    /// How many instructions' worth of evidence that rests on.
    pub(super) instructions: f64,
}

/// Runs, in samples per instruction, indexed like the blocks and the edges that were given.
#[derive(Debug)]
pub(super) struct Flow {
    pub(super) blocks: Vec<f64>,
    pub(super) edges: Vec<f64>,
}

pub(super) fn estimate(blocks: &[Evidence], edges: &[Edge], hints: &[Hint]) -> Flow {
    let fit = |expected: &dyn Fn(usize) -> f64| {
        let trimmed = |(index, block): (usize, &Evidence)| {
            let believable = 2.0 * expected(index) + 2.0;
            let samples = block.iter().map(|&samples| believable.min(samples as f64)).sum();
            Weight { samples, instructions: block.len() as f64 }
        };
        let mut weights = Vec::from_iter(blocks.iter().enumerate().map(trimmed));
        for hint in hints {
            weights[hint.block].samples += hint.runs * hint.instructions;
            weights[hint.block].instructions += hint.instructions;
        }
        Flow::fit(&weights, edges)
    };
    (0..TRIMS).fold(fit(&|_| f64::INFINITY), |flow, _| fit(&|block| flow.blocks[block]))
}

struct Weight {
    samples: f64,
    instructions: f64,
}

impl Flow {
    fn fit(blocks: &[Weight], edges: &[Edge]) -> Self {
        let samples: f64 = blocks.iter().map(|block| block.samples).sum();
        let mean = samples / blocks.iter().map(|block| block.instructions).sum::<f64>();
        let mut flow = Self { blocks: vec![mean; blocks.len()], edges: vec![mean; edges.len()] };
        for _ in 0..ROUNDS {
            flow.refine(blocks, edges);
        }
        flow
    }

    fn refine(&mut self, blocks: &[Weight], edges: &[Edge]) {
        let entered = self.totals(edges.iter().map(|edge| edge.to));
        let left = self.totals(edges.iter().map(|edge| edge.from));
        for (index, block) in blocks.iter().enumerate() {
            let neighbours = (entered[index] + left[index]) / 2.0;
            self.blocks[index] = (block.samples + NEIGHBOUR_WEIGHT * neighbours)
                / (block.instructions + NEIGHBOUR_WEIGHT);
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

#[cfg(test)]
mod tests {
    use super::*;

    /// The runs of `blocks`, which are entered at the first and left at the last.
    fn runs(blocks: &[Evidence], ways: &[(usize, usize)]) -> Vec<f64> {
        let mut edges: Vec<_> =
            ways.iter().map(|&(from, to)| Edge { from: Some(from), to: Some(to) }).collect();
        edges.push(Edge { from: None, to: Some(0) });
        edges.push(Edge { from: Some(blocks.len() - 1), to: None });
        estimate(blocks, &edges, &[]).blocks
    }

    #[track_caller]
    fn assert_near(found: &[f64], expected: &[f64]) {
        let is_near = |(a, b): (&f64, &f64)| (a - b).abs() <= 0.1 * b + 0.01;
        assert!(found.iter().zip(expected).all(is_near), "{found:?} is not {expected:?}");
    }

    const DIAMOND: [(usize, usize); 4] = [(0, 1), (0, 2), (1, 3), (2, 3)];

    #[test]
    fn a_long_block_does_not_outweigh_a_short_one_that_runs_more_often() {
        let blocks = [vec![40; 5], vec![10; 60], vec![30; 4], vec![40; 5]];
        assert_near(&runs(&blocks, &DIAMOND), &[40.0, 10.0, 30.0, 40.0]);
    }

    #[test]
    fn a_block_without_samples_is_warm_if_it_cannot_be_avoided_and_else_cold() {
        let blocks = [vec![0], vec![10; 40], vec![0; 10], vec![10; 40]];
        assert_near(&runs(&blocks, &DIAMOND), &[10.0, 10.0, 0.0, 10.0]);
    }

    #[test]
    fn a_loop_runs_more_often_than_the_code_around_it() {
        let blocks = [vec![3; 10], vec![300; 8], vec![3; 10]];
        assert_near(&runs(&blocks, &[(0, 1), (1, 1), (1, 2)]), &[3.0, 300.0, 3.0]);
    }

    #[test]
    fn a_stalled_instruction_does_not_make_its_block_hot() {
        let mut stalled = vec![50; 40];
        stalled[7] = 20_000;
        let blocks = [vec![100; 10], stalled, vec![50; 40], vec![100; 10]];
        assert_near(&runs(&blocks, &DIAMOND), &[100.0, 50.0, 50.0, 100.0]);
    }
}
