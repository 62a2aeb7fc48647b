//! Writes a table, fitted to the line if that has a width.

use std::io::{self, Write};

use anstyle::Style;
use stacks::shorten::Shortener;
use unicode_width::UnicodeWidthStr;

use super::widths::{Slot, grow};
use super::{Cell, Column, GAP, Table};
use crate::toolkit::labels::SHORT_MARKS;
use crate::toolkit::style::TerminalStyle;

/// Without a width to fit, a longer cell pushes the rest of its own row aside and no other.
const MAX_PADDED_WIDTH: usize = 100;

impl Table {
    /// Writes the table. Its names stay different from each other when they are shortened.
    pub(crate) fn write(self, out: &mut dyn Write, style: TerminalStyle) -> io::Result<()> {
        let cells = self.rows.iter().flat_map(|row| row.iter().zip(&self.columns));
        let names =
            cells.filter(|(cell, column)| style.shortens_names() && cell.holds_name(**column));
        let names = Shortener::new(names.map(|(cell, _)| cell.text.as_str()));
        self.write_with(out, style, &names)
    }

    /// Writes the table with a shortener that knows more names than the table holds.
    pub(crate) fn write_with(
        mut self,
        out: &mut dyn Write,
        style: TerminalStyle,
        names: &Shortener,
    ) -> io::Result<()> {
        let Some(room) = style.width else { return self.write_unfitted(out, style, names) };
        let legend = self.make_room(room, names);
        for (index, slots) in self.split_numbers(room).into_iter().enumerate() {
            if index > 0 {
                writeln!(out)?;
            }
            self.write_fitted(out, slots, room, style, names)?;
        }
        if !legend.is_empty() {
            style.line(out, Style::new().dimmed(), legend.join(", "))?;
        }
        Ok(())
    }

    /// Writes lines of any length. Only names are shortened.
    fn write_unfitted(
        mut self,
        out: &mut dyn Write,
        style: TerminalStyle,
        names: &Shortener,
    ) -> io::Result<()> {
        if let Some(width) = style.name_width {
            for (cell, &column) in
                self.rows.iter_mut().flat_map(|it| it.iter_mut().zip(&self.columns))
            {
                if cell.holds_name(column) {
                    cell.text = names.shorten_with_line(&cell.text, cell.line, width);
                }
            }
        }
        let mut slots = self.used_columns();
        for slot in &mut slots {
            slot.width = slot.natural.min(MAX_PADDED_WIDTH);
        }
        for row in self.all_rows() {
            write_row(out, slots.iter().map(|slot| (&row[slot.index], slot)), style)?;
        }
        Ok(())
    }

    /// Gives up what matters less than a readable name: first the words of marks, and then the files
    /// of call sites. Returns what each short mark stands for.
    fn make_room(&mut self, room: usize, names: &Shortener) -> Vec<String> {
        let layout = |table: &Self| {
            let mut slots = table.split_numbers(room).swap_remove(0);
            table.share_room(&mut slots, room, names);
            slots
        };
        let is_crowded_by_mark = |slot: &Slot| {
            self.rows.iter().map(|row| &row[slot.index]).any(|cell| {
                let around = cell.prefix.width() + cell.suffix.width();
                !cell.suffix.is_empty()
                    && cell.width() > slot.width
                    && around + names.readable_width(&cell.text) > slot.width
            })
        };
        let mut slots = layout(self);
        let mut legend = Vec::new();
        if slots.iter().any(is_crowded_by_mark) {
            legend = self.shorten_marks();
            slots = layout(self);
        }
        for slot in slots.iter().filter(|slot| slot.column == Column::Site && slot.width == 0) {
            self.keep_only_lines(slot.index);
        }
        legend
    }

    /// Replaces each mark by its short form, and returns what those stand for.
    fn shorten_marks(&mut self) -> Vec<String> {
        let mut legend = Vec::new();
        for (mark, short) in SHORT_MARKS {
            let mut is_used = false;
            for cell in self.rows.iter_mut().flatten().filter(|cell| cell.suffix.contains(mark)) {
                cell.suffix = cell.suffix.replace(mark, short);
                is_used = true;
            }
            if is_used {
                legend.push(format!("{short} {}", mark.trim_matches(['[', ']'])));
            }
        }
        legend
    }

    /// Turns the column of `file:line` with this index into one of line numbers.
    fn keep_only_lines(&mut self, index: usize) {
        self.columns[index] = Column::Number;
        "Line".clone_into(&mut self.titles[index].text);
        for Cell { text, .. } in self.rows.iter_mut().map(|row| &mut row[index]) {
            let line = text.rsplit_once(':').and_then(|(_, line)| line.parse::<u32>().ok());
            *text = line.map(|line| line.to_string()).unwrap_or_default();
        }
    }

    /// Writes the columns of `slots`, in lines of at most `room`.
    fn write_fitted(
        &self,
        out: &mut dyn Write,
        mut slots: Vec<Slot>,
        room: usize,
        style: TerminalStyle,
        names: &Shortener,
    ) -> io::Result<()> {
        self.share_room(&mut slots, room, names);
        // Shortened names seldom fill their column, so they go first, and paths use what they leave.
        let mut columns: Vec<Vec<Cell>> = vec![Vec::new(); slots.len()];
        for (slot, cells) in slots.iter_mut().zip(&mut columns).filter(|(it, _)| !it.is_path()) {
            *cells = self.shorten_column(slot, names);
        }
        let is_shown_path = |slot: &Slot| slot.is_path() && slot.width > 0;
        grow(&mut slots, room, |slot| is_shown_path(slot).then_some(slot.natural));
        for (slot, cells) in slots.iter_mut().zip(&mut columns).filter(|(it, _)| is_shown_path(it))
        {
            *cells = self.shorten_column(slot, names);
        }

        for row in 0..self.all_rows().count() {
            let shown = columns.iter().zip(&slots).filter(|(_, slot)| slot.width > 0);
            write_row(out, shown.map(|(cells, slot)| (&cells[row], slot)), style)?;
        }
        Ok(())
    }

    /// Returns the cells of a column as they fit its slot, which shrinks to the widest of them.
    fn shorten_column(&self, slot: &mut Slot, names: &Shortener) -> Vec<Cell> {
        let cells = self.all_rows().map(|row| &row[slot.index]);
        let cells =
            Vec::from_iter(cells.map(|cell| cell.shortened(slot.column, slot.width, names)));
        slot.width = cells.iter().map(Cell::width).max().unwrap_or(0);
        cells
    }
}

fn write_row<'a>(
    out: &mut dyn Write,
    cells: impl Iterator<Item = (&'a Cell, &'a Slot)>,
    style: TerminalStyle,
) -> io::Result<()> {
    // Spaces are held back until text follows them, so that no line ends in any.
    let mut spaces = 0;
    let mut room = style.room(0);
    for (cell, slot) in cells {
        let padding = slot.width.saturating_sub(cell.width());
        let (before, after) =
            if slot.column == Column::Number { (padding, 0) } else { (0, padding) };
        spaces += before;
        if cell.width() > 0 {
            // On a line too narrow even for its numbers, those that do not fit go on the next.
            if spaces + cell.width() > room && room < style.room(0) {
                writeln!(out)?;
                (spaces, room) = (0, style.room(0));
            }
            room = room.saturating_sub(spaces + cell.width());
            write!(out, "{}", " ".repeat(std::mem::take(&mut spaces)))?;
            let pieces = [
                (&cell.prefix, cell.surround),
                (&cell.text, cell.style),
                (&cell.suffix, cell.surround),
            ];
            for (text, colour) in pieces {
                let colour = if style.colour && !text.is_empty() { colour } else { Style::new() };
                write!(out, "{colour}{text}{colour:#}")?;
            }
        }
        spaces += after + GAP.len();
    }
    writeln!(out)
}
