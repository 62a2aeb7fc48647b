//! The text of a generated script, as far as it is needed to check and to name its functions.

use std::collections::BTreeSet;

/// How far before a constructor the name of its class is looked for, in UTF-16 units.
const NAME_SEARCH_DISTANCE: usize = 1000;

/// A place in a script. Both numbers count from 0, and columns count UTF-16 units.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Position {
    pub(super) line: u32,
    pub(super) column: u32,
}

impl Position {
    /// From numbers that count from 1, where 0 stands for unknown.
    pub(super) fn from_one(line: u32, column: u32) -> Option<Self> {
        Some(Self { line: line.checked_sub(1)?, column: column.checked_sub(1)? })
    }
}

pub(super) struct Script {
    units: Vec<u16>,
    line_starts: Vec<u32>,
}

impl Script {
    pub(super) fn new(text: &str) -> Self {
        let units: Vec<u16> = text.encode_utf16().collect();
        let ends_line = |&index: &usize| match char::from_u32(units[index].into()) {
            Some('\r') => units.get(index + 1) != Some(&u16::from(b'\n')),
            other => matches!(other, Some('\n' | '\u{2028}' | '\u{2029}')),
        };
        let line_ends = (0..units.len()).filter(ends_line);
        let line_starts = [0].into_iter().chain(line_ends.map(|end| end as u32 + 1)).collect();
        Self { units, line_starts }
    }

    /// The share of the functions said to start at `declarations` that do not. The script itself
    /// starts at the same place in any text, so it proves nothing.
    pub(super) fn share_misplaced(&self, declarations: &BTreeSet<Position>) -> f64 {
        let functions = declarations.iter().filter(|&&at| at != Position::default());
        let misplaced = functions.clone().filter(|&&at| !self.has_function_at(at));
        misplaced.count() as f64 / functions.count().max(1) as f64
    }

    /// Whether V8 could say that a function starts here. That is at its parameters, or at the
    /// type parameters that Node.js has stripped.
    fn has_function_at(&self, position: Position) -> bool {
        let Some((_, rest)) = self.split_line(position) else { return false };
        let rest = String::from_utf16_lossy(&rest[..rest.len().min(100)]);
        let after_word = rest.trim_start_matches(is_in_identifier);
        let word = &rest[..rest.len() - after_word.len()];
        rest.starts_with(['(', '<'])
            || matches!(word, "async" | "class")
            || (!word.is_empty() && after_word.trim_start().starts_with("=>"))
    }

    /// Where the function that starts at `position` was given `name`: right before its parameters,
    /// in an assignment, or after `class`.
    pub(super) fn name_of_function(&self, position: Position, name: &str) -> Option<Position> {
        let (before, rest) = self.split_line(position)?;
        // The function of a class without a constructor starts before its name.
        let after_keyword = String::from_utf16_lossy(&rest[..rest.len().min(name.len() + 7)]);
        if after_keyword.strip_prefix("class ").is_some_and(|rest| rest.starts_with(name)) {
            return Some(Position { column: position.column + 6, ..position });
        }
        let before =
            String::from_utf16_lossy(&before[before.len().saturating_sub(NAME_SEARCH_DISTANCE)..]);
        let is_constructor =
            before.trim_end().ends_with("constructor") || after_keyword.starts_with("class");
        let (start, _) = before.rmatch_indices(name).find(|&(start, _)| {
            let (earlier, between) = (&before[..start], &before[start + name.len()..]);
            let is_word =
                !earlier.ends_with(is_in_identifier) && !between.starts_with(is_in_identifier);
            is_word && names_function(earlier, between, is_constructor)
        })?;
        let distance = before[start..].encode_utf16().count() as u32;
        Some(Position { column: position.column.checked_sub(distance)?, ..position })
    }

    /// Where `name` stands if it is the object whose property starts at `position`. V8 leaves
    /// `prototype` out of the names of methods.
    pub(super) fn owner_of_property(&self, position: Position, name: &str) -> Option<Position> {
        let (before, _) = self.split_line(position)?;
        [".", ".prototype."].into_iter().find_map(|link| {
            let text = Vec::from_iter(name.encode_utf16().chain(link.encode_utf16()));
            let column = before.strip_suffix(&text[..])?.len() as u32;
            Some(Position { column, ..position })
        })
    }

    /// What lies on the line of `position` before it, and from it on.
    fn split_line(&self, position: Position) -> Option<(&[u16], &[u16])> {
        let line = position.line as usize;
        let start = *self.line_starts.get(line)? as usize;
        let end = self.line_starts.get(line + 1).map_or(self.units.len(), |&next| next as usize);
        self.units[start..end].split_at_checked(position.column as usize)
    }
}

/// Whether an identifier names a function, given the text before it and that up to the function.
fn names_function(earlier: &str, between: &str, is_constructor: bool) -> bool {
    let assigned = between.trim_start().strip_prefix(['=', ':']).map(str::trim_start);
    if is_constructor {
        let is_class = |value: &str| value.is_empty() || value.starts_with("class");
        return earlier.trim_end().ends_with("class") || assigned.is_some_and(is_class);
    }
    let mut words = assigned.unwrap_or(between).split([' ', '*']);
    words.all(|word| matches!(word, "" | "async" | "function"))
}

fn is_in_identifier(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '$')
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The column at which the function that starts at `|` is named `e`.
    fn name_column(marked: &str) -> Option<u32> {
        let (before, _) = marked.split_once('|')?;
        let position = Position { line: 0, column: before.encode_utf16().count() as u32 };
        let script = Script::new(&marked.replace('|', ""));
        assert!(script.has_function_at(position), "{marked}");
        script.name_of_function(position, "e").map(|name| name.column)
    }

    #[test]
    fn a_name_is_found_in_each_kind_of_declaration() {
        assert_eq!(name_column("'😀';function e|(t){}"), Some(14));
        assert_eq!(name_column("var e=|t=>t"), Some(4));
        assert_eq!(name_column("let e = async function* |(t){}"), Some(4));
        assert_eq!(name_column("var e=class{e=1;constructor|(t){}}"), Some(4));
        assert_eq!(name_column("class e extends t{constructor|(){}}"), Some(6));
        assert_eq!(name_column("|class e{}"), Some(6));
        assert_eq!(name_column("f({e:function|(){}})"), Some(3));
    }

    #[test]
    fn a_variable_that_only_shares_the_name_is_not_taken() {
        assert_eq!(name_column("e=1;f(|t=>t)"), None);
        assert_eq!(name_column("function be|(){}"), None);
    }
}
