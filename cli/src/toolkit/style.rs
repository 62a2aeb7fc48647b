//! How wide, how colourful and how exact the text for people is.

use std::fmt::Display;
use std::io::{self, Write};

use anstyle::Style;
use stacks::shorten::{shorten_name, shorten_text};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};
use views::Notation;

use super::labels::grouped;
use crate::shell::{Output, Printable};

/// A name gets at least this many columns.
pub(super) const MIN_NAME_WIDTH: usize = 12;
/// Where nothing says how wide a line may be, a name still gets no more than this.
const MAX_NAME_WIDTH: usize = 80;

/// The width of the tables that go to a log.
const LOG_WIDTH: usize = 160;

/// The flags of every command that prints tables.
#[derive(Debug, clap::Args)]
pub(crate) struct TableFlags {
    /// Fit each line in this many columns, or shorten nothing for 0 [default: the terminal's, and in a pipe 80 for each name]
    #[arg(long, value_name = "COLUMNS")]
    width: Option<usize>,

    /// Show exact figures instead of rounded ones with units
    #[arg(long)]
    raw: bool,
}

impl TableFlags {
    pub(crate) fn style(&self, output: &Output) -> TerminalStyle {
        let notation = if self.raw { Notation::Raw } else { Notation::Units };
        TerminalStyle { notation, ..TerminalStyle::of(output, self.width) }
    }
}

/// What the output can show.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct TerminalStyle {
    /// No line is wider than this.
    pub(crate) width: Option<usize>,
    /// The limit for names, where lines have none.
    pub(crate) name_width: Option<usize>,
    pub(crate) colour: bool,
    pub(crate) notation: Notation,
}

impl TerminalStyle {
    /// `width` is the user's choice, which overrides the terminal's. A width of 0 is no limit.
    pub(crate) fn of(output: &Output, width: Option<usize>) -> Self {
        let width = width.or_else(|| output.terminal_width());
        Self {
            width: width.filter(|&width| width > 0),
            name_width: width.is_none().then_some(MAX_NAME_WIDTH),
            colour: output.wants_colour(),
            notation: Notation::default(),
        }
    }

    /// The style for tables that go to standard error.
    pub(crate) fn of_standard_error() -> Self {
        let size = terminal_size::terminal_size_of(io::stderr());
        Self {
            width: Some(size.map_or(LOG_WIDTH, |(width, _)| usize::from(width.0))),
            name_width: None,
            colour: anstream::AutoStream::choice(&io::stderr()) != anstream::ColorChoice::Never,
            notation: Notation::default(),
        }
    }

    /// Writes text that may hold names from a file. What does not fit goes on indented lines.
    pub(crate) fn line(
        self,
        out: &mut dyn Write,
        style: Style,
        text: impl Display,
    ) -> io::Result<()> {
        let style = if self.colour { style } else { Style::new() };
        for line in wrap(&printable(text), self.width.unwrap_or(usize::MAX)) {
            writeln!(out, "{style}{line}{style:#}")?;
        }
        Ok(())
    }

    /// Writes `items` after `label` with commas between them, and breaks lines only at those.
    pub(crate) fn list(
        self,
        out: &mut dyn Write,
        label: &str,
        items: impl Iterator<Item = String>,
    ) -> io::Result<()> {
        let mut line = label.to_owned();
        for (index, item) in items.enumerate() {
            if index == 0 {
                line += &item;
            } else if line.width() + item.width() + ", ,".len() > self.room(0) {
                self.line(out, Style::new(), format!("{line},"))?;
                line = " ".repeat(label.width()) + &item;
            } else {
                line += &format!(", {item}");
            }
        }
        self.line(out, Style::new(), line)
    }

    /// Says how many rows were left out, if any were.
    pub(crate) fn more(self, out: &mut dyn Write, hidden: usize) -> io::Result<()> {
        if hidden == 0 {
            return Ok(());
        }
        let text = format!("and {} more (--top 0 shows all)", grouped(hidden as u64));
        self.line(out, Style::new().dimmed(), text)
    }

    /// As much of `text` as fits on a line.
    pub(crate) fn cut(self, text: impl Display) -> String {
        shorten_text(&printable(text), self.room(0))
    }

    /// A function's name, shortened so that a line has `spare` columns for other text.
    pub(crate) fn name(self, name: impl Display, spare: usize) -> String {
        shorten_name(&printable(name), self.name_room(spare).max(MIN_NAME_WIDTH))
    }

    /// Whether names may be shortened at all.
    pub(crate) fn shortens_names(self) -> bool {
        self.width.or(self.name_width).is_some()
    }

    /// The columns that a name may have on a line of which `taken` are in use.
    pub(crate) fn name_room(self, taken: usize) -> usize {
        self.name_width.unwrap_or_else(|| self.room(taken))
    }

    /// The columns that are left on a line of which `taken` are in use.
    pub(crate) fn room(self, taken: usize) -> usize {
        self.width.map_or(usize::MAX, |width| width.saturating_sub(taken))
    }
}

/// `text` with its control characters escaped.
pub(super) fn printable(text: impl Display) -> String {
    let text = text.to_string();
    if text.contains(inlinegrind_text::is_control) { Printable(&text).to_string() } else { text }
}

/// Breaks `text` into lines of at most `width` columns, at spaces where it can. The lines after the
/// first are indented further than it.
pub(crate) fn wrap(text: &str, width: usize) -> Vec<String> {
    if text.width() <= width {
        return vec![text.to_owned()];
    }
    let first_indent = text.len() - text.trim_start_matches(' ').len();
    let hanging = " ".repeat((first_indent + 2).min(width / 2));
    let mut lines = Vec::new();
    let mut rest = text;
    while !rest.is_empty() {
        let indent = if lines.is_empty() { "" } else { hanging.as_str() };
        let mut used = indent.len();
        let overflow = rest.char_indices().find(|&(at, c)| {
            used += c.width().unwrap_or(0);
            used > width && at > 0
        });
        let end = match overflow {
            None => rest.len(),
            Some((at, ' ')) => at,
            Some((at, _)) => {
                let space = rest[..at].rfind(' ');
                space.filter(|&space| !rest[..space].trim().is_empty()).unwrap_or(at)
            }
        };
        lines.push(format!("{indent}{}", rest[..end].trim_end()));
        rest = rest[end..].trim_start();
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::wrap;

    #[test]
    fn text_breaks_at_spaces_and_long_words_anywhere() {
        assert_eq!(wrap("one two three four", 9), ["one two", "  three", "  four"]);
        assert_eq!(wrap("abcdefghijkl", 6), ["abcdef", "  ghij", "  kl"]);
    }
}
