//! Joins decisions with a profile. What ran decides the outcome, and the logs give the reasons.
//!
//! `observed` lists the calls of the profile. The module for the caller's language (`native`, `go`,
//! `hotspot` or `v8`) gives each call a `Verdict`, and `explanation` puts the two together.

mod binaries;
mod callees;
mod explanation;
mod gain;
mod go;
mod hotspot;
mod inlinability;
mod native;
mod observed;
mod own_classes;
mod quality;
mod trees;
mod v8;
mod verdict;

pub use callees::Callee;
pub use explanation::Explanation;
pub use gain::measures_running;
pub use quality::Coverage;
