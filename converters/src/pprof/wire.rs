//! Walks the fields of a profile without decoding them, so that they can be taken one at a time.

use prost::Message;

use crate::limits::check;
use crate::{Error, Format};

/// The limit for one sample, location or function. It leaves room for the deepest stack.
const MAX_MESSAGE_SIZE: usize = 1 << 20;

/// The value of a field, by its wire type.
#[derive(Clone, Copy)]
pub(super) enum Value<'a> {
    Number(u64),
    /// A string, a message or a packed list.
    Bytes(&'a [u8]),
    /// A number of a fixed width, which no known field is.
    Fixed,
}

/// The fields of a message, each with its tag.
pub(super) struct Fields<'a>(pub(super) &'a [u8]);

impl<'a> Iterator for Fields<'a> {
    type Item = Result<(u64, Value<'a>), Error>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.0.is_empty() {
            return None;
        }
        Some(self.field().ok_or_else(|| {
            self.0 = &[];
            Format::Pprof.invalid("it is cut off or damaged")
        }))
    }
}

impl<'a> Fields<'a> {
    fn field(&mut self) -> Option<(u64, Value<'a>)> {
        let key = self.varint()?;
        let value = match key & 7 {
            0 => Value::Number(self.varint()?),
            1 => self.0.split_off(..8).map(|_| Value::Fixed)?,
            2 => {
                let length = usize::try_from(self.varint()?).ok()?;
                Value::Bytes(self.0.split_off(..length)?)
            }
            5 => self.0.split_off(..4).map(|_| Value::Fixed)?,
            _ => return None,
        };
        Some((key >> 3, value))
    }

    fn varint(&mut self) -> Option<u64> {
        prost::encoding::decode_varint(&mut self.0).ok()
    }
}

/// Decodes one message, which errors call `what`.
pub(super) fn decode<M: Message + Default>(bytes: &[u8], what: &str) -> Result<M, Error> {
    check(bytes.len(), what, MAX_MESSAGE_SIZE, "bytes")?;
    M::decode(bytes)
        .map_err(|error| Format::Pprof.invalid(format_args!("{what} is damaged ({error})")))
}
