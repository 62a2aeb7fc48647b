//! V8, whose builtins show in the stacks below a line.

mod allocation;
mod callers;
mod megamorphic;

pub(super) use self::callers::skipped_below;
use super::run::Run;
use crate::Finding;

pub(super) fn find(run: &Run<'_>) -> Vec<Finding> {
    if run.measures_memory() {
        return allocation::in_heap_profile(run);
    }
    if !run.measures_running() {
        return Vec::new();
    }
    let callers = callers::Callers::new(run);
    let mut findings = megamorphic::accesses(run, &callers);
    findings.extend(megamorphic::calls(run, &callers));
    findings.extend(allocation::in_builtins(run, &callers));
    findings
}
