//! One self-contained piece of a recording: its events and the constants that they refer to.
//!
//! Nothing is decoded until it is asked for, since most of a recording is of no use here.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::bytes::{Bytes, Damage, Result, Text};
use super::header::Header;
use super::metadata::{Field, TimeUnit, TypeId, Types};

const METADATA_EVENT: TypeId = 0;
const CONSTANTS_EVENT: TypeId = 1;

/// A chunk of the usual size has some tens of thousands.
const MAX_CONSTANTS: usize = 1 << 23;

pub(super) struct Chunk<'a> {
    pub(super) header: Header,
    /// The events, up to the end of the last whole one.
    events: &'a [u8],
    types: Types,
    constants: FxHashMap<(TypeId, u64), Bytes<'a>>,
}

impl<'a> Chunk<'a> {
    /// Indexes the bytes that follow a chunk's header.
    pub(super) fn new(header: Header, body: &'a [u8]) -> Result<Self> {
        let mut events = Events(body);
        // Each metadata event repeats what the earlier ones said.
        let metadata = events.by_ref().filter(|&(id, _)| id == METADATA_EVENT).last();
        let (_, metadata) = metadata.ok_or(Damage("the metadata is missing"))?;
        let mut chunk = Self {
            header,
            events: &body[..body.len() - events.0.len()],
            types: Types::read(metadata)?,
            constants: FxHashMap::default(),
        };
        for (_, pools) in Events(body).filter(|&(id, _)| id == CONSTANTS_EVENT) {
            chunk.index_constants(pools)?;
        }
        Ok(chunk)
    }

    /// The number of bytes that hold whole events.
    pub(super) fn readable_size(&self) -> usize {
        self.events.len()
    }

    /// Leaves out the events in the first `size` bytes, which an earlier copy of the chunk had.
    pub(super) fn skip(&mut self, size: usize) {
        self.events = self.events.get(size..).unwrap_or_default();
    }

    pub(super) fn type_name(&self, id: TypeId) -> Option<&str> {
        Some(&self.types.get(id).ok()?.name)
    }

    /// The events of the type with this name.
    pub(super) fn events_of(&self, name: &'static str) -> impl Iterator<Item = Value<'_>> {
        self.events(move |other| (other == name).then_some(())).map(|((), event)| event)
    }

    /// The events for whose type `classify` has an answer, each with that answer.
    pub(super) fn events<T: Copy>(
        &self,
        classify: impl Fn(&str) -> Option<T>,
    ) -> impl Iterator<Item = (T, Value<'_>)> {
        let classified = self.types.iter().filter_map(|(id, of)| Some((id, classify(&of.name)?)));
        let wanted: FxHashMap<TypeId, T> = classified.collect();
        Events(self.events).filter_map(move |(of, bytes)| {
            Some((*wanted.get(&of)?, Value { chunk: self, of, bytes, key: None }))
        })
    }

    fn index_constants(&mut self, mut bytes: Bytes<'a>) -> Result<()> {
        for _start_duration_and_link in 0..3 {
            bytes.integer()?;
        }
        let _purpose = bytes.byte()?;
        for _pool in 0..bytes.count()? {
            let of = bytes.integer()?;
            for _constant in 0..bytes.count()? {
                let key = bytes.integer()?;
                self.constants.insert((of, key), bytes);
                if self.constants.len() > MAX_CONSTANTS {
                    return Err(Damage("the chunk exceeds the limit of 8388608 constants"));
                }
                self.types.skip(of, &mut bytes)?;
            }
        }
        Ok(())
    }

    fn constant(&self, of: TypeId, key: u64) -> Option<Value<'_>> {
        let bytes = *self.constants.get(&(of, key))?;
        Some(Value { chunk: self, of, bytes, key: Some(key) })
    }
}

/// Splits bytes into events, and stops before the first that is not whole.
struct Events<'a>(&'a [u8]);

impl<'a> Iterator for Events<'a> {
    type Item = (TypeId, Bytes<'a>);

    fn next(&mut self) -> Option<Self::Item> {
        let size = usize::try_from(Bytes(self.0).integer().ok()?).ok()?;
        let (event, rest) = self.0.split_at_checked(size)?;
        let mut bytes = Bytes(event);
        let _size = bytes.integer().ok()?;
        let id = bytes.integer().ok()?;
        self.0 = rest;
        Some((id, bytes))
    }
}

/// An event, a constant or a part of one. Whatever is absent or unreadable is `None`.
#[derive(Clone, Copy)]
pub(super) struct Value<'a> {
    chunk: &'a Chunk<'a>,
    of: TypeId,
    bytes: Bytes<'a>,
    /// What identifies a constant among those of its type in the chunk.
    pub(super) key: Option<u64>,
}

impl<'a> Value<'a> {
    pub(super) fn field(&self, name: &str) -> Option<Self> {
        let (field, mut bytes) = self.seek(name)?;
        if field.is_pooled {
            return self.chunk.constant(field.of, bytes.integer().ok()?);
        }
        Some(Self { chunk: self.chunk, of: field.of, bytes, key: None })
    }

    /// The elements of a field that is an array. One that is not whole is `None`.
    pub(super) fn elements(
        &self,
        name: &str,
    ) -> Option<impl ExactSizeIterator<Item = Option<Self>> + use<'a>> {
        let (field, mut bytes) = self.seek(name)?;
        let chunk = self.chunk;
        Some((0..bytes.count().ok()?).map(move |_| {
            let element = Self { chunk, of: field.of, bytes, key: None };
            chunk.types.skip(field.of, &mut bytes).ok().map(|()| element)
        }))
    }

    pub(super) fn type_name(&self) -> &'a str {
        self.chunk.type_name(self.of).unwrap_or_default()
    }

    /// When an event began, in nanoseconds since 1970.
    pub(super) fn start_time(&self) -> Option<u64> {
        Some(self.chunk.header.time_at(self.field("startTime")?.long()?))
    }

    /// The span of time in a field, in nanoseconds.
    pub(super) fn nanoseconds(&self, name: &str) -> Option<i64> {
        let (field, mut bytes) = self.seek(name)?;
        let unit = field.time_unit.unwrap_or(TimeUnit::Ticks);
        Some(self.chunk.header.nanoseconds(bytes.integer().ok()? as i64, unit))
    }

    pub(super) fn long(mut self) -> Option<i64> {
        Some(self.bytes.integer().ok()? as i64)
    }

    pub(super) fn float(mut self) -> Option<f32> {
        Some(f32::from_be_bytes(self.bytes.take(4).ok()?.try_into().ok()?))
    }

    /// The [text](Self::text) of a field.
    pub(super) fn text_of(&self, name: &str) -> Option<Cow<'a, str>> {
        self.field(name)?.text()
    }

    /// A boolean, or an `int` that is not negative.
    pub(super) fn number(mut self) -> Option<u32> {
        u32::try_from(self.bytes.integer().ok()? as i32).ok()
    }

    /// A string, or the one that a symbol or an enumeration's value wraps.
    pub(super) fn text(&self) -> Option<Cow<'a, str>> {
        let wrapped = self.chunk.types.get(self.of).ok()?.fields.first();
        let mut string = wrapped.map_or(Some(*self), |field| self.field(&field.name))?;
        let text = match string.bytes.text().ok()? {
            Text::Pooled(key) => self.chunk.constant(string.of, key)?.bytes.text().ok()?,
            here => here,
        };
        match text {
            Text::Here(text) => Some(text),
            Text::Pooled(_) => None,
        }
    }

    fn seek(&self, name: &str) -> Option<(&'a Field, Bytes<'a>)> {
        let types = &self.chunk.types;
        let mut bytes = self.bytes;
        for field in &types.get(self.of).ok()?.fields {
            if field.name == name {
                return Some((field, bytes));
            }
            types.skip_field(field, &mut bytes).ok()?;
        }
        None
    }
}
