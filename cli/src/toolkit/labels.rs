//! What tables say about a function besides its name.

use callgrind_fmt::{Inlining, Name};

pub(crate) fn inlining_mark(inlining: Inlining) -> &'static str {
    match inlining {
        Inlining::Never => "",
        Inlining::Partly => " [partly inlined]",
        Inlining::Always => " [inlined]",
    }
}

/// `file:line`, or as much of it as is known.
pub(crate) fn place(file: &Name, line: u32) -> String {
    match line {
        0 if file.is_unknown() => String::new(),
        0 => file.to_string(),
        _ => format!("{file}:{line}"),
    }
}
