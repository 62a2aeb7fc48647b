//! LLVM's remarks, as clang and rustc print them.
//!
//! ```text
//! a.c:9:5: remark: 'f' not inlined into 'g' because too costly to inline (...) [-Rpass-missed=inline]
//! note: a.rs:9:5 inline (success): 'f' inlined into 'g' with (...) at callsite h:1:5 @ g:3:9;
//! ```

use super::native::{Decision, NativeLog, RelativeCall, parse_position};
use super::split::split_at;
use crate::model::{Compiler, Decisions, Position, Text};
use crate::remark::{Remark, SourcePlace};
use crate::tree::Outcome;

/// Reads a line if it is a whole remark.
pub(super) fn read_line(line: &str, log: &mut NativeLog, decisions: &mut Decisions) -> bool {
    let (compiler, (location, sentence)) = if let Some(parts) = split_rustc(line) {
        (Compiler::Rustc, parts)
    } else if let Some(parts) = split_clang(line) {
        (Compiler::Clang, parts)
    } else {
        return other_remark(line).map(|remark| decisions.add_remark(remark)).is_some();
    };
    let position = parse_position(location, decisions).unwrap_or(Position::Unknown);
    read_sentence(compiler, sentence, position, log, decisions)
}

/// Reads the remark of a pass other than the inliner, in any of the three forms that it can have.
fn other_remark(line: &str) -> Option<Remark> {
    let (location, message) = if let Some(rest) = line.strip_prefix("note: ") {
        let (front, message) = split_at(rest, "): ")?;
        (front.rsplit_once(" (")?.0.rsplit_once(' ')?.0, message)
    } else if let Some(rest) = line.strip_prefix("remark: ") {
        split_at(rest, ": ")?
    } else {
        let (location, rest) = split_at(line, ": remark: ")?;
        (location, split_at(rest, " [-Rpass").map_or(rest, |(message, _)| message))
    };
    let place = SourcePlace::parse(location)?;
    Remark::new(compiler_of(&place.file).inliner(), place, message)
}

/// Which front end a remark is from, where its form does not say.
pub(super) fn compiler_of(file: &str) -> Compiler {
    if file.ends_with(".rs") { Compiler::Rustc } else { Compiler::Clang }
}

fn split_rustc(line: &str) -> Option<(&str, &str)> {
    let (location, rest) = split_at(line.strip_prefix("note: ")?, " inline (")?;
    Some((location, split_at(rest, "): ")?.1))
}

fn split_clang(line: &str) -> Option<(&str, &str)> {
    let (decision, flag) = line.strip_suffix("inline]")?.rsplit_once(' ')?;
    let (location, sentence) = split_at(decision, "remark: ")?;
    flag.starts_with("[-Rpass").then_some((location.trim_end_matches([':', ' ']), sentence))
}

/// Reads the text of a remark, which is the same in every format.
pub(super) fn read_sentence(
    compiler: Compiler,
    sentence: &str,
    position: Position,
    log: &mut NativeLog,
    decisions: &mut Decisions,
) -> bool {
    let Some(Sentence { callee, caller, outcome, message, chain }) = Sentence::parse(sentence)
    else {
        return false;
    };
    let callee = decisions.intern(callee);
    let path = match chain {
        Some(chain) => parse_chain(chain, callee, decisions),
        None => Some(Vec::new()),
    };
    let Some(path) = path.filter(|path| log.allows_depth(path.len())) else { return false };

    let caller = decisions.intern(caller);
    let host = log.compilation(compiler, Some(caller), decisions);
    let decision = Decision { position, callee, message: &message, outcome };
    if path.is_empty() {
        log.add(host, &decision, decisions);
    } else {
        log.add_along(host, &path, &decision, decisions);
    }
    true
}

struct Sentence<'a> {
    callee: &'a str,
    caller: &'a str,
    outcome: Outcome,
    message: String,
    chain: Option<&'a str>,
}

impl<'a> Sentence<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        const VERBS: [(&str, Outcome); 4] = [
            (" inlined into ", Outcome::Inlined),
            (" not inlined into ", Outcome::Called),
            (" is not inlined into ", Outcome::Called),
            (" will not be inlined into ", Outcome::Called),
        ];
        let (callee, rest) = take_name(text)?;
        let (rest, outcome) =
            VERBS.iter().find_map(|&(verb, outcome)| Some((rest.strip_prefix(verb)?, outcome)))?;
        let (caller, rest) = take_name(rest)?;
        let (reason, chain) = match split_at(rest, " at callsite ") {
            Some((reason, chain)) => (reason, Some(chain.strip_suffix(';')?)),
            None => (rest, None),
        };
        // A second remark that starts within this one has torn it.
        if reason.contains("inlined into") || reason.contains("remark:") {
            return None;
        }
        let message = match outcome {
            Outcome::Called => {
                reason.strip_prefix(" because ").or_else(|| reason.strip_prefix(": "))?.to_owned()
            }
            _ => ["inlined", reason].concat(),
        };
        Some(Self { callee, caller, outcome, message, chain })
    }
}

/// Splits off a leading symbol, which most kinds of remark put in quotes.
fn take_name(text: &str) -> Option<(&str, &str)> {
    match text.strip_prefix('\'') {
        Some(quoted) => split_at(quoted, "'"),
        None => Some(text.split_at(memchr::memchr(b' ', text.as_bytes())?)),
    }
}

/// Turns `f:0:35 @ g:1:7.2`, which is innermost first, into calls from the outermost inwards.
fn parse_chain(chain: &str, callee: Text, decisions: &mut Decisions) -> Option<Vec<RelativeCall>> {
    let mut path: Vec<RelativeCall> = Vec::new();
    let mut rest = Some(chain);
    while let Some(links) = rest {
        let (link, outer) = split_at(links, " @ ").map_or((links, None), |(a, b)| (a, Some(b)));
        let (link, column) = link.rsplit_once(':')?;
        let (caller, line) = link.rsplit_once(':')?;
        let without_discriminator = column.split('.').next()?;
        path.push(RelativeCall {
            caller: decisions.intern(caller),
            callee: path.last().map_or(callee, |inner| inner.caller),
            line: line.parse().ok()?,
            column: without_discriminator.parse().ok()?,
        });
        rest = outer;
    }
    path.reverse();
    Some(path)
}
