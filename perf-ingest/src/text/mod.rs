//! Reads the text that `perf script` prints.

mod frames;
mod line;
mod program;
mod reader;
mod side_band;

use std::io::{BufRead, ErrorKind, Read};

use self::reader::Reader;
use crate::data::blocks::allow_cut;
use crate::limits::MAX_LINE_LENGTH;
use crate::{Binaries, Error, Options, Recording, Sink};

pub(crate) fn read(
    mut input: Box<dyn BufRead + '_>,
    options: &Options,
    binaries: &dyn Binaries,
    sink: Sink<'_>,
) -> Result<Recording, Error> {
    let mut reader = Reader::new(options, binaries, sink)?;
    let (mut offset, mut long_line) = (0, Vec::new());
    loop {
        // Whole lines are read where they are. Only one that the buffer cuts is copied.
        let buffer = match input.fill_buf() {
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => {
                return reader.finish(Some(offset));
            }
            buffer => buffer?,
        };
        let used = reader.whole_lines(buffer)?;
        input.consume(used);
        offset += used as u64;

        long_line.clear();
        allow_cut(
            input.by_ref().take(MAX_LINE_LENGTH as u64 + 1).read_until(b'\n', &mut long_line),
        )?;
        let Some(line) = long_line.strip_suffix(b"\n") else {
            let is_cut = reader.is_cut_location(&long_line);
            if !is_cut {
                reader.line(&long_line)?;
            }
            return reader.finish(is_cut.then_some(offset));
        };
        reader.line(line)?;
        offset += long_line.len() as u64;
        options.report_progress(offset);
    }
}
