//! Java Flight Recorder files, whose stacks say which methods were inlined and at which bytecode.

mod bytes;
mod chunk;
mod metadata;
mod names;
mod samples;

use std::io::Read;
use std::ops::Range;

use bytes::Damage;
use chunk::Chunk;
use samples::Samples;

use crate::{Error, Format, Import, Warning};

pub(crate) const MAGIC: &[u8] = b"FLR\0";
const HEADER_SIZE: u64 = 68;
/// The JVM starts a new chunk after 12 MiB, unless told otherwise.
const MAX_CHUNK_MIB: u64 = 1024;

/// Reads the execution samples of a recording. A damaged one gives those before the damage.
pub fn read(mut reader: impl Read) -> Result<Import, Error> {
    let mut samples = Samples::default();
    let mut bytes = Vec::new();
    let mut offset = 0;
    let damage = loop {
        bytes.clear();
        if reader.by_ref().take(HEADER_SIZE).read_to_end(&mut bytes)? == 0 {
            break None;
        }
        let size = match body_size(&bytes) {
            Ok(size) if size <= MAX_CHUNK_MIB << 20 => size,
            Ok(_) => {
                let what = format!("the chunk at offset {offset}");
                return Err(Error::Limit { what, limit: MAX_CHUNK_MIB, unit: "MiB" });
            }
            Err(damage) => break Some(damage),
        };
        bytes.clear();
        reader.by_ref().take(size).read_to_end(&mut bytes)?;
        let chunk = match Chunk::new(&bytes) {
            Ok(chunk) => chunk,
            Err(damage) => break Some(damage),
        };
        samples.add_chunk(&chunk)?;
        offset += HEADER_SIZE + chunk.readable_size() as u64;
        if (chunk.readable_size() as u64) < size {
            break Some(Damage("an event is not whole"));
        }
    };
    match damage {
        Some(Damage(cause)) if samples.is_empty() => {
            Err(Format::Jfr.invalid(format_args!("cut off or damaged at offset {offset}: {cause}")))
        }
        damage => samples.finish(damage.map(|Damage(cause)| Warning::CutOff { offset, cause })),
    }
}

/// Checks a chunk's header, and gives the size of what follows it.
fn body_size(header: &[u8]) -> bytes::Result<u64> {
    const COMPRESSED_INTEGERS: u64 = 1;
    if !header.starts_with(MAGIC) {
        return Err(Damage("no chunk starts here"));
    }
    let header: &[u8; HEADER_SIZE as usize] =
        header.try_into().map_err(|_| Damage("the header is not whole"))?;
    let number =
        |at: Range<usize>| header[at].iter().fold(0, |high, &byte| high << 8 | u64::from(byte));
    let (major_version, size, flags) = (number(4..6), number(8..16), number(64..68));
    if !matches!(major_version, 1 | 2) || flags & COMPRESSED_INTEGERS == 0 {
        return Err(Damage("this version of the format is not supported"));
    }
    size.checked_sub(HEADER_SIZE).ok_or(Damage("the chunk was never finished"))
}
