//! Hands out the bytes of a recording in blocks, which are given back to the system as soon as
//! no waiting record is in them.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufRead, Read};
use std::ops::Range;
use std::rc::Rc;

use memmap2::{Mmap, UncheckedAdvice};
use zstd::stream::raw::{Decoder, InBuffer, Operation, OutBuffer};

const MAPPED_BLOCK_SIZE: usize = 2 << 20;
const HUGE_PAGE_SIZE: usize = 2 << 20;
const READ_BLOCK_SIZE: usize = 256 << 10;

pub(crate) fn map(file: &File) -> io::Result<Rc<Mmap>> {
    // SAFETY: the bytes are only read, with their bounds checked. As with any mapped input, a file
    // that someone shortens meanwhile ends the process.
    #[allow(unsafe_code)]
    unsafe { Mmap::map(file) }.map(Rc::new)
}

/// How many bytes all living blocks hold.
#[derive(Default)]
pub(crate) struct Usage {
    pub(crate) mapped: Cell<usize>,
    pub(crate) heap: Cell<usize>,
}

pub(crate) enum Bytes {
    Mapped(Rc<Mmap>, Range<usize>),
    Heap(Vec<u8>),
}

/// Bytes that start with a record.
pub(crate) struct Block {
    bytes: Bytes,
    /// Where in the input they are, or the compressed record that they came from.
    origin: Origin,
    usage: Rc<Usage>,
}

#[derive(Clone, Copy)]
pub(crate) enum Origin {
    At(u64),
    CompressedAt(u64),
}

impl Block {
    pub(crate) fn new(bytes: Bytes, origin: Origin, usage: &Rc<Usage>) -> Rc<Self> {
        let block = Self { bytes, origin, usage: Rc::clone(usage) };
        block.counter().update(|held| held + block.bytes().len());
        Rc::new(block)
    }

    #[inline]
    pub(crate) fn bytes(&self) -> &[u8] {
        match &self.bytes {
            Bytes::Mapped(map, range) => &map[range.clone()],
            Bytes::Heap(bytes) => bytes,
        }
    }

    /// The offset in the input that a message should give for the byte at `position`.
    pub(crate) fn offset_of(&self, position: usize) -> u64 {
        match self.origin {
            Origin::At(offset) => offset + position as u64,
            Origin::CompressedAt(offset) => offset,
        }
    }

    /// Stops a mapped block from being resident, until it is next read.
    pub(crate) fn evict(&self) {
        if let Bytes::Mapped(map, range) = &self.bytes {
            // Reading one byte maps its neighbours too, up to a huge page of them. Those before this
            // block would stay for good, since the block that they belong to is usually gone.
            let start = range.start - range.start % HUGE_PAGE_SIZE;
            // SAFETY: the mapping is of a file and never written to, so the pages come back as
            // they were. If the advice fails they merely stay.
            #[allow(unsafe_code)]
            let _ = unsafe {
                map.unchecked_advise_range(UncheckedAdvice::DontNeed, start, range.end - start)
            };
        }
    }

    fn counter(&self) -> &Cell<usize> {
        match self.bytes {
            Bytes::Mapped(..) => &self.usage.mapped,
            Bytes::Heap(_) => &self.usage.heap,
        }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        self.counter().update(|held| held - self.bytes().len());
        self.evict();
    }
}

/// The part of an input that has not been handed out.
pub(crate) enum Supply<'a> {
    Mapped(Rc<Mmap>, Range<usize>),
    Stream(Box<dyn BufRead + 'a>),
}

impl Supply<'_> {
    /// The `unused` end of the last block and more, or `None` if there is no more.
    pub(crate) fn next(&mut self, unused: &[u8]) -> io::Result<Option<Bytes>> {
        match self {
            Self::Mapped(_, rest) if rest.start == rest.end => Ok(None),
            Self::Mapped(map, rest) => {
                let start = rest.start - unused.len();
                rest.start = rest.end.min(rest.start + MAPPED_BLOCK_SIZE);
                Ok(Some(Bytes::Mapped(Rc::clone(map), start..rest.start)))
            }
            Self::Stream(reader) => {
                // A live pipe is read as far as it has come. A record that is larger than that is read
                // in steps that double, so that it is not copied over and over.
                let available = match reader.fill_buf() {
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => READ_BLOCK_SIZE,
                    Err(error) => return allow_cut::<()>(Err(error)).map(|()| None),
                    Ok(buffer) => buffer.len(),
                };
                let wanted = available.min(READ_BLOCK_SIZE).max(unused.len());
                let mut bytes = Vec::with_capacity(unused.len() + wanted);
                bytes.extend_from_slice(unused);
                allow_cut(reader.take(wanted as u64).read_to_end(&mut bytes))?;
                Ok((bytes.len() > unused.len()).then_some(Bytes::Heap(bytes)))
            }
        }
    }
}

/// Takes a decompressor's complaint that its input is cut off as the end of the input.
pub(crate) fn allow_cut<T>(result: io::Result<T>) -> io::Result<()> {
    match result {
        Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => Err(error),
        _ => Ok(()),
    }
}

/// Undoes `perf record -z`, which cuts one zstd stream into records without regard to its content.
pub(crate) struct Inflater {
    decoder: Decoder<'static>,
    /// The start of a record whose end has not come yet.
    pub(crate) unused: Vec<u8>,
}

impl Inflater {
    pub(crate) fn new() -> io::Result<Self> {
        Ok(Self { decoder: Decoder::new()?, unused: Vec::new() })
    }

    /// The unused bytes and more from `input`, or `None` if it holds no more.
    pub(crate) fn next(&mut self, input: &mut InBuffer<'_>) -> io::Result<Option<Bytes>> {
        let kept = self.unused.len();
        let mut bytes = std::mem::take(&mut self.unused);
        bytes.reserve_exact(READ_BLOCK_SIZE);
        let mut output = OutBuffer::around_pos(&mut bytes, kept);
        loop {
            self.decoder.run(input, &mut output)?;
            if input.pos() == input.src.len() || output.pos() == output.capacity() {
                break;
            }
        }
        if bytes.len() == kept {
            self.unused = bytes;
            return Ok(None);
        }
        bytes.shrink_to_fit();
        Ok(Some(Bytes::Heap(bytes)))
    }
}
