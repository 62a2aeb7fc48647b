//! Charges the events of each chunk to their stacks, threads and times.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use callgrind_fmt::{Aggregate, Caveat};
use rustc_hash::FxHashMap;
use stacks::{FrameId, Function, LabelsId, StackId};

use super::chunk::{Chunk, Value};
use super::events::{Column, Cost, Label, Meaning, meaning};
use super::frames::{Frames, low_tier};
use super::names;
use super::run::{Derived, Run};
use super::table::{Row, Table};
use super::threads::{ThreadId, thread_of};
use crate::limits::Budget;
use crate::{Error, Import, Warning};

/// From this share of the CPU time on, the lack of samples is held against the profile. The
/// sampler's own delays account for about a tenth.
const MUCH_UNSAMPLED: f64 = 0.25;

/// A stack trace that has been added to the stacks.
#[derive(Clone, Copy)]
struct Trace {
    stack: StackId,
    is_truncated: bool,
    /// What ran its innermost method, if that is known not to be the best compiler's code.
    tier: Option<&'static str>,
}

/// The kind of sample, the thread, the tier, and the keys of the constants that the labels name.
type LabelsKey = (Column, Option<ThreadId>, Option<&'static str>, Vec<u64>);

/// What has been looked up in one chunk. Keys hold only within their chunk.
#[derive(Default)]
struct ChunkState {
    traces: FxHashMap<u64, Trace>,
    labels: FxHashMap<LabelsKey, LabelsId>,
    /// One more than the highest index of labels so far.
    known_labels: usize,
    budget: Budget,
}

/// The profile, as far as the recording has been read.
#[derive(Default)]
pub(super) struct Samples {
    table: Table,
    frames: Frames,
    run: Run,
    /// What the first JVM was asked to run.
    command: Option<String>,
    /// The frame for cost that has no stack.
    unknown: Option<FrameId>,
    unsampled_time: u64,
    losses: Losses,
}

/// The counts behind the warnings.
#[derive(Default)]
struct Losses {
    events: u64,
    truncated: u64,
    lost_samples: u64,
    lost_bytes: u64,
    unread: BTreeMap<String, u64>,
    /// All events by their type, for as long as none has had any cost.
    without_cost: BTreeMap<String, u64>,
}

impl Samples {
    pub(super) fn new(time_slices: u32) -> Self {
        Self { table: Table::new(time_slices), ..Self::default() }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.losses.events == 0
    }

    pub(super) fn add_chunk(&mut self, chunk: &Chunk<'_>) -> Result<(), Error> {
        if !self.run.continues_in(chunk) {
            self.finish_run()?;
        }
        self.run.enter(chunk);
        self.table.start_time.get_or_insert(chunk.header.span().start);
        self.frames.start_chunk();

        let costs = chunk.events(meaning).filter_map(|(it, event)| self.run.cost_of(it, &event));
        self.table.add_columns(costs.flat_map(Cost::columns).collect())?;
        let mut state = ChunkState::default();
        for (meaning, event) in chunk.events(meaning) {
            match self.run.cost_of(meaning, &event) {
                Some(cost) => self.add(cost, &event, &mut state)?,
                None => self.note(meaning, &event),
            }
        }
        if self.is_empty() {
            for ((), event) in chunk.events(|_| Some(())) {
                *self.losses.without_cost.entry(event.type_name().to_owned()).or_default() += 1;
            }
        }
        Ok(())
    }

    /// Takes note of an event that has no cost of its own.
    fn note(&mut self, meaning: Meaning, event: &Value<'_>) {
        let (run, losses) = (&mut self.run, &mut self.losses);
        match meaning {
            Meaning::Cost(_) | Meaning::ExecutionSample => {}
            Meaning::ThreadLoad => run.note_load(event),
            Meaning::ExceptionCount => run.note_exception_count(event),
            Meaning::LostSamples => {
                let lost = event.field("lostSamples").and_then(Value::number).unwrap_or(0).into();
                run.note_lost_samples(event, lost);
                losses.lost_samples = losses.lost_samples.saturating_add(lost);
            }
            Meaning::LostBytes => {
                let lost = event.field("amount").and_then(Value::long).unwrap_or(0);
                losses.lost_bytes = losses.lost_bytes.saturating_add(lost.unsigned_abs());
            }
            Meaning::Unread => *losses.unread.entry(event.type_name().to_owned()).or_default() += 1,
        }
    }

    fn add(&mut self, cost: Cost, event: &Value<'_>, state: &mut ChunkState) -> Result<(), Error> {
        let measure = |&(column, amount): &_| (column, self.run.measure(amount, event));
        let values = Vec::from_iter(cost.amounts.iter().map(measure));
        let samples = if cost.kind() == Column::WallSamples { values[0].1 } else { 1 };
        let span = self.run.span_of(event, samples);
        let trace = match cost.frame {
            Some(name) => Trace { stack: self.stack_named(name), is_truncated: false, tier: None },
            None => self.trace(event, state)?,
        };
        let is_running = matches!(cost.kind(), Column::Samples | Column::CpuTime);
        let labels = self.labels(cost, event, trace.tier.filter(|_| is_running), state)?;
        self.table.add(Row { stack: trace.stack, labels, span, samples, values: &values })?;

        self.run.note_cost(event, &values);
        self.losses.events += 1;
        self.losses.truncated += u64::from(trace.is_truncated);
        Ok(())
    }

    fn trace(&mut self, event: &Value<'_>, state: &mut ChunkState) -> Result<Trace, Error> {
        let stored = event.field("stackTrace");
        let key = stored.and_then(|trace| trace.key);
        if let Some(&known) = key.and_then(|key| state.traces.get(&key)) {
            return Ok(known);
        }
        let stacks = &mut self.table.stacks;
        let mut stack = self.frames.stack(stored, stacks)?;
        let is_stored = !stack.is_empty();
        if !is_stored {
            stack.push(match self.frames.place_of(event, stacks)? {
                Some(frame) => frame,
                None => *self.unknown.insert(self.frames.unknown(stacks)?),
            });
        }
        let is_truncated = stored.and_then(|trace| trace.field("truncated")?.number()) == Some(1);
        let stack = self.frames.budget.add_to_tree(&stack, stacks)?;
        let trace = Trace { stack, is_truncated, tier: low_tier(stored) };
        if let Some(key) = key.filter(|_| is_stored) {
            state.budget.add_row(self.table.width())?;
            state.traces.insert(key, trace);
        }
        Ok(trace)
    }

    /// The stack for cost that the JVM has on no stack's behalf.
    fn stack_named(&mut self, name: &'static str) -> StackId {
        let frame = self.frames.named(name, &mut self.table.stacks);
        self.table.stacks.add_stack(&[frame])
    }

    fn labels(
        &mut self,
        cost: Cost,
        event: &Value<'_>,
        tier: Option<&'static str>,
        state: &mut ChunkState,
    ) -> Result<LabelsId, Error> {
        let constants = cost
            .labels
            .iter()
            .map(|&(Label::Class(field) | Label::Text { field, .. })| event.field(field)?.key);
        let thread = thread_of(event).map(|(id, _)| id);
        let key = constants.collect::<Option<_>>().map(|keys| (cost.kind(), thread, tier, keys));
        if let Some(&known) = key.as_ref().and_then(|key| state.labels.get(key)) {
            return Ok(known);
        }

        let mut labels = self.run.labels(cost.kind(), Some(event));
        labels.pairs.extend(tier.map(|tier| ("tier".into(), tier.into())));
        labels.pairs.extend(cost.labels.iter().filter_map(|label| match *label {
            Label::Class(field) => {
                Some(("class".into(), names::class(&event.field(field)?.text_of("name")?)))
            }
            Label::Text { key, field } => Some((key.into(), event.text_of(field)?.into_owned())),
        }));
        let thread_name = labels.thread.iter().map(|thread| &thread.name);
        let texts = thread_name.chain(labels.pairs.iter().map(|(_, value)| value));
        let text_length = texts.map(String::len).sum();
        // A server may have a million virtual threads, which all get the same labels. Ids count up,
        // so labels with a higher one than any before are new.
        let id = self.table.stacks.add_labels(labels);
        if id.index() >= state.known_labels {
            state.known_labels = id.index() + 1;
            state.budget.add_item(text_length)?;
        }
        state.labels.extend(key.zip(Some(id)));
        Ok(id)
    }

    /// Adds the cost that is known only once all chunks of a run have been read.
    fn finish_run(&mut self) -> Result<(), Error> {
        let mut run = mem::take(&mut self.run);
        self.command = self.command.take().or(run.settings.command.take());

        for Derived { frame, labels, span, samples, column, value } in run.finish() {
            self.table.add_columns(BTreeSet::from([column]))?;
            let stack = self.stack_named(frame);
            let labels = self.table.stacks.add_labels(labels);
            self.table.add(Row { stack, labels, span, samples, values: &[(column, value)] })?;
            self.losses.events += 1;
            if frame == Function::UNSAMPLED {
                self.unsampled_time = self.unsampled_time.saturating_add(value);
            }
        }
        Ok(())
    }

    pub(super) fn finish(mut self, damage: Option<Warning>) -> Result<Import, Error> {
        self.finish_run()?;
        if self.is_empty() {
            return Err(Error::NoCost { events: Vec::from_iter(self.losses.without_cost) });
        }
        let unsampled = self.unsampled_time as f64 / self.table.total(Column::CpuTime)? as f64;
        let without_stack = self.cost_without_stack()?;
        let losses = self.losses.warnings(self.table.total(Column::CpuTimeSamples)?);
        let warnings = damage.into_iter().chain(without_stack).chain(losses).collect();
        let mut stacks = self.table.stacks;
        stacks.command = self.command;
        stacks
            .caveats
            .extend((unsampled >= MUCH_UNSAMPLED).then_some(Caveat::Unsampled(unsampled)));
        names::separate_overloads(&mut stacks);
        Ok(Import { stacks, warnings })
    }

    /// The JVM's own threads allocate a little and have no Java stack, so the number of such events
    /// says nothing. What matters is the greatest share that they have of any cost.
    fn cost_without_stack(&self) -> Result<Option<Warning>, Error> {
        let stacks = &self.table.stacks;
        let mut costs = stacks.events().empty_row();
        let is_unknown =
            |row: &stacks::Row<'_>| self.unknown.is_some_and(|it| row.stack.outwards().eq([it]));
        for row in stacks.rows().filter(is_unknown) {
            stacks.events().combine(&mut costs, row.values.iter())?;
        }
        let events = stacks.events().iter().zip(costs).zip(stacks.totals()?);
        let warnings = events.filter_map(|((event, cost), total)| {
            let cost = cost.filter(|&cost| cost > 0 && event.aggregate == Aggregate::Sum)?;
            let (cost, total) = (cost.unsigned_abs(), total?.unsigned_abs());
            Some(Warning::CostWithoutStack { event: event.name.clone(), cost, total })
        });
        let share = |warning: &Warning| warning.loss().map_or(0.0, |(_, share)| share);
        Ok(warnings.max_by(|left, right| share(left).total_cmp(&share(right))))
    }
}

impl Losses {
    fn warnings(self, cpu_time_samples: u64) -> impl Iterator<Item = Warning> {
        let Self { events: total, truncated, lost_samples, lost_bytes, .. } = self;
        let taken = lost_samples.saturating_add(cpu_time_samples);
        let warnings = [
            (truncated > 0).then_some(Warning::TruncatedStacks { count: truncated, total }),
            (lost_samples > 0)
                .then_some(Warning::LostSamples { count: lost_samples, total: taken }),
            (lost_bytes > 0).then_some(Warning::LostEvents { bytes: lost_bytes }),
            (!self.unread.is_empty()).then(|| Warning::UnreadEvents(Vec::from_iter(self.unread))),
        ];
        warnings.into_iter().flatten()
    }
}
