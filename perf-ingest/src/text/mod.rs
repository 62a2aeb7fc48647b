//! Reads the text that `perf script` prints.
//!
//! [`line`] knows the syntax, [`reader`] groups lines into samples, [`frames`] makes stacks of call
//! chains, and [`places`] works out where in a binary each printed address is.

mod frames;
mod line;
mod places;
mod program;
mod reader;
mod side_band;

use std::io::{BufRead, Read};

use inlinegrind_text::{LineError, Lines, decode};

use self::reader::Reader;
use crate::data::blocks::allow_cut;
use crate::limits::MAX_LINE_LENGTH;
use crate::{Binaries, Error, Options, Recording, Sink};

/// How much of the input is looked at to refuse what is not text at all.
const START_SIZE: u64 = 1024;

pub(crate) fn read(
    input: Box<dyn BufRead + '_>,
    options: &Options,
    binaries: &dyn Binaries,
    sink: Sink<'_>,
) -> Result<Recording, Error> {
    let mut input = decode(input);
    let mut start = Vec::new();
    allow_cut(input.by_ref().take(START_SIZE).read_to_end(&mut start))?;
    check_start(&start)?;

    let mut reader = Reader::new(options, binaries, sink)?;
    let mut lines = Lines::new(start.chain(input), MAX_LINE_LENGTH);
    let mut offset = 0;
    let mut unfinished_line = Vec::new();
    while let Some(block) = lines.next_block().map_err(line_error)? {
        let rest = reader.read_lines(block)?;
        offset += (block.len() - rest.len()) as u64;
        rest.clone_into(&mut unfinished_line);
        options.report_progress(offset);
    }
    reader.finish(&unfinished_line, offset, lines.is_truncated())
}

fn check_start(start: &[u8]) -> Result<(), Error> {
    let first_line = start.split(|&byte| byte == b'\n').next().unwrap_or_default();
    if first_line.contains(&0) || first_line.starts_with(b"# callgrind format") {
        return Err(Error::NotARecording);
    }
    if first_line.trim_ascii_end().contains(&b'\r') {
        return Err(Error::CarriageReturns);
    }
    Ok(())
}

fn line_error(error: LineError) -> Error {
    match error {
        LineError::TooLong { limit, .. } => {
            Error::Limit { what: "the length of a line", limit: limit as u64 }
        }
        LineError::Io(error) => error.into(),
    }
}
