//! The lists of a `code-source-info` record, which map machine code to inlined script code.

use inlinegrind_text::parse_hex;

/// A place in a script, within one copy of a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct ScriptPosition {
    pub(super) offset: Option<u32>,
    /// An index in [`SourceInfo::calls`], or `None` for the compiled function itself.
    pub(super) inlining: Option<usize>,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct SourceInfo {
    /// Offsets in the code, each with the position that starts there.
    pub(super) positions: Vec<(u64, ScriptPosition)>,
    /// Inlined calls, each after its parent. The callee is the address of a shared function info,
    /// or `None` if the compiled function was inlined into itself.
    pub(super) calls: Vec<(Option<u64>, ScriptPosition)>,
}

impl SourceInfo {
    /// Parses `C<code>O<script>[I<id>]...`, `F[<function>]O<script>[I<id>]...` and `S<address>...`.
    pub(super) fn parse(positions: &str, calls: &str, functions: &str) -> Option<Self> {
        let functions: Vec<u64> = entries(functions, 'S').map(parse_hex).collect::<Option<_>>()?;
        let mut info = Self { positions: Vec::new(), calls: Vec::new() };
        for entry in entries(calls, 'F') {
            let (index, site) = info.entry(entry)?;
            let callee = match index {
                "" => None,
                index => Some(*functions.get(index.parse::<usize>().ok()?)?),
            };
            info.calls.push((callee, site));
        }
        for entry in entries(positions, 'C') {
            let (offset, position) = info.entry(entry)?;
            info.positions.push((offset.parse().ok()?, position));
        }
        Some(info)
    }

    /// The length of the longest chain of inlined calls.
    pub(super) fn depth(&self) -> usize {
        let mut depths = Vec::with_capacity(self.calls.len());
        for (_, site) in &self.calls {
            depths.push(site.inlining.map_or(1, |parent| depths[parent] + 1));
        }
        depths.into_iter().max().unwrap_or(0)
    }

    /// Splits an entry into its first number and its position, whose call must be known by now.
    fn entry<'a>(&self, entry: &'a str) -> Option<(&'a str, ScriptPosition)> {
        let (first, position) = entry.split_once('O')?;
        let (offset, inlining) = match position.split_once('I') {
            Some((offset, id)) => {
                (offset, Some(id.parse().ok().filter(|&id| id < self.calls.len())?))
            }
            None => (position, None),
        };
        let offset = if offset == "-1" { None } else { Some(offset.parse().ok()?) };
        Some((first, ScriptPosition { offset, inlining }))
    }
}

fn entries(list: &str, tag: char) -> impl Iterator<Item = &str> {
    list.split(tag).skip(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_inlinings_of_other_functions_and_of_itself() {
        let at = |offset, inlining| ScriptPosition { offset, inlining };
        let expected = SourceInfo {
            positions: vec![(0, at(None, None)), (9, at(Some(36), Some(1)))],
            calls: vec![(Some(0x7e8), at(Some(17), None)), (None, at(Some(24), Some(0)))],
        };
        assert_eq!(SourceInfo::parse("C0O-1C9O36I1", "F0O17FO24I0", "S0x7e8"), Some(expected));
    }

    #[test]
    fn a_call_cannot_be_its_own_ancestor() {
        assert_eq!(SourceInfo::parse("", "FO1I0", ""), None);
        assert_eq!(SourceInfo::parse("", "FO1I1FO1I0", ""), None);
    }
}
