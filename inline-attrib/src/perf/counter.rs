//! Feeds a [`Tally`] on a thread of its own, so that counting does not hold up reading.

use std::sync::mpsc::{self, SyncSender};
use std::thread::{self, JoinHandle};
use std::{mem, panic};

use callgrind_fmt::Overflow;

use super::tally::{Counted, Tally};

/// The samples that change threads together. This many make the cost of handing them over vanish.
const BATCH_SIZE: usize = 2048;
/// The reader waits once it is this many batches ahead, which bounds memory.
const MOST_BATCHES: usize = 32;

#[derive(Default)]
struct Batch {
    /// Each sample, with the number of its values in `fields`.
    samples: Vec<(Counted, usize)>,
    fields: Vec<Option<i64>>,
}

impl Batch {
    fn add_to(&self, tally: &mut Tally) -> Result<(), Overflow> {
        let mut start = 0;
        for (sample, length) in &self.samples {
            tally.add(sample, &self.fields[start..][..*length])?;
            start += length;
        }
        Ok(())
    }
}

pub(super) struct Counter {
    batch: Batch,
    batches: SyncSender<Batch>,
    thread: JoinHandle<Result<Tally, Overflow>>,
}

impl Counter {
    pub(super) fn start(mut tally: Tally) -> Self {
        let (batches, received) = mpsc::sync_channel::<Batch>(MOST_BATCHES);
        let thread = thread::spawn(move || {
            received.iter().try_for_each(|batch| batch.add_to(&mut tally))?;
            Ok(tally)
        });
        Self { batch: Batch::default(), batches, thread }
    }

    /// Counts a sample with the values of its `fields`.
    #[inline]
    pub(super) fn add(&mut self, sample: Counted, fields: &[Option<i64>]) {
        self.batch.samples.push((sample, fields.len()));
        self.batch.fields.extend_from_slice(fields);
        if self.batch.samples.len() == BATCH_SIZE {
            self.hand_over();
        }
    }

    /// Waits until all samples are counted.
    pub(super) fn finish(mut self) -> Result<Tally, Overflow> {
        self.hand_over();
        drop(self.batches);
        self.thread.join().unwrap_or_else(|panic| panic::resume_unwind(panic))
    }

    fn hand_over(&mut self) {
        let next = Batch { samples: Vec::with_capacity(BATCH_SIZE), fields: Vec::new() };
        // The thread stops listening only after an overflow, which `finish` reports.
        let _ = self.batches.send(mem::replace(&mut self.batch, next));
    }
}
