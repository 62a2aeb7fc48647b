//! JavaScript that allocates.
//!
//! Optimised code makes small objects without a call, so only the collector's time shows those.

use super::callers::Callers;
use crate::runtimes::known::Task;
use crate::runtimes::run::Run;
use crate::runtimes::tally::Tally;
use crate::{Evidence, Finding, Kind, Place};

const LENGTH: &str = "if its length is known, make it with new Array(length) and assign by index";
const REUSE: &str = "if it is short-lived, make it once and reuse it";

pub(super) fn in_builtins(run: &Run<'_>, callers: &Callers<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (task, summary, remedy) in
        [(Task::Grow, "an array grows", LENGTH), (Task::Allocate, "objects are made", REUSE)]
    {
        let samples = callers.in_builtin(task);
        let charges = callers.charge(&samples, &callers.certain(&samples), false);
        let builtins = samples.iter().filter_map(|sample| {
            let builtin = sample.scopes().find(|it| run.task(it.routine) == Some(task))?;
            Some((run.brief_name(builtin.routine), sample.cost))
        });
        let reason = match task {
            Task::Grow => "each time that it is full, it moves to a larger block".to_owned(),
            _ => format!(
                "over all lines, that cost is in {}",
                Tally::from_iter(builtins).list(String::clone)
            ),
        };
        findings.extend(charges.costs.ranked().into_iter().map(|(place, cost)| {
            let summary =
                format!("{summary} {}", place.line.map_or("in this function", |_| "here"));
            let finding = allocation(place, cost, &summary, &reason).with_remedy(remedy);
            Finding { cost_is_estimate: charges.is_estimate(place), ..finding }
        }));
    }
    findings
}

pub(super) fn in_heap_profile(run: &Run<'_>) -> Vec<Finding> {
    let reason = "V8 sampled these allocations; unless it was told otherwise, it reports only those \
        that were still alive at the end";
    let lines = run.by_line(run.samples());
    let describe = |(place, cost)| allocation(place, cost, "this allocates memory", reason);
    lines.ranked().into_iter().map(describe).collect()
}

fn allocation(place: &Place, cost: i64, summary: &str, reason: &str) -> Finding {
    Finding::new(Kind::Allocation, place.clone(), cost, Evidence::Stacks, summary, reason)
}
