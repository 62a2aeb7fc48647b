//! The primitive encodings of a recording.

use std::borrow::Cow;

/// What is wrong with the bytes of a chunk.
#[derive(Clone, Copy, Debug)]
pub(super) struct Damage(pub(super) &'static str);

pub(super) type Result<T> = std::result::Result<T, Damage>;

const OVERRUN: Damage = Damage("a value runs past the end of its event");

/// A string as it is stored.
pub(super) enum Text<'a> {
    Here(Cow<'a, str>),
    /// A key in the pool of strings.
    Pooled(u64),
}

/// The unread rest of an event.
#[derive(Clone, Copy)]
pub(super) struct Bytes<'a>(pub(super) &'a [u8]);

impl<'a> Bytes<'a> {
    pub(super) fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        self.0.split_off(..length).ok_or(OVERRUN)
    }

    pub(super) fn byte(&mut self) -> Result<u8> {
        self.0.split_off_first().copied().ok_or(OVERRUN)
    }

    /// Reads an integer of any width: LEB128, except that a ninth byte holds eight bits.
    pub(super) fn integer(&mut self) -> Result<u64> {
        let mut value = 0;
        for shift in (0..56).step_by(7) {
            let byte = self.byte()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Ok(value | u64::from(self.byte()?) << 56)
    }

    /// Reads the number of items that follow, each of which takes at least a byte.
    pub(super) fn count(&mut self) -> Result<usize> {
        let count = usize::try_from(self.integer()?).ok();
        count.filter(|&count| count <= self.0.len()).ok_or(OVERRUN)
    }

    pub(super) fn text(&mut self) -> Result<Text<'a>> {
        const NULL: u8 = 0;
        const EMPTY: u8 = 1;
        const POOLED: u8 = 2;
        const UTF8: u8 = 3;
        const UTF16: u8 = 4;
        const LATIN1: u8 = 5;
        Ok(Text::Here(match self.byte()? {
            NULL | EMPTY => Cow::Borrowed(""),
            POOLED => return self.integer().map(Text::Pooled),
            UTF8 => String::from_utf8_lossy(self.counted()?),
            UTF16 => {
                let units = (0..self.count()?).map(|_| self.integer().map(|unit| unit as u16));
                String::from_utf16_lossy(&units.collect::<Result<Vec<_>>>()?).into()
            }
            LATIN1 => self.counted()?.iter().copied().map(char::from).collect(),
            _ => return Err(Damage("a string has an unknown encoding")),
        }))
    }

    fn counted(&mut self) -> Result<&'a [u8]> {
        let length = self.count()?;
        self.take(length)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ninth_byte_of_an_integer_is_whole() {
        assert_eq!(Bytes(&[0xac, 0x02]).integer().unwrap(), 300);
        assert_eq!(Bytes(&[0xff; 9]).integer().unwrap(), u64::MAX);
        assert!(Bytes(&[0xff; 8]).integer().is_err());
    }

    #[test]
    fn every_string_encoding_gives_the_same_text() {
        for encoded in [&[3, 2, 0xc3, 0xb6][..], &[4, 1, 0xf6, 0x01], &[5, 1, 0xf6]] {
            assert!(matches!(Bytes(encoded).text(), Ok(Text::Here(text)) if text == "ö"));
        }
    }

    #[test]
    fn a_count_cannot_exceed_the_bytes_left() {
        assert!(Bytes(&[0xff, 0xff, 0xff, 0x7f, 0]).count().is_err());
    }
}
