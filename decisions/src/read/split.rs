//! The one search that every reader of lines spends its time in.

/// Works like [`str::split_once`] for a short ASCII separator, but does not prepare a search.
/// It looks for the separator's first punctuation mark, which is rarer than a space or a letter.
#[inline(always)]
pub(super) fn split_at<'a>(text: &'a str, separator: &str) -> Option<(&'a str, &'a str)> {
    let (bytes, separator) = (text.as_bytes(), separator.as_bytes());
    let anchor = separator.iter().position(u8::is_ascii_punctuation).unwrap_or(0);
    let mut starts = memchr::memchr_iter(separator[anchor], bytes.get(anchor..)?);
    let start = starts.find(|&start| bytes[start..].starts_with(separator))?;
    Some((&text[..start], &text[start + separator.len()..]))
}
