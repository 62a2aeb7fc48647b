//! Reads integers and strings in the byte order of the recorded machine.

use std::path::PathBuf;

use bstr::ByteSlice;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Endian {
    Little,
    Big,
}

impl Endian {
    pub(crate) const NATIVE: Self =
        if cfg!(target_endian = "big") { Self::Big } else { Self::Little };
}

/// The bytes that are still to be read. Every read past their end gives `None`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cursor<'a> {
    pub(crate) rest: &'a [u8],
    pub(crate) endian: Endian,
}

macro_rules! read_integers {
    ($($type:ident),*) => {$(
        #[inline]
        pub(crate) fn $type(&mut self) -> Option<$type> {
            let (bytes, rest) = self.rest.split_first_chunk()?;
            self.rest = rest;
            Some(match self.endian {
                Endian::Little => $type::from_le_bytes(*bytes),
                Endian::Big => $type::from_be_bytes(*bytes),
            })
        }
    )*};
}

impl<'a> Cursor<'a> {
    pub(crate) fn new(bytes: &'a [u8], endian: Endian) -> Self {
        Self { rest: bytes, endian }
    }

    read_integers!(u8, u16, u32, u64, i32);

    /// A cursor `offset` bytes further on.
    #[inline]
    pub(crate) fn at(self, offset: u64) -> Option<Self> {
        Some(Self { rest: self.rest.get(usize::try_from(offset).ok()?..)?, ..self })
    }

    /// Splits off the next `length` bytes.
    #[inline]
    pub(crate) fn take(&mut self, length: u64) -> Option<Self> {
        let (taken, rest) = self.rest.split_at_checked(usize::try_from(length).ok()?)?;
        self.rest = rest;
        Some(Self { rest: taken, ..*self })
    }

    /// Splits off the next `count` 64-bit words.
    #[inline]
    pub(crate) fn take_words(&mut self, count: u64) -> Option<Self> {
        self.take(count.checked_mul(8)?)
    }

    /// All that is left, as 64-bit words.
    #[inline]
    pub(crate) fn words(mut self) -> impl Iterator<Item = u64> + Clone + use<'a> {
        std::iter::from_fn(move || self.u64())
    }

    /// Brings the bytes at `offsets` into the processor's cache. Reads that do not depend on each
    /// other wait for memory together, where those that follow would each wait in turn.
    #[inline]
    pub(crate) fn warm(self, offsets: impl IntoIterator<Item = u64>) {
        let bytes = offsets.into_iter().filter_map(|offset| self.at(offset)?.u8());
        std::hint::black_box(bytes.fold(0, |all, byte| all ^ byte));
    }

    /// The bytes up to a NUL, or to the end.
    pub(crate) fn c_string(&mut self) -> &'a [u8] {
        let (string, rest) = self.rest.split_once_str(b"\0").unwrap_or((self.rest, b""));
        self.rest = rest;
        string
    }

    /// A string that is padded with NULs to a stated length.
    pub(crate) fn sized_string(&mut self) -> Option<String> {
        let length = self.u32()?;
        Some(text(self.take(length.into())?.c_string()))
    }
}

pub(crate) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

pub(crate) fn path(bytes: &[u8]) -> PathBuf {
    bytes.to_path_lossy().into_owned()
}
