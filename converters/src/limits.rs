//! Bounds on input, far above what real profiles need.

use std::io::Read;

use stacks::{FrameId, StackId, Stacks};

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
}

impl Budget {
    /// The bytes of a function, a scope or a label, with its entries in the tables that hold it.
    const ITEM_SIZE: usize = 512;
    /// The bytes of a row or a stack, apart from its values and its frames.
    const ROW_SIZE: usize = 64;
    /// Each frame of a stack is copied by the formats that spell stacks out.
    const STACK_FRAME_SIZE: usize = 4 * size_of::<FrameId>();
    /// The bytes of a node of the tree, with what a profile makes of it.
    const NODE_SIZE: usize = 64;

    /// Accounts for a function, a scope or a label that owns this many bytes of text.
    pub(crate) fn add_item(&mut self, text_length: usize) -> Result<(), Error> {
        self.spend(Self::ITEM_SIZE + text_length)
    }

    /// Accounts for a new stack of `depth` functions, inlined ones included.
    pub(crate) fn add_stack(&mut self, depth: usize) -> Result<(), Error> {
        self.spend(Self::ROW_SIZE + depth * Self::STACK_FRAME_SIZE)
    }

    /// Adds a stack of these `frames` to `stacks`, and accounts for what their tree gains.
    pub(crate) fn add_to_tree(
        &mut self,
        frames: &[FrameId],
        stacks: &mut Stacks,
    ) -> Result<StackId, Error> {
        let known = stacks.tree().stack_count();
        let stack = stacks.add_stack(frames);
        self.spend((stacks.tree().stack_count() - known) * Self::NODE_SIZE)?;
        Ok(stack)
    }

    /// Accounts for a row that has a value for each of this many `events`.
    pub(crate) fn add_row(&mut self, events: usize) -> Result<(), Error> {
        // The calls that lead to a row get its values too.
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
