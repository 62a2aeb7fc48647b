//! V8's `--trace-turbo-inlining`, which has no positions and names no direct caller. A candidate that
//! loses for its frequency or for the budget gets no message.
//!
//! ```text
//! Considering 0x58 {0x69 <SharedFunctionInfo f>} for inlining with 0xb0 {0x11 <FeedbackVector[8]>}
//! Inlining 0x58 {0x69 <SharedFunctionInfo f>} into 0x48 {0xb9 <SharedFunctionInfo g>}
//! Cannot consider 0x10 {0x29 <SharedFunctionInfo big>} for inlining (reason: 5)
//! ```

use indexmap::IndexMap;
use inlinegrind_text::parse_hex;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::split::split_at;
use crate::model::{CompilationId, Compiler, Decisions, Parent, Position, SiteId, Text};
use crate::tree::Outcome;

/// The meaning of `(reason: N)` in Node.js 20 to 24. Later versions give words instead.
const REASONS: [&str; 8] = [
    "it has no script",
    "it needs binary coverage",
    "it is a builtin",
    "it is not user code",
    "it has no bytecode",
    "its bytecode is too large to inline",
    "it may contain break points",
    "its optimisation is disabled",
];

/// How the lines of the trace start that name no JavaScript function.
const ASIDES: [&str; 5] = [
    "Inlining small function(s) at call site #",
    "Not considering call site #",
    "Inlinee contains ",
    "Considering wasm function ",
    "Inlining wasm function ",
];

/// A function as one compilation sees it: the address of the compiler's own record, and the name.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Function {
    record: u64,
    name: Text,
}

/// A function that was considered.
#[derive(Default)]
struct Candidate {
    /// The calls to it that have not been inlined so far.
    waiting: u64,
    /// Its size and frequency, which are listed only if it is not small.
    weight: Option<String>,
    /// The length of its bytecode, or 0 if that was not listed.
    bytecode_size: u32,
}

#[derive(Default)]
pub(super) struct Reader {
    compilations: FxHashMap<Option<Function>, CompilationId>,
    candidates: IndexMap<Function, Candidate, FxBuildHasher>,
    /// From the heading of the candidate whose targets are being listed.
    frequency: String,
}

impl Reader {
    /// Reads a line if it is a whole line of the trace.
    pub(super) fn read_line(&mut self, line: &str, decisions: &mut Decisions) -> bool {
        ASIDES.iter().any(|aside| line.starts_with(aside))
            || line.ends_with(" candidate(s) for inlining:")
            || self.read_message(line, decisions).is_some()
    }

    /// The number of entries that are held back until [`Reader::finish`].
    pub(super) fn pending(&self) -> usize {
        self.candidates.len()
    }

    /// Records the candidates that were never inlined, of which the trace says no more.
    pub(super) fn finish(mut self, decisions: &mut Decisions) {
        for (function, candidate) in std::mem::take(&mut self.candidates) {
            if candidate.waiting > 0 {
                let weight = candidate.weight.unwrap_or_default();
                let message = format!("considered, but not chosen{weight}");
                let site = self.record(None, function, &message, Outcome::Called, decisions);
                decisions.site_mut(site).bytecode_size = candidate.bytecode_size;
            }
        }
    }

    fn read_message(&mut self, line: &str, decisions: &mut Decisions) -> Option<()> {
        if let Some(rest) = line.strip_prefix("Considering ") {
            let (callee, rest) = take_function(rest, decisions)?;
            let feedback = rest.strip_prefix(" for inlining with ")?;
            (feedback.ends_with(">}")
                && memchr::memchr_iter(b'{', feedback.as_bytes()).count() == 1)
                .then_some(())?;
            self.candidates.entry(callee).or_default().waiting += 1;
        } else if let Some(rest) = line.strip_prefix("Inlining ") {
            let (callee, host, rest) = take_pair(rest, decisions)?;
            matches!(rest, "" | " (inside try-block)").then_some(())?;
            let message = ["inlined", self.settle(callee), rest].concat();
            self.record(Some(host), callee, &message, Outcome::Inlined, decisions);
        } else if let Some(rest) = line.strip_prefix("Not inlining ") {
            let (callee, host, rest) = take_pair(rest, decisions)?;
            let reason = rest.strip_prefix(" because ")?.strip_suffix('.')?;
            self.settle(callee);
            self.record(Some(host), callee, reason, Outcome::Called, decisions);
        } else if let Some(rest) = line.strip_prefix("Cannot consider ") {
            // A closure that has not run yet is known only by its feedback cell, which has no name.
            if rest.contains("<FeedbackCell") {
                return rest.ends_with(">} for inlining (no feedback vector)").then_some(());
            }
            let (callee, rest) = take_function(rest, decisions)?;
            let reason = rest.strip_prefix(" for inlining (")?.strip_suffix(')')?;
            self.record(None, callee, &refusal(reason)?, Outcome::Called, decisions);
        } else if let Some(rest) = line.strip_prefix("- candidate: ") {
            let (_, rest) = split_at(rest, " with frequency ")?;
            split_at(rest, ",")?.0.clone_into(&mut self.frequency);
        } else {
            let target = line.trim_ascii_start().strip_prefix("- target: ")?;
            let (callee, rest) = take_function(target, decisions)?;
            let size = rest.strip_prefix(", ")?.split(',').next()?.replace(':', "");
            let bytes = size.strip_prefix("bytecode size ").and_then(|bytes| bytes.parse().ok());
            let weight = format!(" (frequency {}, {size})", self.frequency);
            let candidate = self.candidates.entry(callee).or_default();
            candidate.weight = Some(weight);
            candidate.bytecode_size = bytes.unwrap_or(0);
        }
        Some(())
    }

    /// Notes that a candidate has had its verdict, and gives its weight.
    fn settle(&mut self, callee: Function) -> &str {
        let Some(candidate) = self.candidates.get_mut(&callee) else { return "" };
        candidate.waiting = candidate.waiting.saturating_sub(1);
        candidate.weight.as_deref().unwrap_or_default()
    }

    fn record(
        &mut self,
        host: Option<Function>,
        callee: Function,
        message: &str,
        outcome: Outcome,
        decisions: &mut Decisions,
    ) -> SiteId {
        let add = || decisions.add_compilation(Compiler::V8, host.map(|host| host.name));
        let compilation = *self.compilations.entry(host).or_insert_with(add);
        let site = decisions.add_site(compilation, Parent::Unknown, Position::Unknown, callee.name);
        decisions.record(site, message, outcome);
        site
    }
}

/// Words the message for `reason: 5`, `reason: exceeds bytecode limit` or `no bytecode`.
fn refusal(reason: &str) -> Option<String> {
    let words = reason.strip_prefix("reason: ").unwrap_or(reason);
    match words.parse::<usize>().map(|number| REASONS.get(number)) {
        Ok(Some(meaning)) => Some(format!("cannot be considered: {meaning} ({reason})")),
        Ok(None) => Some(format!("cannot be considered ({reason})")),
        // Another thread's line has torn this one.
        Err(_) if words.contains('{') => None,
        Err(_) => Some(format!("cannot be considered: {words}")),
    }
}

/// Splits off `CALLEE into HOST`.
fn take_pair<'a>(
    text: &'a str,
    decisions: &mut Decisions,
) -> Option<(Function, Function, &'a str)> {
    let (callee, rest) = take_function(text, decisions)?;
    let (host, rest) = take_function(rest.strip_prefix(" into ")?, decisions)?;
    Some((callee, host, rest))
}

/// Splits off `0x58 {0x69 <SharedFunctionInfo NAME>}`.
fn take_function<'a>(text: &'a str, decisions: &mut Decisions) -> Option<(Function, &'a str)> {
    let text = text.strip_prefix("0x")?;
    let (record, rest) = split_at(text, " {0x")?;
    let (_heap_address, rest) = split_at(rest, " ")?;
    let (name, rest) = split_at(rest.strip_prefix("<SharedFunctionInfo")?, ">}")?;
    let record = parse_hex(record).filter(|_| !name.contains("{0x"))?;
    Some((Function { record, name: decisions.intern(name.trim_ascii_start()) }, rest))
}
