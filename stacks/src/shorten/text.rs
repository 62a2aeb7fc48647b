//! Cuts paths and plain text.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

pub(super) const ELLIPSIS: char = '…';

/// Gives up leading folders, and then the start of the file's name.
pub fn shorten_path(path: &str, width: usize) -> String {
    if path.width() <= width {
        return path.to_owned();
    }
    let kept: usize =
        fitting(path.chars().rev(), width.saturating_sub(1)).map(char::len_utf8).sum();
    let end = &path[path.len() - kept..];
    let file_name = path.rsplit('/').next().unwrap_or(path);
    match end.find('/').filter(|&slash| end.len() - slash > file_name.len() + 1) {
        Some(slash) => format!("{ELLIPSIS}{}", &end[slash..]),
        None if file_name.width() <= width => file_name.to_owned(),
        None => format!("{ELLIPSIS}{end}"),
    }
}

/// Gives up the end of `text`.
pub fn shorten_text(text: &str, width: usize) -> String {
    match width {
        _ if text.width() <= width => text.to_owned(),
        0 => String::new(),
        _ => fitting(text.chars(), width - 1).chain([ELLIPSIS]).collect(),
    }
}

/// As many of `chars` as fit in `width` columns.
fn fitting(chars: impl Iterator<Item = char>, width: usize) -> impl Iterator<Item = char> {
    let mut used = 0;
    chars.take_while(move |c| {
        used += c.width().unwrap_or(1);
        used <= width
    })
}
