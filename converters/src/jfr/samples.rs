//! Charges the events of each chunk to their stacks, threads and times.

use std::collections::BTreeMap;

use callgrind_fmt::Aggregate;
use rustc_hash::FxHashMap;
use stacks::{Labels, LabelsId, StackId, Stacks};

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
    is_missing: bool,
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
pub(super) struct Samples {
    /// These have an event for every [`Column`], since it is not yet known which will be used.
    stacks: Stacks,
    is_used: [bool; Column::ALL.len()],
    /// The values of an event that adds nothing: 0 for a sum, and none for a maximum.
    no_cost: [Option<i64>; Column::ALL.len()],
    time_slices: u32,
    frames: Frames,
    /// Ids count up, so any labels with a higher one are new.
    newest_labels: LabelsId,
    /// When the first chunk began, in nanoseconds since 1970.
    start_time: Option<u64>,
    losses: Losses,
}

/// The counts behind the warnings.
#[derive(Default)]
struct Losses {
    events: u64,
    truncated: u64,
    without_stack: u64,
    cpu_time_samples: u64,
    lost_samples: u64,
    lost_bytes: u64,
    unread: BTreeMap<String, u64>,
}

impl Samples {
    pub(super) fn new(time_slices: u32) -> Result<Self, Error> {
        let events = Column::ALL.map(Column::event);
        let no_cost =
            events.each_ref().map(|event| (event.aggregate == Aggregate::Sum).then_some(0));
        let mut stacks = Stacks::new(events.into());
        stacks.set_time_slices(time_slices)?;
        Ok(Self {
            stacks,
            is_used: Default::default(),
            no_cost,
            time_slices,
            frames: Frames::default(),
            newest_labels: LabelsId::default(),
            start_time: None,
            losses: Losses::default(),
        })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.losses.events == 0
    }

    pub(super) fn add_chunk(&mut self, chunk: &Chunk<'_>) -> Result<(), Error> {
        self.frames.start_chunk();
        self.start_time.get_or_insert(chunk.header.start_time);
        let mut information = chunk.events(|name| (name == "jdk.JVMInformation").then_some(()));
        let process_id = information.find_map(|((), event)| event.field("pid")?.long());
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

    fn add(&mut self, cost: Cost, event: &Value<'_>, state: &mut ChunkState) -> Result<(), Error> {
        let mut values = self.no_cost;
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
            values[column as usize] = Some(value.unwrap_or(0).max(0));
            self.is_used[column as usize] = true;
        }
        let trace = self.trace(event, state)?;
        let labels = self.labels(cost, event, state)?;
        let since_start = |time: u64| time.saturating_sub(self.start_time.unwrap_or(0));
        let time = event.start_time().map(since_start);
        self.stacks.add_samples(trace.stack, labels, time, samples, &values)?;

        self.losses.events += 1;
        self.losses.truncated += u64::from(trace.is_truncated);
        self.losses.without_stack += u64::from(trace.is_missing);
        self.losses.cpu_time_samples +=
            u64::from(values[Column::CpuTimeSamples as usize] == Some(1));
        Ok(())
    }

    fn trace(&mut self, event: &Value<'_>, state: &mut ChunkState) -> Result<Trace, Error> {
        let stored = event.field("stackTrace");
        let key = stored.and_then(|trace| trace.key);
        if let Some(&known) = state.traces.get(&key) {
            return Ok(known);
        }
        state.budget.add_row(Column::ALL.len())?;
        let mut stack = self.frames.stack(stored, &mut self.stacks)?;
        let is_missing = stack.is_empty();
        if is_missing {
            stack.push(self.frames.unknown(&mut self.stacks)?);
        }
        let is_truncated = stored.and_then(|trace| trace.field("truncated")?.number()) == Some(1);
        let trace = Trace { stack: self.stacks.add_stack(&stack), is_missing, is_truncated };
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
        let is_used = |column: &Column| self.is_used[*column as usize];
        let columns: Vec<Column> = Column::ALL.into_iter().filter(is_used).collect();
        let events = columns.iter().map(|&column| match column {
            Column::AllocatedInTlabs if !is_used(&Column::Allocated) => Column::Allocated.event(),
            column => column.event(),
        });
        let mut stacks = with_events(&self.stacks, events.collect(), self.time_slices, |values| {
            Ok(columns.iter().map(|&column| values[column as usize]).collect())
        })?;
        names::separate_overloads(&mut stacks);
        Ok(Import { stacks, warnings: damage.into_iter().chain(self.losses.warnings()).collect() })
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
        let Self { events: total, truncated, without_stack, lost_samples, lost_bytes, .. } = self;
        let taken = lost_samples.saturating_add(self.cpu_time_samples);
        let warnings = [
            (truncated > 0).then_some(Warning::TruncatedStacks { count: truncated, total }),
            (without_stack > 0).then_some(Warning::WithoutStack { count: without_stack, total }),
            (lost_samples > 0)
                .then_some(Warning::LostSamples { count: lost_samples, total: taken }),
            (lost_bytes > 0).then_some(Warning::LostEvents { bytes: lost_bytes }),
            (!self.unread.is_empty()).then(|| Warning::UnreadEvents(Vec::from_iter(self.unread))),
        ];
        warnings.into_iter().flatten()
    }
}
