//! Lines of figures with text beside them, which is shortened or wrapped to the width.

use std::io::{self, Write};

use anstyle::Style;
use decisions::{Call, Join, Place};
use stacks::brief_name;
use stacks::shorten::{Shortener, shorten_path, shorten_text};
use unicode_width::UnicodeWidthStr;

use crate::shell::Printable;
use crate::toolkit::{TerminalStyle, wrap};

const GAP: &str = "  ";
/// Columns of figures are dropped, from the last, rather than leave the text less room than this.
const MIN_TEXT_WIDTH: usize = 24;
/// A name gets at least this much room before the text around it gets any.
const MIN_NAME_WIDTH: usize = 16;
/// Where there is a width, a path is cut down to its file name unless it is this short.
const MAX_PATH_WIDTH: usize = 16;

/// A stretch of text in one style.
pub(super) type Span = (String, Style);

pub(super) fn dim(text: impl Into<String>) -> Span {
    (text.into(), Style::new().dimmed())
}

/// Writes rows as they come, so that a long list needs no memory.
pub(super) struct Layout<'a> {
    out: &'a mut dyn Write,
    style: TerminalStyle,
    names: &'a Shortener,
    /// The width of each column of figures that is shown.
    widths: Vec<usize>,
}

impl<'a> Layout<'a> {
    /// Writes the titles. Each column of figures has a title and the width of its widest value.
    pub(super) fn start(
        out: &'a mut dyn Write,
        style: TerminalStyle,
        names: &'a Shortener,
        columns: &[(&str, usize)],
        text_title: &str,
    ) -> io::Result<Self> {
        let widths = columns.iter().map(|&(title, width)| width.max(title.len())).collect();
        let mut layout = Self { out, style, names, widths };
        while layout.room() < MIN_TEXT_WIDTH && layout.widths.pop().is_some() {}
        let bold = |title: &str| (title.to_owned(), Style::new().bold());
        let titles: Vec<_> = columns.iter().map(|&(title, _)| bold(title)).collect();
        layout.row(&titles, &[bold(text_title)])?;
        Ok(layout)
    }

    /// The columns that are left for text.
    pub(super) fn room(&self) -> usize {
        self.style.room(self.widths.iter().map(|width| width + GAP.len()).sum())
    }

    /// Writes one line. Text that does not fit is cut off.
    pub(super) fn row(&mut self, figures: &[Span], text: &[Span]) -> io::Result<()> {
        let shown = |style: Style| if self.style.colour { style } else { Style::new() };
        let mut line = String::new();
        for (index, &width) in self.widths.iter().enumerate() {
            let (figure, style) =
                figures.get(index).map_or(("", Style::new()), |it| (&*it.0, it.1));
            let style = shown(style);
            line += &format!("{style}{figure:>width$}{style:#}{GAP}");
        }
        let mut room = self.room();
        for (text, style) in text {
            let (text, style) = (shorten_text(&printable(text), room), shown(*style));
            room -= text.width().min(room);
            line += &format!("{style}{text}{style:#}");
        }
        writeln!(self.out, "{}", line.trim_end())
    }

    pub(super) fn blank_line(&mut self) -> io::Result<()> {
        writeln!(self.out)
    }

    /// Writes `text` after `label`, on as many lines as it needs.
    pub(super) fn prose(&mut self, label: &str, (text, style): Span) -> io::Result<()> {
        let room = self.room().saturating_sub(label.width()).max(1);
        // The lines after the first keep only the label's bars.
        let margin = label.replace(|c| c != '|', " ");
        for (index, line) in wrap(&printable(&text), room).into_iter().enumerate() {
            let label = if index == 0 { label } else { &margin };
            self.row(&[], &[dim(label), (line, style)])?;
        }
        Ok(())
    }

    /// Shortens the name of a function for a line on which `taken` columns of text are in use.
    /// `line` is where the function is declared, which tells closures apart.
    pub(super) fn name(&self, name: &str, line: Option<u32>, taken: usize) -> String {
        let name = if name.is_empty() { "???".to_owned() } else { printable(name) };
        let room = self.room().saturating_sub(taken).max(MIN_NAME_WIDTH);
        self.names.shorten_with_line(&name, line, room)
    }

    /// A name for a line that tells by other means which function it is.
    pub(super) fn brief_name(&self, name: &str, taken: usize) -> String {
        brief_name(&printable(name), self.room().saturating_sub(taken).max(MIN_NAME_WIDTH))
    }

    /// Spells a place as `file:line:column @ index`, or as much of that as is known.
    pub(super) fn place(&self, place: &Place) -> Option<String> {
        let source =
            place.file.as_deref().map(|file| self.position(file, place.line, place.column));
        let index = place.bytecode_index.map(|index| format!("@ {index}"));
        source.into_iter().chain(index).reduce(|source, index| format!("{source} {index}"))
    }

    /// Spells `file:line:column`, with as much of the path as there is room for.
    pub(super) fn position(&self, file: &str, line: Option<u32>, column: Option<u32>) -> String {
        let file_name = file.rsplit('/').next().unwrap_or(file);
        let is_long = self.style.width.is_some() && file.width() > MAX_PATH_WIDTH;
        let path = if is_long { file_name } else { file };
        let numbers = line.into_iter().chain(column).map(|it| format!(":{it}"));
        shorten_path(path, self.room() / 5 * 3) + &numbers.collect::<String>()
    }

    /// Says where a call's messages are from and how they were found, as in `[decided in F]`.
    pub(super) fn provenance(&self, call: &Call, taken: usize) -> Option<String> {
        let source = call.source.as_deref().map(|source| {
            let function =
                source.strip_prefix("decided in ").or(source.split_once(" of ").map(|it| it.1));
            let Some(function) = function else { return source.to_owned() };
            let front = &source[..source.len() - function.len()];
            format!("{front}{}", self.name(function, None, taken + front.len() + "[;]".len()))
        });
        let by_name = (call.join == Some(Join::Name)).then(|| "joined by name only".to_owned());
        let marks = source.into_iter().chain(by_name).reduce(|a, b| format!("{a}; {b}"))?;
        Some(format!("[{marks}]"))
    }

    /// Says what [`Call::note`] says, with any name in it shortened.
    pub(super) fn note(&self, call: &Call, taken: usize) -> Option<String> {
        let note = call.note()?;
        Some(match &call.cause {
            Some(decisions::Cause::Through(function)) => {
                note.replacen(function, &self.name(function, None, taken + 4), 1)
            }
            _ => note,
        })
    }
}

fn printable(text: &str) -> String {
    Printable(text).to_string()
}
