//! Decides what becomes of the names that a profile has for its real functions.

use std::borrow::Cow;

use callgrind_fmt::Symbols;

/// Keeps each name, except that it demangles the symbols which Valgrind could not read, such as
/// those with C++20's constraints.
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

    /// The name that takes the place of `old`, if another does.
    pub(super) fn replacement(self, old: &str) -> Option<String> {
        (self.is_demangled && old.starts_with("_Z")).then(|| Cow::into_owned(stacks::demangle(old)))
    }
}
