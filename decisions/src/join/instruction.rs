//! What the call instruction says about a call that has no remark.

use callgrind_fmt::Symbols;

use super::ran::Ran;
use crate::names::stem;
use crate::tree::Cause;
use stacks::demangle;
use symbols::{ElfAddress, Finder, Symbolizer};

/// Tells an indirect call, and a direct one to another function than the profile's callee.
pub(super) fn cause(ran: &Ran, symbols: &Symbols, finder: &Finder) -> Option<Cause> {
    let start = Some(ElfAddress(ran.address)).filter(|address| address.0 != 0)?;
    let object = &symbols[symbols[ran.caller].object];
    let symbolizer = Symbolizer::for_object(finder, object)?.ok()?;
    let call = symbolizer.instruction_at(start)?;
    let is_branch = |word: &str| ["call", "jmp", "bl", "br"].iter().any(|it| word.starts_with(it));
    call.text.split(' ').take(2).find(|word| is_branch(word))?;

    let Some(target) = call.target else {
        // Position-independent code makes direct calls through a slot at a fixed address.
        return call.memory.is_none().then_some(Cause::Indirect);
    };
    let symbol = symbolizer.binary().symbols().at(target).filter(|symbol| !symbol.is_stub())?;
    let name = demangle(symbol.name);
    let differs = stem(&name) != stem(&symbols[ran.callee].name.to_str());
    differs.then(|| Cause::Through(name.into_owned()))
}
