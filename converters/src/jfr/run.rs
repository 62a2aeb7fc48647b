//! What an event costs in the light of the other events of its run.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;
use stacks::{Function, Labels};

use super::chunk::{Chunk, Value};
use super::events::{Amount, Column, Cost, Meaning};
use super::settings::Settings;
use super::threads::{ThreadId, Threads, thread_of, with_thread};
use super::unsampled::{CpuUse, Unsampled};

/// The frame for the exceptions that the JVM only counts.
const ALL_EXCEPTIONS: &str = "[all exceptions]";

/// Chunks that follow each other without a gap. Files that were joined hold several such runs.
/// Times are in nanoseconds since 1970.
#[derive(Default)]
pub(super) struct Run {
    /// From the start of the first chunk to the end of the last.
    span: Option<Range<u64>>,
    pub(super) settings: Settings,
    threads: Threads,
    cpu_use: CpuUse,
    /// The labels of each thread whose load is known.
    load_labels: FxHashMap<ThreadId, Labels>,
    /// The number of exceptions that the JVM had counted at each time.
    exception_counts: BTreeMap<u64, u64>,
    /// The CPU-time samples that the JVM lost. Their values are not known until the end.
    lost_samples: Vec<Derived>,
    /// The number of samples that have CPU time, and the sum of that time.
    timed_samples: u64,
    sampled_time: u64,
}

/// Cost that follows from several events, and that has no stack.
pub(super) struct Derived {
    /// The name of the frame that stands for it.
    pub(super) frame: &'static str,
    pub(super) labels: Labels,
    pub(super) span: Option<Range<u64>>,
    /// The number of samples that it is worth.
    pub(super) samples: u64,
    pub(super) column: Column,
    pub(super) value: u64,
}

impl Run {
    /// Whether `chunk` belongs to this run.
    pub(super) fn continues_in(&self, chunk: &Chunk<'_>) -> bool {
        const SLACK: u64 = 100_000_000;
        let start = chunk.header.span().start;
        let joins = |span: &Range<u64>| span.contains(&start) || span.end.abs_diff(start) < SLACK;
        let process_id = Settings::process_id_in(chunk).or(self.settings.process_id);
        self.span.as_ref().is_some_and(joins) && process_id == self.settings.process_id
    }

    /// Learns what is needed to read the events of `chunk`.
    pub(super) fn enter(&mut self, chunk: &Chunk<'_>) {
        let span = chunk.header.span();
        self.span.get_or_insert(span.clone()).end = span.end;
        self.settings.update(chunk);
        self.threads.update(chunk);
    }

    /// How to read the cost of an event, if it has any.
    pub(super) fn cost_of(&self, meaning: Meaning, event: &Value<'_>) -> Option<Cost> {
        match meaning {
            Meaning::ExecutionSample => Some(self.cost_of_sample(event)),
            Meaning::Cost(cost) if cost.kind() == Column::Allocated => {
                (!self.threads.weighs_earlier_bytes(event)).then_some(cost)
            }
            Meaning::Cost(cost) => Some(cost),
            _ => None,
        }
    }

    fn cost_of_sample(&self, sample: &Value<'_>) -> Cost {
        // async-profiler gives a state only to the samples that its wall clock took.
        let has_state = || sample.text_of("state").is_some_and(|state| state != "STATE_DEFAULT");
        if self.settings.samples_waiting_threads && has_state() {
            Cost::WALL_SAMPLES
        } else if self.estimating_period().is_some() {
            Cost::TIMED_SAMPLE
        } else {
            Cost::SAMPLE
        }
    }

    /// The CPU time that a sample of Java code stands for, if the JVM does not measure CPU time.
    fn estimating_period(&self) -> Option<u64> {
        self.settings.sampling_period.filter(|_| !self.settings.samples_cpu_time)
    }

    pub(super) fn measure(&self, amount: Amount, event: &Value<'_>) -> u64 {
        let positive = |value: Option<i64>| value.unwrap_or(0).max(0).unsigned_abs();
        match amount {
            Amount::One => 1,
            Amount::Samples(field) => {
                event.field(field).and_then(Value::number).unwrap_or(1).into()
            }
            Amount::Bytes(field) => positive(event.field(field).and_then(Value::long)),
            Amount::Time(field) => positive(event.nanoseconds(field)),
            Amount::SamplingPeriod => self.estimating_period().unwrap_or(0),
        }
    }

    /// When the `samples` of an event were taken. async-profiler writes those of a thread that
    /// sleeps on as one event, and only its newer versions say how long that took.
    pub(super) fn span_of(&self, event: &Value<'_>, samples: u64) -> Option<Range<u64>> {
        let start = event.start_time()?;
        if samples <= 1 {
            return Some(start..start);
        }
        let stated = event.nanoseconds("timeSpan").map(i64::unsigned_abs);
        let duration = stated.or_else(|| self.settings.wall_period?.checked_mul(samples));
        Some(start..start.saturating_add(duration.unwrap_or(0)))
    }

    /// The labels that all samples of a kind have in the thread of `event`.
    pub(super) fn labels(&self, kind: Column, event: Option<&Value<'_>>) -> Labels {
        let mut labels = Labels::default();
        labels.sampled = Some(kind.event().name);
        if let Some(id) = self.settings.process_id {
            labels = labels.with_process(Some(id), "java");
        }
        match event.and_then(thread_of) {
            Some((_, thread)) => with_thread(labels, &thread),
            None => labels,
        }
    }

    /// Takes note of an event that has added `values` to the profile.
    pub(super) fn note_cost(&mut self, event: &Value<'_>, values: &[(Column, u64)]) {
        if event.field("stackTrace").is_some() {
            self.threads.saw_in_java(event);
        }
        let Some(&(_, period)) = values.iter().find(|(column, _)| *column == Column::CpuTime)
        else {
            return;
        };
        self.timed_samples += 1;
        self.sampled_time = self.sampled_time.saturating_add(period);
        if let Some(((thread, _), time)) = thread_of(event).zip(event.start_time()) {
            self.cpu_use.add_sample(thread, time, period);
        }
    }

    pub(super) fn note_load(&mut self, event: &Value<'_>) {
        let Some(((thread, _), time)) = thread_of(event).zip(event.start_time()) else { return };
        let load = |field| event.field(field).and_then(Value::float).map_or(0.0, f64::from);
        self.cpu_use.add_load(thread, time, load("user") + load("system"));
        self.load_labels.insert(thread, self.labels(Column::Samples, Some(event)));
    }

    pub(super) fn note_exception_count(&mut self, event: &Value<'_>) {
        let count = event.field("throwables").and_then(Value::long).map(i64::unsigned_abs);
        self.exception_counts.extend(event.start_time().zip(count));
    }

    pub(super) fn note_lost_samples(&mut self, event: &Value<'_>, samples: u64) {
        self.lost_samples.push(Derived {
            frame: Function::UNSAMPLED,
            labels: self.labels(Column::CpuTime, Some(event)),
            span: self.span_of(event, 1),
            samples,
            column: Column::CpuTime,
            value: 0,
        });
    }

    /// The cost that is known only once all chunks of the run have been read.
    pub(super) fn finish(mut self) -> Vec<Derived> {
        let mut derived = self.exceptions();
        derived.extend(self.unsampled_time().into_iter().flatten());
        let mean_period = self.sampled_time.checked_div(self.timed_samples).unwrap_or(0);
        for lost in self.lost_samples {
            derived.push(Derived { value: lost.samples.saturating_mul(mean_period), ..lost });
        }
        derived.retain(|cost| cost.value > 0);
        derived
    }

    fn exceptions(&self) -> Vec<Derived> {
        let counts = &self.exception_counts;
        let steps = counts.iter().zip(counts.iter().skip(1));
        Vec::from_iter(steps.map(|((&start, &before), (&end, &after))| Derived {
            frame: ALL_EXCEPTIONS,
            labels: self.labels(Column::Exceptions, None),
            span: Some(start..end),
            samples: 1,
            column: Column::Exceptions,
            value: after.saturating_sub(before),
        }))
    }

    fn unsampled_time(&mut self) -> Option<Vec<Derived>> {
        let (period, beginning) = (self.estimating_period()?, self.span.as_ref()?.start);
        let unsampled = std::mem::take(&mut self.cpu_use).unsampled(
            self.settings.processors()?,
            self.settings.load_period,
            |thread| self.threads.alive_since(thread, beginning),
        );
        let derive = |Unsampled { thread, span, cpu_time }| Derived {
            frame: Function::UNSAMPLED,
            labels: self.load_labels[&thread].clone(),
            span: Some(span),
            samples: cpu_time.div_ceil(period),
            column: Column::CpuTime,
            value: cpu_time,
        };
        Some(unsampled.into_iter().map(derive).collect())
    }
}
