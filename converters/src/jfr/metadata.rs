//! The metadata event, in which a chunk describes the layout of all its other values.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::bytes::{Bytes, Damage, Result, Text};

/// How deeply values may hold other values. The JDK's go three deep.
const MAX_NESTING: usize = 32;

/// The JDK's metadata takes about 100 KiB.
const MAX_METADATA_SIZE: usize = 16 << 20;

pub(super) type TypeId = u64;

/// What a span of time is counted in.
#[derive(Clone, Copy, Debug)]
pub(super) enum TimeUnit {
    /// The ticks of the chunk's clock.
    Ticks,
    /// Steps of this many nanoseconds.
    Nanoseconds(i64),
}

impl TimeUnit {
    /// The unit that the value of a `Timespan` annotation names.
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "TICKS" => Self::Ticks,
            "NANOSECONDS" => Self::Nanoseconds(1),
            "MICROSECONDS" => Self::Nanoseconds(1_000),
            "MILLISECONDS" => Self::Nanoseconds(1_000_000),
            "SECONDS" => Self::Nanoseconds(1_000_000_000),
            _ => return None,
        })
    }
}

/// The types of one chunk.
pub(super) struct Types(FxHashMap<TypeId, Type>);

pub(super) struct Type {
    pub(super) name: String,
    pub(super) fields: Vec<Field>,
    encoding: Encoding,
}

pub(super) struct Field {
    pub(super) name: String,
    pub(super) of: TypeId,
    /// The field holds a key in the constant pool of its type, not the value.
    pub(super) is_pooled: bool,
    is_array: bool,
    /// The unit, if the field is a span of time.
    pub(super) time_unit: Option<TimeUnit>,
}

#[derive(Clone, Copy)]
enum Encoding {
    Fixed(usize),
    Integer,
    Text,
    Fields,
}

impl Types {
    /// Reads the body of a metadata event: a table of strings, then a tree of elements.
    pub(super) fn read(mut bytes: Bytes<'_>) -> Result<Self> {
        if bytes.0.len() > MAX_METADATA_SIZE {
            return Err(Damage("the metadata exceeds the limit of 16 MiB"));
        }
        for _start_duration_and_id in 0..3 {
            bytes.integer()?;
        }
        let strings = read_strings(&mut bytes)?;
        let mut types = Vec::<(TypeId, Type)>::new();
        // Elements come in document order, so a field belongs to the class read last, and an
        // annotation to the field read last.
        let mut unread = 1_usize;
        while unread > 0 {
            let element = Element::read(&mut bytes, &strings)?;
            unread = (unread - 1).saturating_add(bytes.count()?);
            match (element.name, types.last_mut()) {
                ("class", _) => types.push((element.id("id")?, Type::named(element.get("name")))),
                ("field", Some((_, class))) => class.fields.push(Field {
                    name: element.get("name").to_owned(),
                    of: element.id("class")?,
                    is_pooled: element.get("constantPool") == "true",
                    is_array: element.get("dimension") == "1",
                    time_unit: None,
                }),
                ("annotation", Some((_, class))) => {
                    if let Some(field) = class.fields.last_mut() {
                        field.time_unit = field.time_unit.or(TimeUnit::named(element.get("value")));
                    }
                }
                _ => {}
            }
        }
        Ok(Self(types.into_iter().collect()))
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (TypeId, &Type)> {
        self.0.iter().map(|(&id, described)| (id, described))
    }

    pub(super) fn get(&self, id: TypeId) -> Result<&Type> {
        self.0.get(&id).ok_or(Damage("a value has a type that the metadata lacks"))
    }

    /// Moves past one value of a type.
    pub(super) fn skip(&self, id: TypeId, bytes: &mut Bytes<'_>) -> Result<()> {
        self.skip_nested(id, bytes, 0)
    }

    /// Moves past one field of a value.
    pub(super) fn skip_field(&self, field: &Field, bytes: &mut Bytes<'_>) -> Result<()> {
        self.skip_nested_field(field, bytes, 0)
    }

    fn skip_nested(&self, id: TypeId, bytes: &mut Bytes<'_>, depth: usize) -> Result<()> {
        let Type { fields, encoding, .. } = self.get(id)?;
        match *encoding {
            Encoding::Fixed(size) => bytes.take(size).map(drop),
            Encoding::Integer => bytes.integer().map(drop),
            Encoding::Text => bytes.text().map(drop),
            // Since every value takes a byte, the time to skip one is bounded by the chunk's size.
            Encoding::Fields if fields.is_empty() => Err(Damage("a value has no fields")),
            Encoding::Fields if depth >= MAX_NESTING => {
                Err(Damage("values are nested beyond the limit of 32 levels"))
            }
            Encoding::Fields => {
                fields.iter().try_for_each(|field| self.skip_nested_field(field, bytes, depth + 1))
            }
        }
    }

    fn skip_nested_field(&self, field: &Field, bytes: &mut Bytes<'_>, depth: usize) -> Result<()> {
        let count = if field.is_array { bytes.count()? } else { 1 };
        (0..count).try_for_each(|_| match field.is_pooled {
            true => bytes.integer().map(drop),
            false => self.skip_nested(field.of, bytes, depth),
        })
    }
}

impl Type {
    fn named(name: &str) -> Self {
        let encoding = match name {
            "boolean" | "byte" => Encoding::Fixed(1),
            "float" => Encoding::Fixed(4),
            "double" => Encoding::Fixed(8),
            "char" | "short" | "int" | "long" => Encoding::Integer,
            "java.lang.String" => Encoding::Text,
            _ => Encoding::Fields,
        };
        Self { name: name.to_owned(), fields: Vec::new(), encoding }
    }
}

fn read_strings<'a>(bytes: &mut Bytes<'a>) -> Result<Vec<Cow<'a, str>>> {
    let strings = (0..bytes.count()?).map(|_| match bytes.text()? {
        Text::Here(text) => Ok(text),
        Text::Pooled(_) => Err(Damage("the metadata refers to a constant pool")),
    });
    strings.collect()
}

/// One element of the metadata tree, without its children.
struct Element<'s> {
    name: &'s str,
    attributes: Vec<(&'s str, &'s str)>,
}

impl<'s> Element<'s> {
    fn read(bytes: &mut Bytes<'_>, strings: &'s [Cow<'_, str>]) -> Result<Self> {
        let string = |bytes: &mut Bytes<'_>| {
            let found = usize::try_from(bytes.integer()?).ok().and_then(|i| strings.get(i));
            found.map(AsRef::as_ref).ok_or(Damage("the metadata refers to a missing string"))
        };
        let name = string(bytes)?;
        let attributes = (0..bytes.count()?).map(|_| Ok((string(bytes)?, string(bytes)?)));
        Ok(Self { name, attributes: attributes.collect::<Result<_>>()? })
    }

    fn get(&self, key: &str) -> &'s str {
        self.attributes.iter().find(|(name, _)| *name == key).map_or("", |(_, value)| value)
    }

    fn id(&self, key: &str) -> Result<TypeId> {
        self.get(key).parse().map_err(|_| Damage("a type in the metadata has no id"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_that_holds_itself_is_refused() {
        let mut endless = Type::named("Endless");
        endless.fields.push(Field {
            name: "next".into(),
            of: 7,
            is_pooled: false,
            is_array: false,
            time_unit: None,
        });
        let types = Types([(7, endless)].into_iter().collect());
        let Damage(cause) = types.skip(7, &mut Bytes(&[0; 100])).unwrap_err();
        assert_eq!(cause, "values are nested beyond the limit of 32 levels");
    }
}
