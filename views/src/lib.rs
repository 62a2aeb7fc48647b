//! What rankings, listings, trees, DOT and JSON show of a profile.
//!
//! The views hold numbers and text but no layout. A missing source or binary never stops one: it
//! gives what the profile alone can tell, and [`Files`] has a warning that says what is missing.
//!
//! ```
//! use callgrind_fmt::{Grouping, Reader, Summary};
//! use inlinegrind_views::{Line, Notation, Ranking};
//!
//! let text = "events: cpu_clock\nfl=sum.c\nfn=main\n3 2000000\n4 657000000\n";
//! let (profile, _) = Reader::new().read(text.as_bytes())?;
//! let summary = Summary::new(&profile, Grouping::Function)?;
//! let ranking = Ranking::new(&profile, None, &[], Notation::Units)?;
//!
//! let hottest = &Line::ranked(&summary, &ranking)?[0];
//! assert_eq!((hottest.line, ranking.rank.text(&hottest.own).as_str()), (4, "657ms"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod archives;
mod asm;
mod dot;
mod files;
mod graph;
mod groups;
mod interrupts;
pub mod json;
mod layout;
mod lines;
mod metric;
mod own_code;
mod ranking;
mod rust_src;
mod source_check;
mod sources;
mod tally;
mod tree;

pub use self::asm::{Body, ChainLink, Instruction, JumpCount};
pub use self::dot::Dot;
pub use self::files::Files;
pub use self::graph::Edge;
pub use self::groups::{Group, GroupBy, GroupError};
pub use self::interrupts::is_interrupt_entry;
pub use self::lines::{FileLines, Line, files_named};
pub use self::metric::{Metric, Notation, percent};
pub use self::own_code::{charge_to_own_code, is_own_code, worth_listing};
pub use self::ranking::Ranking;
pub use self::sources::{SourcePaths, SourceText, line_text};
pub use self::tally::{Callee, Cost};
pub use self::tree::{InlineNode, InlineTree};
