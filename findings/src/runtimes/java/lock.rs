//! Lines on which threads wait for a monitor or a lock.

use callgrind_fmt::Unit;

use super::simple_name;
use crate::runtimes::known::Task;
use crate::runtimes::run::{Run, Sample, by_label, cost_of};
use crate::runtimes::tally::group;
use crate::{Evidence, Finding, Kind};

const NARROW: &str = "do the work outside the lock, and hold it only to store the result";

pub(super) fn find(run: &Run<'_>) -> Vec<Finding> {
    // An idle pool parks its threads too.
    let parked = run.samples_of("parked").filter(|sample| sample.reaches(Task::Lock));
    let mut findings = waits(run, "lock_wait", run.samples_of("lock_wait"));
    findings.extend(waits(run, "parked", parked));
    findings
}

fn waits<'a>(
    run: &Run<'_>,
    event: &str,
    samples: impl Iterator<Item = Sample<'a>>,
) -> Vec<Finding> {
    let is_ranked = run.event().name == event;
    if !is_ranked && !run.is_cpu_time() {
        return Vec::new();
    }
    let describe = |(place, samples): (_, Vec<Sample<'_>>)| {
        let cost = cost_of(samples.iter().copied());
        let mut reason = format!("they waited for {} in all", Unit::Nanoseconds(1).format(cost));
        if event == "lock_wait" {
            let classes = by_label(&samples, "class").list(|class| simple_name(class));
            reason += &format!(", to enter the monitor of an object of class {classes}");
        }
        if !is_ranked {
            reason += "; that is no part of the CPU time";
        }
        let library = samples[0].below().last().filter(|&it| run.task(it) != Some(Task::Lock));
        let summary = match library {
            Some(method) => format!("threads wait for a lock in {}", run.brief_name(method)),
            None => "threads wait for a lock here".to_owned(),
        };
        let mut finding = Finding::new(Kind::Lock, place, cost, Evidence::Runtime, summary, reason);
        finding.cost_event = (!is_ranked).then(|| event.to_owned());
        finding.remedy = library.is_none().then(|| NARROW.to_owned());
        finding
    };
    let lines = samples.filter_map(|sample| Some((run.line(sample.own()?), sample)));
    group(lines).into_iter().map(describe).collect()
}
