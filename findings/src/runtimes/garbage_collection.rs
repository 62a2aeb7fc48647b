//! The collector's time, which has no stack of the user's. It goes to the line that feeds it most,
//! if that is known.

use callgrind_fmt::{Name, Unit};
use stacks::Function;

use super::known::Task;
use super::run::{Run, Runtime, Sample, by_label, cost_of};
use super::tally::Tally;
use super::v8::skipped_below;
use crate::{Evidence, Finding, Kind, Place};

const JVM: &str = "allocate less, or trade memory for time with a larger -Xmn";
const JVM_EXPLICIT: &str = "remove the calls to System.gc(), or run with -XX:+DisableExplicitGC";
const V8: &str = "allocate less; in Node.js 20, whose young generation is small, you can also \
    raise --min-semi-space-size and --max-semi-space-size";
const GO: &str = "allocate less, or trade memory for time with a higher GOGC, such as 400";

/// Every program collects. Below this share of the total, that is not worth a finding.
const MIN_SHARE: f64 = 0.03;

pub(super) fn find(run: &Run<'_>) -> Option<Finding> {
    let finding = match run.runtime {
        Runtime::Jvm => in_jvm(run),
        _ if !run.measures_running() => None,
        Runtime::V8 => in_v8(run),
        Runtime::Go => in_go(run),
    };
    finding.filter(|finding| finding.cost as f64 >= run.total as f64 * MIN_SHARE)
}

fn in_jvm(run: &Run<'_>) -> Option<Finding> {
    const PAUSES: &str = "gc_pause";
    let is_ranked = run.event().name == PAUSES;
    if !is_ranked && !run.is_cpu_time() {
        return None;
    }
    let pauses = Vec::from_iter(run.samples_of(PAUSES));
    let (cost, causes) = (cost_of(pauses.iter().copied()), by_label(&pauses, "cause"));
    let mut reason = format!(
        "{} collections stopped all threads for {}, because of {}",
        Unit::exact(run.total_of("Collections")),
        Unit::Nanoseconds(1).format(cost),
        causes.list(|cause| (*cause).to_owned()),
    );
    if !is_ranked {
        reason += "; that is no part of the CPU time";
    }
    let is_explicit = causes.top() == Some(&"System.gc()");
    let allocating = run.by_line(run.samples_of("allocated").filter(|_| !is_explicit));
    let mut finding = finding(cost, &allocating, "most bytes come from", reason);
    finding.evidence = vec![Evidence::Runtime];
    finding.cost_event = (!is_ranked).then(|| PAUSES.to_owned());
    Some(finding.with_remedy(if is_explicit { JVM_EXPLICIT } else { JVM }))
}

fn in_go(run: &Run<'_>) -> Option<Finding> {
    let cost = cost_of(run.samples().filter(|sample| sample.reaches(Task::Collect)));
    let allocating = run.by_line(run.samples().filter(|sample| sample.reaches(Task::Allocate)));
    let reason = "it marks and sweeps in the background".to_owned();
    Some(finding(cost, &allocating, "most time in the allocator is for", reason).with_remedy(GO))
}

/// V8's log does not say who allocates, but it does say what ran at the time of each collection.
fn in_v8(run: &Run<'_>) -> Option<Finding> {
    let is_collector = |sample: &Sample<'_>| {
        sample.frames().any(|frame| run.name(frame.routine) == Function::GARBAGE_COLLECTOR)
    };
    let by_slice: Tally<_> =
        run.samples().filter(is_collector).map(|it| (it.row.slice, it.cost)).collect();
    let meanwhile =
        run.samples().filter(|&it| skipped_below(run, it).is_none()).filter_map(|sample| {
            let weight = by_slice.get(&sample.row.slice).saturating_mul(sample.cost);
            (weight > 0).then_some((run.line(sample.own()?), weight))
        });
    let mut meanwhile = Tally::from_iter(meanwhile);
    // Being hot is no sign of allocating, unless little else ran.
    if meanwhile.top().is_some_and(|top| meanwhile.get(top) < meanwhile.total() / 2) {
        meanwhile = Tally::default();
    }
    let reason = "it stops the script while it works; the log does not say who allocates, as \
                  node --heap-prof does for what is still alive";
    let lead = "between collections the script was in";
    Some(finding(by_slice.total(), &meanwhile, lead, reason.to_owned()).with_remedy(V8))
}

/// A finding on the first of the `suspects`, which `lead` introduces, or else on no line.
fn finding(cost: i64, suspects: &Tally<Place>, lead: &str, reason: String) -> Finding {
    let position = |place: &Place| {
        let file = place.file.rsplit('/').next().unwrap_or_default();
        place.line.map_or(place.function.clone(), |line| format!("{file}:{line}"))
    };
    let (place, reason) = match suspects.top() {
        Some(place) => (place.clone(), format!("{reason}; {lead} {}", suspects.list(position))),
        None => {
            let function = Function::GARBAGE_COLLECTOR.to_owned();
            (
                Place { function, file: Name::unknown().to_string(), line: None, column: None },
                reason,
            )
        }
    };
    let summary = "the garbage collector takes this much";
    Finding::new(Kind::GarbageCollection, place, cost, Evidence::Stacks, summary, reason)
}
