//! Feeds the lines of a text file to a reader, and counts those that it cannot use.

use std::io::Read;

use inlinegrind_text::{Line, LineError, Lines, decode};

use super::{Error, Warning};

/// The limit for a line that holds a name or a table.
pub(super) const MAX_LINE_LENGTH: usize = 16 << 20;

/// What a reader made of one line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    Read,
    Damaged,
    /// The file ends in the middle of this line.
    CutOff,
}

impl From<Option<()>> for Verdict {
    fn from(parsed: Option<()>) -> Self {
        parsed.map_or(Self::Damaged, |()| Self::Read)
    }
}

/// Calls `read` with the trimmed text of each line that is not blank. Returns warnings about the
/// lines that were of no use.
pub(super) fn read_lines(
    reader: impl Read,
    max_length: usize,
    mut read: impl FnMut(&str, Line<'_>) -> Result<Verdict, Error>,
) -> Result<Vec<Warning>, Error> {
    let mut lines = Lines::new(decode(reader), max_length);
    let mut damaged = 0;
    let mut first_damaged = None;
    let mut last_number = 0;
    let mut is_cut_off = false;
    while let Some(line) = lines.next_line()? {
        last_number = line.number;
        let text = String::from_utf8_lossy(line.text.trim_ascii());
        if text.is_empty() {
            continue;
        }
        match read(&text, line)? {
            Verdict::Read => {}
            Verdict::CutOff => is_cut_off = true,
            Verdict::Damaged => {
                damaged += 1;
                first_damaged.get_or_insert(line.number);
            }
        }
    }
    let damage = first_damaged.map(|first| Warning::DamagedLines { count: damaged, first });
    let cut = (is_cut_off || lines.is_truncated()).then_some(Warning::CutOffInLine(last_number));
    Ok(damage.into_iter().chain(cut).collect())
}

impl From<LineError> for Error {
    fn from(error: LineError) -> Self {
        match error {
            LineError::TooLong { line, limit } => Self::LineTooLong { line, limit: limit as u64 },
            LineError::Io(error) => Self::Io(error),
        }
    }
}
