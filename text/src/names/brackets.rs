//! Splits a name at its outermost brackets.

/// The C++ operators that are spelled with brackets. Each comes before any that it starts with.
const BRACKET_OPERATORS: [&str; 13] =
    ["()", "[]", "<=>", "<<=", ">>=", "->*", "<<", ">>", "<=", ">=", "->", "<", ">"];

/// A piece of a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Piece<'a> {
    /// Text outside all brackets. It includes `operator<<`, `->`, and a bracket that never closes.
    Text(&'a str),
    /// A pair of `<>`, `()`, `[]` or `{}` with all that is between them.
    Bracketed(&'a str),
}

impl<'a> Piece<'a> {
    /// The text of the piece, with its brackets.
    pub fn as_str(self) -> &'a str {
        match self {
            Self::Text(text) | Self::Bracketed(text) => text,
        }
    }
}

/// Splits `name` into text and outermost brackets, in linear time. The pieces add up to `name`.
///
/// ```
/// use inlinegrind_text::names::{Piece::*, pieces};
///
/// let found: Vec<_> = pieces("Log<char>::operator<<(int)").collect();
/// assert_eq!(found, [Text("Log"), Bracketed("<char>"), Text("::operator<<"), Bracketed("(int)")]);
/// ```
pub fn pieces(name: &str) -> impl Iterator<Item = Piece<'_>> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let rest = name.get(start..).filter(|rest| !rest.is_empty())?;
        let piece = match next_opening_bracket(name, start) {
            Some(open) if open > start => Piece::Text(&name[start..open]),
            Some(open) => match closing_bracket(name, open) {
                Some(close) => Piece::Bracketed(&name[open..=close]),
                None => Piece::Text(rest),
            },
            None => Piece::Text(rest),
        };
        start += piece.as_str().len();
        Some(piece)
    })
}

/// Returns `name` without its brackets and what they hold: `std::sort` for `std::sort<int*>(int*)`.
pub fn outside_brackets(name: &str) -> String {
    let texts = pieces(name).filter(|piece| matches!(piece, Piece::Text(_)));
    texts.map(Piece::as_str).collect()
}

fn next_opening_bracket(name: &str, from: usize) -> Option<usize> {
    brackets(name, from).find(|(_, bracket)| b"<([{".contains(bracket)).map(|(at, _)| at)
}

fn closing_bracket(name: &str, open: usize) -> Option<usize> {
    // Within other brackets, `<` and `>` may compare numbers, so only the outermost ones count.
    let is_angle = name.as_bytes()[open] == b'<';
    let mut angles = 0_usize;
    let mut others = 0_usize;
    for (at, bracket) in brackets(name, open) {
        match bracket {
            b'(' | b'[' | b'{' => others += 1,
            b')' | b']' | b'}' => others = others.checked_sub(1)?,
            b'<' if is_angle && others == 0 => angles += 1,
            b'>' if is_angle && others == 0 => angles -= 1,
            _ => {}
        }
        if angles == 0 && others == 0 {
            return Some(at);
        }
    }
    None
}

/// The brackets of `name` from an offset on, except those that spell an operator or an arrow.
fn brackets(name: &str, from: usize) -> impl Iterator<Item = (usize, u8)> {
    let bytes = name.as_bytes();
    let mut next = from;
    std::iter::from_fn(move || {
        loop {
            let at = next;
            let byte = *bytes.get(at)?;
            next += 1;
            if !matches!(byte, b'<' | b'>' | b'(' | b')' | b'[' | b']' | b'{' | b'}' | b'-') {
                continue;
            }
            let (before, rest) = name.split_at(at);
            if let Some(operator) = operator_after(before, rest) {
                next = at + operator.len();
            } else if rest.starts_with("->") {
                next += 1;
            } else if byte != b'-' {
                return Some((at, byte));
            }
        }
    })
}

/// The operator that `rest` starts with, if `before` ends in the keyword `operator`.
fn operator_after(before: &str, rest: &str) -> Option<&'static str> {
    if before.ends_with("operator new") || before.ends_with("operator delete") {
        return rest.starts_with("[]").then_some("[]");
    }
    let before_keyword = before.strip_suffix("operator")?;
    if before_keyword.ends_with(|c: char| c.is_alphanumeric() || c == '_') {
        return None;
    }
    BRACKET_OPERATORS.into_iter().find(|operator| rest.starts_with(operator))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn operators_arrows_and_comparisons_are_not_brackets() {
        let cases = [
            ("std::map<int, A<B>>::operator[](int const&) const", "std::map::operator[] const"),
            ("operator< <A>(A, A)", "operator< "),
            ("call<&A::operator>>(int)", "call<&A::operator>>(int)"),
            ("operator new[](unsigned long)", "operator new[]"),
            ("cooperator<int>(int)", "cooperator"),
            ("<Map<I, fn() -> u8> as Iterator>::next", "::next"),
            ("pick<(1 > 2)>::get()", "pick::get"),
            ("Cart->total", "Cart->total"),
            ("a(b) c(d", "a c(d"),
        ];
        for (name, expected) in cases {
            assert_eq!(outside_brackets(name), expected);
            assert_eq!(pieces(name).map(Piece::as_str).collect::<String>(), name);
        }
    }
}
