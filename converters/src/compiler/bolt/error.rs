//! Why a YAML profile cannot be read.

use symbols::probes::{self, MAX_INLINE_DEPTH};

/// Why a YAML profile cannot be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ImportError {
    /// It is not YAML, or has keys or nesting that no known schema has.
    #[error("not a BOLT profile in a known schema: {0}")]
    Schema(String),
    /// It is longer than the limit, which is in bytes.
    #[error("the BOLT profile is larger than the limit of {} MiB", .0 >> 20)]
    TooLarge(u64),
    /// It is of a later version.
    #[error("BOLT profile version {0} is unknown; only version 1 can be read")]
    Version(u32),
    /// It contradicts itself.
    #[error("function {function}: {cause}")]
    Inconsistent {
        /// BOLT's name for the function.
        function: String,
        /// What is wrong with it.
        cause: String,
    },
    /// It does not describe the binary that was given.
    #[error("the profile is from another build than {binary}: {difference}")]
    OtherBuild {
        /// The path of that binary.
        binary: String,
        /// What shows it.
        difference: String,
    },
    /// The binary's probes do not decode.
    #[error("cannot read the pseudo probes of {0}")]
    Probes(String, #[source] probes::Error),
    /// It has no counts at all.
    #[error("the profile has no counts; perf2bolt writes none to YAML without branch records")]
    NoCounts,
}

/// What can be wrong within one function.
#[derive(Debug, thiserror::Error)]
pub(super) enum Fault {
    #[error("its inline tree has no node {0} where one is referred to")]
    NoSuchNode(usize),
    #[error("pseudo_probe_desc has no entry {0}")]
    NoSuchDescriptor(usize),
    #[error("its inline tree nests deeper than the limit of {MAX_INLINE_DEPTH}")]
    TooDeep,
    #[error("its counts add up to more than 63 bits")]
    Overflow,
}

impl Fault {
    /// The error for this fault in the function that BOLT calls `name`.
    pub(super) fn within(self, name: &str) -> ImportError {
        ImportError::Inconsistent { function: name.to_owned(), cause: self.to_string() }
    }
}
