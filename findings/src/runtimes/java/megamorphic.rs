//! Virtual calls that see too many classes for C2 to inline any.

use callgrind_fmt::RoutineId;
use decisions::{Call, Inliner};
use rustc_hash::{FxHashMap, FxHashSet};
use stacks::brief_name;

use super::{has_anonymous_class, simple_name};
use crate::runtimes::run::{Run, Sample, cost_of};
use crate::runtimes::tally::{Tally, group};
use crate::view::{NAME_WIDTH, Scope};
use crate::{Evidence, Finding, Kind};

const SPLIT: &str = "test for the commonest classes with instanceof and call each directly, so \
    that this call is left with two at most";

/// C2 inlines a virtual call for up to this many classes.
const MAX_INLINED_CLASSES: usize = 2;

/// A line of one copy of a method. Samples near a call seldom have its exact bytecode index.
type Line = (RoutineId, u32);

/// A megamorphic call.
struct Site {
    /// What C2 said, if there is a log.
    logged: Option<Call>,
    /// The cost in and below each method that the call was seen to lead to.
    targets: Tally<String>,
}

pub(super) fn find(run: &Run<'_>) -> Vec<Finding> {
    if !run.measures_running() {
        return Vec::new();
    }
    let sites = sites(run);
    let charged = run.samples().filter_map(|sample| {
        let call =
            paying_scopes(sample).find(|it| sites.contains_key(&(it.routine, it.at.line)))?;
        let own = sample.scopes().skip_while(|&it| it != call).find(|&it| run.is_own_line(it))?;
        Some((run.line(own), (call, sample)))
    });
    let describe = |(place, charged): (_, Vec<(Scope, Sample<'_>)>)| {
        let calls: Tally<_> = charged.iter().map(|&(call, it)| (call, it.cost)).collect();
        let call = *calls.top()?;
        let site = &sites[&(call.routine, call.at.line)];
        let callee = site.logged.as_ref().map(|it| brief_name(&it.callee, NAME_WIDTH));
        let subject = callee.map_or("a call".to_owned(), |name| format!("the call to {name}"));
        let is_own = run.is_own_line(call);
        let summary = match is_own {
            true => format!("{subject} sees too many classes"),
            false => {
                format!("in {}, {subject} sees too many classes", run.brief_name(call.routine))
            }
        };
        let classes = classes(site);
        let reason =
            format!("C2 inlines for two at most, so each call looks up its target; {classes}");
        let cost = cost_of(charged.iter().map(|&(_, sample)| sample));
        let mut finding =
            Finding::new(Kind::Megamorphic, place, cost, Evidence::Stacks, summary, reason);
        finding.evidence.extend(site.logged.as_ref().map(|_| Evidence::Compiler(Inliner::C2)));
        // Lambdas and anonymous classes cannot be named in a test.
        let has_names = !classes.contains("lambda") && !has_anonymous_class(&classes);
        finding.remedy = (is_own && has_names).then(|| SPLIT.to_owned());
        Some(finding)
    };
    group(charged).into_iter().filter_map(describe).collect()
}

/// The scopes whose call a sample may be the cost of: its own, and its caller's if it is at the
/// start of a method, which is where a wrong guess of the target is paid for.
fn paying_scopes(sample: Sample<'_>) -> impl Iterator<Item = Scope> {
    let is_at_start = sample.scopes().next().is_some_and(|it| it.at.index.is_none_or(|at| at <= 1));
    sample.scopes().take(if is_at_start { 2 } else { 1 })
}

fn sites(run: &Run<'_>) -> FxHashMap<Line, Site> {
    let mut targets = FxHashMap::<Scope, Tally<String>>::default();
    let mut seen = FxHashSet::default();
    for sample in run.samples() {
        let frames = Vec::from_iter(sample.frames());
        seen.extend(frames.iter().copied());
        for pair in frames.windows(2) {
            let callee = run.brief_name(run.symbols.host(pair[0].routine));
            targets.entry(pair[1]).or_default().add(callee, sample.cost);
        }
    }
    let has_log = !run.explanation.decisions().is_empty();
    let mut sites = FxHashMap::default();
    for (method, scopes) in group(seen.into_iter().map(|scope| (scope.routine, scope))) {
        let calls = Vec::from_iter(run.explanation.calls_left_in(method).filter(is_megamorphic));
        let mut scopes = Vec::from_iter(scopes.into_iter().filter(|it| it.at.index.is_some()));
        scopes.sort_by_key(|scope| scope.at.index);
        for scope in scopes {
            let logged = calls.iter().find(|it| it.place.bytecode_index == scope.at.index).cloned();
            let targets = targets.remove(&scope).unwrap_or_default();
            if logged.is_some() || (!has_log && targets.len() > MAX_INLINED_CLASSES) {
                sites.insert((method, scope.at.line), Site { logged, targets });
            }
        }
    }
    sites
}

/// The log names two classes at most, so there are more if those do not get all the calls.
fn is_megamorphic(call: &Call) -> bool {
    let [first, second] = &call.receivers[..] else { return false };
    first.calls.saturating_add(second.calls) < first.calls_at_site
        && call.messages.iter().any(|message| message == "virtual call")
}

fn classes(site: &Site) -> String {
    let Some(call) = &site.logged else {
        return format!("it leads to {}", site.targets.list(String::clone));
    };
    let named = call.receivers.iter().map(|it| {
        let share = it.calls as f64 / it.calls_at_site as f64 * 100.0;
        format!("{} ({share:.0}%)", simple_name(&it.class))
    });
    // HotSpot counts the classes that come first, which need not be the commonest.
    let first = format!("the first two receivers were {}", Vec::from_iter(named).join(" and "));
    match site.targets.len() {
        0 => first,
        _ => format!("it leads to {}; {first}", site.targets.list(String::clone)),
    }
}
