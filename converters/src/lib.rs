//! Converts attributed stacks to and from the formats of other profilers and compilers.
//!
//! [`import`] reads any of them. Each format also has a module, whose `read` makes
//! [`Stacks`](stacks::Stacks) from that file alone and whose `write` takes them.
//!
//! ```
//! use inlinegrind_converters::{Options, import, pprof};
//!
//! let folded = "main;parse_[i];read 3\nmain 1\n";
//! let stacks = import(folded.as_bytes(), &Options::default())?.stacks;
//! assert_eq!(stacks.totals()?, [Some(4)]);
//!
//! let mut gzipped = Vec::new();
//! pprof::write(&stacks, &mut gzipped)?;
//! assert_eq!(import(&gzipped[..], &Options::default())?.stacks.totals()?, [Some(4)]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod compiler;
pub mod cpuprofile;
mod error;
pub mod flame_graph;
pub mod folded;
mod format;
mod import;
pub mod jfr;
mod limits;
mod outcome;
pub mod pprof;
mod recognise;
mod rewrite;
pub mod size;
pub mod source_map;
mod spelled;
pub mod v8_log;

pub use error::{Error, Warning};
pub use format::Format;
pub use import::{Options, Sum, import};
pub use outcome::Import;
pub use spelled::TooManyFrames;
