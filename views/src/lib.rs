//! The cost of a function's lines, instructions and inlined calls, joined with sources and binaries.
//!
//! The views hold numbers and text but no layout. A missing source or binary never stops one: it
//! gives what the profile alone can tell, and [`Files`] has a warning that says what is missing.

mod asm;
pub mod diff;
mod files;
mod graph;
pub mod json;
mod layout;
mod lines;
mod metric;
mod rust_src;
mod tally;
mod tree;

pub use self::asm::{Body, Instruction, Step};
pub use self::files::{Files, SourcePaths};
pub use self::graph::Edge;
pub use self::lines::{FileLines, files_named};
pub use self::metric::{Metric, Notation, percent};
pub use self::tally::{Callee, Cost};
pub use self::tree::{InlineNode, InlineTree};
