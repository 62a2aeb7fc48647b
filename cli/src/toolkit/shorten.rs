//! Makes names and paths fit a number of terminal columns.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

const ELLIPSIS: char = '…';
/// Brackets nested deeper than this are the first to go, all at once.
const DEEPEST_KEPT: usize = 8;
/// What comes before a bracket that is part of the name of a C++ operator.
const OPERATOR_STARTS: [&str; 4] = ["operator", "operator<", "operator>", "operator<="];

/// Gives up template arguments from the innermost out, then parameters, then the middle.
pub(crate) fn shorten_name(name: &str, width: usize) -> String {
    let mut name = name.to_owned();
    for (open, close) in [('<', '>'), ('(', ')')] {
        for depth in (0..=DEEPEST_KEPT).rev() {
            if name.width() <= width {
                return name;
            }
            name = collapse(&name, open, close, depth);
        }
    }
    if name.width() <= width {
        return name;
    }
    // The end of a qualified name says more than its start.
    let head: String = fitting(name.chars(), width.saturating_sub(1) / 3).collect();
    format!("{head}{}", keep_end(&name, width - head.width()))
}

/// Gives up leading folders, then the start of the file's name.
pub(crate) fn shorten_path(path: &str, width: usize) -> String {
    if path.width() <= width {
        return path.to_owned();
    }
    let end = keep_end(path, width);
    match end.find('/') {
        Some(slash) => format!("{ELLIPSIS}{}", &end[slash..]),
        None => {
            path.rsplit('/').next().filter(|name| name.width() <= width).map_or(end, str::to_owned)
        }
    }
}

/// Gives up the end.
pub(super) fn shorten_text(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.to_owned();
    }
    fitting(text.chars(), width.saturating_sub(1)).chain([ELLIPSIS]).collect()
}

fn keep_end(text: &str, width: usize) -> String {
    let end: Vec<char> = fitting(text.chars().rev(), width.saturating_sub(1)).collect();
    [ELLIPSIS].into_iter().chain(end.into_iter().rev()).collect()
}

fn fitting(chars: impl Iterator<Item = char>, mut width: usize) -> impl Iterator<Item = char> {
    chars.take_while(move |c| {
        width.checked_sub(c.width().unwrap_or(0)).map(|left| width = left).is_some()
    })
}

/// Replaces what is inside more than `kept` pairs of brackets by an ellipsis.
///
/// A bracket that opens a name, as in `<T as Trait>::f` or `(anonymous namespace)::f`, holds no
/// arguments and stays.
fn collapse(name: &str, open: char, close: char, kept: usize) -> String {
    let mut result = String::new();
    // For each open bracket, whether it holds arguments.
    let mut brackets = Vec::new();
    let mut depth = 0;
    for (at, c) in name.char_indices() {
        let before = &name[..at];
        let is_operator = OPERATOR_STARTS.iter().any(|start| before.ends_with(start))
            || (c == '>' && before.ends_with('-'));
        if c == close && !is_operator && brackets.pop() == Some(true) {
            depth -= 1;
        }
        if depth <= kept {
            result.push(c);
        } else if !result.ends_with(ELLIPSIS) {
            result.push(ELLIPSIS);
        }
        if c == open && !is_operator {
            let follows_name =
                before.ends_with(|c: char| c.is_alphanumeric() || "_>)]}".contains(c));
            let holds_arguments = follows_name
                || (open == '<' && before.ends_with("::") && !name[at..].starts_with("<impl "));
            brackets.push(holds_arguments);
            depth += usize::from(holds_arguments);
        }
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn template_arguments_go_first() {
        let name = "std::vector<std::pair<int, long>>::push_back(std::pair<int, long> const&)";
        assert_eq!(shorten_name(name, 80), name);
        assert_eq!(
            shorten_name(name, 70),
            "std::vector<std::pair<…>>::push_back(std::pair<int, long> const&)"
        );
        assert_eq!(shorten_name(name, 50), "std::vector<…>::push_back(std::pair<…> const&)");
        assert_eq!(shorten_name(name, 30), "std::vector<…>::push_back(…)");
        assert_eq!(shorten_name(name, 22), "std::ve…::push_back(…)");
    }

    #[test]
    fn operators_and_trait_impls_are_not_arguments() {
        assert_eq!(shorten_name("Log<char>::operator<<(int)", 24), "Log<…>::operator<<(int)");
        assert_eq!(
            shorten_name("<Map<I, fn() -> u8> as Iterator>::next", 30),
            "<Map<…> as Iterator>::next"
        );
    }

    #[test]
    fn paths_lose_whole_folders() {
        assert_eq!(shorten_path("/usr/include/c++/12/bits/stl_algo.h", 20), "…/12/bits/stl_algo.h");
        assert_eq!(shorten_path("/usr/include/c++/12/bits/stl_algo.h", 10), "stl_algo.h");
    }

    #[test]
    fn wide_characters_fit() {
        for width in 1..30 {
            assert!(shorten_name("名前空間::関数<型>(引数)", width).width() <= width);
            assert!(shorten_path("/資料/源/主.c", width).width() <= width);
        }
    }
}
