//! Everything in a profile that its samples refer to.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use callgrind_fmt::{Caveat, Event, Events, Header};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use stacks::{Frame, Function, Location, Object, Scope};

use super::header::Period;
use super::proto::{self, tag};
use super::wire::{Fields, Value, decode};
use super::{COUNT, PPROF_SAMPLES};
use crate::limits::{Budget, check};
use crate::rewrite::SAMPLES;
use crate::{Error, Format};

/// The limit for the number of samples, and for that of strings.
const MAX_ENTRIES: usize = 1 << 23;
const MAX_MAPPINGS: usize = 1 << 16;
const MAX_COMMENTS: usize = 1 << 16;

/// The strings, types, mappings and functions of a profile.
#[derive(Default)]
pub(super) struct Tables<'p> {
    strings: Vec<Cow<'p, str>>,
    pub(super) sample_types: Vec<proto::ValueType>,
    /// By id. The first is the main binary.
    pub(super) mappings: IndexMap<u64, (proto::Mapping, Arc<Object>), FxBuildHasher>,
    functions: FxHashMap<u64, Arc<Function>>,
    pub(super) sample_count: usize,
    period_type: Option<proto::ValueType>,
    period: i64,
    /// Indexes among the strings.
    comments: BTreeSet<u64>,
    /// These three are indexes among the strings.
    pub(super) default_sample_type: u64,
    pub(super) drop_frames: u64,
    pub(super) keep_frames: u64,
}

/// The encoded messages of the profile's field with this tag.
pub(super) fn messages(profile: &[u8], wanted: u64) -> impl Iterator<Item = &[u8]> {
    // Damage has been reported by the time this is called.
    Fields(profile).flatten().filter_map(move |(tag, value)| match value {
        Value::Bytes(message) if tag == wanted => Some(message),
        _ => None,
    })
}

pub(super) fn find<'t, T>(
    table: &'t FxHashMap<u64, T>,
    kind: &str,
    id: u64,
) -> Result<&'t T, Error> {
    table.get(&id).ok_or_else(|| Format::Pprof.invalid(format_args!("there is no {kind} {id}")))
}

impl<'p> Tables<'p> {
    pub(super) fn read(profile: &'p [u8], budget: &mut Budget) -> Result<Self, Error> {
        let mut tables = Self::default();
        // The strings usually come last, so whatever refers to them needs a second pass.
        for field in Fields(profile) {
            match field? {
                (tag::SAMPLE_TYPE, Value::Bytes(message)) => {
                    tables.sample_types.push(decode(message, "a sample type")?);
                    check(tables.sample_types.len(), "the profile", Events::MAX, "sample types")?;
                }
                (tag::SAMPLE, Value::Bytes(_)) => {
                    tables.sample_count += 1;
                    check(tables.sample_count, "the profile", MAX_ENTRIES, "samples")?;
                }
                (tag::STRING, Value::Bytes(text)) => {
                    tables.strings.push(String::from_utf8_lossy(text));
                    check(tables.strings.len(), "the profile", MAX_ENTRIES, "strings")?;
                }
                (tag::PERIOD_TYPE, Value::Bytes(message)) => {
                    tables.period_type = Some(decode(message, "the period's type")?);
                }
                (tag::PERIOD, Value::Number(period)) => tables.period = period.cast_signed(),
                (tag::COMMENT, Value::Number(index)) => tables.add_comment(index)?,
                (tag::COMMENT, Value::Bytes(mut packed)) => {
                    while let Ok(index) = prost::decode_length_delimiter(&mut packed) {
                        tables.add_comment(index as u64)?;
                    }
                }
                (tag::DROP_FRAMES, Value::Number(index)) => tables.drop_frames = index,
                (tag::KEEP_FRAMES, Value::Number(index)) => tables.keep_frames = index,
                (tag::DEFAULT_SAMPLE_TYPE, Value::Number(index)) => {
                    tables.default_sample_type = index
                }
                _ => {}
            }
        }
        for message in messages(profile, tag::MAPPING) {
            let mapping: proto::Mapping = decode(message, "a mapping")?;
            let (path, build_id) = (tables.string(mapping.file)?, tables.string(mapping.build_id)?);
            budget.add_item(path.len() + build_id.len())?;
            let mut object = Object::new(path);
            object.build_id = hex::decode(build_id).ok().filter(|id| !id.is_empty());
            tables.mappings.insert(mapping.id, (mapping, object.into()));
            check(tables.mappings.len(), "the profile", MAX_MAPPINGS, "mappings")?;
        }
        for message in messages(profile, tag::FUNCTION) {
            let stored: proto::Function = decode(message, "a function")?;
            let function = tables.function(&stored, budget)?;
            tables.functions.insert(stored.id, function.into());
        }
        Ok(tables)
    }

    fn add_comment(&mut self, index: u64) -> Result<(), Error> {
        self.comments.insert(index);
        check(self.comments.len(), "the profile", MAX_COMMENTS, "comments")
    }

    /// The caveats that an earlier conversion left in the comments.
    pub(super) fn caveats(&self) -> impl Iterator<Item = Caveat> {
        let comments = self.comments.iter().filter_map(|&index| self.string(index).ok());
        comments.filter_map(|comment| Caveat::from_description(&comment.into()))
    }

    /// Whether an earlier conversion has said in the comments that this is a sum of runs.
    pub(super) fn has_runs(&self) -> bool {
        self.comments.iter().any(|&index| self.string(index).is_ok_and(|it| it == Header::RUNS))
    }

    pub(super) fn period(&self) -> Option<Period> {
        let kind = self.period_type.as_ref()?;
        let [name, unit] = [kind.name, kind.unit].map(|index| self.string(index).ok());
        let name = name.filter(|name| !name.is_empty())?;
        Some(Period { amount: self.period, name: name.into(), unit: unit?.into() })
    }

    pub(super) fn string(&self, index: u64) -> Result<&str, Error> {
        let string = usize::try_from(index).ok().and_then(|index| self.strings.get(index));
        let missing = || Format::Pprof.invalid(format_args!("there is no string {index}"));
        string.map(AsRef::as_ref).ok_or_else(missing)
    }

    /// The path of the profiled program, which is the file of the first mapping.
    pub(super) fn program(&self) -> Option<&str> {
        let (_, (_, object)) = self.mappings.first()?;
        Some(object.path.as_str()).filter(|path| !path.is_empty() && !path.starts_with('['))
    }

    pub(super) fn event(
        &self,
        kind: &proto::ValueType,
        budget: &mut Budget,
    ) -> Result<Event, Error> {
        let (name, unit) = (self.string(kind.name)?, self.string(kind.unit)?);
        budget.add_item(2 * name.len() + unit.len())?;
        Ok(match (name, unit) {
            (PPROF_SAMPLES, COUNT) => Event::new(SAMPLES),
            (name, COUNT | "") => Event::legalized(name),
            (name, unit) => {
                let mut event = Event::legalized(name);
                event.long_name = Some(format!("{name} ({unit})"));
                event
            }
        })
    }

    pub(super) fn frame(&self, location: &proto::Location) -> Result<Frame, Error> {
        let scopes = location.lines.iter().rev().map(|line| {
            let function = find(&self.functions, "function", line.function)?.clone();
            let location = Location::new(None, line.line.try_into().unwrap_or(0));
            Ok(Scope {
                function,
                location: location.at_column(line.column.try_into().unwrap_or(0)),
            })
        });
        let scopes = scopes.collect::<Result<_, Error>>()?;
        let object = self.mappings.get(&location.mapping).map(|(_, object)| object);
        let object = object.filter(|object| !object.path.is_empty());
        let address = Some(location.address).filter(|&address| address != 0);
        Ok(Frame::new(object.cloned(), address, scopes))
    }

    fn function(&self, stored: &proto::Function, budget: &mut Budget) -> Result<Function, Error> {
        let name = self.string(stored.name)?;
        let symbol = self.string(stored.system_name)?;
        let file = self.string(stored.file)?;
        budget.add_item(name.len() + symbol.len() + file.len())?;
        let function = match (name, symbol) {
            ("", "") => Function::unknown(None),
            ("", only) | (only, "") => Function::from_name(only),
            _ if name == symbol => Function::from_name(name),
            _ => {
                let mut function = Function::from_name(name);
                function.linkage_name = Some(symbol.to_owned());
                function
            }
        };
        let file = (!file.is_empty()).then(|| Arc::from(file));
        Ok(function.declared_at(file, stored.start_line.try_into().unwrap_or(0)))
    }
}
