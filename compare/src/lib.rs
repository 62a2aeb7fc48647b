//! Compares two profiles, or two sets of runs.
//!
//! A [`Comparison`] names the calls whose inlining changed, and tells the functions that changed
//! from those that only got other samples. A [`Gate`] holds the new build to limits.
//!
//! ```
//! use callgrind_fmt::Reader;
//! use inlinegrind_compare::{Comparison, CostKind, Gate};
//!
//! let read = |text: &str| Reader::new().read(text.as_bytes()).map(|(profile, _)| [profile]);
//! let old = read("events: Ir\nfn=parse\n1 100\nfn=print\n9 50\n")?;
//! let new = read("events: Ir\nfn=parse\n1 130\nfn=print\n9 50\n")?;
//! let comparison = Comparison::new(&old, &new, None)?;
//!
//! let largest = comparison.listing(CostKind::SelfCost).functions[0];
//! assert_eq!(comparison.function(largest).0.name.to_str(), "parse");
//!
//! let mut gate = Gate::default();
//! gate.apply(&"Ir=10%".parse()?, &comparison)?;
//! assert!(!gate.passes());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod align;
mod causes;
mod comparison;
mod delta;
mod gate;
mod inlining;
mod json;
mod judge;
mod lines;
mod noise;
mod ranks;
mod regression;
mod sampling;
pub mod suite;

pub use findings::Growth;

pub use self::causes::{Cause, Causes};
pub use self::comparison::{Comparison, FunctionChange, Listing, UnsharedEvent};
pub use self::delta::{BySide, Delta};
pub use self::gate::{Check, Gap, Gate, Limit, LimitError, Rule, RuleError, Standing};
pub use self::inlining::{Blindness, CallState, InliningChange, level_inlining};
pub use self::json::Document;
pub use self::judge::{CostKind, Judged, Method};
pub use self::lines::{FileChange, LineChange, MovedLines, SourceReader};
pub use self::noise::Interval;
