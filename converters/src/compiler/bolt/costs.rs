//! Divides the counts of a YAML profile's blocks among the nodes of its inline trees.

use std::collections::BTreeMap;

use callgrind_fmt::Event;
use rustc_hash::FxHashMap;

use super::error::Fault;
use super::schema::{Block, Document, Function};
use super::tree::{Presence, Tree};

/// The name and the long name of each event, in the order of [`Cost::values`].
const EVENTS: [(&str, &str); 4] = [
    ("Instructions", "Instructions executed"),
    ("Blocks", "Blocks executed"),
    ("Calls", "Calls received"),
    ("Samples", "Samples"),
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Cost {
    instructions: u64,
    blocks: u64,
    calls: u64,
    samples: u64,
}

impl Cost {
    fn values(self) -> [u64; 4] {
        [self.instructions, self.blocks, self.calls, self.samples]
    }
}

/// Which of [`EVENTS`] a profile has.
#[derive(Clone, Copy, Debug)]
pub(super) struct Columns([bool; 4]);

impl Columns {
    pub(super) fn used_by(document: &Document) -> Option<Self> {
        let any = |has: fn(&Block) -> bool| {
            document.functions.iter().flat_map(|function| &function.blocks).any(has)
        };
        let calls = any(|block| block.calls.iter().any(|call| call.cnt > 0));
        let samples = any(|block| block.events > 0);
        let runs = any(|block| block.exec > 0 || block.succ.iter().any(|edge| edge.cnt > 0))
            || (!samples && document.functions.iter().any(|f| f.exec > 0 && !f.blocks.is_empty()))
            || calls;
        (runs || samples).then_some(Self([runs, runs, calls, samples]))
    }

    pub(super) fn events(self) -> Vec<Event> {
        let event = |(name, long_name): (&str, &str)| {
            let mut event = Event::new(name);
            event.long_name = (long_name != name).then(|| long_name.to_owned());
            event
        };
        self.select(EVENTS).map(event).collect()
    }

    pub(super) fn row(self, cost: Cost) -> Result<Vec<Option<i64>>, Fault> {
        let value = |count| i64::try_from(count).map(Some).or(Err(Fault::Overflow));
        self.select(cost.values()).map(value).collect()
    }

    fn select<T>(self, all: [T; 4]) -> impl Iterator<Item = T> {
        all.into_iter().zip(self.0).filter_map(|(item, is_used)| is_used.then_some(item))
    }
}

/// A cost, and the place in a function that it belongs to.
#[derive(Debug)]
pub(super) struct Charge {
    /// An index into the tree.
    pub(super) node: usize,
    /// A probe of that node, or 0.
    pub(super) probe: u32,
    /// From the start of the function.
    pub(super) offset: u64,
    /// The id of the function that is called from there.
    pub(super) callee: Option<u32>,
    pub(super) cost: Cost,
}

pub(super) fn of(function: &Function, tree: &mut Tree<'_>) -> Result<Vec<Charge>, Fault> {
    let mut arrivals = FxHashMap::from_iter([(0, function.exec)]);
    for edge in function.blocks.iter().flat_map(|block| &block.succ) {
        let sum = arrivals.entry(edge.bid).or_default();
        *sum = sum.saturating_add(edge.cnt);
    }
    let mut charges = Vec::new();
    for block in &function.blocks {
        let present = tree.present_in(block)?;
        let runs = runs(block, arrivals.get(&block.bid).copied().unwrap_or(0));
        let instructions = runs.checked_mul(block.insns).ok_or(Fault::Overflow)?;
        let cost = Cost { instructions, blocks: runs, calls: 0, samples: block.events };
        charges.extend(share(cost, block, &present));
        charges.extend(calls(block, &present, tree)?);
    }
    charges.retain(|charge| charge.cost != Cost::default());
    Ok(charges)
}

/// perf2bolt gives most blocks no count of their own, only those of their edges and calls.
fn runs(block: &Block, arrivals: u64) -> u64 {
    let departures = block.succ.iter().map(|edge| edge.cnt).fold(0, u64::saturating_add);
    let sites = block.calls.chunk_by(|a, b| a.off == b.off);
    let calls = sites.map(|site| site.iter().map(|call| call.cnt).fold(0, u64::saturating_add));
    calls.fold(block.exec.max(arrivals).max(departures), u64::max)
}

/// The file does not say which instructions are whose, so each probe of a block gets a like part.
fn share(cost: Cost, block: &Block, present: &BTreeMap<usize, Presence>) -> Vec<Charge> {
    let offset = u64::from(block.hash as u16);
    let charge = |node, probe, cost| Charge { node, probe, offset, callee: None, cost };
    // Call probes count only where there are no others, so that all schemas give like shares.
    let has_blocks = present.values().any(|presence| presence.blocks > 0);
    let weight = |p: &Presence| u128::from(if has_blocks { p.blocks } else { p.calls });
    let whole: u128 = present.values().map(weight).sum();
    if whole == 0 {
        return vec![charge(0, 0, cost)];
    }
    let mut before = 0;
    let part = |(&node, presence): (&usize, &Presence)| {
        let (from, to) = (before, before + weight(presence));
        before = to;
        // Parts of a running total add up to the whole, whatever the rounding.
        let part = |n: u64| (u128::from(n) * to / whole - u128::from(n) * from / whole) as u64;
        let Cost { instructions, blocks, samples, .. } = cost;
        let (instructions, blocks, samples) = (part(instructions), part(blocks), part(samples));
        charge(node, presence.first, Cost { instructions, blocks, calls: 0, samples })
    };
    present.iter().map(part).collect()
}

fn calls(
    block: &Block,
    present: &BTreeMap<usize, Presence>,
    tree: &Tree<'_>,
) -> Result<Vec<Charge>, Fault> {
    // Before BOLT 22, nothing ties a call to its probe unless one node makes all the block's calls.
    let callers: Vec<_> = present.iter().filter(|(_, presence)| presence.calls > 0).collect();
    let sole_caller = if let [(node, _)] = callers[..] { *node } else { 0 };
    let mut charges = Vec::new();
    for call in &block.calls {
        charges.push(Charge {
            node: if call.pp > 0 { tree.index_of(call.ppn)? } else { sole_caller },
            probe: call.pp,
            offset: u64::from(block.hash as u16) + u64::from(call.off),
            callee: Some(call.fid),
            cost: Cost { calls: call.cnt, ..Cost::default() },
        });
    }
    Ok(charges)
}
