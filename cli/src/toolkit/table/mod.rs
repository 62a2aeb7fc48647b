//! Aligned, coloured text that fits the terminal.
//!
//! A command fills a [`Table`] with [`Cell`]s. `widths` then decides how much room each column
//! gets, and `write` shortens the cells to that.

mod cell;
mod widths;
mod write;

use std::fmt::Display;

use anstyle::Style;

pub(crate) use self::cell::{Cell, Column};

/// How many rows a ranking shows unless the user says otherwise.
pub(crate) const DEFAULT_ROWS: usize = 30;

const GAP: &str = "  ";

/// The first `limit` rows, or all of them for 0.
pub(crate) fn first_rows<T>(rows: &[T], limit: usize) -> &[T] {
    rows.get(..limit).filter(|_| limit > 0).unwrap_or(rows)
}

/// Drops all but the first `limit` rows, or none for 0. Returns how many it dropped.
pub(crate) fn keep_first<T>(rows: &mut Vec<T>, limit: usize) -> usize {
    let kept = first_rows(rows, limit).len();
    rows.drain(kept..).len()
}

/// Rows under a line of titles. A column whose cells are all empty is left out.
#[derive(Debug, Default)]
pub(crate) struct Table {
    /// What stands above each title. Most tables have nothing there, and so no such line.
    headings: Vec<Cell>,
    titles: Vec<Cell>,
    columns: Vec<Column>,
    rows: Vec<Vec<Cell>>,
}

impl Table {
    pub(crate) fn column(&mut self, title: impl Display, column: Column) -> &mut Self {
        self.column_under("", title, column)
    }

    /// Adds a column whose title takes two lines.
    pub(crate) fn column_under(
        &mut self,
        heading: &str,
        title: impl Display,
        column: Column,
    ) -> &mut Self {
        self.headings.push(Cell::styled(heading, Style::new().bold()));
        self.titles.push(Cell::styled(title, Style::new().bold()));
        self.columns.push(column);
        self
    }

    /// Adds a row, which may stop short of the last column.
    pub(crate) fn row(&mut self, cells: impl IntoIterator<Item = Cell>) {
        let mut row: Vec<Cell> = cells.into_iter().collect();
        row.resize_with(self.columns.len(), Cell::default);
        self.rows.push(row);
    }

    /// The headings if there are any, the titles and the rows.
    fn all_rows(&self) -> impl Iterator<Item = &Vec<Cell>> {
        let has_headings = self.headings.iter().any(|heading| heading.width() > 0);
        let headings = has_headings.then_some(&self.headings);
        headings.into_iter().chain([&self.titles]).chain(&self.rows)
    }
}
