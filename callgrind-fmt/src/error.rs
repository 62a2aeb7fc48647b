//! What can go wrong while building or combining profiles.

use crate::{EventError, Name, Overflow};

/// Why a profile could not be built or combined with another.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A sum left the range of 64 bits.
    #[error(transparent)]
    Overflow(#[from] Overflow),
    /// The events are not defined consistently.
    #[error(transparent)]
    Event(#[from] EventError),
    /// The stacks of one part are too many or too deep to work with.
    #[error("the stacks of one part hold more than the limit of 2^28 functions")]
    TooManyStacks,
    /// Valgrind's contexts would give too many stacks.
    #[error("the contexts of one part give more than the limit of 2^25 stacks")]
    TooManyContexts,
    /// A merge would show code size beside the cost of another build.
    #[error(
        "the sizes are those of {measured}, which is not known to be the build that ran as {ran}; take the size of that one"
    )]
    SizeOfOtherBuild {
        /// The path of the binary whose size was taken.
        measured: Name,
        /// The path of the one that ran.
        ran: Name,
    },
    /// An operation would give a profile with nothing in it, for this reason.
    #[error("{0}")]
    NothingLeft(&'static str),
}
