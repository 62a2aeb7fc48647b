//! Lets serde read the part of YAML that BOLT writes: maps, lists, strings and whole numbers.

use std::fmt::Display;

use saphyr_parser::{Event, Parser, StrInput};
use serde::de::{self, DeserializeOwned, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde::forward_to_deserialize_any;

/// How deeply a value that is skipped may nest. BOLT's profiles have seven levels.
const MAX_DEPTH: usize = 32;

/// What is wrong with a document.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(super) struct Error(String);

impl de::Error for Error {
    fn custom<T: Display>(message: T) -> Self {
        Self(message.to_string())
    }
}

/// Reads `text`, which must hold one document of at most `max_maps` maps. An error says on which
/// line it was found.
pub(super) fn from_str<T: DeserializeOwned>(text: &str, max_maps: usize) -> Result<T, Error> {
    let parser = Parser::new_from_str(text);
    let mut reader = Reader { parser, peeked: None, line: 1, depth: 0, maps: 0, max_maps };
    let value = T::deserialize(&mut reader).and_then(|value| match reader.next()? {
        Event::StreamEnd => Ok(value),
        _ => Err(Error("there is more than one document".to_owned())),
    });
    value.map_err(|Error(cause)| Error(format!("{cause} at line {}", reader.line)))
}

struct Reader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    peeked: Option<Event<'a>>,
    /// The line of the latest event.
    line: usize,
    depth: usize,
    maps: usize,
    max_maps: usize,
}

impl<'a> Reader<'a> {
    /// The next event that is part of a value, or else the end of the stream.
    fn next(&mut self) -> Result<Event<'a>, Error> {
        if let Some(event) = self.peeked.take() {
            return Ok(event);
        }
        loop {
            match self.parser.next_event() {
                Some(Ok((
                    Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd,
                    _,
                ))) => {}
                Some(Ok((event, span))) => {
                    self.line = span.start.line();
                    return Ok(event);
                }
                Some(Err(error)) => {
                    self.line = error.marker().line();
                    return Err(Error(error.info().to_owned()));
                }
                None => return Ok(Event::StreamEnd),
            }
        }
    }

    /// Reads the next key or item of a map or list, or else its end.
    fn member<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<Option<S::Value>, Error> {
        match self.next()? {
            Event::MappingEnd | Event::SequenceEnd => Ok(None),
            event => {
                self.peeked = Some(event);
                seed.deserialize(self).map(Some)
            }
        }
    }
}

impl<'a> de::Deserializer<'a> for &mut Reader<'a> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        self.depth += 1;
        let value = match self.next()? {
            _ if self.depth > MAX_DEPTH => {
                Err(Error(format!("it nests deeper than the limit of {MAX_DEPTH}")))
            }
            Event::MappingStart(..) if self.maps == self.max_maps => {
                Err(Error(format!("it has more than the limit of {} maps", self.max_maps)))
            }
            Event::MappingStart(..) => {
                self.maps += 1;
                visitor.visit_map(&mut *self)
            }
            Event::SequenceStart(..) => visitor.visit_seq(&mut *self),
            Event::Scalar(text, ..) => match parse_number(&text) {
                Some(number) => visitor.visit_u64(number),
                None => visitor.visit_str(&text),
            },
            Event::Alias(_) => Err(Error("it has an alias, which BOLT never writes".to_owned())),
            _ => Err(Error("it ends where a value should be".to_owned())),
        };
        self.depth -= 1;
        value
    }

    /// A name or a build id is a string even if it has only digits.
    fn deserialize_string<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.next()? {
            Event::Scalar(text, ..) => visitor.visit_str(&text),
            _ => Err(Error("expected a string".to_owned())),
        }
    }

    /// serde also reads a struct from a list of its fields, which BOLT's schemas do not allow.
    fn deserialize_struct<V: Visitor<'a>>(
        self,
        _name: &str,
        _fields: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let event = self.next()?;
        if matches!(event, Event::SequenceStart(..)) {
            return Err(Error("expected a map, not a list".to_owned()));
        }
        self.peeked = Some(event);
        self.deserialize_any(visitor)
    }

    /// BOLT leaves out a key that has no value.
    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_some(self)
    }

    /// serde would take a key that is a number for the index of a field.
    fn deserialize_identifier<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_string(visitor)
    }

    forward_to_deserialize_any! {
        <W: Visitor<'a>>
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str bytes byte_buf unit unit_struct
        newtype_struct seq tuple tuple_struct map enum ignored_any
    }
}

impl<'a> MapAccess<'a> for Reader<'a> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'a>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        self.member(seed)
    }

    fn next_value_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(self)
    }
}

impl<'a> SeqAccess<'a> for Reader<'a> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'a>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        self.member(seed)
    }
}

fn parse_number(text: &str) -> Option<u64> {
    if text.starts_with("0x") { inlinegrind_text::parse_hex(text) } else { text.parse().ok() }
}
