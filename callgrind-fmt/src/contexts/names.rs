//! Takes apart the name of a context: `function'level'caller'caller's caller`.
//!
//! An apostrophe can also belong to a name, as in `<&'a T as Debug>::fmt`. But each caller is a
//! function of the same profile. So the callers start at the first apostrophe that is followed by
//! the start of some function's name.

use bstr::ByteSlice;
use inlinegrind_text::names::split_callers;
use rustc_hash::{FxHashMap, FxHashSet};

use super::may_have_contexts;
use crate::syntax::split_level;
use crate::{Call, FunctionId, Name, Profile, RoutineId, Symbols};

/// For each function of a profile with contexts, what a plain run would have called it.
pub(super) struct PlainFunctions<'a> {
    symbols: &'a Symbols,
    /// By routine id.
    routines: Vec<Plain>,
}

struct Plain {
    name: Name,
    level: u32,
    has_context: bool,
}

impl<'a> PlainFunctions<'a> {
    /// Returns `None` if the profile has no contexts.
    pub(super) fn find(profile: &'a Profile) -> Option<Self> {
        if !profile.parts().iter().all(|part| may_have_contexts(part.header())) {
            return None;
        }
        let symbols = profile.symbols();
        let names = || symbols.routines().map(|(_, routine)| routine.name.as_bytes());
        let starts: FxHashSet<&[u8]> = names().map(first_piece).collect();
        if !names().any(|name| callers_start(name, &starts).is_some()) {
            return None;
        }

        let mut interned = FxHashMap::<&[u8], Name>::default();
        let mut routines = Vec::new();
        for context in names() {
            let end = callers_start(context, &starts).or_else(|| guess_callers_start(context));
            let (name, level) = split_level(&context[..end.unwrap_or(context.len())]);
            let name = interned.entry(name).or_insert_with(|| name.into()).clone();
            routines.push(Plain { name, level, has_context: end.is_some() });
        }
        Some(Self { symbols, routines })
    }

    /// The name without level and callers.
    pub(super) fn name(&self, routine: RoutineId) -> &Name {
        &self.routines[routine.index()].name
    }

    /// The recursion level. Where no callers follow it, the reader has taken it off already.
    pub(super) fn level_of(&self, function: FunctionId) -> u32 {
        self.plain(function).level.max(self.symbols[function].level)
    }

    pub(super) fn has_context(&self, function: FunctionId) -> bool {
        self.plain(function).has_context
    }

    /// Whether a function calls itself, which adds nothing to its context.
    pub(super) fn is_recursion(&self, call: &Call) -> bool {
        self.plain(call.site.function).name == self.plain(call.callee).name
    }

    fn plain(&self, function: FunctionId) -> &Plain {
        &self.routines[self.symbols[function].routine.index()]
    }
}

/// What comes before the first apostrophe.
fn first_piece(name: &[u8]) -> &[u8] {
    &name[..name.find_byte(b'\'').unwrap_or(name.len())]
}

/// The index of the first apostrophe that is followed by one of `starts`.
fn callers_start(name: &[u8], starts: &FxHashSet<&[u8]>) -> Option<usize> {
    let mut apostrophes = memchr::memchr_iter(b'\'', name);
    apostrophes.find(|&at| at > 0 && starts.contains(first_piece(&name[at + 1..])))
}

/// The index of the first apostrophe outside brackets. This serves where no caller is in the
/// profile, because collection was off while they ran.
fn guess_callers_start(name: &[u8]) -> Option<usize> {
    let (function, callers) = split_callers(name.to_str().ok()?);
    let level = callers.split('\'').nth(1).filter(|piece| piece.parse::<u32>().is_ok());
    (!callers.is_empty()).then(|| function.len() + level.map_or(0, |level| 1 + level.len()))
}
