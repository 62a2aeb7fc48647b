//! Converts attributed stacks to and from the formats of other profilers and compilers.
//!
//! Each format is a module whose `read` makes [`Stacks`] and whose `write` takes them.
//!
//! ```
//! use inlinegrind_converters::{Format, folded, pprof};
//!
//! let text = "main;parse_[i];read 3\nmain 1\n";
//! assert_eq!(Format::recognise(text.as_bytes())?, Format::Folded);
//! let stacks = folded::read(text.as_bytes())?.stacks;
//! assert_eq!(stacks.totals()?, [Some(4)]);
//!
//! let mut gzipped = Vec::new();
//! pprof::write(&stacks, &mut gzipped)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod compiler;
pub mod cpuprofile;
mod error;
pub mod flame_graph;
pub mod folded;
mod format;
pub mod jfr;
mod limits;
pub mod pprof;
pub mod v8_log;

pub use error::{Error, Warning};
pub use format::Format;
use stacks::Stacks;

/// The event that counts samples, from which a call graph takes its call counts.
const SAMPLES: &str = "Samples";

/// What a reader made of a profile.
#[derive(Debug)]
#[non_exhaustive]
pub struct Import {
    /// The profile.
    pub stacks: Stacks,
    /// What was skipped, lost or left unresolved.
    pub warnings: Vec<Warning>,
}
