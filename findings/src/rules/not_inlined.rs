//! Calls that cost something themselves, and that a change could get inlined.

use decisions::{Call, Callee, Cause, Inlinability};

use crate::library::Language;
use crate::view::{Scope, View};
use crate::{Evidence, Finding, Kind, Place};

/// Without the compiler's word, only a callee that is small beside the cost of calling it is worth
/// a finding. Calling it then takes at least this share of its own cost.
const MIN_OVERHEAD_SHARE: f64 = 0.15;

/// One change to a function affects all calls to it, so each callee gets one finding.
pub(super) fn find(view: &View<'_>) -> Vec<Finding> {
    let is_changeable = |call: &Call| {
        let has_lost_caller = matches!(call.cause, Some(Cause::Through(_) | Cause::CallerLost));
        // A virtual call that HotSpot could not bind has a finding of its own.
        let is_virtual = call.messages.iter().any(|message| message == "virtual call");
        call.inlinability == Some(Inlinability::Changeable) && !has_lost_caller && !is_virtual
    };
    let callees = view.explanation.callees(is_changeable);
    let hot = callees.iter().filter(|callee| view.is_hot(callee.gain as i64));
    // A well-known function has a finding of its own, with a better remedy.
    let unknown =
        hot.filter(|callee| view.roles(callee.routine).iter().all(|it| it.kind().is_none()));
    unknown.filter_map(|callee| describe(view, callee)).collect()
}

fn describe(view: &View<'_>, callee: &Callee) -> Option<Finding> {
    let (call, place) = callee.calls.iter().find_map(|call| Some((call, place_of(view, call)?)))?;
    let name = view.brief_name(callee.routine);
    let overhead = callee.gain / callee.own.max(1) as f64;
    let mut cause = format!("calling it takes about {:.0}% of its own cost", overhead * 100.0);
    if callee
        .calls
        .iter()
        .any(|other| (&other.place.file, other.place.line) != (&call.place.file, call.place.line))
    {
        cause += ", here and on other lines";
    }
    let summary = format!("the call to {name} is not inlined");
    let mut finding =
        Finding::new(Kind::NotInlined, place, callee.gain as i64, Evidence::Stacks, summary, cause);
    finding.cost_is_estimate = true;
    if let Some((reason, compiler)) = call.reason().zip(call.inliner) {
        finding.reason = format!("{reason}; {}", finding.reason);
        finding.evidence.push(Evidence::Compiler(compiler));
        finding.remedy = call.remedy();
        return Some(finding);
    }
    let is_native = Language::of(&finding.place.file, &finding.place.function) != Language::Other;
    if !is_native || !view.is_own(callee.routine) || overhead < MIN_OVERHEAD_SHARE {
        return None;
    }
    if is_in_other_unit(view, call) {
        finding.reason = format!("it is defined in another source file; {}", finding.reason);
        finding.remedy = Some("define it in a header".to_owned());
    } else {
        finding.reason += "; the compiler's log would say why";
    }
    Some(finding)
}

fn place_of(view: &View<'_>, call: &Call) -> Option<Place> {
    view.own_place(Scope { routine: call.caller_id?, at: call.site? })
}

/// Whether the callee is defined in a C or C++ source file other than that of the caller.
fn is_in_other_unit(view: &View<'_>, call: &Call) -> bool {
    let symbols = view.symbols;
    let unit = |routine| {
        let file = symbols[symbols[symbols.host(routine)].file].to_str();
        [".c", ".cc", ".cpp", ".cxx"].iter().any(|it| file.ends_with(it)).then_some(file)
    };
    let units = call.caller_id.and_then(unit).zip(call.callee_id.and_then(unit));
    units.is_some_and(|(caller, callee)| caller != callee)
}
