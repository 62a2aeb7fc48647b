//! LLVM's optimisation records: one YAML document for each remark of each pass.

use std::io::Read;

use saphyr_parser::{Event, Parser};

use super::lines::TextLines;
use super::llvm;
use super::native::{NativeLog, position};
use super::skipped::Skipped;
use crate::error::Error;
use crate::limits::MAX_RECORD_SIZE;
use crate::model::{Compiler, Decisions};

/// Cuts the stream into documents, so that only the inliner's are parsed and a damaged one costs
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
                if let State::Inliner { start } = state {
                    skipped.add_torn(start, number - start);
                }
                document.clear();
                State::Inliner { start: number }
            }
            (State::Inliner { start }, "...") => {
                if read_document(&document, &mut log, decisions).is_none() {
                    skipped.add_torn(start, number - start + 1);
                }
                State::Between
            }
            (State::OtherPass, "...") => State::Between,
            (State::Inliner { .. }, line) if names_other_pass(line) => State::OtherPass,
            (State::Inliner { .. }, line) => {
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
    if let State::Inliner { start } = state {
        skipped.add_torn(start, document.lines().count() as u64 + 1);
    }
    Ok(())
}

/// Where in the stream of documents the reader is.
#[derive(Clone, Copy)]
enum State {
    Between,
    /// In a document that started on this line, and has not turned out to be from another pass.
    Inliner {
        start: u64,
    },
    OtherPass,
}

/// The inliner's passes are `inline`, `always-inline` and `sample-profile-inline`.
fn names_other_pass(line: &str) -> bool {
    let pass = line.strip_prefix("Pass:").and_then(|value| value.split_ascii_whitespace().next());
    pass.is_some_and(|pass| !pass.trim_end_matches(['"', '\'']).ends_with("inline"))
}

fn read_document(document: &str, log: &mut NativeLog, decisions: &mut Decisions) -> Option<()> {
    let record = Record::parse(document)?;
    let position = position(&record.file, record.line, record.column, decisions);
    let compiler = if record.file.ends_with(".rs") { Compiler::Rustc } else { Compiler::Clang };
    llvm::read_sentence(compiler, &record.sentence, position, log, decisions).then_some(())
}

#[derive(Default)]
struct Record {
    file: String,
    line: u32,
    column: u32,
    /// The values of `Args`, which spell the remark as clang prints it.
    sentence: String,
}

impl Record {
    fn parse(document: &str) -> Option<Self> {
        // The remark's own `DebugLoc` is one level down, and each of `Args` is two.
        const LOCATION: usize = 2;
        const ARGUMENT: usize = 3;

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
                    (LOCATION, Some("File")) => record.file = text.into_owned(),
                    (LOCATION, Some("Line")) => record.line = text.parse().ok()?,
                    (LOCATION, Some("Column")) => record.column = text.parse().ok()?,
                    (ARGUMENT, _) => record.sentence.push_str(&text),
                    _ => {}
                },
                _ => {}
            }
        }
        Some(record)
    }
}
