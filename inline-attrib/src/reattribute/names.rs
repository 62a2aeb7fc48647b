//! Decides what becomes of the names that a profile has for its real functions.

use std::borrow::Cow;

use callgrind_fmt::{Symbols, bare_name};

/// Keeps each name that the user may have chosen. A mere other spelling of the binary's name gives
/// way to that, so that a function has one name as a real one, when inlined, and in a profile of size.
#[derive(Clone, Copy)]
pub(super) struct RealNames {
    /// If Valgrind has left all symbols mangled, that is what the user asked for.
    is_demangled: bool,
}

impl RealNames {
    pub(super) fn of(symbols: &Symbols) -> Self {
        let has_parameters = |name: &[u8]| name.ends_with(b")") && !name.starts_with(b"(");
        let mut names = symbols.routines().map(|(_, routine)| routine.name.as_bytes());
        Self { is_demangled: names.any(has_parameters) }
    }

    /// The name that takes the place of `old`, if another does. `in_binary` is the binary's name.
    pub(super) fn replacement(self, old: &str, in_binary: Option<&str>) -> Option<String> {
        // Valgrind cannot read some symbols, such as those with C++20's constraints.
        if old.starts_with("_Z") {
            return self.is_demangled.then(|| Cow::into_owned(stacks::demangle(old)));
        }
        // Valgrind gives a template its return type, and a specialised clone its suffix.
        let is_other_spelling = |new: &&str| bare_name(&old.into()) == bare_name(&(*new).into());
        in_binary.filter(is_other_spelling).map(str::to_owned)
    }
}
