//! Reads pprof.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use callgrind_fmt::{Event, Events};
use rustc_hash::FxHashMap;
use stacks::{Frame, FrameId, LabelsId, StackId, Stacks};
use symbols::Finder;

use super::labels::{self, LabelValue};
use super::proto::{self, tag};
use super::prune::Pruner;
use super::symbolize::Mapped;
use super::tables::{Tables, find, messages};
use super::wire::decode;
use super::{header, sides};
use crate::limits::{Budget, check_depth, read_document};
use crate::{Error, Format, Import, Options, Warning};

/// Reads a profile that has been decompressed. Its default sample type becomes the first event.
///
/// The names that it lacks are taken from the binaries. [`Options::binary`] stands in for the file
/// of the first mapping.
pub fn read(reader: impl Read, options: &Options) -> Result<Import, Error> {
    let profile = &read_document(reader)?;
    let mut budget = Budget::default();
    let tables = Tables::read(profile, &mut budget)?;
    if tables.sample_count == 0 {
        return Err(Error::NoSamples { advice: "profile a longer run" });
    }
    let mut reader = Reader::new(&tables, budget)?;
    for message in messages(profile, tag::LOCATION) {
        reader.add_location(&decode(message, "a location")?)?;
    }
    let mut warnings = reader.symbolize(&options.finder, options.binary.as_deref());
    for message in messages(profile, tag::SAMPLE) {
        reader.add_sample(&decode(message, "a sample")?)?;
    }

    let mut stacks = reader.stacks;
    header::save_order(&mut stacks, &reader.columns);
    warnings.extend(sides::add(&mut stacks)?);
    if let Some(period) = tables.period() {
        period.save(&mut stacks);
    }
    stacks.caveats.extend(tables.caveats());
    stacks.descriptions.extend(tables.has_runs().then(|| callgrind_fmt::Header::RUNS.to_owned()));
    stacks.command = tables.program().map(str::to_owned);
    match Pruner::new(tables.string(tables.drop_frames)?, tables.string(tables.keep_frames)?) {
        Ok(Some(pruner)) => pruner.prune(&mut stacks)?,
        Ok(None) => {}
        Err(warning) => warnings.push(warning),
    }
    Ok(Import { stacks, warnings })
}

struct Reader<'p> {
    tables: &'p Tables<'p>,
    budget: Budget,
    stacks: Stacks,
    /// For each event, the index of its value in a sample.
    columns: Vec<usize>,
    /// By the id of their location.
    frames: FxHashMap<u64, FrameId>,
    /// The frame for samples that have no stack.
    unknown: Option<FrameId>,
    /// The frames with their addresses.
    mapped: BTreeMap<Batch, Vec<(FrameId, u64)>>,
    labels: FxHashMap<Vec<proto::Label>, LabelsId>,
}

/// What the frames have in common that are looked up in a binary together.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Batch {
    /// The index of their mapping, if they have one.
    mapping: Option<usize>,
    has_names: bool,
}

impl<'p> Reader<'p> {
    fn new(tables: &'p Tables<'p>, mut budget: Budget) -> Result<Self, Error> {
        let columns = columns(tables);
        let events =
            columns.iter().map(|&column| tables.event(&tables.sample_types[column], &mut budget));
        let events = Events::new(distinct(events.collect::<Result<_, _>>()?))?;
        Ok(Self {
            tables,
            budget,
            stacks: Stacks::new(events.to_vec()),
            columns,
            frames: FxHashMap::default(),
            unknown: None,
            mapped: BTreeMap::new(),
            labels: FxHashMap::default(),
        })
    }

    fn add_location(&mut self, location: &proto::Location) -> Result<(), Error> {
        for _scope in 0..location.lines.len().max(1) {
            self.budget.add_item(0)?;
        }
        let frame = self.tables.frame(location)?;
        if location.lines.is_empty() {
            self.budget.add_item(frame.scopes()[0].function.name.len())?;
        }
        let id = self.stacks.add_frame(frame);
        self.frames.insert(location.id, id);
        let mapping = self.tables.mappings.get_index_of(&location.mapping);
        let has_names = !location.lines.is_empty();
        self.mapped.entry(Batch { mapping, has_names }).or_default().push((id, location.address));
        Ok(())
    }

    fn symbolize(&mut self, finder: &Finder, main_binary: Option<&Path>) -> Vec<Warning> {
        let mut warnings = Vec::new();
        let mut without_binary = 0;
        for (Batch { mapping: index, has_names }, frames) in std::mem::take(&mut self.mapped) {
            let count = frames.len() as u64;
            let mapped = index.map(|index| {
                let (mapping, object) = &self.tables.mappings[index];
                Mapped { mapping, object, frames, binary: main_binary.filter(|_| index == 0) }
            });
            match (mapped.filter(Mapped::can_be_found), has_names) {
                (Some(mapped), true) => mapped.relocate(finder, &mut self.stacks),
                (Some(mapped), false) => {
                    warnings.extend(mapped.symbolize(finder, &mut self.stacks));
                }
                (None, true) => {}
                (None, false) => without_binary += count,
            }
        }
        let total = self.frames.len() as u64;
        warnings.extend(
            (without_binary > 0).then_some(Warning::Unsymbolised { count: without_binary, total }),
        );
        warnings
    }

    fn add_sample(&mut self, sample: &proto::Sample) -> Result<(), Error> {
        if sample.values.len() != self.columns.len() {
            return Err(Format::Pprof.invalid("a sample does not have one value for each type"));
        }
        let stack = self.stack(&sample.locations)?;
        let labels = self.labels(&sample.labels)?;
        let values: Vec<_> =
            self.columns.iter().map(|&column| Some(sample.values[column])).collect();
        let rows_before = self.stacks.rows().len();
        self.stacks.add_row(stack, labels, None, &values)?;
        if self.stacks.rows().len() > rows_before {
            self.budget.add_row(values.len())?;
        }
        Ok(())
    }

    fn stack(&mut self, locations: &[u64]) -> Result<StackId, Error> {
        let stack = locations.iter().rev().map(|&id| find(&self.frames, "location", id).copied());
        let mut stack: Vec<FrameId> = stack.collect::<Result<_, _>>()?;
        let depth = stack.iter().map(|&frame| self.stacks.frame(frame).scopes().len()).sum();
        check_depth(depth)?;
        if stack.is_empty() {
            let add_unknown = || self.stacks.add_frame(Frame::new(None, None, Vec::new()));
            stack.push(*self.unknown.get_or_insert_with(add_unknown));
        }
        let known = self.stacks.tree().stack_count();
        let id = self.budget.add_to_tree(&stack, &mut self.stacks)?;
        if id.index() >= known {
            self.budget.add_stack(depth)?;
        }
        Ok(id)
    }

    fn labels(&mut self, stored: &[proto::Label]) -> Result<LabelsId, Error> {
        if let Some(&known) = self.labels.get(stored) {
            return Ok(known);
        }
        let mut pairs = Vec::with_capacity(stored.len());
        for label in stored {
            let key = self.tables.string(label.key)?;
            let text = self.tables.string(label.text)?;
            let unit = self.tables.string(label.unit)?;
            // A thread's name is kept twice.
            self.budget.add_item(key.len() + 2 * text.len() + unit.len())?;
            let is_number = text.is_empty() && (label.number != 0 || !unit.is_empty());
            let value = if is_number {
                LabelValue::Number(label.number, unit)
            } else {
                LabelValue::Text(text)
            };
            // pprof too takes a label without any value to be absent.
            if value != LabelValue::Text("") {
                pairs.push((key, value));
            }
        }
        let id = self.stacks.add_labels(labels::from_pprof(&pairs));
        self.labels.insert(stored.to_vec(), id);
        Ok(id)
    }
}

/// The indexes of the sample types, starting with the one that pprof shows.
fn columns(tables: &Tables<'_>) -> Vec<usize> {
    let types = &tables.sample_types;
    let named = types.iter().position(|kind| kind.name == tables.default_sample_type);
    let first = named.or(types.len().checked_sub(1));
    first.into_iter().chain((0..types.len()).filter(|&column| Some(column) != first)).collect()
}

/// Numbers the events whose names repeat, as when two types differ only in their unit.
fn distinct(mut events: Vec<Event>) -> Vec<Event> {
    let mut uses = FxHashMap::<String, usize>::default();
    for event in &mut events {
        let count = uses.entry(event.name.clone()).or_default();
        *count += 1;
        if *count > 1 {
            event.name = format!("{}_{count}", event.name);
        }
    }
    events
}
