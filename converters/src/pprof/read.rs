//! Reads pprof.

use std::borrow::Cow;
use std::io::Read;
use std::sync::Arc;

use callgrind_fmt::{Event, Events};
use prost::Message;
use rustc_hash::FxHashMap;
use stacks::{Frame, FrameId, Function, Location, Object, Scope, Stacks};

use super::{COUNT, PPROF_SAMPLES, proto};
use crate::limits::{check_depth, read_document};
use crate::{Error, Format, Import, SAMPLES, Warning};

/// Reads a profile that has been decompressed. Its default sample type becomes the first event.
pub fn read(reader: impl Read) -> Result<Import, Error> {
    let profile = proto::Profile::decode(read_document(reader)?.as_slice());
    let profile = profile
        .map_err(|error| Format::Pprof.invalid(format_args!("cut off or damaged ({error})")))?;
    if profile.samples.is_empty() {
        return Err(Error::NoSamples { advice: "profile a longer run" });
    }
    let tables = Tables::new(&profile)?;
    let columns = columns(&profile);
    let events = columns.iter().map(|&column| tables.event(&profile.sample_types[column]));
    let mut stacks =
        Stacks::new(Events::new(distinct(events.collect::<Result<_, _>>()?))?.to_vec());

    let mut frames = FxHashMap::default();
    for location in &profile.locations {
        frames.insert(location.id, stacks.add_frame(tables.frame(location)?));
    }
    let unknown = stacks.add_frame(Frame::new(None, None, Vec::new()));
    for sample in &profile.samples {
        if sample.values.len() != columns.len() {
            return Err(Format::Pprof.invalid("a sample does not have one value for each type"));
        }
        let stack = sample.locations.iter().rev().map(|&id| find(&frames, "location", id).copied());
        let mut stack: Vec<FrameId> = stack.collect::<Result<_, _>>()?;
        check_depth(stack.iter().map(|&frame| stacks.frame(frame).scopes().len()).sum())?;
        if stack.is_empty() {
            stack.push(unknown);
        }
        let values: Vec<_> = columns.iter().map(|&column| Some(sample.values[column])).collect();
        stacks.add(&stack, &values)?;
    }

    let count =
        profile.locations.iter().filter(|location| location.lines.is_empty()).count() as u64;
    let unnamed = Warning::Unsymbolised { count, total: profile.locations.len() as u64 };
    Ok(Import { stacks, warnings: (count > 0).then_some(unnamed).into_iter().collect() })
}

/// The indexes of the sample types, starting with the one that pprof shows.
fn columns(profile: &proto::Profile) -> Vec<usize> {
    let types = &profile.sample_types;
    let named = types.iter().position(|kind| kind.name == profile.default_sample_type);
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

fn find<'t, T>(table: &'t FxHashMap<u64, T>, kind: &str, id: u64) -> Result<&'t T, Error> {
    table.get(&id).ok_or_else(|| Format::Pprof.invalid(format_args!("there is no {kind} {id}")))
}

/// What locations refer to.
struct Tables<'p> {
    strings: Vec<Cow<'p, str>>,
    mappings: FxHashMap<u64, Arc<Object>>,
    functions: FxHashMap<u64, Arc<Function>>,
}

impl<'p> Tables<'p> {
    fn new(profile: &'p proto::Profile) -> Result<Self, Error> {
        let strings = profile.strings.iter().map(|bytes| String::from_utf8_lossy(bytes)).collect();
        let mut tables =
            Self { strings, mappings: FxHashMap::default(), functions: FxHashMap::default() };
        for mapping in &profile.mappings {
            let mut object = Object::new(tables.string(mapping.file)?);
            object.build_id = bytes_from_hex(tables.string(mapping.build_id)?);
            tables.mappings.insert(mapping.id, object.into());
        }
        for function in &profile.functions {
            tables.functions.insert(function.id, tables.function(function)?.into());
        }
        Ok(tables)
    }

    fn string(&self, index: u64) -> Result<&str, Error> {
        let string = usize::try_from(index).ok().and_then(|index| self.strings.get(index));
        string
            .map(AsRef::as_ref)
            .ok_or_else(|| Format::Pprof.invalid(format_args!("there is no string {index}")))
    }

    fn event(&self, kind: &proto::ValueType) -> Result<Event, Error> {
        Ok(match (self.string(kind.name)?, self.string(kind.unit)?) {
            (PPROF_SAMPLES, COUNT) => Event::new(SAMPLES),
            (name, COUNT | "") => Event::legalized(name),
            (name, unit) => {
                let mut event = Event::legalized(name);
                event.long_name = Some(format!("{name} ({unit})"));
                event
            }
        })
    }

    fn function(&self, stored: &proto::Function) -> Result<Function, Error> {
        let mut function = match (self.string(stored.name)?, self.string(stored.system_name)?) {
            ("", "") => Function::unknown(None),
            ("", symbol) => Function::from_symbol(symbol),
            (name, symbol) if symbol.is_empty() || symbol == name => Function::from_symbol(name),
            (name, symbol) => {
                let mut function = Function::new(name);
                function.linkage_name = Some(symbol.to_owned());
                function
            }
        };
        function.file =
            Some(self.string(stored.file)?).filter(|file| !file.is_empty()).map(Arc::from);
        function.line = stored.start_line.try_into().unwrap_or(0);
        Ok(function)
    }

    fn frame(&self, location: &proto::Location) -> Result<Frame, Error> {
        let scopes = location.lines.iter().rev().map(|line| {
            let function = find(&self.functions, "function", line.function)?.clone();
            let mut location = Location::new(None, line.line.try_into().unwrap_or(0));
            location.column = line.column.try_into().unwrap_or(0);
            Ok(Scope { function, location })
        });
        let scopes = scopes.collect::<Result<_, Error>>()?;
        let object = self.mappings.get(&location.mapping).filter(|object| !object.path.is_empty());
        Ok(Frame::new(
            object.cloned(),
            Some(location.address).filter(|&address| address != 0),
            scopes,
        ))
    }
}

fn bytes_from_hex(hex: &str) -> Option<Vec<u8>> {
    let bytes =
        (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(hex.get(at..at + 2)?, 16).ok());
    bytes.collect::<Option<Vec<u8>>>().filter(|bytes| !bytes.is_empty())
}
