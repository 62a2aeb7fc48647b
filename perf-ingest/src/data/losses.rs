//! Counts what the kernel dropped, and what could not be read.

use indexmap::IndexMap;
use linux_perf_data::linux_perf_event_reader::constants::*;
use rustc_hash::FxHashMap;

use super::attr::Attr;
use super::record::Record;
use crate::Warning;

/// Marks samples that a filter dropped because the user asked it to.
const MISC_LOST_SAMPLES_BPF: u16 = 1 << 15;

/// The kernel lifts a throttle at the next tick on which the thread runs, and ticks are at most
/// this many nanoseconds apart.
const LONGEST_THROTTLE: u64 = 10_000_000;

/// The time between samples at the kernel's default limit on their rate.
const SHORTEST_INTERVAL: u64 = 10_000;

#[derive(Default)]
pub(crate) struct Losses {
    /// Records that found the buffer full, as the kernel reported them on the way.
    overflowed: u64,
    /// The same, as perf read them from each event at the end.
    overflowed_in_all: u64,
    dropped_by_hardware: u64,
    throttles: u64,
    throttled_since: FxHashMap<u64, u64>,
    throttled_samples: f64,
    /// The count and the first offset of each kind of record that was skipped.
    skipped: IndexMap<&'static str, (u64, u64)>,
}

impl Losses {
    /// Gives `None` if the record is too short for its kind.
    pub(crate) fn add(&mut self, record: &Record<'_>, attr: &Attr) -> Option<()> {
        let mut body = record.body;
        match record.kind {
            PERF_RECORD_LOST => {
                self.overflowed = self.overflowed.saturating_add(body.at(8)?.u64()?)
            }
            PERF_RECORD_LOST_SAMPLES if record.misc & MISC_LOST_SAMPLES_BPF == 0 => {
                let total = match attr.time_in(false, body) {
                    None | Some(0) => &mut self.overflowed_in_all,
                    Some(_) => &mut self.dropped_by_hardware,
                };
                *total = total.saturating_add(body.u64()?);
            }
            PERF_RECORD_THROTTLE => {
                let (time, _id, stream) = (body.u64()?, body.u64()?, body.u64()?);
                self.throttles += 1;
                self.throttled_since.insert(stream, time);
            }
            PERF_RECORD_UNTHROTTLE => {
                let (time, _id, stream) = (body.u64()?, body.u64()?, body.u64()?);
                let since = self.throttled_since.remove(&stream).unwrap_or(time);
                let pause = time.saturating_sub(since).min(LONGEST_THROTTLE);
                let interval = attr.interval().unwrap_or(0).max(SHORTEST_INTERVAL);
                self.throttled_samples += pause as f64 / interval as f64;
            }
            _ => {}
        }
        Some(())
    }

    pub(crate) fn skip(&mut self, what: &'static str, offset: u64) {
        self.skipped.entry(what).or_insert((0, offset)).0 += 1;
    }

    pub(crate) fn warnings(&self, samples: u64) -> impl Iterator<Item = Warning> {
        let overflowed = self.overflowed.max(self.overflowed_in_all);
        let lost = Warning::lost(overflowed.saturating_add(self.dropped_by_hardware), samples);
        let share = self.throttled_samples / (self.throttled_samples + samples as f64).max(1.0);
        let throttled =
            (self.throttles > 0).then_some(Warning::Throttled { times: self.throttles, share });
        let skipped = self.skipped.iter();
        let skipped =
            skipped.map(|(what, &(count, offset))| Warning::Skipped { count, what, offset });
        lost.into_iter().chain(throttled).chain(skipped)
    }
}
