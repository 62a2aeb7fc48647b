//! Shares out the width of a line among the columns of a table.

use stacks::shorten::Shortener;
use unicode_width::UnicodeWidthStr;

use super::{Column, GAP, Table};
use crate::toolkit::style::MIN_NAME_WIDTH;

/// A name or a text gets up to this much room before files and objects get any.
const TEXT_WIDTH_FIRST: usize = 52;
/// A file's name gets no more than this until the names of functions are whole.
const FILE_WIDTH_FIRST: usize = 40;
/// The room that the line of a closure may need.
const CLOSURE_LINE_WIDTH: usize = ":99999".len();
/// Columns of numbers move to a table of their own rather than leave a name less than this.
const NAME_WIDTH_BESIDE_NUMBERS: usize = 20;

/// A few long file names may be cut, but a column in which fewer than this share are whole is of
/// no use.
const WHOLE_FILE_NAMES: f64 = 0.8;

/// A column that is shown, and the room that it has.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    pub(super) index: usize,
    pub(super) column: Column,
    /// The width of its widest cell.
    pub(super) natural: usize,
    /// With 0, the column is left out after all.
    pub(super) width: usize,
}

impl Slot {
    fn is_text(&self) -> bool {
        matches!(self.column, Column::Name | Column::Text)
    }

    pub(super) fn is_path(&self) -> bool {
        matches!(self.column, Column::Path | Column::Site | Column::Extra)
    }
}

impl Table {
    /// The columns that have any text, with no room yet.
    pub(super) fn used_columns(&self) -> Vec<Slot> {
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
    pub(super) fn split_numbers(&self, room: usize) -> Vec<Vec<Slot>> {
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

    /// Gives out room in the order of what a reader needs most.
    pub(super) fn share_room(&self, slots: &mut [Slot], room: usize, names: &Shortener) {
        for slot in slots.iter_mut().filter(|slot| slot.column == Column::Number) {
            slot.width = slot.natural;
        }
        grow(slots, room, |slot| (!slot.is_path()).then(|| slot.natural.min(MIN_NAME_WIDTH)));
        grow(slots, room, |slot| (slot.column == Column::Label).then_some(slot.natural));

        // A path before the names is what the row is about, so it is served before them.
        let first_text = slots.iter().position(Slot::is_text).unwrap_or(slots.len());
        let paths = Vec::from_iter((0..slots.len()).filter(|&at| slots[at].is_path()));
        let (leading, trailing) = paths.split_at(paths.partition_point(|&at| at < first_text));
        for &at in leading {
            slots[at].width = self.file_name_width(&slots[at], 1.0).min(free_room(slots, room));
        }
        grow(slots, room, |slot| slot.is_text().then(|| self.readable_width(slot, names)));

        for &at in trailing {
            let free = free_room(slots, room);
            let share = if slots[at].column == Column::Extra { 1.0 } else { WHOLE_FILE_NAMES };
            if free < self.file_name_width(&slots[at], share) {
                break;
            }
            slots[at].width = self.file_name_width(&slots[at], 1.0).min(free);
        }
        grow(slots, room, |slot| slot.is_text().then(|| slot.natural + CLOSURE_LINE_WIDTH));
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

/// The width that one more column could have.
fn free_room(slots: &[Slot], room: usize) -> usize {
    room.saturating_sub(line_width(slots) + GAP.len())
}

/// Widens columns evenly until each has the width that it wants, or the line is full.
pub(super) fn grow(slots: &mut [Slot], room: usize, wanted: impl Fn(&Slot) -> Option<usize>) {
    let wanted: Vec<usize> = slots.iter().map(|slot| wanted(slot).unwrap_or(0)).collect();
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
