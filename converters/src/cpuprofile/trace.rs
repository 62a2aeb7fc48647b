//! Reads the CPU profiles in a trace from Chrome's DevTools, one for each thread.

use std::borrow::Cow;
use std::io::Read;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use serde::Deserialize;
use serde_json::value::RawValue;
use stacks::Labels;

use super::json::{parse, read_json};
use super::profile::{Profile, events};
use super::tree::{Builder, Position};
use crate::{Error, Format, Import};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Trace<'a> {
    #[serde(borrow)]
    trace_events: Vec<TraceEvent<'a>>,
}

/// Any event of a trace. The other fields are parsed only if its name is one that is read, since
/// each kind of event puts what it likes there.
#[derive(Deserialize)]
struct TraceEvent<'a> {
    #[serde(borrow, default)]
    name: Cow<'a, str>,
    pid: Option<&'a RawValue>,
    tid: Option<&'a RawValue>,
    /// What ties the pieces of a profile together within its process.
    id: Option<&'a RawValue>,
    /// Microseconds on the trace's clock.
    ts: Option<&'a RawValue>,
    args: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments {
    /// The name of a thread or a process.
    name: String,
    data: Piece,
}

/// What one event adds to a profile.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Piece {
    /// Who started the profiler: `Internal` for the tracing itself.
    source: Option<String>,
    start_time: Option<f64>,
    end_time: Option<f64>,
    cpu_profile: Profile,
    time_deltas: Vec<f64>,
    /// For each sample its line and its column, counted from 1, or 0.
    lines: Vec<i64>,
    columns: Vec<i64>,
}

/// The profile of one thread.
#[derive(Default)]
struct ThreadProfile {
    thread_id: Option<i64>,
    is_internal: bool,
    /// When it began, on the trace's clock.
    start: Option<f64>,
    profile: Profile,
}

/// What is of use in a trace.
#[derive(Default)]
struct Contents<'a> {
    /// By the id of the process and the id of the profile.
    profiles: IndexMap<(Option<i64>, &'a str), ThreadProfile, FxBuildHasher>,
    process_names: FxHashMap<Option<i64>, String>,
    /// By the ids of the process and of the thread.
    thread_names: FxHashMap<(Option<i64>, Option<i64>), String>,
}

/// Reads a trace as the events `time` and `Samples`, with each thread as a label.
pub(crate) fn read_trace(reader: impl Read, time_slices: u32) -> Result<Import, Error> {
    let mut text = read_json(reader)?;
    close_list(&mut text);
    let format = Format::DevToolsTrace;
    let mut trace_events = match text.trim_ascii_start().first() {
        Some(b'[') => parse(&text, format, |events: Vec<TraceEvent<'_>>| events)?,
        _ => parse(&text, format, |trace: Trace<'_>| trace.trace_events)?,
    };
    trace_events.retain(|event| Contents::EVENT_NAMES.contains(&&*event.name));
    // A trace need not be in order, but the pieces of a profile build on each other.
    trace_events.sort_by_cached_key(|event| number::<f64>(event.ts).map(|time| time as i64));
    let mut contents = Contents::default();
    for event in &trace_events {
        contents.add(event)?;
    }
    contents.into_import(time_slices)
}

/// The format lets a bare list of events lack its closing bracket, for programs that never finish.
fn close_list(text: &mut Vec<u8>) {
    let events = text.trim_ascii_end();
    let events = events.strip_suffix(b",").unwrap_or(events);
    if events.trim_ascii_start().starts_with(b"[") && events.ends_with(b"}") {
        text.truncate(events.len());
        text.push(b']');
    }
}

fn number<T: std::str::FromStr>(raw: Option<&RawValue>) -> Option<T> {
    raw?.get().parse().ok()
}

impl<'a> Contents<'a> {
    const EVENT_NAMES: [&'static str; 5] =
        ["process_name", "thread_name", "Profile", "ProfileChunk", "CpuProfile"];

    fn add(&mut self, event: &TraceEvent<'a>) -> Result<(), Error> {
        let Some(arguments) = event.args else { return Ok(()) };
        let Arguments { name, data } = serde_json::from_str(arguments.get()).map_err(|error| {
            Format::DevToolsTrace
                .invalid(format_args!("in the args of a {} event: {error}", event.name))
        })?;
        let (process_id, thread_id) = (number(event.pid), number(event.tid));
        match &*event.name {
            "process_name" => drop(self.process_names.insert(process_id, name)),
            "thread_name" => drop(self.thread_names.insert((process_id, thread_id), name)),
            kind => {
                let id = event.id.or(event.tid).map_or("", RawValue::get);
                let thread = self.profiles.entry((process_id, id)).or_default();
                // The chunks come from the profiler's own thread.
                if kind != "ProfileChunk" {
                    thread.thread_id = thread_id;
                    thread.is_internal = data.source.as_deref().is_none_or(|it| it == "Internal");
                    thread.start = data.cpu_profile.start_time.or(number(event.ts));
                }
                thread.add(data)?;
            }
        }
        Ok(())
    }

    fn into_import(self, time_slices: u32) -> Result<Import, Error> {
        let mut builder = Builder::new(events(true));
        builder.stacks.set_time_slices(time_slices)?;
        let first_start = self.profiles.values().filter_map(|thread| thread.start).reduce(f64::min);
        let internal = self.profiles.iter().filter(|(_, thread)| thread.is_internal);
        let traced: FxHashSet<_> =
            internal.map(|(key, thread)| (key.0, thread.thread_id)).collect();
        for (&(process_id, _), thread) in &self.profiles {
            // A debugger or the page itself may have profiled the same thread at the same time.
            if !thread.is_internal && traced.contains(&(process_id, thread.thread_id)) {
                continue;
            }
            let process_name = self.process_names.get(&process_id).cloned().unwrap_or_default();
            let thread_name = self.thread_names.get(&(process_id, thread.thread_id));
            let thread_name = thread_name.cloned().unwrap_or_default();
            builder.budget.add_item(process_name.len() + thread_name.len())?;
            let labels = Labels::default()
                .with_process(process_id, process_name)
                .with_thread(thread.thread_id, thread_name);
            let labels = builder.stacks.add_labels(labels);
            let delay = thread.start.zip(first_start).map_or(0.0, |(start, first)| start - first);
            thread.profile.add_to(&mut builder, labels, delay as i64)?;
        }
        builder.finish("record the trace with JavaScript samples turned on")
    }
}

impl ThreadProfile {
    fn add(&mut self, piece: Piece) -> Result<(), Error> {
        let Piece { cpu_profile: added, time_deltas, lines, columns, .. } = piece;
        let profile = &mut self.profile;
        profile.start_time = profile.start_time.or(piece.start_time).or(added.start_time);
        profile.end_time = piece.end_time.or(added.end_time).or(profile.end_time);
        for index in 0..added.samples.len() {
            let at = |numbers: &[i64]| u32::try_from(*numbers.get(index)?).ok();
            let line = at(&lines).filter(|&line| line != 0);
            let column = at(&columns).unwrap_or(0);
            profile.positions.push(line.map(|line| Position { line, column }));
        }
        profile.nodes.extend(added.nodes);
        profile.samples.extend(added.samples);
        profile.time_deltas.extend(time_deltas.into_iter().chain(added.time_deltas));
        if profile.samples.len() != profile.time_deltas.len() {
            return Err(
                Format::DevToolsTrace.invalid("a profile does not have a time for each sample")
            );
        }
        Ok(())
    }
}
