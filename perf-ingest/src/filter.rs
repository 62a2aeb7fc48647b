//! Applies a [`Selection`], and remembers enough to explain one that matches nothing.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::ops::{Range, RangeInclusive};

use crate::sample::is_real_time;
use crate::selection::Seconds;
use crate::{Error, Recording, Selection, Thread, ThreadId, Warning};

/// How many commands, processes or threads an explanation names.
const MOST_NAMED: usize = 8;

pub(crate) struct Filter {
    selection: Selection,
    takes_all: bool,
    /// For each thread that has been seen, whether it is selected.
    takes_thread: Vec<bool>,
    spans: Option<Vec<Range<u64>>>,
    /// The time that `spans` count from. It is `None` until the first sample.
    origin: Option<u64>,
    latest_time: u64,
    samples: u64,
    /// How many waits were offered, taken or not.
    waits: u64,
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
        let times = selection.times.as_ref();
        let are_parts = times.is_some_and(|times| times.are_parts());
        if are_parts && whole.is_none() {
            let remedy = "the input does not say in advance when it ends";
            return Err(Error::CannotSelect { what: "a percentage of time", remedy });
        }
        let length = whole.map_or(0, |whole| whole.end().saturating_sub(*whole.start()));
        Ok(Self {
            selection: selection.clone(),
            takes_thread: Vec::new(),
            origin: whole.filter(|_| are_parts).map(|whole| *whole.start()),
            latest_time: 0,
            waits: 0,
            takes_all: *selection == Selection::default(),
            spans: times.map(|times| times.in_run_of(length)),
            samples: 0,
            took_any: false,
            refused: Refused::default(),
        })
    }

    /// How many samples were offered, taken or not.
    pub(crate) fn samples(&self) -> u64 {
        self.samples
    }

    /// The last moment at which anything was recorded.
    pub(crate) fn latest_time(&self) -> u64 {
        self.latest_time
    }

    /// Notes that something was recorded at `time`.
    #[inline]
    pub(crate) fn advance_clock(&mut self, recording: &mut Recording, time: u64) {
        if is_real_time(time) {
            self.latest_time = self.latest_time.max(time);
            recording.start_time.get_or_insert(time);
            self.origin.get_or_insert_with(|| match &self.selection.times {
                Some(times) if times.are_on_clock(time) => 0,
                _ => time,
            });
        }
    }

    #[inline]
    pub(crate) fn takes(
        &mut self,
        recording: &mut Recording,
        thread: ThreadId,
        cpu: Option<u32>,
        time: Option<u64>,
    ) -> Result<bool, Error> {
        if let Some(time) = time {
            self.advance_clock(recording, time);
        }
        let taken = self.takes_all
            || (self.takes_time(time)?
                && self.selection.takes_cpu(cpu)?
                && self.takes_thread(recording, thread));
        self.samples += 1;
        self.note_choice(taken, thread, cpu, time);
        Ok(taken)
    }

    /// The selected parts of the time that `thread` waited after it left `cpu`.
    pub(crate) fn parts_of_wait(
        &mut self,
        recording: &Recording,
        thread: ThreadId,
        cpu: Option<u32>,
        wait: Range<u64>,
    ) -> Result<Vec<Range<u64>>, Error> {
        let mut parts = Vec::new();
        if self.selection.takes_cpu(cpu)? && self.takes_thread(recording, thread) {
            let origin = self.origin.unwrap_or(0);
            let clip = |span: &Range<u64>| {
                let start = wait.start.max(origin.saturating_add(span.start));
                start..wait.end.min(origin.saturating_add(span.end))
            };
            match &self.spans {
                Some(spans) => parts.extend(spans.iter().map(clip)),
                None => parts.push(wait.clone()),
            }
            parts.retain(|part| !part.is_empty());
        }
        self.waits += u64::from(!wait.is_empty());
        self.note_choice(!parts.is_empty(), thread, cpu, Some(wait.start));
        Ok(parts)
    }

    #[inline]
    fn note_choice(&mut self, taken: bool, thread: ThreadId, cpu: Option<u32>, time: Option<u64>) {
        self.took_any |= taken;
        if !self.took_any {
            self.refused.add(thread, cpu, time);
        }
    }

    fn takes_thread(&mut self, recording: &Recording, id: ThreadId) -> bool {
        if id.index() >= self.takes_thread.len() {
            let new = recording.threads().skip(self.takes_thread.len());
            let is_taken = |(_, thread)| self.selection.takes_thread(thread);
            self.takes_thread.extend(new.map(is_taken));
        }
        self.takes_thread[id.index()]
    }

    fn takes_time(&self, time: Option<u64>) -> Result<bool, Error> {
        let Some(spans) = &self.spans else { return Ok(true) };
        let remedy = "the samples have no times";
        let time = time.ok_or(Error::CannotSelect { what: "time", remedy })?;
        let time = time.saturating_sub(self.origin.unwrap_or(0));
        Ok(spans.iter().any(|span| span.contains(&time)))
    }

    /// Says so if nothing was taken.
    pub(crate) fn finish(&self, recording: &mut Recording) -> Result<(), Error> {
        if self.samples + self.waits == 0 {
            recording.warnings.push(Warning::NoSamples);
        } else if !self.took_any {
            let contents = self.refused.describe(recording);
            let samples = if self.samples > 0 { self.samples } else { self.waits };
            return Err(Error::NothingSelected { samples, contents });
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
