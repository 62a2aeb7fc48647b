//! GCC's `-fopt-info`.
//!
//! ```text
//! a.c:9:5: missed:   not inlinable: int g(int)/39 -> int f(int)/34, function not inlinable
//! a.c:7:5: optimized:  Inlining int h(int)/35 into int g(int)/39.
//! ```

use super::native::{Decision, NativeLog, parse_position};
use super::split::split_at;
use crate::model::{Compiler, Decisions, Position};
use crate::remark::{Remark, SourcePlace};
use crate::tree::{Inliner, Outcome};

/// Reads a line if it is a whole line of GCC's.
pub(super) fn read_line(line: &str, log: &mut NativeLog, decisions: &mut Decisions) -> bool {
    let Some((location, kind, text)) = split_line(line) else { return is_statistics(line) };
    if kind == "note" {
        return is_whole(text);
    }
    let Some(sentence) = Sentence::parse(text) else {
        let is_valid = is_from_other_pass(text);
        let place = SourcePlace::parse(location).filter(|_| is_valid);
        if let Some(remark) = place.and_then(|place| Remark::new(Inliner::Gcc, place, text)) {
            decisions.add_remark(remark);
        }
        return is_valid;
    };
    let position = parse_position(location, decisions).unwrap_or(Position::Unknown);
    let caller = sentence.caller.map(|caller| decisions.intern(caller));
    let host = log.compilation(Compiler::Gcc, caller, decisions);
    log.add(host, &sentence.decision(position, decisions), decisions);
    true
}

/// Splits `LOCATION: KIND: TEXT`, where the location may be missing.
fn split_line(line: &str) -> Option<(&str, &str, &str)> {
    let is_kind = |word| matches!(word, "note" | "missed" | "optimized");
    let (first, rest) = split_at(line, ": ")?;
    if is_kind(first) {
        return Some(("", first, rest.trim_ascii_start()));
    }
    let (kind, text) = rest.split_once(':')?;
    is_kind(kind).then_some((first, kind, text.trim_ascii_start()))
}

/// Whether a message that is no inlining decision is whole, as those of `-fopt-info-all` are.
fn is_from_other_pass(text: &str) -> bool {
    const DECISIONS: [&str; 4] = ["Inlining ", "Inlined ", "not inlinable", "will not "];
    is_whole(text) && !DECISIONS.iter().any(|start| text.starts_with(start))
}

fn is_statistics(line: &str) -> bool {
    let after_inlined = line.trim_ascii_start().strip_prefix("Inlined ");
    line.starts_with("Unit growth for small function inlining:")
        || after_inlined.is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
}

/// The text of a message, which is the same in the JSON records.
pub(super) struct Sentence<'a> {
    /// Messages about recursion name neither function.
    pub(super) caller: Option<&'a str>,
    callee: &'a str,
    outcome: Outcome,
    message: String,
}

impl<'a> Sentence<'a> {
    pub(super) fn parse(text: &'a str) -> Option<Self> {
        if let Some(rest) = text.strip_prefix("Inlining ") {
            return Self::success("inlined early", rest);
        }
        if let Some(rest) = text.strip_prefix("Inlined ") {
            return Self::success("inlined", rest);
        }
        let (verdict, rest) = text.split_once(": ")?;
        let outcome = Outcome::Called;
        match verdict {
            "not inlinable" | "will not early inline" | "will not inline" => {
                let (caller, rest) = take_name(rest)?;
                let (callee, rest) =
                    take_name(rest.trim_ascii_start().strip_prefix("->")?.trim_ascii_start())?;
                let reason = rest.strip_prefix(", ").filter(|reason| is_whole(reason))?;
                let message = [verdict, ": ", reason].concat();
                Some(Self { caller: Some(caller), callee, outcome, message })
            }
            "Not inlining" | "not inlining recursively" if is_whole(rest) => {
                let message = text.trim_end_matches('.').to_owned();
                Some(Self { caller: None, callee: "", outcome, message })
            }
            _ => None,
        }
    }

    fn success(verdict: &str, text: &'a str) -> Option<Self> {
        let (callee, rest) = take_name(text)?;
        let (caller, rest) = take_name(rest.strip_prefix(" into ")?)?;
        let detail = rest.strip_suffix('.').filter(|detail| is_whole(detail))?;
        let message = match detail.strip_prefix(" which") {
            Some(effect) => [verdict, "; the caller", effect].concat(),
            None => [verdict, detail].concat(),
        };
        Some(Self { caller: Some(caller), callee, outcome: Outcome::Inlined, message })
    }

    pub(super) fn decision(&self, position: Position, decisions: &mut Decisions) -> Decision<'_> {
        let callee = decisions.intern(self.callee);
        Decision { position, callee, message: &self.message, outcome: self.outcome }
    }
}

/// Whether the end of a message is free of the start of another.
fn is_whole(text: &str) -> bool {
    !["missed: ", "optimized: ", "note: "].iter().any(|kind| text.contains(kind))
}

/// Splits off a leading `NAME/N`, and drops the number.
fn take_name(text: &str) -> Option<(&str, &str)> {
    memchr::memchr_iter(b'/', text.as_bytes()).find_map(|slash| {
        let number = &text[slash + 1..];
        let rest = number.trim_start_matches(|c: char| c.is_ascii_digit());
        let ends_name = rest.len() < number.len() && rest.starts_with([' ', ',', '.', '-']);
        ends_name.then(|| (&text[..slash], rest))
    })
}
