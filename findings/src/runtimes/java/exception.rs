//! Lines that make exceptions, whose cost is mostly in filling in their stack traces.
//!
//! That happens inside the JVM, where Flight Recorder takes no samples. But it does see the memory
//! that the traces take, and how much CPU time its samples miss.

use callgrind_fmt::Unit;
use stacks::Function;

use super::cost_of_time;
use crate::runtimes::known::Task;
use crate::runtimes::run::{Run, Sample, cost_of};
use crate::runtimes::tally::{Tally, group};
use crate::view::Scope;
use crate::{Evidence, Finding, Kind};

const NO_TRACE: &str = "for an outcome that is expected, test first or return a value; a class of \
    your own can instead pass writableStackTrace = false, and then has no stack trace";

/// The least and the most time that a byte of stack trace is taken to cost.
const NANOSECONDS_PER_BYTE: [f64; 2] = [0.5, 4.0];

pub(super) fn find(run: &Run<'_>) -> Vec<Finding> {
    let is_counted = ["ExceptionSamples", "Errors"].contains(&run.event().name.as_str());
    if !(is_counted || run.measures_running() || run.measures_memory()) {
        return Vec::new();
    }
    let by_thrower = |samples: &mut dyn Iterator<Item = Sample<'_>>| -> Tally<_> {
        let samples = samples.filter(|sample| is_counted || sample.reaches(Task::Trace));
        samples.filter_map(|it| Some((run.line(thrower(run, it)?), it.cost))).collect()
    };
    let measured = by_thrower(&mut run.samples());
    let traces = by_thrower(&mut run.samples_of("allocated"));
    let unsampled = if run.measures_running() { unsampled_part(run, traces.total()) } else { 0 };
    let estimated: Tally<_> =
        traces.divide(unsampled).map(|(at, cost)| (at.clone(), cost)).collect();

    let places = measured.ranked().into_iter().chain(estimated.ranked());
    let describe = |place: &_| {
        let mut reason = "the JVM walks the stack to fill in each one's trace".to_owned();
        if let bytes @ 1.. = traces.get(place) {
            reason += &format!("; the traces from this line take {}", Unit::Bytes(1).format(bytes));
        }
        if let count @ 1.. = run.total_of("Exceptions") {
            reason += &format!("; the profile counts {} exceptions in all", Unit::exact(count));
        }
        let (measured, estimated) = (measured.get(place), estimated.get(place));
        let (cost, summary) = (measured.max(estimated), "this makes exceptions");
        let finding =
            Finding::new(Kind::Exception, place.clone(), cost, Evidence::Runtime, summary, reason);
        Finding { cost_is_estimate: estimated > measured, ..finding }.with_remedy(NO_TRACE)
    };
    group(places).into_keys().map(describe).collect()
}

/// The user's line that asks for an exception, past the constructors of their own class for it.
fn thrower(run: &Run<'_>, sample: Sample<'_>) -> Option<Scope> {
    let is_making = |scope: &Scope| {
        run.task(scope.routine) == Some(Task::Trace) || run.name(scope.routine).contains(".<init>(")
    };
    sample.scopes().skip_while(is_making).find(|&scope| run.is_own_line(scope))
}

/// As much of the CPU time without samples as it can take to fill in traces of this size.
fn unsampled_part(run: &Run<'_>, bytes: i64) -> i64 {
    let is_unsampled = |sample: &Sample<'_>| {
        sample.frames().next().is_some_and(|it| run.name(it.routine) == Function::UNSAMPLED)
    };
    let [least, most] = NANOSECONDS_PER_BYTE.map(|time| cost_of_time(run, time * bytes as f64));
    cost_of(run.samples().filter(is_unsampled)).clamp(least, most).min(run.total)
}
