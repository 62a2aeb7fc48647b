//! LLVM's optimisation records: one YAML document for each remark of each pass.

use std::io::Read;

use saphyr_parser::{Event, Parser};

use super::lines::TextLines;
use super::llvm;
use super::native::{NativeLog, position};
use super::skipped::Skipped;
use crate::error::Error;
use crate::limits::MAX_RECORD_SIZE;
use crate::model::Decisions;
use crate::remark::{Remark, SourcePlace};

/// Cuts the stream into documents, so that only those of a few passes are parsed and a damaged one costs
/// no other.
pub(super) fn read(
    lines: &mut TextLines<impl Read>,
    skipped: &mut Skipped,
    decisions: &mut Decisions,
) -> Result<(), Error> {
    let mut log = NativeLog::default();
    let mut document = String::new();
    let mut state = State::Between;
    while let Some((number, line)) = lines.next()? {
        state = match (state, line) {
            (_, line) if line.starts_with("--- !") => {
                if let State::Wanted { start } = state {
                    skipped.add_torn(start, number - start);
                }
                document.clear();
                State::Wanted { start: number }
            }
            (State::Wanted { start }, "...") => {
                if read_document(&document, &mut log, decisions).is_none() {
                    skipped.add_torn(start, number - start + 1);
                }
                State::Between
            }
            (State::OtherPass, "...") => State::Between,
            (State::Wanted { .. }, line) if names_other_pass(line) => State::OtherPass,
            (State::Wanted { .. }, line) => {
                document.extend([line, "\n"]);
                state
            }
            (State::Between, line) if !line.is_empty() && !line.starts_with('#') => {
                skipped.add_torn(number, 1);
                state
            }
            _ => state,
        };
        if document.len() > MAX_RECORD_SIZE {
            return Err(Error::TooLong { line: number });
        }
        if log.is_too_deep() {
            return Err(Error::TooDeep { line: number });
        }
        decisions.check_limits(0)?;
    }
    if let State::Wanted { start } = state {
        skipped.add_torn(start, document.lines().count() as u64 + 1);
    }
    Ok(())
}

/// Where in the stream of documents the reader is.
#[derive(Clone, Copy)]
enum State {
    Between,
    /// In a document that started on this line, and has not turned out to be from another pass.
    Wanted {
        start: u64,
    },
    OtherPass,
}

/// The passes whose remarks are of use, beside the inliner's.
const LOOP_PASSES: [&str; 5] = ["loop-vectorize", "loop-unroll", "licm", "gvn", "regalloc"];

fn names_other_pass(line: &str) -> bool {
    let pass = line.strip_prefix("Pass:").and_then(|value| value.split_ascii_whitespace().next());
    let pass = pass.map(|pass| pass.trim_matches(['"', '\'']));
    pass.is_some_and(|pass| !is_inliner(pass) && !LOOP_PASSES.contains(&pass))
}

/// The inliner's passes are `inline`, `always-inline` and `sample-profile-inline`.
fn is_inliner(pass: &str) -> bool {
    pass.ends_with("inline")
}

fn read_document(document: &str, log: &mut NativeLog, decisions: &mut Decisions) -> Option<()> {
    let Record { pass, function, place, argument_place, sentence } = Record::parse(document)?;
    let compiler = llvm::compiler_of(&place.file);
    if !LOOP_PASSES.contains(&pass.as_str()) {
        let position = position(&place.file, place.line, place.column, decisions);
        return llvm::read_sentence(compiler, &sentence, position, log, decisions).then_some(());
    }
    if let Some(mut remark) = Remark::new(compiler.inliner(), place, &sentence) {
        remark.function = Some(stacks::demangle(&function).into_owned());
        remark.culprit = Some(argument_place).filter(|place| place.line != 0);
        decisions.add_remark(remark);
    }
    Some(())
}

#[derive(Default)]
struct Record {
    pass: String,
    function: String,
    place: SourcePlace,
    /// The place of the last argument that has one, which for a load is the store in its way.
    argument_place: SourcePlace,
    /// The values of `Args`, which spell the remark as clang prints it.
    sentence: String,
}

impl Record {
    fn parse(document: &str) -> Option<Self> {
        // The remark's own `DebugLoc` is one level down, each of `Args` is two, and theirs three.
        const RECORD: usize = 1;
        const LOCATION: usize = 2;
        const ARGUMENT: usize = 3;
        const ARGUMENT_LOCATION: usize = 4;

        let mut record = Self::default();
        let (mut depth, mut key) = (0, None);
        for event in Parser::new_from_str(document) {
            match event.ok()?.0 {
                Event::MappingStart(..) | Event::SequenceStart(..) => {
                    (depth, key) = (depth + 1, None)
                }
                Event::MappingEnd | Event::SequenceEnd => depth -= 1,
                Event::Scalar(text, ..) => match (depth, key.take().as_deref()) {
                    (_, None) => key = Some(text),
                    (RECORD, Some("Pass")) => record.pass = text.into_owned(),
                    (RECORD, Some("Function")) => record.function = text.into_owned(),
                    (LOCATION, Some(key)) => set(&mut record.place, key, &text)?,
                    (ARGUMENT_LOCATION, Some(key)) => set(&mut record.argument_place, key, &text)?,
                    (ARGUMENT, _) => record.sentence.push_str(&text),
                    _ => {}
                },
                _ => {}
            }
        }
        Some(record)
    }
}

/// Sets one field of a `DebugLoc`.
fn set(place: &mut SourcePlace, key: &str, value: &str) -> Option<()> {
    match key {
        "File" => value.clone_into(&mut place.file),
        "Line" => place.line = value.parse().ok()?,
        "Column" => place.column = value.parse().ok()?,
        _ => {}
    }
    Some(())
}
