//! A loop that has cost, with the path that most of its turns take.

use machine::loops::Loop;
use machine::{Control, Turn};

use super::elementwise::uses_vectors;
use super::{Listing, Measure, Miss, Operations};
use crate::view::sum;
use crate::{Finding, Kind};

/// A loop of more instructions than this is not analysed.
const MAX_OPERATIONS: usize = 2_000;
/// A block whose instructions cost less than this share of the loop's mean is a rare path.
const RARE_SHARE: f64 = 0.25;
/// The instructions that a processor is taken to start in one cycle.
const ISSUE_WIDTH: f64 = 4.0;
/// A processor overlaps one run of a shorter loop with the next, and vectors would stay half empty.
const MIN_LONG_TURNS: f64 = 8.0;

/// A loop in which the cost lies outside any inner loop.
pub(crate) struct HotLoop<'l> {
    pub(crate) listing: &'l Listing<'l>,
    pub(crate) shape: &'l Loop,
    /// The ways through it, as lists of blocks.
    pub(crate) paths: Vec<Vec<usize>>,
    /// What the hottest of them does.
    pub(crate) turn: Turn<'l>,
    /// Its operations, without those of inner loops.
    pub(crate) operations: Operations,
    /// Their cost.
    pub(crate) cost: i64,
}

impl<'l> HotLoop<'l> {
    pub(crate) fn all(listing: &'l Listing<'l>) -> impl Iterator<Item = Self> {
        listing.function.loops.iter().filter_map(|shape| Self::new(listing, shape))
    }

    fn new(listing: &'l Listing<'l>, shape: &'l Loop) -> Option<Self> {
        let function = &listing.function;
        let cost_of = |blocks: &[usize]| sum(blocks.iter().map(|&it| listing.cost_of_block(it)));
        let whole = cost_of(&shape.blocks);
        // Two copies of one loop can make a finding that neither would alone.
        if !listing.view.is_hot(whole.saturating_mul(2)) {
            return None;
        }
        let own = shape.blocks.iter().filter(|&&block| function.loop_around(block) == Some(shape));
        let operations: Operations = own.flat_map(|&block| function.operations_of(block)).collect();
        let cost = listing.cost(operations.iter().copied());
        if cost < whole / 2 || operations.len() > MAX_OPERATIONS {
            return None;
        }

        let rare = RARE_SHARE * cost as f64 / operations.len() as f64;
        let heat = |block: usize| {
            listing.cost_of_block(block) as f64 - rare * function.operations_of(block).len() as f64
        };
        let paths = function.paths(shape, |block| heat(block) as i64);
        let total_heat = |path: &[usize]| path.iter().map(|&block| heat(block)).sum::<f64>();
        let hottest = paths.iter().max_by(|a, b| total_heat(a).total_cmp(&total_heat(b)))?;
        let turn = Turn::new(function, shape, hottest);
        Some(Self { listing, shape, paths, turn, operations, cost })
    }

    /// Whether the user wrote the loop, or what is inlined into it.
    pub(crate) fn is_own(&self) -> bool {
        self.turn.operations.iter().any(|&it| self.listing.own_place(it).is_some())
    }

    /// Whether most of the cost is in well-known functions, which have rules of their own.
    pub(crate) fn is_well_known(&self) -> bool {
        let ran = self.operations.iter().copied().filter(|&it| self.listing.cost([it]) > 0);
        let known = ran.filter(|&it| self.listing.is_well_known(it));
        self.listing.cost(known) > self.cost / 2
    }

    /// Whether the usual turn calls a function.
    pub(crate) fn makes_calls(&self) -> bool {
        self.turn.operations.iter().any(|&operation| self.is_call(operation))
    }

    /// Whether the usual turn works on several elements at once.
    pub(crate) fn uses_vectors(&self) -> bool {
        uses_vectors(self.listing, &self.turn)
    }

    pub(crate) fn is_call(&self, operation: usize) -> bool {
        matches!(self.listing.operation(operation).instruction.control, Control::Call(_))
    }

    pub(crate) fn is_nested(&self) -> bool {
        self.listing.function.parent_of(self.shape).is_some()
    }

    /// Whether a branch leaves the loop one way.
    pub(crate) fn is_exit(&self, branch: usize) -> bool {
        let function = &self.listing.function;
        let mut ways = function.successors(branch);
        // A branch and the jump after it are the two ways out of one block.
        if let Some(after) = ways
            .pop_if(|next| function.block_of(*next) == function.block_of(branch) && *next > branch)
        {
            ways.extend(function.successors(after));
        }
        ways.len() < 2 || ways.iter().any(|&way| !self.shape.contains(function.block_of(way)))
    }

    /// The cycles that a turn would take if no instruction waited for another.
    pub(crate) fn cycles_without_waits(&self) -> f64 {
        self.turn.operations.len() as f64 / ISSUE_WIDTH
    }

    /// Whether it makes many turns each time, by its cost beside that of the code around it.
    pub(crate) fn is_long(&self) -> bool {
        let (listing, function) = (self.listing, &self.listing.function);
        let exits = self.shape.blocks.iter().flat_map(|&block| &function.blocks[block].successors);
        let around = function.predecessors(self.shape.header).iter().chain(exits);
        let around = around.filter(|&&block| !self.shape.contains(block));
        // The first instruction after the loop has the samples that skid out of it.
        let outside =
            Vec::from_iter(around.flat_map(|&block| function.operations_of(block).skip(1)));
        let mean = |operations: &[usize]| {
            listing.cost(operations.iter().copied()) as f64 / operations.len().max(1) as f64
        };
        mean(&self.turn.operations) >= MIN_LONG_TURNS * mean(&outside)
    }

    /// The share of the loop's time that it waits for `slow`, if time was sampled.
    pub(crate) fn waiting_for(&self, slow: &Operations) -> Option<f64> {
        let charged = self.listing.with_skid(slow.iter().copied());
        let cost = self.listing.cost(charged.intersection(&self.operations).copied());
        (self.listing.measure == Measure::Time).then(|| cost as f64 / self.cost.max(1) as f64)
    }

    /// What shows that the loop waits for memory at `accesses`: misses if they are counted, and
    /// else at least `least_share` of its time. It is an empty text if the profile cannot tell.
    pub(crate) fn evidence_of_misses(
        &self,
        accesses: &Operations,
        least_share: f64,
    ) -> Option<String> {
        match (self.listing.misses_often(Miss::Cache, accesses), self.waiting_for(accesses)) {
            (Some(misses), _) => misses.then(|| "; it often misses the cache there".to_owned()),
            (None, Some(share)) => (share >= least_share)
                .then(|| format!("; {:.0}% of its samples are there, though they do not show whether it misses the cache", share * 100.0)),
            (None, None) => Some(String::new()),
        }
    }

    /// A finding for the loop's whole cost, on the line of the operation `at`.
    pub(crate) fn finding(
        &self,
        kind: Kind,
        at: usize,
        summary: impl Into<String>,
        reason: impl Into<String>,
    ) -> Option<Finding> {
        self.listing.finding(kind, at, &self.operations, summary, reason)
    }
}
