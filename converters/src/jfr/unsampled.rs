//! Finds the CPU time that the JVM's samples miss.
//!
//! The JVM samples a thread only while it runs Java code, and only a few threads at a time. Time in
//! the JVM itself, such as for filling in stack traces, has no samples and can be most of a run.
//! `jdk.ThreadCPULoad` says how much each thread really used.
//!
//! The JVM reports the load of all threads in periodic rounds, and that of one thread when it ends.
//! A load is a share of all processors since the last round, or since the thread started.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::threads::ThreadId;

/// What the threads of one run used, and what their samples stand for. Times are in nanoseconds.
#[derive(Default)]
pub(super) struct CpuUse {
    threads: BTreeMap<ThreadId, Thread>,
}

#[derive(Default)]
struct Thread {
    /// The time of each sample, with its period.
    samples: Vec<(u64, u64)>,
    /// The load that was reported at each time.
    loads: BTreeMap<u64, f64>,
}

/// CPU time that one thread used within a span of time, and that has no samples.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Unsampled {
    pub(super) thread: ThreadId,
    pub(super) span: Range<u64>,
    pub(super) cpu_time: u64,
}

impl CpuUse {
    pub(super) fn add_sample(&mut self, thread: ThreadId, time: u64, period: u64) {
        self.threads.entry(thread).or_default().samples.push((time, period));
    }

    pub(super) fn add_load(&mut self, thread: ThreadId, time: u64, load: f64) {
        if (0.0..=1.0).contains(&load) {
            self.threads.entry(thread).or_default().loads.insert(time, load);
        }
    }

    /// Compares loads with samples. `alive_since` gives a time from which a thread is known to have
    /// existed, or `None` for one that is to be left out.
    pub(super) fn unsampled(
        mut self,
        processors: u32,
        load_period: Option<u64>,
        alive_since: impl Fn(ThreadId) -> Option<u64>,
    ) -> Vec<Unsampled> {
        self.threads.values_mut().for_each(|thread| thread.samples.sort_unstable());
        let processors = f64::from(processors).min(self.most_processors());
        let rounds = self.rounds();
        let mut found = Vec::new();
        for (&id, thread) in &self.threads {
            let Some(alive_since) = alive_since(id) else { continue };
            let shortfalls = thread.loads.iter().map(|(&end, load)| {
                let start = last_round(&rounds, end, load_period).max(alive_since).min(end);
                let used = load * processors * (end - start) as f64;
                (start..end, used - thread.sampled_time(start..end))
            });
            found.extend(net_of_surplus(id, shortfalls.collect()));
        }
        found
    }

    /// A thread runs on one processor at a time, so its load is at most one over their number. This
    /// reveals a JVM that was confined to a few, which the recording does not always say.
    fn most_processors(&self) -> f64 {
        const ROUNDING: f64 = 0.001;
        let loads = self.threads.values().flat_map(|thread| thread.loads.values().copied());
        (1.0 / loads.fold(0.0, f64::max) + ROUNDING).floor()
    }

    /// The times of the periodic reports: those for several threads, or for one that lived on.
    fn rounds(&self) -> BTreeSet<u64> {
        let (mut seen, mut rounds) = (BTreeSet::new(), BTreeSet::new());
        for thread in self.threads.values() {
            let last_sample = thread.samples.last().map(|&(time, _)| time);
            let last_seen = thread.loads.keys().next_back().copied().max(last_sample);
            for &time in thread.loads.keys() {
                let is_shared = !seen.insert(time);
                if is_shared || Some(time) < last_seen {
                    rounds.insert(time);
                }
            }
        }
        rounds
    }
}

impl Thread {
    fn sampled_time(&self, span: Range<u64>) -> f64 {
        let index = |limit| self.samples.partition_point(|&(time, _)| time <= limit);
        let samples = &self.samples[index(span.start)..index(span.end)];
        samples.iter().map(|&(_, period)| period as f64).sum()
    }
}

/// The time of the last round before `time`, or 0. A round in which every thread was idle leaves no
/// event, so a gap that is well over one period is taken to hold such rounds.
fn last_round(rounds: &BTreeSet<u64>, time: u64, period: Option<u64>) -> u64 {
    let Some(&seen) = rounds.range(..time).next_back() else {
        return period.map_or(0, |period| time.saturating_sub(period.saturating_add(period / 2)));
    };
    let unseen = |period| (time - seen).saturating_sub(period / 2) / period * period;
    seen + period.map_or(0, unseen)
}

/// By chance, some spans have more samples than CPU time. Unless those offset the others, a thread
/// that is sampled in full would seem to lack some.
fn net_of_surplus(thread: ThreadId, shortfalls: Vec<(Range<u64>, f64)>) -> Vec<Unsampled> {
    let net: f64 = shortfalls.iter().map(|(_, shortfall)| shortfall).sum();
    let gross: f64 = shortfalls.iter().map(|(_, shortfall)| shortfall.max(0.0)).sum();
    let scaled = shortfalls.into_iter().map(|(span, shortfall)| {
        let cpu_time = (shortfall.max(0.0) * net.max(0.0) / gross).round() as u64;
        Unsampled { thread, span, cpu_time }
    });
    scaled.filter(|unsampled| unsampled.cpu_time > 0).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const MAIN: ThreadId = ThreadId(1);
    const WORKER: ThreadId = ThreadId(2);

    /// The worker starts at 1500, and rounds are 1000 apart.
    fn unsampled(cpu: CpuUse, processors: u32) -> Vec<(ThreadId, Range<u64>, u64)> {
        let start = |thread| Some(if thread == WORKER { 1500 } else { 0 });
        let found = cpu.unsampled(processors, Some(1000), start);
        found.into_iter().map(|it| (it.thread, it.span, it.cpu_time)).collect()
    }

    fn with_loads(loads: &[(ThreadId, u64, f64)]) -> CpuUse {
        let mut cpu = CpuUse::default();
        loads.iter().for_each(|&(thread, time, load)| cpu.add_load(thread, time, load));
        cpu
    }

    #[test]
    fn a_thread_that_ends_does_not_begin_a_round_for_the_others() {
        let cpu = with_loads(&[(MAIN, 1000, 0.25), (WORKER, 1600, 0.25), (MAIN, 2000, 0.125)]);
        let expected = [(MAIN, 0..1000, 1000), (MAIN, 1000..2000, 500), (WORKER, 1500..1600, 100)];
        assert_eq!(unsampled(cpu, 4), expected);
    }

    #[test]
    fn idle_rounds_are_not_taken_for_work() {
        let cpu = with_loads(&[(MAIN, 1000, 0.5), (MAIN, 9000, 0.5)]);
        assert_eq!(unsampled(cpu, 2), [(MAIN, 0..1000, 1000), (MAIN, 8000..9000, 1000)]);
    }

    #[test]
    fn a_load_bounds_the_number_of_processors() {
        assert_eq!(unsampled(with_loads(&[(MAIN, 1000, 0.45)]), 64), [(MAIN, 0..1000, 900)]);
    }

    #[test]
    fn surplus_samples_offset_missing_ones() {
        let mut cpu = with_loads(&[(MAIN, 1000, 0.5), (MAIN, 2000, 0.5)]);
        for time in [100, 200, 300, 400, 500, 600, 1100, 1200] {
            cpu.add_sample(MAIN, time, 100);
        }
        assert_eq!(unsampled(cpu, 1), [(MAIN, 1000..2000, 200)]);
    }
}
