//! One cell of a table, and how it gets shorter.

use std::fmt::Display;

use anstyle::Style;
use stacks::shorten::{Shortener, shorten_path, shorten_text};
use unicode_width::UnicodeWidthStr;

use crate::toolkit::style::{MIN_NAME_WIDTH, printable};

/// What a column holds, which says how it is aligned and shortened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Column {
    /// Aligned right, and never shortened.
    Number,
    /// A short word. It is cut only where it would pass the end of the line.
    Label,
    /// The name of a function.
    Name,
    /// Text that is cut at its end.
    Text,
    /// A path, which loses its leading folders. Beside names it is left out if there is no room.
    Path,
    /// A path and a line. Where there is no room for the path, the line is shown alone.
    Site,
    /// A path that is shown only if the columns before it leave room for all its file names.
    Extra,
}

/// The text of one cell, with control characters escaped.
#[derive(Clone, Debug, Default)]
pub(crate) struct Cell {
    pub(super) prefix: String,
    pub(super) text: String,
    pub(super) suffix: String,
    pub(super) style: Style,
    /// Whether the text is the name of a function, whatever the column.
    is_name: bool,
    /// The line that declares the function, which is shown if it is a closure.
    pub(super) line: Option<u32>,
    /// The style of the prefix and the suffix.
    pub(super) surround: Style,
}

impl Cell {
    pub(crate) fn styled(text: impl Display, style: Style) -> Self {
        Self { text: printable(text), style, ..Self::default() }
    }

    pub(crate) fn dim(text: impl Display) -> Self {
        Self::styled(text, Style::new().dimmed())
    }

    /// Makes this the name of a function with dimmed text around it, which is not shortened.
    pub(crate) fn between(self, prefix: impl Display, suffix: impl Display) -> Self {
        let (prefix, suffix) = (printable(prefix), printable(suffix));
        Self { prefix, suffix, is_name: true, surround: Style::new().dimmed(), ..self }
    }

    /// Makes this the name of a function that is declared on `line`.
    pub(crate) fn declared_on(self, line: Option<u32>) -> Self {
        Self { line, is_name: true, ..self }
    }

    /// Keeps the text around the name from being dimmed.
    pub(crate) fn plain(self) -> Self {
        Self { surround: Style::new(), ..self }
    }

    pub(super) fn width(&self) -> usize {
        self.prefix.width() + self.text.width() + self.suffix.width()
    }

    pub(super) fn holds_name(&self, column: Column) -> bool {
        self.is_name || column == Column::Name
    }

    /// This cell in at most `width` columns.
    pub(super) fn shortened(&self, column: Column, width: usize, names: &Shortener) -> Self {
        let mut cell = self.clone();
        if column == Column::Number || (self.width() <= width && self.line.is_none()) {
            return cell;
        }
        // The text around a name gives way only when the name would have no room at all.
        let least = self.text.width().min(MIN_NAME_WIDTH).min(width);
        cell.suffix =
            shorten_text(&self.suffix, (width - least).saturating_sub(self.prefix.width()));
        cell.prefix = shorten_text(&self.prefix, width - least);
        let room = width - cell.prefix.width() - cell.suffix.width();
        cell.text = match column {
            _ if self.holds_name(column) => names.shorten_with_line(&self.text, self.line, room),
            Column::Path | Column::Site | Column::Extra => shorten_path(&self.text, room),
            _ => shorten_text(&self.text, room),
        };
        cell
    }
}

impl<T: Display> From<T> for Cell {
    fn from(text: T) -> Self {
        Self::styled(text, Style::new())
    }
}
