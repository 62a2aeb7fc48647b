//! Reads the logs that are plain lines of text.

use std::io::Read;

use super::lines::TextLines;
use super::native::NativeLog;
use super::skipped::Skipped;
use super::{diagnostics, gcc, go, hotspot, llvm, v8};
use crate::error::{Error, Warning};
use crate::model::Decisions;

/// Offers each line to every reader, since the output of one build can mix compilers.
pub(super) fn read(
    lines: &mut TextLines<impl Read>,
    skipped: &mut Skipped,
    decisions: &mut Decisions,
) -> Result<Option<Warning>, Error> {
    let mut native = NativeLog::default();
    let mut hotspot = hotspot::text::Reader::default();
    let mut v8 = v8::Reader::default();
    let mut go = go::Reader::default();
    while let Some((number, line)) = lines.next()? {
        let is_understood = line.is_empty()
            || hotspot.read_line(line, decisions)
            || v8.read_line(line, decisions)
            || llvm::read_line(line, &mut native, decisions)
            || gcc::read_line(line, &mut native, decisions)
            || go.read_line(line, decisions)
            || diagnostics::is_diagnostic(line);
        if !is_understood && diagnostics::is_caret(line) {
            skipped.take_back(number - 1);
        } else if !is_understood {
            hotspot.read_stray_line(line, decisions);
            skipped.add_line(number, line);
        }
        if native.is_too_deep() || hotspot.is_too_deep() {
            return Err(Error::TooDeep { line: number });
        }
        decisions.check_limits(hotspot.pending() + v8.pending() + go.pending())?;
    }
    v8.finish(decisions);
    go.finish(decisions);
    Ok(hotspot.finish(decisions))
}
