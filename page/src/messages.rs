//! Puts a compiler's messages at the calls that they are about.

use callgrind_fmt::RoutineId;
use decisions::{Call, Explanation, Outcome};
use indexmap::IndexSet;
use stacks::Libraries;

use crate::catalog::Build;
use crate::data::Decision;

/// Returns each distinct decision, that of the costliest call first.
pub(crate) fn gather(build: &Build<'_>, explanation: &Explanation<'_>) -> Vec<Decision> {
    let decisions = explanation.calls().filter_map(|call| decision(build, call));
    IndexSet::<_>::from_iter(decisions).into_iter().collect()
}

fn decision(build: &Build<'_>, call: Call) -> Option<Decision> {
    let symbols = build.profile().symbols();
    let (caller, callee) = call.caller_id.zip(call.callee_id)?;
    // The kernel is entered by an interrupt, a fault or a system call, and no compiler decides those.
    let is_in_kernel =
        |it: RoutineId| Libraries::is_kernel(&symbols[symbols[it].object].path.to_str());
    let enters_kernel = is_in_kernel(callee) && !is_in_kernel(caller);
    if enters_kernel || (call.messages.is_empty() && call.cause.is_none()) {
        return None;
    }
    let doubt = if call.is_joined_by_name_only() { " (joined by name only)" } else { "" };
    Some(Decision {
        caller: build.routine(caller),
        line: call.place.line.unwrap_or(0),
        callee: build.function(callee),
        is_inlined: call.outcome != Outcome::Called,
        summary: format!("{}{doubt}", call.why()),
        remedy: call.remedy(),
        details: call.messages,
    })
}
