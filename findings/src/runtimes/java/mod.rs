//! HotSpot, as Flight Recorder and the compilation log show it.

mod allocation;
mod exception;
mod lock;
mod megamorphic;

use callgrind_fmt::Unit;

use super::run::Run;
use crate::Finding;

/// The time between samples where the profile does not state it: that of `settings=profile` and
/// of async-profiler.
const USUAL_PERIOD: f64 = 10e6;

pub(super) fn find(run: &Run<'_>) -> Vec<Finding> {
    [megamorphic::find, allocation::find, exception::find, lock::find]
        .iter()
        .flat_map(|rule| rule(run))
        .collect()
}

/// Converts a time to the cost of running for that long.
fn cost_of_time(run: &Run<'_>, nanoseconds: f64) -> i64 {
    let unit = match run.event().unit() {
        Unit::Nanoseconds(unit) => unit as f64,
        _ => USUAL_PERIOD,
    };
    (nanoseconds / unit) as i64
}

/// Drops the package of a class: `Map.Entry` for `java.util.Map$Entry`.
fn simple_name(class: &str) -> String {
    let name = class.rsplit('.').find(|part| !part.starts_with("0x")).unwrap_or(class);
    if name.contains("$$Lambda") {
        "a lambda".to_owned()
    } else if has_anonymous_class(name) {
        name.to_owned()
    } else {
        name.replace('$', ".")
    }
}

/// Whether `text` names a class that has only a number, such as `State$12`.
fn has_anonymous_class(text: &str) -> bool {
    text.split('$').skip(1).any(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
}
