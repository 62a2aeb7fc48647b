//! Aligned, coloured text that fits the terminal.

use std::fmt::Display;
use std::io::{self, Write};

use anstyle::Style;
use stacks::shorten::{Shortener, shorten_path, shorten_text};
use unicode_width::UnicodeWidthStr;

use super::labels::SHORT_MARKS;
use super::style::{MIN_NAME_WIDTH, TerminalStyle, printable};

/// How many rows a ranking shows unless the user says otherwise.
pub(crate) const DEFAULT_ROWS: usize = 30;

const GAP: &str = "  ";
/// Without a width to fit, a longer cell pushes the rest of its own row aside and no other.
const MAX_PADDED_WIDTH: usize = 100;
/// A name or a text gets up to this much room before files and objects get any.
const TEXT_WIDTH_FIRST: usize = 52;
/// A file's name gets no more than this until the names of functions are whole.
const FILE_WIDTH_FIRST: usize = 40;
/// The room that the line of a closure may need.
const CLOSURE_LINE_WIDTH: usize = ":99999".len();
/// Columns of numbers move to a table of their own rather than leave a name less than this.
const NAME_WIDTH_BESIDE_NUMBERS: usize = 20;

/// The first `limit` rows, or all of them for 0.
pub(crate) fn first_rows<T>(rows: &[T], limit: usize) -> &[T] {
    rows.get(..limit).filter(|_| limit > 0).unwrap_or(rows)
}

/// Drops all but the first `limit` rows, or none for 0. Returns how many it dropped.
pub(crate) fn keep_first<T>(rows: &mut Vec<T>, limit: usize) -> usize {
    let kept = first_rows(rows, limit).len();
    rows.drain(kept..).len()
}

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
    prefix: String,
    text: String,
    suffix: String,
    style: Style,
    /// Whether the text is the name of a function, whatever the column.
    is_name: bool,
    /// The line that declares the function, which is shown if it is a closure.
    line: Option<u32>,
    /// The style of the prefix and the suffix.
    surround: Style,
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

    fn width(&self) -> usize {
        self.prefix.width() + self.text.width() + self.suffix.width()
    }

    fn holds_name(&self, column: Column) -> bool {
        self.is_name || column == Column::Name
    }

    /// This cell in at most `width` columns.
    fn shortened(&self, column: Column, width: usize, names: &Shortener) -> Self {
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

/// Rows under a line of titles. A column whose cells are all empty is left out.
#[derive(Debug, Default)]
pub(crate) struct Table {
    /// What stands above each title. Most tables have nothing there, and so no such line.
    headings: Vec<Cell>,
    titles: Vec<Cell>,
    columns: Vec<Column>,
    rows: Vec<Vec<Cell>>,
}

/// A column that is shown, and the room that it has.
#[derive(Clone, Copy)]
struct Slot {
    index: usize,
    column: Column,
    /// The width of its widest cell.
    natural: usize,
    width: usize,
}

impl Slot {
    fn is_text(&self) -> bool {
        matches!(self.column, Column::Name | Column::Text)
    }

    fn is_path(&self) -> bool {
        matches!(self.column, Column::Path | Column::Site | Column::Extra)
    }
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

    fn all_rows(&self) -> impl Iterator<Item = &Vec<Cell>> {
        let has_headings = self.headings.iter().any(|heading| heading.width() > 0);
        let headings = has_headings.then_some(&self.headings);
        headings.into_iter().chain([&self.titles]).chain(&self.rows)
    }

    fn used_columns(&self) -> Vec<Slot> {
        let slots = self.columns.iter().enumerate().filter_map(|(index, &column)| {
            let widest = self.rows.iter().map(|row| row[index].width()).max();
            let title = self.titles[index].width().max(self.headings[index].width());
            let natural = widest.filter(|&width| width > 0)?.max(title);
            Some(Slot { index, column, natural, width: 0 })
        });
        slots.collect()
    }

    /// Spreads the leading columns of numbers over as many tables as it takes to fit them. Each
    /// table repeats the other columns.
    fn split_numbers(&self, room: usize) -> Vec<Vec<Slot>> {
        let slots = self.used_columns();
        let count = slots.iter().take_while(|slot| slot.column == Column::Number).count();
        let (numbers, others) = slots.split_at(count);
        let reserved = others.iter().enumerate().map(|(index, slot)| match slot.column {
            _ if slot.is_path() && index > 0 => 0,
            Column::Number => slot.natural + GAP.len(),
            _ => slot.natural.min(NAME_WIDTH_BESIDE_NUMBERS) + GAP.len(),
        });
        let room = (room + GAP.len()).saturating_sub(reserved.sum());

        let mut tables = vec![Vec::new()];
        let mut used = 0;
        // A percentage stays beside its value.
        for pair in numbers.chunk_by(|_, next| self.titles[next.index].text == "%") {
            let width: usize = pair.iter().map(|slot| slot.natural + GAP.len()).sum();
            if used > 0 && used + width > room {
                tables.push(Vec::new());
                used = 0;
            }
            used += width;
            tables.last_mut().into_iter().for_each(|table| table.extend(pair));
        }
        tables.iter_mut().for_each(|table| table.extend(others));
        tables
    }

    fn write_fitted(
        &self,
        out: &mut dyn Write,
        mut slots: Vec<Slot>,
        room: usize,
        style: TerminalStyle,
        names: &Shortener,
    ) -> io::Result<()> {
        self.share_room(&mut slots, room, names);
        let shorten = |slot: &Slot| -> Vec<Cell> {
            let cells = self.all_rows().map(|row| &row[slot.index]);
            cells.map(|cell| cell.shortened(slot.column, slot.width, names)).collect()
        };
        // Shortened names seldom fill their column, and paths can use what they leave.
        let mut columns: Vec<Vec<Cell>> = vec![Vec::new(); slots.len()];
        for (slot, cells) in slots.iter_mut().zip(&mut columns).filter(|(it, _)| !it.is_path()) {
            *cells = shorten(slot);
            slot.width = cells.iter().map(Cell::width).max().unwrap_or(0);
        }
        grow(
            &mut slots,
            room,
            |slot| if slot.is_path() && slot.width > 0 { slot.natural } else { 0 },
        );
        for (slot, cells) in slots.iter_mut().zip(&mut columns) {
            if slot.is_path() && slot.width > 0 {
                *cells = shorten(slot);
                slot.width = cells.iter().map(Cell::width).max().unwrap_or(0);
            }
        }
        for row in 0..self.all_rows().count() {
            let shown = columns.iter().zip(&slots).filter(|(_, slot)| slot.width > 0);
            write_row(out, shown.map(|(cells, slot)| (&cells[row], slot)), style)?;
        }
        Ok(())
    }

    /// Gives room to numbers, then to enough of each name to read it, then to the names of files,
    /// and then what is left to names again.
    fn share_room(&self, slots: &mut [Slot], room: usize, names: &Shortener) {
        for slot in slots.iter_mut().filter(|slot| slot.column == Column::Number) {
            slot.width = slot.natural;
        }
        grow(slots, room, |slot| if slot.is_path() { 0 } else { slot.natural.min(MIN_NAME_WIDTH) });
        grow(slots, room, |slot| if slot.column == Column::Label { slot.natural } else { 0 });
        // A path before the names is what the row is about, so it is served before them.
        let first_text = slots.iter().position(Slot::is_text).unwrap_or(slots.len());
        for at in 0..first_text {
            if slots[at].is_path() {
                let free = room.saturating_sub(line_width(slots) + GAP.len());
                slots[at].width = self.file_name_width(&slots[at], 1.0).min(free);
            }
        }
        grow(slots, room, |slot| if slot.is_text() { self.readable_width(slot, names) } else { 0 });
        for at in first_text..slots.len() {
            let free = room.saturating_sub(line_width(slots) + GAP.len());
            // A few long file names may be cut, but a column of cut ones would be of no use.
            let share = if slots[at].column == Column::Extra { 1.0 } else { 0.8 };
            if !slots[at].is_path() {
                continue;
            } else if free < self.file_name_width(&slots[at], share) {
                break;
            }
            slots[at].width = self.file_name_width(&slots[at], 1.0).min(free);
        }
        grow(
            slots,
            room,
            |slot| if slot.is_text() { slot.natural + CLOSURE_LINE_WIDTH } else { 0 },
        );
    }

    /// The width in which every cell of a column of names or text can be read.
    fn readable_width(&self, slot: &Slot, names: &Shortener) -> usize {
        let widths = self.all_rows().map(|row| &row[slot.index]).map(|cell| {
            let is_name = cell.holds_name(slot.column);
            let text = if is_name { names.readable_width(&cell.text) } else { cell.text.width() };
            cell.prefix.width() + (text + cell.suffix.width()).min(TEXT_WIDTH_FIRST)
        });
        widths.max().unwrap_or(0)
    }

    /// The width in which this `share` of the paths of a column show their whole file names.
    fn file_name_width(&self, slot: &Slot, share: f64) -> usize {
        let paths = self.rows.iter().map(|row| &row[slot.index].text).filter(|it| !it.is_empty());
        let mut widths: Vec<_> =
            paths.map(|it| it.rsplit('/').next().unwrap_or(it).width()).collect();
        widths.sort_unstable();
        let count = (widths.len() as f64 * share).ceil() as usize;
        let width = widths.get(count.saturating_sub(1)).copied().unwrap_or(0);
        width.max(self.titles[slot.index].width()).min(FILE_WIDTH_FIRST)
    }
}

/// The width of a line that has these columns.
fn line_width(slots: &[Slot]) -> usize {
    let shown = slots.iter().filter(|slot| slot.width > 0);
    shown.map(|slot| slot.width + GAP.len()).sum::<usize>().saturating_sub(GAP.len())
}

/// Widens columns evenly until each has the width that it wants, or the line is full.
fn grow(slots: &mut [Slot], room: usize, wanted: impl Fn(&Slot) -> usize) {
    let wanted: Vec<usize> = slots.iter().map(wanted).collect();
    loop {
        let short = (0..slots.len()).filter(|&at| slots[at].width < wanted[at]);
        let Some(narrowest) = short.min_by_key(|&at| slots[at].width) else { return };
        slots[narrowest].width += 1;
        if line_width(slots) > room {
            slots[narrowest].width -= 1;
            return;
        }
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
            let stretches = [
                (&cell.prefix, cell.surround),
                (&cell.text, cell.style),
                (&cell.suffix, cell.surround),
            ];
            for (text, colour) in stretches {
                let colour = if style.colour && !text.is_empty() { colour } else { Style::new() };
                write!(out, "{colour}{text}{colour:#}")?;
            }
        }
        spaces += after + GAP.len();
    }
    writeln!(out)
}
