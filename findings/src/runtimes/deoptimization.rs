//! Functions that ran slowly again after a JIT had thrown their optimised code away.

use callgrind_fmt::RoutineId;
use stacks::Function;

use super::run::{Run, Sample, by_label, cost_of};
use super::tally::{Groups, Tally, group};
use crate::{Evidence, Finding, Kind};

const EVENT: &str = "Deoptimizations";

const WARM_UP: &str = "let it take each of its paths early on, before it is hot";
const ONE_TYPE: &str = "give it the same types from the start, and keep numbers in one range";

/// Words of the JITs' reasons, what they mean, and what to try.
const REASONS: [(&[&str], &str, Option<&str>); 5] = [
    (
        &["unstable_if", "unreached", "unstable_fused_if", "nsufficient type feedback"],
        "it took a path that it had not taken before it was compiled",
        Some(WARM_UP),
    ),
    (
        &[
            "wrong map",
            "not a Smi",
            "not a heap number",
            "not a Number",
            "lost precision",
            "overflow",
        ],
        "it met a type or a number that it had not met before it was compiled",
        Some(ONE_TYPE),
    ),
    (
        &["class_check", "bimorphic"],
        "it met a class that it had not met before it was compiled",
        None,
    ),
    (
        &["wrong call target", "wrong feedback cell"],
        "a call led to another function than before",
        None,
    ),
    (&["range_check", "out of bounds"], "an index was out of bounds", None),
];

pub(super) fn find(run: &Run<'_>) -> Vec<Finding> {
    let is_counted = run.event().name == EVENT;
    if !is_counted && !run.measures_running() {
        return Vec::new();
    }
    let in_low_tiers = run.samples().filter(|sample| sample.label("tier").is_some());
    let in_low_tiers = by_function(run, in_low_tiers);
    // Code that is thrown away takes along all that was inlined into it, but it is the function
    // with the failed guess that has to be learnt anew.
    let deoptimized = by_function(run, run.samples_of(EVENT));
    let describe = |(function, events): (&_, &Vec<Sample<'_>>)| {
        let first = events.iter().map(|event| event.row.slice).min()?;
        let slow = in_low_tiers.get(function).into_iter().flatten().copied();
        let cost = match is_counted {
            true => cost_of(events.iter().copied()),
            false => cost_of(slow.filter(|sample| sample.row.slice >= first)),
        };
        finding(run, events, cost, is_counted)
    };
    deoptimized.iter().filter_map(describe).collect()
}

/// Gathers the samples in each of the user's functions, inlined or not, by its name and its file.
pub(super) fn by_function<'a>(
    run: &Run<'_>,
    samples: impl Iterator<Item = Sample<'a>>,
) -> Groups<(String, String), Sample<'a>> {
    group(samples.filter_map(|sample| Some((function_of(run, sample)?, sample))))
}

fn function_of(run: &Run<'_>, sample: Sample<'_>) -> Option<(String, String)> {
    let has_source = |routine: RoutineId| !run.symbols[run.symbols[routine].file].is_unknown();
    let certain = sample.scopes().take_while(|it| run.name(it.routine) != Function::MAYBE_MISSING);
    let mut in_language = certain.filter(|it| run.runtime_runs(it.routine));
    let innermost = in_language.find(|it| has_source(it.routine))?;
    let place = run.is_own_line(innermost).then(|| run.place(innermost))?;
    Some((place.function, place.file))
}

fn finding(run: &Run<'_>, events: &[Sample<'_>], cost: i64, is_counted: bool) -> Option<Finding> {
    let lines: Tally<_> = run.by_line(events.iter().copied());
    let reasons = by_label(events, "reason");
    let summary = match lines.total() {
        1 => "its optimised code was thrown away here".to_owned(),
        count if lines.len() == 1 => format!("its optimised code gave up here {count} times"),
        count => format!("its optimised code gave up {count} times, on {} lines", lines.len()),
    };
    let top = reasons.top().copied().unwrap_or_default();
    let known = REASONS.iter().find(|(words, ..)| words.iter().any(|it| top.contains(it)));
    let listed = reasons.list(|reason| format!("\"{reason}\""));
    let mut reason = match known {
        Some((_, meaning, _)) => format!("{meaning}: {listed}"),
        None => format!("the JIT's reason is {listed}"),
    };
    if !is_counted {
        reason += "; the cost is the function's time in slow tiers after that";
    }
    let place = lines.top()?.clone();
    let mut finding =
        Finding::new(Kind::Deoptimization, place, cost, Evidence::Runtime, summary, reason);
    finding.remedy = known.and_then(|&(_, _, remedy)| remedy).map(str::to_owned);
    Some(finding)
}
