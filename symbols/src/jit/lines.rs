//! Feeds the lines of a text file to a reader, and counts those that it cannot use.

use std::io::{BufRead, Read};

use super::{Error, Warning};

/// V8 logs a whole script, which may be a bundle, on one line.
const MAX_LINE_LENGTH: u64 = 256 << 20;

/// Calls `read` with each line that is not blank. It answers `None` for a damaged one.
pub(super) fn read_lines(
    mut reader: impl BufRead,
    mut read: impl FnMut(&str) -> Option<()>,
) -> Result<Option<Warning>, Error> {
    let mut buffer = Vec::new();
    let (mut count, mut first) = (0, None);
    for number in 1.. {
        buffer.clear();
        match reader.by_ref().take(MAX_LINE_LENGTH).read_until(b'\n', &mut buffer)? as u64 {
            0 => break,
            MAX_LINE_LENGTH => {
                return Err(Error::LineTooLong { line: number, limit: MAX_LINE_LENGTH });
            }
            _ => {}
        }
        let line = String::from_utf8_lossy(&buffer);
        let line = line.trim_start_matches('\u{feff}').trim_ascii();
        if !line.is_empty() && read(line).is_none() {
            count += 1;
            first.get_or_insert(number);
        }
    }
    Ok(first.map(|first| Warning::DamagedLines { count, first }))
}

#[cfg(test)]
mod tests {
    use std::io::{self, BufReader};

    use super::*;

    #[test]
    fn an_endless_line_is_refused() {
        let error = read_lines(BufReader::new(io::repeat(b'x')), |_| Some(())).unwrap_err();
        assert_eq!(error.to_string(), "line 1 is longer than the limit of 256 MiB");
    }
}
