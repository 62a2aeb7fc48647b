//! The shapes of JSON output, as serialisable types. They hold full names and exact integers.
//!
//! An object whose inclusive cost is only an upper bound has `"upper_bound": true`.

mod listings;
mod rankings;
mod values;

pub use self::listings::{JsonCopy, JsonListing, JsonNode};
pub use self::rankings::{JsonEntry, JsonGroup, JsonLine, JsonLink};
pub use self::values::{JsonEvents, JsonRow, JsonValue};
use callgrind_fmt::Profile;
use serde::Serialize;

/// A whole document of `callgrind-report`.
#[derive(Debug, Serialize)]
pub struct JsonReport<'a> {
    events: JsonEvents<'a>,
    totals: JsonRow<'a>,
    /// Whether the costs of functions, lines and calls are estimates.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    estimated: bool,
    #[serde(flatten)]
    content: JsonContent<'a>,
}

/// The keys of a document besides `events` and `totals`.
#[derive(Debug, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each field is the key of its name")]
pub enum JsonContent<'a> {
    Functions { functions: Vec<JsonEntry<'a>> },
    Files { files: Vec<JsonEntry<'a>> },
    Objects { objects: Vec<JsonEntry<'a>> },
    Generics { generics: Vec<JsonEntry<'a>> },
    Folders { folders: Vec<JsonEntry<'a>> },
    Packages { packages: Vec<JsonEntry<'a>> },
    Lines { lines: Vec<JsonLine<'a>> },
    Threads { threads: Vec<JsonGroup<'a>> },
    Processes { processes: Vec<JsonGroup<'a>> },
    Labels { labels: Vec<JsonGroup<'a>> },
    Calls { function: JsonEntry<'a>, callers: Vec<JsonLink<'a>>, callees: Vec<JsonLink<'a>> },
    Source { listings: Vec<JsonListing<'a>> },
    Asm { function: JsonEntry<'a>, copies: Vec<JsonCopy<'a>> },
    Inlines { nodes: Vec<JsonNode<'a>> },
}

impl<'a> JsonReport<'a> {
    /// The document with `content`, about a profile whose totals are `totals`.
    pub fn new(profile: &'a Profile, totals: &'a [Option<i64>], content: JsonContent<'a>) -> Self {
        let events = profile.events();
        Self {
            estimated: profile.has_estimated_parts(),
            events: JsonEvents(events),
            totals: JsonRow(events, totals),
            content,
        }
    }
}
