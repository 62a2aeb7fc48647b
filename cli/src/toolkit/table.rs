//! Aligned, coloured text that fits the terminal.

use std::fmt::Display;
use std::io::{self, Write};

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::grouped;
use super::shorten::{shorten_name, shorten_path, shorten_text};
use crate::shell::{Output, Printable};

/// How many rows a ranking shows unless the user says otherwise.
pub(crate) const DEFAULT_ROWS: usize = 30;

const GAP: &str = "  ";
/// Without a width to fit, a longer cell pushes the rest of its own row aside and no other.
const MAX_PADDED_WIDTH: usize = 64;
/// No column is squeezed below this.
const MIN_WIDTH: usize = 12;

/// The first `limit` rows, or all of them for 0.
pub(crate) fn first_rows<T>(rows: &[T], limit: usize) -> &[T] {
    rows.get(..limit).filter(|_| limit > 0).unwrap_or(rows)
}

/// What the output can show.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Look {
    pub(crate) width: Option<usize>,
    pub(crate) colour: bool,
}

impl Look {
    /// `width` is the user's choice, which overrides the terminal's.
    pub(crate) fn of(output: &Output, width: Option<usize>) -> Self {
        Self { width: width.or_else(|| output.terminal_width()), colour: output.wants_colour() }
    }

    /// Writes a line of text that may hold names from a file.
    pub(crate) fn line(
        self,
        out: &mut dyn Write,
        style: Style,
        text: impl Display,
    ) -> io::Result<()> {
        let style = if self.colour { style } else { Style::new() };
        writeln!(out, "{style}{}{style:#}", Printable(&text.to_string()))
    }

    /// Says how many rows were left out, if any were.
    pub(crate) fn more(self, out: &mut dyn Write, hidden: usize) -> io::Result<()> {
        if hidden == 0 {
            return Ok(());
        }
        self.line(
            out,
            Style::new().dimmed(),
            format!("and {} more (--top 0 shows all)", grouped(hidden as u64)),
        )
    }

    /// As much of `text` as fits on a line.
    pub(crate) fn cut(self, text: impl Display) -> String {
        shorten_text(&Printable(&text.to_string()).to_string(), self.width.unwrap_or(usize::MAX))
    }

    /// A function's name, shortened so that a line has `spare` columns for other text.
    pub(crate) fn name(self, name: impl Display, spare: usize) -> String {
        let room =
            self.width.map_or(usize::MAX, |width| width.saturating_sub(spare).max(MIN_WIDTH));
        shorten_name(&Printable(&name.to_string()).to_string(), room)
    }
}

/// What a column holds, which says how it is aligned and shortened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Column {
    /// Aligned right, and never shortened.
    Number,
    /// Never shortened.
    Label,
    /// The name of a function.
    Name,
    Path,
    /// Cut at its end.
    Text,
}

/// The text of one cell, with control characters escaped.
#[derive(Clone, Debug, Default)]
pub(crate) struct Cell {
    prefix: String,
    text: String,
    suffix: String,
    style: Style,
    is_name: bool,
    /// The style of the prefix and the suffix.
    surround: Style,
}

impl Cell {
    pub(crate) fn styled(text: impl Display, style: Style) -> Self {
        Self { text: Printable(&text.to_string()).to_string(), style, ..Self::default() }
    }

    pub(crate) fn dim(text: impl Display) -> Self {
        Self::styled(text, Style::new().dimmed())
    }

    /// Puts text around a name. It is dimmed, and never shortened.
    pub(crate) fn between(self, prefix: impl Display, suffix: impl Display) -> Self {
        let [prefix, suffix] =
            [prefix.to_string(), suffix.to_string()].map(|s| Printable(&s).to_string());
        Self { prefix, suffix, is_name: true, surround: Style::new().dimmed(), ..self }
    }

    /// Keeps the text around the name from being dimmed.
    pub(crate) fn plain(self) -> Self {
        Self { surround: Style::new(), ..self }
    }

    fn width(&self) -> usize {
        self.prefix.width() + self.text.width() + self.suffix.width()
    }

    fn shorten(&mut self, column: Column, width: usize) {
        let room = width.saturating_sub(self.prefix.width() + self.suffix.width()).max(MIN_WIDTH);
        self.text = match column {
            Column::Number | Column::Label => return,
            Column::Path => shorten_path(&self.text, room),
            Column::Text if !self.is_name => shorten_text(&self.text, room),
            Column::Name | Column::Text => shorten_name(&self.text, room),
        };
    }
}

impl<T: Display> From<T> for Cell {
    fn from(text: T) -> Self {
        Self::styled(text, Style::new())
    }
}

/// Rows under a line of titles. A column whose cells are all empty is left out.
#[derive(Debug, Default)]
pub(crate) struct Table {
    columns: Vec<(Cell, Column)>,
    rows: Vec<Vec<Cell>>,
}

impl Table {
    pub(crate) fn column(&mut self, title: impl Display, column: Column) -> &mut Self {
        self.columns.push((Cell::styled(title, Style::new().bold()), column));
        self
    }

    /// Adds a row, which may stop short of the last column.
    pub(crate) fn row(&mut self, cells: impl IntoIterator<Item = Cell>) {
        let mut row: Vec<Cell> = cells.into_iter().collect();
        row.resize_with(self.columns.len(), Cell::default);
        self.rows.push(row);
    }

    pub(crate) fn write(mut self, out: &mut dyn Write, look: Look) -> io::Result<()> {
        let is_used: Vec<bool> = self.widths().iter().map(|&width| width > 0).collect();
        let (titles, columns): (Vec<Cell>, Vec<Column>) = self.columns.iter().cloned().unzip();
        self.rows.insert(0, titles);
        let mut widths = self.widths();
        widths.iter_mut().zip(is_used).for_each(|(width, is_used)| *width *= usize::from(is_used));
        if let Some(room) = look.width {
            squeeze(&mut widths, &columns, room);
            for row in &mut self.rows {
                for ((cell, &column), &width) in row.iter_mut().zip(&columns).zip(&widths) {
                    cell.shorten(column, width);
                }
            }
            let needed = self.widths();
            widths.iter_mut().zip(needed).for_each(|(width, needed)| *width = needed.min(*width));
        } else {
            widths.iter_mut().for_each(|width| *width = MAX_PADDED_WIDTH.min(*width));
        }
        self.rows.iter().try_for_each(|row| write_row(out, row, &columns, &widths, look))
    }

    fn widths(&self) -> Vec<usize> {
        let widest = |column: usize| self.rows.iter().map(|row| row[column].width()).max();
        (0..self.columns.len()).map(|column| widest(column).unwrap_or(0)).collect()
    }
}

/// Narrows the widest columns until all fit in `room`. A path gives way sooner than a name.
fn squeeze(widths: &mut [usize], columns: &[Column], room: usize) {
    widths.iter_mut().for_each(|width| *width = room.max(MIN_WIDTH * 3).min(*width));
    let used = widths.iter().filter(|&&width| width > 0).map(|width| width + GAP.len());
    for _ in room..used.sum::<usize>().saturating_sub(GAP.len()) {
        let slack = |&index: &usize| match columns[index] {
            _ if widths[index] <= MIN_WIDTH => 0,
            Column::Number | Column::Label => 0,
            Column::Name | Column::Text => widths[index] * 2,
            Column::Path => widths[index] * 5,
        };
        match (0..widths.len()).max_by_key(slack).filter(|index| slack(index) > 0) {
            Some(widest) => widths[widest] -= 1,
            None => return,
        }
    }
}

fn write_row(
    out: &mut dyn Write,
    row: &[Cell],
    columns: &[Column],
    widths: &[usize],
    look: Look,
) -> io::Result<()> {
    // Spaces are held back until text follows them, so that no line ends in any.
    let mut spaces = 0;
    for ((cell, &column), &width) in
        row.iter().zip(columns).zip(widths).filter(|(_, width)| **width > 0)
    {
        let padding = width.saturating_sub(cell.width());
        let (before, after) = if column == Column::Number { (padding, 0) } else { (0, padding) };
        spaces += before;
        if cell.width() > 0 {
            write!(out, "{}", " ".repeat(std::mem::take(&mut spaces)))?;
            for (text, style) in [
                (&cell.prefix, cell.surround),
                (&cell.text, cell.style),
                (&cell.suffix, cell.surround),
            ] {
                let style = if look.colour && !text.is_empty() { style } else { Style::new() };
                write!(out, "{style}{text}{style:#}")?;
            }
        }
        spaces += after + GAP.len();
    }
    writeln!(out)
}
