//! Lines that allocate, by Flight Recorder's samples of allocations.
//!
//! Compiled code allocates without a call, so no frame shows the time that it takes.

use callgrind_fmt::{RoutineId, Unit};
use decisions::{Call, Inliner};
use stacks::brief_name;

use super::{cost_of_time, simple_name};
use crate::library::with_article;
use crate::runtimes::known::Task;
use crate::runtimes::run::{Run, Sample, by_label, cost_of};
use crate::runtimes::tally::{Tally, group};
use crate::view::NAME_WIDTH;
use crate::{Evidence, Finding, Kind, Place};

const PRIMITIVE: &str = "keep the numbers in a primitive variable or array";
const CAPACITY: &str = "give its constructor the final capacity";
const REUSE: &str = "if it is short-lived, allocate it once and reuse it";

/// About how long it takes to hand out, clear and fill a byte that is not in the cache.
const NANOSECONDS_PER_BYTE: f64 = 0.25;

pub(super) fn find(run: &Run<'_>) -> Vec<Finding> {
    if run.measures_memory() {
        let lines = by_line(run, &run.event().name);
        return lines.filter_map(|(place, samples)| describe(run, place, &samples)).collect();
    }
    if !run.measures_running() {
        return Vec::new();
    }
    let time_by_line = run.by_line(run.samples());
    let timed = by_line(run, "allocated").filter_map(|(place, samples)| {
        let time = cost_of(samples.iter().copied()) as f64 * NANOSECONDS_PER_BYTE;
        let cost = cost_of_time(run, time).min(time_by_line.get(&place));
        Some(Finding { cost, cost_is_estimate: true, ..describe(run, place, &samples)? })
    });
    timed.collect()
}

/// The allocations of each line. Those of stack traces are a part of the cost of exceptions.
fn by_line<'a>(run: &'a Run<'_>, event: &str) -> impl Iterator<Item = (Place, Vec<Sample<'a>>)> {
    let samples = run.samples_of(event).filter(|sample| !sample.reaches(Task::Trace));
    group(samples.filter_map(|sample| Some((run.line(sample.own()?), sample)))).into_iter()
}

/// A finding whose cost is in bytes.
fn describe(run: &Run<'_>, place: Place, samples: &[Sample<'_>]) -> Option<Finding> {
    let bytes = cost_of(samples.iter().copied());
    let classes = by_label(samples, "class");
    let class = classes.top().copied().unwrap_or("memory");
    let mut reason = format!("it allocates {}", Unit::Bytes(1).format(bytes));
    if classes.len() > 0 {
        reason += &format!(" of {}", classes.list(|class| simple_name(class)));
    }
    let ways = samples.iter().map(|it| {
        let task = it.below().filter_map(|routine| run.task(routine)).last();
        ((task, it.below().last(), it.own().map(|own| own.routine)), it.cost)
    });
    let (task, library, method) = *Tally::from_iter(ways).top()?;
    let library_name = library.map(|it| run.brief_name(it));
    let is_direct = library.is_some_and(|it| run.task(it).is_some());
    let finding = |summary: String, reason| {
        Finding::new(Kind::Allocation, place, bytes, Evidence::Runtime, summary, reason)
    };
    Some(match (task, library_name) {
        (Some(Task::Boxed), _) if is_direct => {
            finding("this boxes a number".to_owned(), reason).with_remedy(PRIMITIVE)
        }
        (Some(Task::Boxed), Some(name)) => finding(format!("{name} boxes a number"), reason),
        (Some(Task::Grow), Some(name)) if is_container_method(&name) => {
            finding(format!("{name} grows its container"), reason).with_remedy(CAPACITY)
        }
        (_, Some(name)) => finding(format!("{name} allocates"), reason),
        _ if class.ends_with("[]") => {
            finding("this allocates an array each time".to_owned(), reason).with_remedy(REUSE)
        }
        _ => {
            let name = simple_name(class);
            let object = if name.contains(' ') { name } else { with_article(&name) };
            let summary = format!("this allocates {object} each time");
            with_obstacle(run, finding(summary, reason), method?, class)
        }
    })
}

/// Whether the user made the container that a method fills, unlike a stream's or a parser's.
fn is_container_method(name: &str) -> bool {
    ["ArrayList.", "ArrayDeque.", "PriorityQueue.", "HashMap.", "HashSet.", "StringBuilder."]
        .iter()
        .any(|class| name.starts_with(class))
}

/// C2 does without an object only if it sees every use of it, so a call that it did not inline and
/// that takes one of `class` stands in the way.
fn with_obstacle(run: &Run<'_>, mut finding: Finding, method: RoutineId, class: &str) -> Finding {
    let callers = run.symbols.inline_chain(method);
    let mut calls = callers.flat_map(|caller| run.explanation.calls_left_in(caller));
    let Some((call, reason)) = calls.find_map(|it| {
        let reason = it.reason().filter(|_| takes(&it, class))?;
        Some((it, reason))
    }) else {
        return finding;
    };
    let callee = brief_name(&call.callee, NAME_WIDTH);
    finding.reason += &format!(
        "; C2 cannot do without one that goes to {callee}, since that is not inlined ({reason})"
    );
    finding.evidence.push(Evidence::Compiler(Inliner::C2));
    finding.remedy =
        call.remedy().map(|remedy| format!("if nothing keeps it, get {callee} inlined: {remedy}"));
    finding
}

/// Whether a call has an object of `class` as an argument, or may have one as its receiver.
fn takes(call: &Call, class: &str) -> bool {
    let (method, parameters) = call.callee.split_once('(').unwrap_or((&call.callee, ""));
    method.rsplit_once('.').is_some_and(|(holder, _)| holder == class)
        || parameters.trim_end_matches(')').split(", ").any(|parameter| parameter == class)
}
