//! Adds up neighbouring cost lines before the parser comes to them.
//!
//! Most of a large file is cost lines, and a report needs only their sum for each function. What a
//! group of them adds, and how far it moves the position, does not depend on the lines before it,
//! so another thread can work that out. This is only ever a shortcut: the parser reads each line
//! itself where a group is missing or does not apply, and so every diagnostic is the parser's.

use std::ops::Range;

use super::cursor::Cursor;
use super::key::Key;
use crate::{Position, Positions};

/// What the cost lines of a part look like.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct LineShape {
    pub(super) positions: Positions,
    /// The number of values, all of which are sums.
    pub(super) columns: usize,
}

/// The groups of one block of text, in order.
#[derive(Default)]
pub(super) struct LineGroups {
    /// The shape that the lines were taken to have. Without one, there are no groups.
    pub(super) shape: Option<LineShape>,
    list: Vec<LineGroup>,
    /// The sums of all groups, end to end.
    sums: Vec<i64>,
}

/// Cost lines that have no other line between them.
pub(super) struct LineGroup {
    /// Where the lines are in their block.
    pub(super) bytes: Range<usize>,
    pub(super) line_count: u64,
    instr: Movement,
    line: Movement,
    /// The lowest and the highest source line that is relative to the one before the group.
    lowest_line: i64,
    highest_line: i64,
    sums: Range<usize>,
}

/// What some lines do to one number of the position.
#[derive(Clone, Copy, Default)]
struct Movement {
    /// Whether a line has given the number itself, so that its earlier value no longer matters.
    is_absolute: bool,
    /// The new number or, in two's complement, what is added to the earlier one.
    value: u64,
}

impl Movement {
    /// Takes in the next field. Returns `None` for a range, or for anything that is no position.
    #[inline(always)]
    fn read(&mut self, cursor: &mut Cursor<'_>) -> Option<()> {
        self.is_absolute |= cursor.peek().is_ascii_digit();
        let (value, span) = cursor.subposition(self.value, "a position").ok()?;
        self.value = value;
        (span == 0).then_some(())
    }

    fn apply(self, earlier: u64) -> u64 {
        if self.is_absolute { self.value } else { earlier.wrapping_add(self.value) }
    }
}

impl LineGroup {
    /// The position of the last line, if `base` is the one before the first. Returns `None` if a
    /// line number is out of range on the way.
    #[inline]
    pub(super) fn end_position(&self, base: &Position) -> Option<Position> {
        let is_in_range = |offset: i64| {
            offset.checked_add(base.line.into()).is_some_and(|line| u32::try_from(line).is_ok())
        };
        if !is_in_range(self.lowest_line) || !is_in_range(self.highest_line) {
            return None;
        }
        let line = u32::try_from(self.line.apply(base.line.into())).ok()?;
        Some(Position::new(self.instr.apply(base.instr), line))
    }

    /// Takes in the next line, and adds its values to `sums`.
    #[inline(always)]
    fn read_line(
        &mut self,
        cursor: &mut Cursor<'_>,
        positions: Positions,
        sums: &mut [i64],
    ) -> Option<()> {
        if positions.instr {
            self.instr.read(cursor)?;
        }
        if positions.line {
            self.line.read(cursor)?;
            if self.line.is_absolute {
                u32::try_from(self.line.value).ok()?;
            } else {
                let offset = self.line.value.cast_signed();
                self.lowest_line = self.lowest_line.min(offset);
                self.highest_line = self.highest_line.max(offset);
            }
        }
        cursor.add_values(sums).ok()?;
        cursor.take_line();
        self.line_count += 1;
        Some(())
    }
}

impl LineGroups {
    /// Forgets all groups. The next [`LineGroups::find`] looks for lines of this `shape`.
    pub(super) fn reset(&mut self, shape: Option<LineShape>) {
        // Hardly any profiler writes basic blocks, so they are left to the parser.
        self.shape = shape.filter(|shape| !shape.positions.bb);
        self.list.clear();
        self.sums.clear();
    }

    /// Finds the groups of `block`, which starts at the start of a line.
    pub(super) fn find(&mut self, block: &[u8]) {
        let Some(shape) = self.shape else { return };
        let mut sums = vec![0; shape.columns];
        let mut cursor = Cursor(block);
        while !cursor.0.is_empty() {
            if cursor.at_position() {
                cursor = self.add_group(block, cursor, shape.positions, &mut sums);
                continue;
            }
            let key = Key::split(cursor.take_line()).map(|(key, _)| key);
            // The line after a call or a jump belongs to it.
            if matches!(key, Some(Key::Calls | Key::Jump | Key::ConditionalJump)) {
                cursor.take_line();
            }
        }
    }

    /// Adds the group that starts at `cursor`, unless one of its lines is unusual. Returns the
    /// rest of the block.
    fn add_group<'a>(
        &mut self,
        block: &[u8],
        mut cursor: Cursor<'a>,
        positions: Positions,
        sums: &mut [i64],
    ) -> Cursor<'a> {
        let start = block.len() - cursor.0.len();
        let mut group = LineGroup {
            bytes: start..start,
            line_count: 0,
            instr: Movement::default(),
            line: Movement::default(),
            lowest_line: 0,
            highest_line: 0,
            sums: 0..0,
        };
        sums.fill(0);
        while cursor.at_position() {
            if group.read_line(&mut cursor, positions, sums).is_none() {
                cursor.take_line();
                return cursor;
            }
        }
        group.bytes.end = block.len() - cursor.0.len();

        // Leaving out the zeros at the end keeps memory in proportion to the text.
        let used = sums.iter().rposition(|&sum| sum != 0).map_or(0, |last| last + 1);
        group.sums = self.sums.len()..self.sums.len() + used;
        self.sums.extend_from_slice(&sums[..used]);
        self.list.push(group);
        cursor
    }

    /// Each group with the sums of its first columns. The other sums are 0.
    pub(super) fn iter(&self) -> impl Iterator<Item = (&LineGroup, &[i64])> {
        self.list.iter().map(|group| (group, &self.sums[group.sums.clone()]))
    }
}
