//! Writes pprof.

use std::io::Write;

use callgrind_fmt::{Aggregate, Event};
use flate2::Compression;
use flate2::write::GzEncoder;
use indexmap::IndexSet;
use prost::Message;
use rustc_hash::FxBuildHasher;
use stacks::{Frame, FrameId, Function, Object, Scope, Stacks};

use super::{COUNT, PPROF_SAMPLES, proto};
use crate::{Error, SAMPLES, Warning};

/// Writes a gzipped profile with a sample type for each event whose values add up. The first is
/// the one that pprof shows.
pub fn write(stacks: &Stacks, out: impl Write) -> Result<Vec<Warning>, Error> {
    let events = stacks.events();
    let (columns, left_out): (Vec<usize>, Vec<usize>) =
        (0..events.len()).partition(|&column| events[column].aggregate == Aggregate::Sum);

    let mut tables = Tables::default();
    tables.strings.add("");
    let sample_types: Vec<_> =
        columns.iter().map(|&column| tables.sample_type(&events[column])).collect();
    let mut used = Table::<FrameId>::default();
    let samples = stacks.iter().map(|(stack, values)| proto::Sample {
        locations: stack.iter().rev().map(|&frame| used.id(frame)).collect(),
        values: columns.iter().map(|&column| values[column].unwrap_or(0)).collect(),
    });
    let samples = samples.collect();
    let locations =
        used.iter().map(|(id, frame)| tables.location(id, stacks.frame(frame))).collect();
    let profile = proto::Profile {
        default_sample_type: sample_types.first().map_or(0, |first| first.name),
        sample_types,
        samples,
        locations,
        ..tables.finish()
    };

    let mut gzip = GzEncoder::new(out, Compression::default());
    gzip.write_all(&profile.encode_to_vec())?;
    gzip.finish()?;
    Ok(left_out
        .into_iter()
        .map(|column| Warning::EventLeftOut(events[column].name.clone()))
        .collect())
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
        let (name, unit) = match with_unit.filter(|(name, _)| Event::legal_name(name) == event.name)
        {
            Some(name_and_unit) => name_and_unit,
            None if event.name == SAMPLES => (PPROF_SAMPLES, COUNT),
            None if is_clock(&event.name) => (event.name.as_str(), "nanoseconds"),
            None => (event.name.as_str(), COUNT),
        };
        proto::ValueType { name: self.strings.add(name), unit: self.strings.add(unit) }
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

/// Whether perf counts this event in nanoseconds.
fn is_clock(event: &str) -> bool {
    event.starts_with("cpu_clock") || event.starts_with("task_clock")
}

/// Addresses are the object's own, so its mapping is the identity. The flags keep pprof from
/// looking the names up again.
fn mapping(id: u64, object: &Object, strings: &mut Strings) -> proto::Mapping {
    let build_id: String =
        object.build_id.iter().flatten().map(|byte| format!("{byte:02x}")).collect();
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
