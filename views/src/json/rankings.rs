//! The rows of rankings, and of the callers and callees of a function.

use std::borrow::Cow;

use callgrind_fmt::{Entry, Events, Grouping, Inlining, Link, Profile, Summary};
use serde::Serialize;

use super::values::{JsonCosts, JsonRow, is_false};
use crate::{Group, Line};

/// A function, a file or an object.
#[derive(Debug, Serialize)]
pub struct JsonEntry<'a> {
    name: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    object: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    inlined: Option<&'static str>,
    #[serde(flatten)]
    costs: JsonCosts<'a>,
}

impl<'a> JsonEntry<'a> {
    /// `entry` is one of the entries of `summary`.
    pub fn new(summary: &Summary<'a>, entry: &'a Entry) -> Self {
        let is_function = summary.grouping() == Grouping::Function;
        let events = summary.profile().events();
        Self {
            name: entry.name.to_str(),
            file: is_function.then(|| entry.file.to_str()),
            line: entry.line,
            object: is_function.then(|| entry.object.to_str()),
            inlined: match entry.inlining {
                Inlining::Partly if is_function => Some("partly"),
                Inlining::Always if is_function => Some("always"),
                _ => None,
            },
            costs: JsonCosts::new(events, &entry.self_cost, &entry.inclusive, entry.is_bound),
        }
    }
}

/// A source line, over all functions.
#[derive(Debug, Serialize)]
pub struct JsonLine<'a> {
    file: Cow<'a, str>,
    line: u32,
    function: Cow<'a, str>,
    text: Option<&'a str>,
    #[serde(flatten)]
    costs: JsonCosts<'a>,
}

impl<'a> JsonLine<'a> {
    /// `text` is that of the line, if its source is at hand.
    pub fn new(events: &'a Events, line: &'a Line<'a>, text: Option<&'a str>) -> Self {
        Self {
            file: line.file.to_str(),
            line: line.line,
            function: line.function.name.to_str(),
            text,
            costs: JsonCosts::new(events, &line.own, &line.inclusive, line.is_bound),
        }
    }
}

/// A thread, a process or the value of a label.
#[derive(Debug, Serialize)]
pub struct JsonGroup<'a> {
    name: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    process: Option<JsonProcess<'a>>,
    #[serde(flatten)]
    costs: JsonCosts<'a>,
}

#[derive(Debug, Serialize)]
struct JsonProcess<'a> {
    name: &'a str,
    id: Option<i64>,
}

impl<'a> JsonGroup<'a> {
    /// `group` is of a profile with these events.
    pub fn new(events: &'a Events, group: &'a Group) -> Self {
        Self {
            name: group.name.to_str(),
            id: group.id,
            process: group.process.as_ref().map(|it| JsonProcess { name: &it.name, id: it.id }),
            costs: JsonCosts::new(events, &group.cost, &group.cost, false),
        }
    }
}

/// A caller or a callee, at one call site.
#[derive(Debug, Serialize)]
pub struct JsonLink<'a> {
    name: Cow<'a, str>,
    file: Cow<'a, str>,
    object: Cow<'a, str>,
    call_site: JsonPlace<'a>,
    inlined: bool,
    recursive: bool,
    calls: u64,
    cost: JsonRow<'a>,
    #[serde(skip_serializing_if = "is_false")]
    upper_bound: bool,
}

#[derive(Debug, Serialize)]
struct JsonPlace<'a> {
    file: Cow<'a, str>,
    line: u32,
}

impl<'a> JsonLink<'a> {
    /// `link` is of `profile`.
    pub fn new(profile: &'a Profile, link: &'a Link<'a>) -> Self {
        Self {
            name: link.other.name.to_str(),
            file: link.other.file.to_str(),
            object: link.other.object.to_str(),
            call_site: JsonPlace { file: profile.symbols()[link.file].to_str(), line: link.line },
            inlined: link.is_inlined,
            recursive: link.is_recursive,
            calls: link.count,
            cost: JsonRow(profile.events(), &link.cost),
            upper_bound: link.is_bound,
        }
    }
}
