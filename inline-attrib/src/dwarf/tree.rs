//! Finds the functions and inlined calls that cover a batch of addresses, in one walk of a unit.

use std::ops::Range;

use gimli::{Abbreviation, AttributeValue, EntriesRaw, UnitOffset, UnitRef};

use super::lines::narrow;
use super::units::Unit;
use super::{Reader, covered};
use crate::binary::ElfAddress;
use crate::stacks::Location;

/// Where GCC and LLVM put the discriminator of an inlined call's site.
const DW_AT_GNU_DISCRIMINATOR: gimli::DwAt = gimli::DwAt(0x2136);

/// A real function or an inlined call that covers at least one address of the batch.
pub(super) struct Instance {
    pub(super) offset: UnitOffset,
    /// What it was inlined into, as an index of [`Tree::instances`].
    pub(super) parent: Option<usize>,
    /// Where in the parent.
    pub(super) call_site: Location,
}

pub(super) struct Tree {
    pub(super) instances: Vec<Instance>,
    /// For each address, the innermost instance that covers it.
    pub(super) innermost: Vec<Option<usize>>,
}

impl Tree {
    pub(super) fn find(unit: &Unit<'_>, addresses: &[ElfAddress]) -> gimli::Result<Self> {
        let mut tree = Self { instances: Vec::new(), innermost: vec![None; addresses.len()] };
        // The instances around the current entry, each with its depth.
        let mut open: Vec<(isize, usize)> = Vec::new();
        let unit_ref = unit.gimli();
        let mut entries = unit_ref.unit.entries_raw(None)?;
        while !entries.is_empty() {
            let (offset, depth) = (entries.next_offset(), entries.next_depth());
            let Some(abbreviation) = entries.read_abbreviation()? else { continue };
            open.truncate(open.partition_point(|&(open_depth, _)| open_depth < depth));
            let parent = match (abbreviation.tag(), open.last()) {
                (gimli::DW_TAG_subprogram, _) if has_code(abbreviation) => None,
                (gimli::DW_TAG_inlined_subroutine, Some(&(_, parent))) => Some(parent),
                _ => {
                    entries.skip_attributes(abbreviation.attributes())?;
                    continue;
                }
            };
            let attributes = Attributes::read(&mut entries, abbreviation)?;
            let index = tree.instances.len();
            let mut is_hit = false;
            attributes.for_each_range(unit_ref, |range| {
                // Only the first of several claims counts, as for identical functions folded
                // into one.
                let owners = tree.innermost[covered(addresses, range)].iter_mut();
                for owner in owners.filter(|owner| **owner == parent) {
                    *owner = Some(index);
                    is_hit = true;
                }
            })?;
            if is_hit {
                let call_site = attributes.call_site(unit);
                tree.instances.push(Instance { offset, parent, call_site });
                open.push((depth, index));
            } else if parent.is_some() {
                skip_children(&mut entries, depth)?;
            }
        }
        Ok(tree)
    }
}

fn has_code(abbreviation: &Abbreviation) -> bool {
    let mut names = abbreviation.attributes().iter().map(gimli::AttributeSpecification::name);
    names.any(|name| name == gimli::DW_AT_low_pc || name == gimli::DW_AT_ranges)
}

fn skip_children(entries: &mut EntriesRaw<'_, Reader<'_>>, depth: isize) -> gimli::Result<()> {
    while entries.next_depth() > depth {
        if let Some(abbreviation) = entries.read_abbreviation()? {
            entries.skip_attributes(abbreviation.attributes())?;
        }
    }
    Ok(())
}

#[derive(Default)]
struct Attributes<'d> {
    low: Option<AttributeValue<Reader<'d>>>,
    high: Option<AttributeValue<Reader<'d>>>,
    ranges: Option<AttributeValue<Reader<'d>>>,
    file: Option<u64>,
    line: u64,
    column: u64,
    discriminator: u64,
}

impl<'d> Attributes<'d> {
    fn read(
        entries: &mut EntriesRaw<'_, Reader<'d>>,
        abbreviation: &Abbreviation,
    ) -> gimli::Result<Self> {
        let mut found = Self::default();
        for &specification in abbreviation.attributes() {
            let attribute = entries.read_attribute(specification)?;
            let number = || attribute.udata_value().unwrap_or(0);
            match attribute.name() {
                gimli::DW_AT_low_pc => found.low = Some(attribute.value()),
                gimli::DW_AT_high_pc => found.high = Some(attribute.value()),
                gimli::DW_AT_ranges => found.ranges = Some(attribute.value()),
                gimli::DW_AT_call_file => found.file = attribute.udata_value(),
                gimli::DW_AT_call_line => found.line = number(),
                gimli::DW_AT_call_column => found.column = number(),
                DW_AT_GNU_DISCRIMINATOR => found.discriminator = number(),
                _ => {}
            }
        }
        Ok(found)
    }

    fn for_each_range(
        &self,
        unit: UnitRef<'_, Reader<'d>>,
        mut visit: impl FnMut(Range<u64>),
    ) -> gimli::Result<()> {
        if let Some(mut ranges) = self.ranges.map(|r| unit.attr_ranges(r)).transpose()?.flatten() {
            while let Some(range) = ranges.next()? {
                visit(range.begin..range.end);
            }
        } else if let (Some(low), Some(high)) = (self.low, self.high) {
            let start = unit.attr_address(low)?.unwrap_or(0);
            let end = match high {
                AttributeValue::Udata(size) => start.saturating_add(size),
                address => unit.attr_address(address)?.unwrap_or(0),
            };
            visit(start..end);
        }
        Ok(())
    }

    fn call_site(&self, unit: &Unit<'_>) -> Location {
        Location {
            file: self.file.and_then(|index| unit.file(index)),
            line: narrow(self.line),
            column: narrow(self.column),
            discriminator: narrow(self.discriminator),
            index: None,
        }
    }
}
