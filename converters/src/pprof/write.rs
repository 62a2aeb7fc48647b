//! Writes pprof.

use std::cmp::Reverse;
use std::io::Write;

use callgrind_fmt::{Aggregate, Event, Overflow, Unit};
use flate2::Compression;
use flate2::write::GzEncoder;
use indexmap::{IndexMap, IndexSet};
use prost::Message;
use rustc_hash::{FxBuildHasher, FxHashMap};
use stacks::{Frame, FrameId, Function, Labels, Object, Scope, Stacks};

use super::header::{self, Period};
use super::labels::{self, LabelValue};
use super::{COUNT, PPROF_SAMPLES, proto, sides};
use crate::rewrite::SAMPLES;
use crate::spelled::spell_out;
use crate::{Error, Warning};

/// Writes a gzipped profile with a sample type for each event whose values add up. The first that
/// has any cost is the one that pprof shows.
///
/// Processes and threads become the labels `process`, `pid`, `thread` and `tid`. Time is not kept.
pub fn write(stacks: &Stacks, out: impl Write) -> Result<Vec<Warning>, Error> {
    let events = stacks.events();
    let totals = stacks.totals()?;
    let (mut columns, left_out): (Vec<usize>, Vec<usize>) = (0..events.len())
        .filter(|&column| !sides::is_side(events, &totals, &events[column]))
        .partition(|&column| events[column].aggregate == Aggregate::Sum);
    let shown = Event::default_index(columns.iter().map(|&column| totals[column]));
    let shown = columns.get(shown).copied();
    header::restore_order(stacks, &mut columns);

    let mut tables = Tables::default();
    tables.strings.add("");
    let sample_types: Vec<_> =
        columns.iter().map(|&column| tables.sample_type(&events[column])).collect();
    // pprof takes the first mapping for the program.
    if let Some(program) = shown.and_then(|column| program(stacks, column)) {
        tables.objects.id(program);
    }
    let mut used_frames = Table::<FrameId>::default();
    let samples = tables.samples(stacks, &columns, &mut used_frames)?;
    let locations =
        used_frames.iter().map(|(id, frame)| tables.location(id, stacks.frame(frame))).collect();
    let period = Period::of(stacks);
    let profile = proto::Profile {
        default_sample_type: shown.map_or(0, |column| tables.sample_type(&events[column]).name),
        period: period.as_ref().map_or(0, |period| period.amount),
        period_type: period.map(|Period { name, unit, .. }| tables.value_type(&name, &unit)),
        comments: header::comments(stacks).iter().map(|text| tables.strings.add(text)).collect(),
        sample_types,
        samples,
        locations,
        ..tables.finish()
    };

    let mut gzip = GzEncoder::new(out, Compression::default());
    gzip.write_all(&profile.encode_to_vec())?;
    gzip.finish()?;
    let warning = |column: usize| Warning::EventLeftOut(events[column].name.clone());
    Ok(left_out.into_iter().map(warning).collect())
}

/// The kinds of object, from the most to the least likely to be the program.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum ObjectKind {
    Executable,
    Runtime,
    Library,
    /// The kernel and its modules, the vDSO, or anonymous memory.
    Other,
}

impl ObjectKind {
    fn of(object: &Object) -> Self {
        let has_extension =
            |extension| object.file_name().split('.').skip(1).any(|part| part == extension);
        let is_file = !object.path.starts_with('[') && !object.path.starts_with("//");
        if [Object::JVM, Object::V8].contains(&object.path.as_str()) {
            Self::Runtime
        } else if !is_file
            || has_extension("ko")
            || has_extension("map")
            || object.file_name().starts_with("vmlinux")
        {
            Self::Other
        } else if has_extension("so") {
            Self::Library
        } else {
            Self::Executable
        }
    }
}

/// The executable that the most of one event passes through or, if there is none, the next best.
fn program(stacks: &Stacks, column: usize) -> Option<&Object> {
    let add = |sum: &mut Option<u64>, cost| *sum = Some(sum.unwrap_or(0).saturating_add(cost));
    let mut cost_below = vec![None; stacks.tree().stack_count()];
    for row in stacks.rows() {
        let cost = row.values.get(column).unwrap_or(0).unsigned_abs();
        add(&mut cost_below[row.stack.id().index()], cost);
    }
    let mut cost_of_frame = vec![None; stacks.frames().len()];
    for (stack, parent, frame) in stacks.tree().stacks().rev() {
        if let Some(cost) = cost_below[stack.index()] {
            add(&mut cost_below[parent.index()], cost);
            add(&mut cost_of_frame[frame.index()], cost);
        }
    }
    let used = stacks.frames().iter().zip(cost_of_frame);
    let objects = used.filter_map(|(frame, cost)| Some((frame.object.as_deref()?, cost?)));
    let best =
        objects.min_by_key(|&(object, cost)| (ObjectKind::of(object), Reverse(cost), &object.path));
    best.map(|(object, _)| object)
}

/// Gives each distinct item an id, counting from 1.
struct Table<T>(IndexSet<T, FxBuildHasher>);

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self(IndexSet::default())
    }
}

impl<T: Copy + Eq + std::hash::Hash> Table<T> {
    fn id(&mut self, item: T) -> u64 {
        self.0.insert_full(item).0 as u64 + 1
    }

    fn iter(&self) -> impl Iterator<Item = (u64, T)> {
        (1..).zip(self.0.iter().copied())
    }
}

#[derive(Default)]
struct Strings(IndexSet<String, FxBuildHasher>);

impl Strings {
    fn add(&mut self, text: &str) -> u64 {
        self.0.get_index_of(text).unwrap_or_else(|| self.0.insert_full(text.to_owned()).0) as u64
    }
}

#[derive(Default)]
struct Tables<'s> {
    strings: Strings,
    objects: Table<&'s Object>,
    /// A line has no file of its own in pprof, so a function is listed once for each of its files.
    functions: Table<(&'s Function, &'s str)>,
}

impl<'s> Tables<'s> {
    fn sample_type(&mut self, event: &Event) -> proto::ValueType {
        let label = event.long_name.as_deref().unwrap_or(&event.name);
        let with_unit = label.strip_suffix(')').and_then(|label| label.split_once(" ("));
        let as_imported = with_unit.filter(|(name, _)| Event::legal_name(name) == event.name);
        let (name, unit) = match as_imported {
            Some(name_and_unit) => name_and_unit,
            None if event.name == SAMPLES => (PPROF_SAMPLES, COUNT),
            None => (event.name.as_str(), unit_name(event.unit())),
        };
        self.value_type(name, unit)
    }

    fn value_type(&mut self, name: &str, unit: &str) -> proto::ValueType {
        proto::ValueType { name: self.strings.add(name), unit: self.strings.add(unit) }
    }

    /// One sample for each stack and set of labels, with the slices of time added up.
    fn samples(
        &mut self,
        stacks: &Stacks,
        columns: &[usize],
        used_frames: &mut Table<FrameId>,
    ) -> Result<Vec<proto::Sample>, Error> {
        // Rows that differ only in which event was sampled get equal labels here.
        let mut label_sets = IndexSet::<Vec<proto::Label>, FxBuildHasher>::default();
        let mut set_indexes = FxHashMap::default();
        let mut samples = IndexMap::<_, proto::Sample, FxBuildHasher>::default();
        for row in stacks.rows() {
            let new_set = || label_sets.insert_full(self.labels(row.labels)).0;
            let set = *set_indexes.entry(row.labels_id).or_insert_with(new_set);
            let sample = samples.entry((row.stack.id(), set)).or_insert_with(|| proto::Sample {
                locations: Vec::new(),
                values: vec![0; columns.len()],
                labels: label_sets[set].clone(),
            });
            for (sum, &column) in sample.values.iter_mut().zip(columns) {
                *sum = sum.checked_add(row.values.get(column).unwrap_or(0)).ok_or(Overflow)?;
            }
        }
        let spelled = spell_out(stacks.tree(), samples.keys().map(|&(stack, _)| stack))?;
        for (sample, frames) in samples.values_mut().zip(spelled) {
            sample.locations.extend(frames.into_iter().rev().map(|frame| used_frames.id(frame)));
        }
        Ok(samples.into_values().collect())
    }

    fn labels(&mut self, labels: &Labels) -> Vec<proto::Label> {
        let stored = labels::to_pprof(labels).into_iter().map(|(key, value)| {
            let (text, number, unit) = match value {
                LabelValue::Text(text) => (text, 0, ""),
                LabelValue::Number(number, unit) => ("", number, unit),
            };
            let [key, text, unit] = [key, text, unit].map(|string| self.strings.add(string));
            proto::Label { key, text, number, unit }
        });
        stored.collect()
    }

    fn location(&mut self, id: u64, frame: &'s Frame) -> proto::Location {
        proto::Location {
            id,
            mapping: frame.object.as_deref().map_or(0, |object| self.objects.id(object)),
            address: frame.address.unwrap_or(0),
            lines: frame.scopes().iter().rev().map(|scope| self.line(scope)).collect(),
        }
    }

    fn line(&mut self, Scope { function, location }: &'s Scope) -> proto::Line {
        let file = location.file.as_deref().or(function.file.as_deref()).unwrap_or_default();
        proto::Line {
            function: self.functions.id((function, file)),
            line: location.line.into(),
            column: location.column.into(),
        }
    }

    /// The mappings, functions and strings.
    fn finish(self) -> proto::Profile {
        let Self { mut strings, objects, functions } = self;
        let mappings =
            objects.iter().map(|(id, object)| mapping(id, object, &mut strings)).collect();
        let functions = functions.iter().map(|(id, (function, file))| proto::Function {
            id,
            name: strings.add(&function.name),
            // Given a name equal to this one, pprof would cut templates and parameters out of it.
            system_name: strings.add(function.linkage_name.as_deref().unwrap_or_default()),
            file: strings.add(file),
            start_line: function.line.into(),
        });
        proto::Profile {
            mappings,
            functions: functions.collect(),
            strings: strings.0.into_iter().map(String::into_bytes).collect(),
            ..proto::Profile::default()
        }
    }
}

/// pprof's name for a unit. It shows one that it does not know as a count.
fn unit_name(unit: Unit) -> &'static str {
    match unit {
        Unit::Nanoseconds(1) => "nanoseconds",
        Unit::Nanoseconds(1_000) => "microseconds",
        Unit::Nanoseconds(1_000_000) => "milliseconds",
        Unit::Nanoseconds(1_000_000_000) => "seconds",
        Unit::Bytes(1) => "bytes",
        Unit::Bytes(1024) => "kilobytes",
        Unit::Fraction(1_000) => "thousandths",
        Unit::Fraction(1_000_000) => "millionths",
        Unit::Fraction(1_000_000_000) => "billionths",
        _ => COUNT,
    }
}

/// Addresses are the object's own, so its mapping is the identity. The flags keep pprof from
/// looking the names up again.
fn mapping(id: u64, object: &Object, strings: &mut Strings) -> proto::Mapping {
    // pprof would refuse the binary, in which it cannot find a checksum of our own.
    let build_id = object.build_id.as_deref().filter(|id| symbols::binary::is_gnu_build_id(id));
    let build_id = hex::encode(build_id.unwrap_or_default());
    proto::Mapping {
        id,
        start: 0,
        limit: u64::MAX,
        file_offset: 0,
        file: strings.add(&object.path),
        build_id: strings.add(&build_id),
        has_functions: true,
        has_files: true,
        has_lines: true,
        has_inline_frames: true,
    }
}
