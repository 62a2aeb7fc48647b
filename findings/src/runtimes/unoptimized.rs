//! Hot functions that stayed in an interpreter or a low tier.

use decisions::{Call, Inliner, RuntimeRemark};

use super::deoptimization::by_function;
use super::run::{Run, Runtime, Sample, by_label, cost_of};
use crate::{Evidence, Finding, Kind};

const SPLIT_METHOD: &str = "split it into shorter methods, or run with -XX:-DontCompileHugeMethods";
const SPLIT_FUNCTION: &str = "split it into shorter functions";
const ALLOW_C2: &str = "run without -XX:TieredStopAtLevel; the program may then start more slowly";
const ALLOW_METHOD: &str = "remove the -XX:CompileCommand that excludes it";
const MORE_ROOM: &str = "raise -XX:ReservedCodeCacheSize";

/// HotSpot compiles no method with more bytes of bytecode than this.
const HUGE_METHOD: u32 = 8000;
/// A function with less than this share of its cost in low tiers was only warming up.
const STAYED_SHARE: f64 = 0.8;
/// So is one that has no known cause, and fewer samples than this.
const MIN_SAMPLES_WITHOUT_CAUSE: u64 = 100;

/// Why a function is not optimised.
struct Cause {
    reason: String,
    evidence: Evidence,
    remedy: Option<&'static str>,
}

impl Cause {
    fn unknown() -> Self {
        let reason = "the profile does not say why; the JIT may be off, busy or not yet done";
        Self { reason: reason.to_owned(), evidence: Evidence::Stacks, remedy: None }
    }
}

/// The functions that `deoptimized` are about have their cause already.
pub(super) fn find(run: &Run<'_>, deoptimized: &[Finding]) -> Vec<Finding> {
    if !run.measures_running() {
        return Vec::new();
    }
    let functions = by_function(run, run.samples());
    let refusals = by_function(run, run.samples_of("NotOptimized"));
    let describe = |((name, file), all): ((String, String), Vec<Sample<'_>>)| {
        let low = Vec::from_iter(all.iter().copied().filter(|it| it.label("tier").is_some()));
        let has_stayed = cost_of(low.iter().copied()) as f64
            >= cost_of(all.iter().copied()) as f64 * STAYED_SHARE;
        let cause = match run.runtime {
            Runtime::Jvm => hotspot_cause(run, &name, &all, has_stayed),
            _ => refusals.get(&(name.clone(), file.clone())).and_then(|it| v8_cause(it[0])),
        };
        let is_explained =
            deoptimized.iter().any(|it| (&it.place.function, &it.place.file) == (&name, &file));
        let samples = low.iter().fold(0, |sum: u64, it| sum.saturating_add(it.row.samples));
        let is_odd = has_stayed && !is_explained && samples >= MIN_SAMPLES_WITHOUT_CAUSE;
        let Cause { reason, evidence, remedy } = cause.or_else(|| is_odd.then(Cause::unknown))?;
        // Flight Recorder does not tell C1's code from C2's, so there the log has to.
        let (slow, tier) = match by_label(&low, "tier").top().filter(|_| has_stayed) {
            Some(&"interpreter") => (&low, "the interpreter".to_owned()),
            Some(tier) => (&low, format!("{tier} code")),
            None if run.runtime == Runtime::Jvm => (&all, "C1 code".to_owned()),
            None => (&low, "unoptimised code".to_owned()),
        };
        let place = run.by_line(slow.iter().copied()).top()?.clone();
        let (cost, summary) =
            (cost_of(slow.iter().copied()), format!("this function stayed in {tier}"));
        let mut finding = Finding::new(Kind::Unoptimized, place, cost, evidence, summary, reason);
        finding.remedy = remedy.map(str::to_owned);
        Some(finding)
    };
    functions.into_iter().filter_map(describe).collect()
}

fn hotspot_cause(
    run: &Run<'_>,
    name: &str,
    samples: &[Sample<'_>],
    has_stayed: bool,
) -> Option<Cause> {
    let decisions = run.explanation.decisions();
    let logged = |reason: String, remedy| Cause {
        reason,
        evidence: Evidence::Compiler(Inliner::C2),
        remedy,
    };
    if has_stayed && is_huge(run, name, samples) {
        let reason =
            format!("HotSpot compiles no method of more than {HUGE_METHOD} bytes of bytecode");
        return Some(Cause { reason, evidence: Evidence::Stacks, remedy: Some(SPLIT_METHOD) });
    }
    let without_parameters = name.split('(').next().unwrap_or(name);
    let refusal = decisions.runtime_remarks().find_map(|remark| match remark {
        RuntimeRemark::NotCompilable { method, reason } if method == without_parameters => {
            let remedy = reason.contains("CompileCommand").then_some(ALLOW_METHOD);
            Some(logged(format!("HotSpot gave up compiling it: {reason}"), remedy))
        }
        RuntimeRemark::CodeCacheFull if has_stayed => Some(logged(
            "the code cache was full, which stops the compilers".to_owned(),
            Some(MORE_ROOM),
        )),
        _ => None,
    });
    refusal.or_else(|| {
        let reason = "-XX:TieredStopAtLevel keeps C2 from compiling it".to_owned();
        let cause =
            Cause { reason, evidence: Evidence::Compiler(Inliner::C1), remedy: Some(ALLOW_C2) };
        (decisions.stops_before_c2() && !has_stayed).then_some(cause)
    })
}

/// HotSpot does not log that a method is huge. A sample far into it shows that, and so does the
/// size that the log gives for a call to it.
fn is_huge(run: &Run<'_>, name: &str, samples: &[Sample<'_>]) -> bool {
    let mut indexes = samples.iter().filter_map(|sample| sample.own()?.at.index);
    let is_huge_callee = |call: Call| call.callee == name && call.bytecode_size > Some(HUGE_METHOD);
    indexes.any(|index| index >= HUGE_METHOD)
        || (run.is_hot(cost_of(samples.iter().copied()))
            && run.explanation.calls().any(is_huge_callee))
}

fn v8_cause(refusal: Sample<'_>) -> Option<Cause> {
    let reason = format!("V8 does not optimise it, since {}", refusal.label("reason")?);
    Some(Cause { reason, evidence: Evidence::Runtime, remedy: Some(SPLIT_FUNCTION) })
}
