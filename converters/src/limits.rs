//! Bounds on input, far above what real profiles need.

use std::io::Read;

use crate::Error;

/// The most functions in one stack, inlined ones included.
const MAX_STACK_DEPTH: usize = 1 << 16;

/// The size, once decompressed, of a profile that has to be held whole in memory.
const MAX_DOCUMENT_MIB: u64 = 256;

pub(crate) fn check_depth(depth: usize) -> Result<(), Error> {
    if depth > MAX_STACK_DEPTH {
        return Err(Error::Limit {
            what: "a stack".into(),
            limit: MAX_STACK_DEPTH as u64,
            unit: "frames",
        });
    }
    Ok(())
}

pub(crate) fn read_document(reader: impl Read) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    let limit = MAX_DOCUMENT_MIB << 20;
    if reader.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        return Err(Error::Limit {
            what: "the profile".into(),
            limit: MAX_DOCUMENT_MIB,
            unit: "MiB",
        });
    }
    Ok(bytes)
}
