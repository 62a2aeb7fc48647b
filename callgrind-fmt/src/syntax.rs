//! The pieces of the text format that the reader and the writer must agree on.

/// Starts a comment line of the extension.
pub(crate) const EXTENSION_PREFIX: &str = "#: ";
/// The version of the extension that is read and written.
pub(crate) const EXTENSION_VERSION: u64 = 1;

/// Splits `(12) rest` into the id and what follows it.
pub(crate) fn split_id(text: &[u8]) -> Option<(u64, &[u8])> {
    let mut rest = text.strip_prefix(b"(")?;
    let mut id = None;
    while let [digit @ b'0'..=b'9', after @ ..] = rest {
        id = Some(id.unwrap_or(0u64).checked_mul(10)?.checked_add(u64::from(digit - b'0'))?);
        rest = after;
    }
    Some((id?, rest.strip_prefix(b")")?))
}

/// Splits Valgrind's `f'2` into the name and the recursion level. Any other name is at level 1.
pub(crate) fn split_level(name: &[u8]) -> (&[u8], u32) {
    let digits = name.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    let (head, number) = name.split_at(name.len() - digits);
    let level = str::from_utf8(number).ok().and_then(|number| number.parse().ok());
    match (head, level) {
        ([plain @ .., b'\''], Some(level @ 2..))
            if number[0] != b'0' && plain.last().is_some_and(|end| !end.is_ascii_whitespace()) =>
        {
            (plain, level)
        }
        _ => (name, 1),
    }
}
