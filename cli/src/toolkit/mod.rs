//! What the commands that read callgrind files share.

mod costs;
mod json;
mod labels;
mod load;
mod sources;
mod style;
mod table;

use std::io::Write;

use callgrind_fmt::Profile;

pub(crate) use self::costs::heat;
pub(crate) use self::json::write_json;
pub(crate) use self::labels::{BOUND_FOOTNOTE, BOUND_MARK, grouped, inlining_mark, place};
pub(crate) use self::load::{Load, report_warnings};
pub(crate) use self::sources::SourceFlags;
pub(crate) use self::style::{TableFlags, TerminalStyle, wrap};
pub(crate) use self::table::{Cell, Column, DEFAULT_ROWS, Table, first_rows, keep_first};
use crate::shell::{Messages, Output, Printable};

/// Writes callgrind text. A terminal gets it with the control characters in names escaped.
pub(crate) fn write_profile(
    profile: &Profile,
    expand: bool,
    output: &Output,
    messages: &Messages,
) -> anyhow::Result<()> {
    let write =
        |out: &mut dyn Write| if expand { profile.write_expanded(out) } else { profile.write(out) };
    write_verbatim(output, messages, write)
}

/// Writes a format that holds names as they are, but keeps their control characters off a terminal.
pub(crate) fn write_verbatim(
    output: &Output,
    messages: &Messages,
    write: impl FnOnce(&mut dyn Write) -> std::io::Result<()>,
) -> anyhow::Result<()> {
    output.write(messages, |out| {
        if !output.defaults_to_terminal() && output.terminal_width().is_none() {
            return Ok(write(out)?);
        }
        let mut text = Vec::new();
        write(&mut text)?;
        let text = String::from_utf8_lossy(&text);
        Ok(text.lines().try_for_each(|line| writeln!(out, "{}", Printable(line)))?)
    })
}
