//! Java Flight Recorder files, whose stacks say which methods were inlined and at which bytecode.

mod bytes;
mod chunk;
mod events;
mod frames;
mod header;
mod metadata;
mod names;
mod run;
mod samples;
mod settings;
mod table;
mod threads;
mod unsampled;

use std::io::{ErrorKind, Read};

use bytes::Damage;
use chunk::Chunk;
pub(crate) use header::MAGIC;
use header::{HEADER_SIZE, Header};
pub(crate) use names::separate_overloads;
use rustc_hash::FxHashMap;
use samples::Samples;

use crate::{Error, Format, Import, Options, Warning};

/// The JVM starts a new chunk after 12 MiB and async-profiler after 100 MiB, unless told otherwise.
const MAX_CHUNK_MIB: u64 = 256;

/// Reads the samples, allocations and waits of a recording. A damaged one gives those before the
/// damage.
pub fn read(mut reader: impl Read, options: &Options) -> Result<Import, Error> {
    let mut samples = Samples::new(options.time_slices);
    let mut bytes = Vec::new();
    let mut offset = 0;
    // Each dump of a running recording repeats the chunks of the dumps before it.
    let mut sizes_read = FxHashMap::default();
    let damage = loop {
        let is_intact = read_up_to(&mut reader, HEADER_SIZE, &mut bytes)?;
        if bytes.is_empty() && is_intact {
            break None;
        }
        let header = match Header::parse(&bytes) {
            Ok(header) => header,
            Err(damage) => break Some(damage),
        };
        if header.body_size + HEADER_SIZE > MAX_CHUNK_MIB << 20 {
            let what = format!("the chunk at offset {offset}");
            return Err(Error::Limit { what, limit: MAX_CHUNK_MIB, unit: "MiB" });
        }
        read_up_to(&mut reader, header.body_size, &mut bytes)?;
        let mut chunk = match Chunk::new(header, &bytes) {
            Ok(chunk) => chunk,
            Err(damage) => break Some(damage),
        };
        let size = chunk.readable_size();
        let size_read = sizes_read.entry(header.identity()).or_insert(0);
        if size > *size_read {
            chunk.skip(std::mem::replace(size_read, size));
            samples.add_chunk(&chunk)?;
        }
        offset += HEADER_SIZE + size as u64;
        if (size as u64) < header.body_size {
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

/// Replaces `bytes` by the next `size` bytes, or by as many as there are. Returns `false` if a
/// compressed stream stops early.
fn read_up_to(reader: impl Read, size: u64, bytes: &mut Vec<u8>) -> Result<bool, Error> {
    bytes.clear();
    match reader.take(size).read_to_end(bytes) {
        Ok(_) => Ok(true),
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => Ok(false),
        Err(error) => Err(error.into()),
    }
}
