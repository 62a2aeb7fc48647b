//! Turns a profile into one web page that needs no server and no network.
//!
//! This crate joins the profile with its sources, binaries and compilers' logs, and packs the result
//! into tables. The JavaScript modules in `web/` add those tables up for whatever the reader selects.
//!
//! ```
//! use callgrind_fmt::Reader;
//! use inlinegrind_page::{Options, Page};
//! use symbols::Finder;
//! use views::{Files, SourcePaths};
//!
//! let (profile, _) = Reader::new().read(&b"events: Ir\nfn=main\n16 20\n"[..])?;
//! let mut files = Files::new(&profile, Finder::default(), SourcePaths::default());
//! let page = Page::new(&profile, &mut files, &Options::new("my program"))?;
//!
//! let mut html = Vec::new();
//! page.write(&mut html)?;
//! assert!(html.starts_with(b"<!doctype html>"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod baseline;
mod catalog;
mod code;
mod column;
mod data;
mod events;
mod findings;
mod hosts;
mod html;
mod input;
mod messages;
mod page;
mod samples;
mod script;
mod sources;
mod threads;

pub use self::baseline::{Baseline, Wording};
pub use self::page::{DEFAULT_LISTINGS, Options, Page};
pub use self::sources::{Embedding, SourceReport};
