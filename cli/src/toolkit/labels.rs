//! The marks, places and counts that tables show beside a name.

use callgrind_fmt::{Inlining, Name, Unit};

/// Each mark that may follow a name, and what stands for it where the name needs the room.
pub(super) const SHORT_MARKS: [(&str, &str); 4] = [
    ("[inlined]", "[i]"),
    ("[partly inlined]", "[pi]"),
    ("[inlined here]", "[ih]"),
    ("[recursive]", "[r]"),
];

pub(crate) fn inlining_mark(inlining: Inlining) -> &'static str {
    match inlining {
        Inlining::Never => "",
        Inlining::Partly => " [partly inlined]",
        Inlining::Always => " [inlined]",
    }
}

/// A number with commas between its thousands.
pub(crate) fn grouped(number: impl Into<i128>) -> String {
    Unit::exact(number)
}

/// `file:line`, or as much of it as is known.
pub(crate) fn place(file: &Name, line: u32) -> String {
    match line {
        0 if file.is_unknown() => String::new(),
        0 => file.to_string(),
        _ => format!("{file}:{line}"),
    }
}

/// What goes before a value that is only an upper bound, and the line that explains it.
pub(crate) const BOUND_MARK: &str = "≤";
pub(crate) const BOUND_FOOTNOTE: &str =
    "≤ is an upper bound: without stacks, calls that come back may count twice.";
