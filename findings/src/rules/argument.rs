//! Tells whether a line copies a value in order to pass it.

use callgrind_fmt::CallSite;

use crate::library::{Role, Work, by_value_parameters};

/// The name of a function of the user's own that the line calls, and that takes a `class` by value.
pub(super) fn taken_by_value(work: &Work<'_>, class: &str) -> Option<String> {
    let view = work.view;
    // The search reads every call of the profile, which a line that is not listed is not worth.
    if !view.is_hot(work.cost) {
        return None;
    }
    let line = work.descents.first()?.from.at;
    let is_on_line = |site: CallSite| (site.file, site.line) == (line.file, line.line);
    let instructions = view.functions.iter().flat_map(|function| &function.instructions);
    let calls = instructions.filter(|executed| is_on_line(executed.scope.at));
    let called = calls.flat_map(|executed| &executed.callees).map(|callee| callee.routine);
    let copies =
        view.symbols.routines().filter(|(_, it)| it.inlined.is_some_and(|it| is_on_line(it.site)));
    let mut callees = called.chain(copies.map(|(id, _)| id));
    let callee = callees.find(|&callee| {
        view.is_own(callee)
            && !view.roles(callee).contains(&Role::CopyValue)
            && by_value_parameters(&view.name(callee)).iter().any(|it| it == class)
    })?;
    Some(view.brief_name(callee))
}
