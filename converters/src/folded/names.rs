//! What profilers put into the name of a frame besides the function.

use std::sync::Arc;

use stacks::{Function, Index, Location, Scope};

use super::{INLINED, KERNEL, SEMICOLON_IN_NAME, VERBATIM};

/// The marks after the first two give a function's tier. All its tiers are one function here.
const MARKS: [&str; 6] = [INLINED, KERNEL, "_[j]", "_[w]", "_[0]", "_[1]"];

/// The function that `text` names, and the place in it.
pub(super) fn scope(text: &str) -> Scope {
    let text = without_mark(text).replace(SEMICOLON_IN_NAME, ";");
    if let Some(name) = text.strip_suffix(VERBATIM) {
        return Scope::of(Function::new(name));
    }
    let text = text.trim_ascii();
    let Place { name, file, line, offset } = Place::parse(text).unwrap_or(Place::of(text));
    let mut function = match name {
        "" => Function::unknown(None),
        name => Function::from_name(name),
    };
    function.file = file.map(Arc::from).or(function.file);
    let mut location = Location::new(None, line);
    location.index = offset.map(Index::Bytecode);
    Scope { function: function.into(), location }
}

/// Whether a part of `name` would be read as a mark or a position.
pub(super) fn is_ambiguous(name: &str) -> bool {
    without_mark(name) != name || name.ends_with(VERBATIM) || Place::parse(name).is_some()
}

fn without_mark(text: &str) -> &str {
    MARKS.iter().find_map(|mark| text.strip_suffix(mark)).unwrap_or(text)
}

#[derive(Debug, Default, PartialEq, Eq)]
struct Place<'a> {
    name: &'a str,
    file: Option<&'a str>,
    /// 0 if it is not known.
    line: u32,
    /// The bytes from the start of the function.
    offset: Option<u32>,
}

impl<'a> Place<'a> {
    fn of(name: &'a str) -> Self {
        Self { name, ..Self::default() }
    }

    fn parse(text: &'a str) -> Option<Self> {
        let place = Self::py_spy(text)
            .or_else(|| Self::rbspy(text))
            .or_else(|| Self::austin(text))
            .or_else(|| Self::async_profiler(text))
            .or_else(|| Self::bpftrace(text));
        place.filter(|place| !place.name.is_empty())
    }

    /// `NAME (FILE:LINE)`, or `NAME (FILE.py)`.
    fn py_spy(text: &'a str) -> Option<Self> {
        let inner = text.strip_suffix(')')?;
        // Both a native function's name and a path may hold parentheses of their own.
        let is_balanced = |place: &str| place.matches('(').count() == place.matches(')').count();
        let mut splits = inner.rmatch_indices(" (").map(|(at, _)| (&inner[..at], &inner[at + 2..]));
        let (name, place) = splits.by_ref().take(4).find(|(_, place)| is_balanced(place))?;
        let (file, line) =
            split_line(place, ":").or(place.ends_with(".py").then_some((place, 0)))?;
        Some(Self { file: Some(file), line, ..Self::of(name) })
    }

    /// `NAME - FILE:LINE`, or `NAME - FILE line LINE` in older versions.
    fn rbspy(text: &'a str) -> Option<Self> {
        let (name, place) = text.split_once(" - ")?;
        let (file, line) = split_line(place, ":").or_else(|| split_line(place, " line "))?;
        let file = Some(file).filter(|file| !matches!(*file, "unknown" | "(unknown)"));
        Some(Self { file, line, ..Self::of(name) })
    }

    /// `FILE.py:NAME:LINE`
    fn austin(text: &'a str) -> Option<Self> {
        let (function, line) = split_line(text, ":")?;
        let (file, name) = function.rsplit_once(':').filter(|(file, _)| file.ends_with(".py"))?;
        let is_column = name.starts_with(|c: char| c.is_ascii_digit());
        (!is_column).then_some(Self { file: Some(file), line, ..Self::of(name) })
    }

    /// `CLASS.METHOD:LINE`
    fn async_profiler(text: &'a str) -> Option<Self> {
        let (name, line) = split_line(text, ":")?;
        let is_method = name.contains('.') && !name.contains([' ', ':']);
        is_method.then_some(Self { line, ..Self::of(name) })
    }

    /// `NAME+OFFSET`, in decimal or, as from bcc and DTrace, in hex.
    fn bpftrace(text: &'a str) -> Option<Self> {
        let (name, offset) = text.rsplit_once('+')?;
        let (digits, radix) = offset.strip_prefix("0x").map_or((offset, 10), |hex| (hex, 16));
        let offset = u32::from_str_radix(digits, radix).ok()?;
        // After the name of a library, the offset is all that tells its functions apart.
        let is_library = (name.ends_with(".so") || name.contains(".so.")) && !name.contains('`');
        (!is_library).then_some(Self { offset: Some(offset), ..Self::of(name) })
    }
}

fn split_line<'a>(text: &'a str, separator: &str) -> Option<(&'a str, u32)> {
    let (before, line) = text.rsplit_once(separator)?;
    Some((before, line.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_profilers_positions_are_read() {
        let at = |name, file, line| Some(Place { name, file, line, offset: None });
        let offset = |name, offset| Some(Place { offset: Some(offset), ..Place::of(name) });
        for (text, expected) in [
            ("<module> (my app (old)/a.py:4)", at("<module>", Some("my app (old)/a.py"), 4)),
            ("call<int (int)> (a.cc:9)", at("call<int (int)>", Some("a.cc"), 9)),
            ("load (a.py)", at("load", Some("a.py"), 0)),
            ("block in pay - /srv/a.rb:7", at("block in pay", Some("/srv/a.rb"), 7)),
            ("<c function> - unknown line 0", at("<c function>", None, 0)),
            ("/srv/a.py:Cart.pay:3", at("Cart.pay", Some("/srv/a.py"), 3)),
            ("java/util/HashMap.get:564", at("java/util/HashMap.get", None, 564)),
            ("operator+(A, A)+52", offset("operator+(A, A)", 52)),
            ("libc.so.1`read+0x1f", offset("libc.so.1`read", 0x1f)),
        ] {
            assert_eq!(Place::parse(text), expected, "{text}");
        }
    }

    #[test]
    fn other_names_are_left_whole() {
        for name in
            ["operator+", "run:12", "(anonymous:3)", "f (libc.so.6)", "libz.so.1+0x1f", "+1"]
        {
            assert_eq!(Place::parse(name), None, "{name}");
        }
    }
}
