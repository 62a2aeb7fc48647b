//! Bytes that are either mapped from a file or held in memory.

use std::fs::File;
use std::io;
use std::ops::Deref;

use memmap2::Mmap;

#[derive(Debug)]
pub(crate) enum Bytes {
    /// The first `length` bytes of a file.
    Mapped {
        map: Mmap,
        length: usize,
    },
    Owned(Vec<u8>),
}

impl Bytes {
    /// Maps a whole regular file.
    pub(crate) fn map(file: &File) -> io::Result<Self> {
        #[allow(unsafe_code, reason = "debug files are large, and most of each is never read")]
        // SAFETY: the map is only read. Linkers and the cache replace a file rather than rewrite
        // it, so the bytes of an open one stay as they are.
        let map = unsafe { Mmap::map(file) }?;
        Ok(Self::Mapped { length: map.len(), map })
    }

    /// Keeps at most the first `kept` bytes.
    pub(crate) fn truncate(&mut self, kept: usize) {
        match self {
            Self::Mapped { length, .. } => *length = kept.min(*length),
            Self::Owned(bytes) => bytes.truncate(kept),
        }
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Mapped { map, length } => &map[..*length],
            Self::Owned(bytes) => bytes,
        }
    }
}
