//! Finds the line table rows of a batch of addresses, in one pass and without storing the table.

use super::units::Unit;
use super::{covered, is_discarded};
use crate::binary::ElfAddress;
use stacks::Location;

/// The source location of each of `addresses`, which are sorted.
pub(super) fn locate(
    unit: &Unit<'_>,
    addresses: &[ElfAddress],
) -> gimli::Result<Vec<Option<Location>>> {
    let mut locations = vec![None; addresses.len()];
    let Some(program) = unit.gimli().line_program.clone() else { return Ok(locations) };
    let mut rows = program.rows();
    let mut previous: Option<gimli::LineRow> = None;
    // The first address that the sequence has not passed yet.
    let mut next = 0;
    let mut missing = addresses.len();
    while missing > 0
        && let Some((_, row)) = rows.next_row()?
    {
        match previous {
            None if is_discarded(row.address()) => next = addresses.len(),
            None => next = covered(addresses, row.address()..u64::MAX).start,
            Some(previous) => {
                while addresses.get(next).is_some_and(|address| address.0 < row.address()) {
                    missing -= usize::from(locations[next].is_none());
                    locations[next].get_or_insert_with(|| location(unit, &previous));
                    next += 1;
                }
            }
        }
        previous = (!row.end_sequence()).then_some(*row);
    }
    Ok(locations)
}

fn location(unit: &Unit<'_>, row: &gimli::LineRow) -> Location {
    let column = match row.column() {
        gimli::ColumnType::LeftEdge => 0,
        gimli::ColumnType::Column(column) => column.get(),
    };
    let line = row.line().map_or(0, |line| narrow(line.get()));
    let mut location = Location::new(unit.file(row.file_index()), line).at_column(narrow(column));
    location.discriminator = narrow(row.discriminator());
    location
}

/// A line, column or discriminator. One too large to be true counts as unknown.
pub(super) fn narrow(number: u64) -> u32 {
    u32::try_from(number).unwrap_or(0)
}
