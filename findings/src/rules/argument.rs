//! Tells whether a line copies a value in order to pass it.

use std::sync::Arc;

use callgrind_fmt::CallSite;
use stacks::{Function, brief_name};
use symbols::binary::CallTarget;
use symbols::{ElfAddress, Symbolizer};

use crate::library::{Role, Work, by_value_parameters};
use crate::view::{NAME_WIDTH, Scope, View};

/// The name of a function of the user's own that the line calls, and that takes a `class` by value.
pub(super) fn taken_by_value(work: &Work<'_>, class: &str) -> Option<String> {
    let view = work.view;
    // The search reads every call of the profile, which a line that is not listed is not worth.
    if !view.is_hot(work.cost) {
        return None;
    }
    let line = work.descents.first()?.from;
    let takes_class = |name: &String| by_value_parameters(name).iter().any(|it| it == class);
    let in_profile = callees_in_profile(view, line.at).find(takes_class);
    let callee = in_profile.or_else(|| callees_in_binary(view, line)?.find(takes_class))?;
    Some(brief_name(&callee, NAME_WIDTH))
}

/// The user's own functions that were seen to run below a line, called or inlined.
fn callees_in_profile(view: &View<'_>, line: CallSite) -> impl Iterator<Item = String> {
    let is_on_line = move |site: CallSite| (site.file, site.line) == (line.file, line.line);
    let instructions = view.functions.iter().flat_map(|function| &function.instructions);
    let calls = instructions.filter(move |executed| is_on_line(executed.scope.at));
    let called = calls.flat_map(|executed| &executed.callees).map(|callee| callee.routine);
    let routines = view.symbols.routines();
    let copies = routines.filter(move |(_, it)| it.inlined.is_some_and(|it| is_on_line(it.site)));
    called
        .chain(copies.map(|(id, _)| id))
        .filter(|&callee| view.is_own(callee) && !view.roles(callee).contains(&Role::CopyValue))
        .map(|callee| view.name(callee).into_owned())
}

/// The same from the binary. A callee that is cheap beside its argument often has no sample.
fn callees_in_binary(view: &View<'_>, line: Scope) -> Option<impl Iterator<Item = String>> {
    let host = view.symbols.host(line.routine);
    let is_line = |it: Scope| (it.routine, it.at.line) == (line.routine, line.at.line);
    let ran = view.functions.iter().find(|function| function.routine == host)?;
    let ran = ran.instructions.iter().find(|it| view.inline_chain(it.scope).any(is_line));
    let address = ran?.address;
    let symbolizer =
        Symbolizer::for_object(view.inputs.finder, &view.symbols[address.object])?.ok()?;
    let code = symbolizer.binary().function_at(ElfAddress(address.address))?;
    let addresses = symbolizer.instruction_starts(code);

    let caller = view.name(line.routine);
    let is_on_line = |scope: &stacks::Scope| {
        scope.location.line == line.at.line && scope.function.name == caller
    };
    let mut callees = Vec::new();
    for (&address, chain) in addresses.iter().zip(symbolizer.chains(&addresses).scopes) {
        let Some(depth) = chain.iter().position(is_on_line) else { continue };
        let inlined = chain.get(depth + 1).map(|scope| Arc::clone(&scope.function));
        callees.extend(inlined.or_else(|| function_called_at(&symbolizer, address)));
    }
    let is_own = |callee: &Arc<Function>| {
        callee.file.as_deref().is_some_and(|file| !view.inputs.libraries.is_library(file))
    };
    callees.retain(is_own);
    Some(callees.into_iter().map(|callee| callee.name.clone()))
}

fn function_called_at(symbolizer: &Symbolizer, call: ElfAddress) -> Option<Arc<Function>> {
    let CallTarget::Local(entry) = symbolizer.binary().call_at(call)? else { return None };
    let chain = symbolizer.chains(&[entry]).scopes.pop()?;
    let file = chain.first()?.function.file.clone();
    // GCC's debug info names a static function without its parameters, and its symbol has them.
    let symbol = symbolizer.binary().symbols().at(entry)?;
    Some(Arc::new(Function::from_symbol(symbol.name).declared_at(file, 0)))
}
