//! The text in V8's log: its escapes, and the lines of a script.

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
        let units = units(escaped);
        let ends_line = |index: usize| match units[index] {
            RETURN => units.get(index + 1) != Some(&LINE_FEED),
            unit => matches!(unit, LINE_FEED | LINE_SEPARATOR | PARAGRAPH_SEPARATOR),
        };
        let starts = (0..units.len()).zip(1..).filter(|&(index, _)| ends_line(index));
        Self { line_starts: [0].into_iter().chain(starts.map(|(_, start)| start)).collect() }
    }

    /// The line and column of a position, both counted from 1.
    pub(super) fn line_and_column(&self, position: u32) -> (u32, u32) {
        let line = self.line_starts.partition_point(|&start| start <= position);
        (line as u32, (position - self.line_starts[line - 1]).saturating_add(1))
    }
}

pub(super) fn unescape(escaped: &str) -> String {
    String::from_utf16_lossy(&units(escaped))
}

fn units(escaped: &str) -> Vec<u16> {
    let mut units = Vec::with_capacity(escaped.len());
    let mut rest = escaped;
    while let Some((plain, escape)) = rest.split_once('\\') {
        units.extend(plain.encode_utf16());
        let (unit, after) = escaped_unit(escape).unwrap_or((b'\\'.into(), escape));
        units.push(unit);
        rest = after;
    }
    units.extend(rest.encode_utf16());
    units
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
    Some((u16::from_str_radix(digits, 16).ok()?, rest))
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
