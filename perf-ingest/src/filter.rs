//! Applies a [`Selection`], and remembers enough to explain one that matches nothing.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::ops::RangeInclusive;

use crate::selection::Seconds;
use crate::{Error, Recording, Selection, Thread, ThreadId, Warning};

/// How many commands, processes or threads an explanation names.
const MOST_NAMED: usize = 8;

pub(crate) struct Filter {
    selection: Selection,
    takes_all: bool,
    spans: Option<Vec<RangeInclusive<u64>>>,
    samples: u64,
    took_any: bool,
    refused: Refused,
}

/// The samples that were turned down before the first was taken.
#[derive(Default)]
struct Refused {
    threads: BTreeMap<ThreadId, u64>,
    cpus: BTreeSet<u32>,
    times: Option<(u64, u64)>,
}

impl Filter {
    /// `whole` is the span from the first sample to the last, where that is known in advance.
    pub(crate) fn new(
        selection: &Selection,
        whole: Option<&RangeInclusive<u64>>,
    ) -> Result<Self, Error> {
        Ok(Self {
            selection: selection.clone(),
            takes_all: *selection == Selection::default(),
            spans: selection.times.as_ref().map(|times| times.resolve(whole)).transpose()?,
            samples: 0,
            took_any: false,
            refused: Refused::default(),
        })
    }

    /// How many samples were offered, taken or not.
    pub(crate) fn samples(&self) -> u64 {
        self.samples
    }

    #[inline]
    pub(crate) fn takes(
        &mut self,
        recording: &Recording,
        thread: ThreadId,
        cpu: Option<u32>,
        time: Option<u64>,
    ) -> Result<bool, Error> {
        let taken = self.takes_all
            || (self.takes_time(time)?
                && self.selection.takes_cpu(cpu)?
                && self.selection.takes_thread(recording.thread(thread)));
        self.samples += 1;
        self.took_any |= taken;
        if !self.took_any {
            self.refused.add(thread, cpu, time);
        }
        Ok(taken)
    }

    fn takes_time(&self, time: Option<u64>) -> Result<bool, Error> {
        match (&self.spans, time) {
            (None, _) => Ok(true),
            (Some(spans), Some(time)) => Ok(spans.iter().any(|span| span.contains(&time))),
            (Some(_), None) => Err(Error::CannotSelect {
                what: "time",
                remedy: "the samples have no times; record with -T",
            }),
        }
    }

    /// Says so if nothing was taken.
    pub(crate) fn finish(&self, recording: &mut Recording) -> Result<(), Error> {
        if self.samples == 0 {
            recording.warnings.push(Warning::NoSamples);
        } else if !self.took_any {
            let contents = self.refused.describe(recording);
            return Err(Error::NothingSelected { samples: self.samples, contents });
        }
        Ok(())
    }
}

impl Refused {
    fn add(&mut self, thread: ThreadId, cpu: Option<u32>, time: Option<u64>) {
        *self.threads.entry(thread).or_default() += 1;
        self.cpus.extend(cpu);
        if let Some(time) = time {
            let (first, last) = self.times.unwrap_or((time, time));
            self.times = Some((first.min(time), last.max(time)));
        }
    }

    fn describe(&self, recording: &Recording) -> String {
        let mut lines = vec![
            format!("  commands: {}", self.busiest(recording, |thread| thread.comm.clone())),
            format!("  processes: {}", self.busiest(recording, |thread| thread.pid)),
            format!("  threads: {}", self.busiest(recording, |thread| thread.tid)),
        ];
        if !self.cpus.is_empty() {
            lines.push(format!("  CPUs: {}", list(self.cpus.iter())));
        }
        if let Some((first, last)) = self.times {
            lines.push(format!("  times: {},{}", Seconds(first), Seconds(last)));
        }
        lines.join("\n")
    }

    fn busiest<K: Ord + Display>(&self, recording: &Recording, key: fn(&Thread) -> K) -> String {
        let mut counts = BTreeMap::<K, u64>::new();
        for (&thread, samples) in &self.threads {
            *counts.entry(key(recording.thread(thread))).or_default() += samples;
        }
        let mut counts = Vec::from_iter(counts);
        counts.sort_by_key(|&(_, samples)| Reverse(samples));
        list(counts.iter().map(|(key, _)| key))
    }
}

fn list(items: impl ExactSizeIterator<Item = impl Display>) -> String {
    let more = items.len().saturating_sub(MOST_NAMED);
    let named = Vec::from_iter(items.take(MOST_NAMED).map(|item| item.to_string())).join(", ");
    if more == 0 { named } else { format!("{named} and {more} more") }
}
