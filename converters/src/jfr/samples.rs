//! Charges the events of each chunk to their stacks, threads and times.

use std::collections::{BTreeMap, BTreeSet};

use callgrind_fmt::{Aggregate, Event};
use rustc_hash::FxHashMap;
use stacks::{FrameId, Labels, LabelsId, StackId, Stacks};

use super::chunk::{Chunk, Value};
use super::events::{Amount, Column, Cost, Meaning, meaning};
use super::frames::Frames;
use super::names;
use crate::limits::Budget;
use crate::rewrite::with_events;
use crate::{Error, Import, Warning};

/// The key of the label for the class that was allocated or waited for.
const CLASS_LABEL: &str = "class";

/// A stack trace that has been added to the stacks.
#[derive(Clone, Copy)]
struct Trace {
    stack: StackId,
    is_truncated: bool,
}

/// What has been looked up in one chunk. Keys hold only within their chunk.
#[derive(Default)]
struct ChunkState {
    process_id: Option<i64>,
    traces: FxHashMap<Option<u64>, Trace>,
    /// By the first column of the event, and the keys of its thread and its class.
    labels: FxHashMap<(Column, Option<u64>, Option<u64>), LabelsId>,
    budget: Budget,
}

/// The profile, as far as the recording has been read.
#[derive(Default)]
pub(super) struct Samples {
    stacks: Stacks,
    /// What each event of the stacks is, in sorted order.
    columns: Vec<Column>,
    /// The values of a row that adds nothing: 0 for a sum, and none for a maximum.
    no_cost: Vec<Option<i64>>,
    time_slices: u32,
    frames: Frames,
    /// Ids count up, so any labels with a higher one are new.
    newest_labels: LabelsId,
    /// When the first chunk began, in nanoseconds since 1970.
    start_time: Option<u64>,
    /// What the JVM was asked to run.
    command: Option<String>,
    /// The frame for cost that has no stack.
    unknown: Option<FrameId>,
    losses: Losses,
}

/// The counts behind the warnings.
#[derive(Default)]
struct Losses {
    events: u64,
    truncated: u64,
    cpu_time_samples: u64,
    lost_samples: u64,
    lost_bytes: u64,
    unread: BTreeMap<String, u64>,
}

impl Samples {
    pub(super) fn new(time_slices: u32) -> Self {
        Self { time_slices, ..Self::default() }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.losses.events == 0
    }

    pub(super) fn add_chunk(&mut self, chunk: &Chunk<'_>) -> Result<(), Error> {
        self.frames.start_chunk();
        self.start_time.get_or_insert(chunk.header.start_time);
        self.add_columns(chunk)?;
        let mut information = chunk.events(|name| (name == "jdk.JVMInformation").then_some(()));
        let information = information.next().map(|((), event)| event);
        let process_id = information.and_then(|event| event.field("pid")?.long());
        if let Some(arguments) = information.and_then(|event| event.field("javaArguments")?.text())
        {
            self.command.get_or_insert_with(|| format!("java {arguments}").trim_end().to_owned());
        }
        let mut state = ChunkState { process_id, ..ChunkState::default() };

        for (meaning, event) in chunk.events(meaning) {
            let losses = &mut self.losses;
            match meaning {
                Meaning::Cost(cost) => self.add(cost, &event, &mut state)?,
                Meaning::LostSamples => {
                    let lost = event.field("lostSamples").and_then(Value::number).unwrap_or(0);
                    losses.lost_samples = losses.lost_samples.saturating_add(lost.into());
                }
                Meaning::LostBytes => {
                    let lost = event.field("amount").and_then(Value::long).unwrap_or(0);
                    losses.lost_bytes = losses.lost_bytes.saturating_add(lost.unsigned_abs());
                }
                Meaning::Unread => {
                    *losses.unread.entry(event.type_name().to_owned()).or_default() += 1
                }
            }
        }
        Ok(())
    }

    /// Gives the stacks an event for each kind of cost in `chunk` that they lack. Every row holds a
    /// value for each event, so there are none for cost that the recording does not have.
    fn add_columns(&mut self, chunk: &Chunk<'_>) -> Result<(), Error> {
        let mut columns = BTreeSet::from_iter(self.columns.iter().copied());
        for (meaning, _) in chunk.events(meaning) {
            if let Meaning::Cost(cost) = meaning {
                columns.extend(cost.columns());
            }
        }
        if columns.len() == self.columns.len() {
            return Ok(());
        }
        let events = Vec::from_iter(columns.iter().map(|&column| match column {
            Column::AllocatedInTlabs if !columns.contains(&Column::Allocated) => {
                Column::Allocated.event()
            }
            column => column.event(),
        }));
        let no_cost = |event: &Event| (event.aggregate == Aggregate::Sum).then_some(0);
        self.no_cost = events.iter().map(no_cost).collect();
        self.stacks = with_events(&self.stacks, events, self.time_slices, |old| {
            let value = |(column, &no_cost)| match self.columns.binary_search(column) {
                Ok(index) => old[index],
                Err(_) => no_cost,
            };
            Ok(columns.iter().zip(&self.no_cost).map(value).collect())
        })?;
        self.columns = Vec::from_iter(columns);
        Ok(())
    }

    fn add(&mut self, cost: Cost, event: &Value<'_>, state: &mut ChunkState) -> Result<(), Error> {
        let mut values = self.no_cost.clone();
        let mut samples = 1;
        for &(column, amount) in cost.amounts {
            let value = match amount {
                Amount::One => Some(1),
                Amount::Samples(field) => {
                    let count = event.field(field).and_then(Value::number).unwrap_or(1);
                    samples = count.into();
                    Some(count.into())
                }
                Amount::Bytes(field) => event.field(field).and_then(Value::long),
                Amount::Time(field) => event.nanoseconds(field),
            };
            let index = self.columns.partition_point(|&known| known < column);
            values[index] = Some(value.unwrap_or(0).max(0));
        }
        let trace = self.trace(event, state)?;
        let labels = self.labels(cost, event, state)?;
        let since_start = |time: u64| time.saturating_sub(self.start_time.unwrap_or(0));
        let time = event.start_time().map(since_start);
        self.stacks.add_samples(trace.stack, labels, time, samples, &values)?;

        self.losses.events += 1;
        self.losses.truncated += u64::from(trace.is_truncated);
        self.losses.cpu_time_samples += u64::from(cost.columns().any(|it| it == Column::CpuTime));
        Ok(())
    }

    fn trace(&mut self, event: &Value<'_>, state: &mut ChunkState) -> Result<Trace, Error> {
        let stored = event.field("stackTrace");
        let key = stored.and_then(|trace| trace.key);
        if let Some(&known) = state.traces.get(&key) {
            return Ok(known);
        }
        state.budget.add_row(self.columns.len())?;
        let mut stack = self.frames.stack(stored, &mut self.stacks)?;
        if stack.is_empty() {
            stack.push(*self.unknown.insert(self.frames.unknown(&mut self.stacks)?));
        }
        let is_truncated = stored.and_then(|trace| trace.field("truncated")?.number()) == Some(1);
        let trace = Trace { stack: self.stacks.add_stack(&stack), is_truncated };
        state.traces.insert(key, trace);
        Ok(trace)
    }

    fn labels(
        &mut self,
        cost: Cost,
        event: &Value<'_>,
        state: &mut ChunkState,
    ) -> Result<LabelsId, Error> {
        let (column, _) = cost.amounts[0];
        let thread = event.field("sampledThread").or_else(|| event.field("eventThread"));
        let class = cost.class_field.and_then(|field| event.field(field));
        let key = (column, thread.and_then(|thread| thread.key), class.and_then(|class| class.key));
        if let Some(&known) = state.labels.get(&key) {
            return Ok(known);
        }

        let mut labels = Labels::default();
        labels.sampled = Some(column.event().name);
        if let Some(id) = state.process_id {
            labels = labels.with_process(Some(id), "java");
        }
        let mut text_length = 0;
        if let Some(thread) = thread {
            let (id, name) = thread_id_and_name(&thread);
            text_length += name.len();
            labels = labels.with_thread(id, name);
        }
        if let Some(name) = class.and_then(|class| class.field("name")?.text()) {
            text_length += name.len();
            labels = labels.with_pair(CLASS_LABEL, names::class(&name));
        }
        // A server may have a million virtual threads, which all get the same labels.
        let id = self.stacks.add_labels(labels);
        if id.index() > self.newest_labels.index() {
            self.newest_labels = id;
            state.budget.add_item(text_length)?;
        }
        state.labels.insert(key, id);
        Ok(id)
    }

    pub(super) fn finish(self, damage: Option<Warning>) -> Result<Import, Error> {
        if self.is_empty() {
            let advice = "record with settings=profile while Java code runs, allocates or waits";
            return Err(Error::NoSamples { advice });
        }
        let without_stack = self.cost_without_stack()?;
        let warnings = damage.into_iter().chain(without_stack).chain(self.losses.warnings());
        let mut stacks = self.stacks;
        stacks.command = self.command;
        names::separate_overloads(&mut stacks);
        Ok(Import { stacks, warnings: warnings.collect() })
    }

    /// The JVM's own threads allocate a little and have no Java stack, so the number of such events
    /// says nothing. What matters is the greatest share that they have of any cost.
    fn cost_without_stack(&self) -> Result<Option<Warning>, Error> {
        let is_unknown = |stack: &[FrameId]| self.unknown.is_some_and(|unknown| stack == [unknown]);
        let Some((_, costs)) = self.stacks.iter().find(|(stack, _)| is_unknown(stack)) else {
            return Ok(None);
        };
        let events = self.stacks.events().iter().zip(costs).zip(self.stacks.totals()?);
        let warnings = events.filter_map(|((event, &cost), total)| {
            let cost = cost.filter(|&cost| cost > 0 && event.aggregate == Aggregate::Sum)?;
            let (cost, total) = (cost.unsigned_abs(), total?.unsigned_abs());
            Some(Warning::CostWithoutStack { event: event.name.clone(), cost, total })
        });
        let share = |warning: &Warning| warning.loss().map_or(0.0, |(_, share)| share);
        Ok(warnings.max_by(|left, right| share(left).total_cmp(&share(right))))
    }
}

/// The system's id of a thread, which a virtual thread lacks, and the name that Java gave it.
fn thread_id_and_name(thread: &Value<'_>) -> (Option<i64>, String) {
    let id = thread.field("osThreadId").and_then(Value::long).filter(|&id| id > 0);
    let name = |field| thread.field(field)?.text().filter(|name| !name.is_empty());
    let is_virtual = thread.field("virtual").and_then(Value::number) == Some(1);
    let unnamed = if is_virtual { "(virtual)" } else { "" };
    (id, name("javaName").or_else(|| name("osName")).unwrap_or(unnamed.into()).into_owned())
}

impl Losses {
    fn warnings(self) -> impl Iterator<Item = Warning> {
        let Self { events: total, truncated, lost_samples, lost_bytes, .. } = self;
        let taken = lost_samples.saturating_add(self.cpu_time_samples);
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
