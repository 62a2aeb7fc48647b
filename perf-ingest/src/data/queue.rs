//! Puts records in order of time, without copying them.
//!
//! perf empties the buffer of each CPU in turn, so a sample can come before the record of the
//! mapping that it fell in. After each turn over all buffers it marks a round. No record is older
//! than any that came before the last round but one.

use std::rc::Rc;
use std::vec::Drain;

use super::blocks::{Block, Usage};

/// Without rounds nothing is ever known to be in order. Past either of these sizes, the older half
/// of the waiting records is let go all the same. A mapped file takes no heap.
const MOST_HEAP: usize = 128 << 20;
const MOST_RECORDS: usize = 4 << 20;

/// A record that waits for its turn.
#[derive(Clone)]
pub(crate) struct Waiting {
    pub(crate) time: u64,
    pub(crate) block: Rc<Block>,
    pub(crate) position: u32,
    pub(crate) event: u32,
}

impl Waiting {
    /// Where the record is in the input.
    pub(crate) fn offset(&self) -> u64 {
        self.block.offset_of(self.position as usize)
    }
}

#[derive(Default)]
pub(crate) struct Queue {
    waiting: Vec<Waiting>,
    latest: u64,
    latest_of_last_round: u64,
    /// How many records were left by the last sorting.
    sorted: usize,
}

impl Queue {
    #[inline]
    pub(crate) fn push(&mut self, record: Waiting) {
        self.latest = self.latest.max(record.time);
        self.waiting.push(record);
    }

    /// The records that the end of a round shows to be next.
    pub(crate) fn end_round(&mut self) -> Drain<'_, Waiting> {
        let limit = std::mem::replace(&mut self.latest_of_last_round, self.latest);
        self.sort();
        self.release(self.waiting.partition_point(|record| record.time <= limit))
    }

    /// The records that must go to keep memory in bounds.
    pub(crate) fn overflow(&mut self, usage: &Usage) -> Drain<'_, Waiting> {
        let is_full = usage.heap.get() > MOST_HEAP || self.waiting.len() > MOST_RECORDS;
        if is_full {
            self.sort();
        }
        self.release(if is_full { self.waiting.len().div_ceil(2) } else { 0 })
    }

    pub(crate) fn drain(&mut self) -> Drain<'_, Waiting> {
        self.sort();
        self.release(self.waiting.len())
    }

    /// The sort is stable, and quick on the ordered runs that each CPU gives.
    fn sort(&mut self) {
        if self.sorted < self.waiting.len() {
            self.waiting.sort_by_key(|record| record.time);
            self.sorted = self.waiting.len();
        }
    }

    fn release(&mut self, count: usize) -> Drain<'_, Waiting> {
        self.sorted -= count;
        self.waiting.drain(..count)
    }
}
