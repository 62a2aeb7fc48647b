//! Puts a compiler's messages at the calls that they are about.

use decisions::{Call, Explanation};
use rustc_hash::FxHashSet;

use crate::catalog::Build;
use crate::data::Decision;

pub(crate) fn gather(build: &Build<'_>, explanation: &Explanation<'_>) -> Vec<Decision> {
    // The page shows the calls from one line to one function together. The costliest comes first.
    let mut seen = FxHashSet::default();
    let decisions = explanation.calls().filter_map(|call| decision(build, call));
    decisions.filter(|it| seen.insert((it.caller, it.line, it.callee))).collect()
}

fn decision(build: &Build<'_>, call: Call) -> Option<Decision> {
    if call.messages.is_empty() && call.cause.is_none() {
        return None;
    }
    let note = call.note();
    Some(Decision {
        caller: build.routine(call.caller_id?),
        line: call.place.line.unwrap_or(0),
        callee: build.function(call.callee_id?),
        summary: call
            .reason()
            .or_else(|| note.clone())
            .or_else(|| call.messages.last().cloned())?,
        details: call.messages.into_iter().chain(note).collect(),
    })
}
