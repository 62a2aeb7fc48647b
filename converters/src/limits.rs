//! Bounds on input, far above what real profiles need.

use std::hash::BuildHasher;
use std::io::Read;

use rustc_hash::{FxBuildHasher, FxHashSet};
use stacks::FrameId;

use crate::Error;

/// The most functions in one stack, inlined ones included.
const MAX_STACK_DEPTH: usize = 1 << 16;

/// The size, once decompressed, of a profile that has to be held whole in memory.
const MAX_DOCUMENT_MIB: u64 = 256;

/// The size of the stacks, names and labels that such a profile may expand to.
const MAX_EXPANDED_MIB: u64 = 512;

/// Fails if there are more than `limit` of `unit` in `what`.
pub(crate) fn check(
    count: usize,
    what: &str,
    limit: usize,
    unit: &'static str,
) -> Result<(), Error> {
    if count > limit {
        return Err(Error::Limit { what: what.to_owned(), limit: limit as u64, unit });
    }
    Ok(())
}

pub(crate) fn check_depth(depth: usize) -> Result<(), Error> {
    check(depth, "a stack", MAX_STACK_DEPTH, "frames")
}

pub(crate) fn read_document(reader: impl Read) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    let limit = MAX_DOCUMENT_MIB << 20;
    if reader.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        let what = "the profile".to_owned();
        return Err(Error::Limit { what, limit: MAX_DOCUMENT_MIB, unit: "MiB" });
    }
    Ok(bytes)
}

/// Estimates the memory that a profile takes as it is expanded, and stops it at the limit.
///
/// The size of the file is no bound, since a few bytes can refer to a long name or a deep stack,
/// and can do so millions of times.
#[derive(Debug, Default)]
pub(crate) struct Budget {
    spent: u64,
    /// A hash of each outer part of each stack.
    prefixes: FxHashSet<u64>,
}

impl Budget {
    /// The bytes of a function, a scope or a label, with its entries in the tables that hold it.
    const ITEM_SIZE: usize = 512;
    /// The bytes of a row or a stack, apart from its values and its frames.
    const ROW_SIZE: usize = 64;
    /// Each frame of a stack is copied as the stacks are selected and written.
    const STACK_FRAME_SIZE: usize = 4 * size_of::<FrameId>();
    /// The bytes of a node in the prefix tree that writers build.
    const PREFIX_SIZE: usize = 64;

    /// Accounts for a function, a scope or a label that owns this many bytes of text.
    pub(crate) fn add_item(&mut self, text_length: usize) -> Result<(), Error> {
        self.spend(Self::ITEM_SIZE + text_length)
    }

    /// Accounts for a new stack of `depth` functions, inlined ones included.
    pub(crate) fn add_stack(&mut self, depth: usize) -> Result<(), Error> {
        self.spend(Self::ROW_SIZE + depth * Self::STACK_FRAME_SIZE)
    }

    /// Accounts for the frames of `stack`, outermost first, that no earlier stack leads to.
    pub(crate) fn add_prefixes(&mut self, stack: &[FrameId]) -> Result<(), Error> {
        let known = self.prefixes.len();
        // Starting from 0 would give every run of the first frame the same hash.
        let mut prefix = u64::MAX;
        for frame in stack {
            prefix = FxBuildHasher.hash_one((prefix, frame));
            self.prefixes.insert(prefix);
        }
        self.spend((self.prefixes.len() - known) * Self::PREFIX_SIZE)
    }

    /// Accounts for a row that has a value for each of this many `events`.
    pub(crate) fn add_row(&mut self, events: usize) -> Result<(), Error> {
        // A stack's totals are kept beside its rows.
        self.spend(Self::ROW_SIZE + 2 * events * size_of::<Option<i64>>())
    }

    fn spend(&mut self, bytes: usize) -> Result<(), Error> {
        self.spent += bytes as u64;
        if self.spent > MAX_EXPANDED_MIB << 20 {
            let what = "the profile, with its stacks and names written out,".to_owned();
            return Err(Error::Limit { what, limit: MAX_EXPANDED_MIB, unit: "MiB" });
        }
        Ok(())
    }
}
