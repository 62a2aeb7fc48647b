//! The text in V8's log: its escapes, and the lines of a script.

use inlinegrind_text::parse_hex;

/// Where the lines of a script start, in the UTF-16 units that V8's positions count.
#[derive(Debug)]
pub(super) struct Script {
    line_starts: Vec<u32>,
}

impl Script {
    /// Finds the lines in the escaped text of a `script-source` record.
    pub(super) fn new(escaped: &str) -> Self {
        const LINE_FEED: u16 = 0x0a;
        const RETURN: u16 = 0x0d;
        const LINE_SEPARATOR: u16 = 0x2028;
        const PARAGRAPH_SEPARATOR: u16 = 0x2029;
        let mut line_starts = vec![0];
        let mut position = 0;
        let mut previous = 0;
        for_each_unit(escaped, |unit| {
            position += 1;
            if (previous, unit) == (RETURN, LINE_FEED) {
                line_starts.pop();
            }
            if matches!(unit, RETURN | LINE_FEED | LINE_SEPARATOR | PARAGRAPH_SEPARATOR) {
                line_starts.push(position);
            }
            previous = unit;
        });
        Self { line_starts }
    }

    /// The line and column of a position, both counted from 1.
    pub(super) fn line_and_column(&self, position: u32) -> (u32, u32) {
        let line = self.line_starts.partition_point(|&start| start <= position);
        (line as u32, (position - self.line_starts[line - 1]).saturating_add(1))
    }
}

pub(super) fn unescape(escaped: &str) -> String {
    let mut units = Vec::with_capacity(escaped.len());
    for_each_unit(escaped, |unit| units.push(unit));
    String::from_utf16_lossy(&units)
}

/// Calls `visit` with each UTF-16 unit of the text that `escaped` stands for.
fn for_each_unit(escaped: &str, mut visit: impl FnMut(u16)) {
    let mut rest = escaped;
    while let Some((plain, escape)) = rest.split_once('\\') {
        plain.encode_utf16().for_each(&mut visit);
        let (unit, after) = escaped_unit(escape).unwrap_or((b'\\'.into(), escape));
        visit(unit);
        rest = after;
    }
    rest.encode_utf16().for_each(visit);
}

/// Reads what follows a backslash.
fn escaped_unit(escape: &str) -> Option<(u16, &str)> {
    let (kind, rest) = escape.split_at_checked(1)?;
    let (digits, rest) = match kind {
        "n" => return Some((b'\n'.into(), rest)),
        "\\" => return Some((b'\\'.into(), rest)),
        "x" => rest.split_at_checked(2)?,
        "u" => rest.split_at_checked(4)?,
        _ => return None,
    };
    Some((parse_hex(digits)?.try_into().ok()?, rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_are_undone() {
        assert_eq!(unescape(r"a\x2C \xf6\ud83d\ude00\\n\n\q\x"), "a, ö😀\\n\n\\q\\x");
    }

    #[test]
    fn positions_count_utf16_units_and_every_kind_of_line_end() {
        let script = Script::new(r"\ud83d\ude00a\x0d\nb\x0dc\u2028d\\ne");
        let found = [2, 5, 7, 9, 12].map(|position| script.line_and_column(position));
        assert_eq!(found, [(1, 3), (2, 1), (3, 1), (4, 1), (4, 4)]);
    }
}
