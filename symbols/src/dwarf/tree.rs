//! Finds the functions and inlined calls that cover a batch of addresses, in one walk of a unit.

use std::ops::Range;

use gimli::{Attribute, AttributeValue, UnitOffset, UnitRef};

use super::lines::narrow;
use super::units::Unit;
use super::walk::Walk;
use super::{Reader, covered};
use crate::binary::ElfAddress;
use stacks::Location;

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

/// How much of a unit a walk looks at.
#[derive(Clone, Copy, PartialEq)]
enum Search {
    /// Jumps over the children of each entry that covers no address, where the DWARF allows it.
    Quick,
    Thorough,
}

impl Tree {
    pub(super) fn find(unit: &Unit<'_>, addresses: &[ElfAddress]) -> gimli::Result<Self> {
        let mut tree = Self { instances: Vec::new(), innermost: vec![None; addresses.len()] };
        // GCC puts nearly all code at the top level, but a lambda's inside its function.
        let has_jumped = tree.walk(unit, addresses, Search::Quick)?;
        if has_jumped && tree.innermost.contains(&None) {
            tree.walk(unit, addresses, Search::Thorough)?;
        }
        Ok(tree)
    }

    /// Gives the addresses that have no instance yet theirs. Says whether it jumped over entries
    /// that might have covered some.
    fn walk(
        &mut self,
        unit: &Unit<'_>,
        addresses: &[ElfAddress],
        search: Search,
    ) -> gimli::Result<bool> {
        // The instances around the current entry, each with its depth.
        let mut open: Vec<(isize, usize)> = Vec::new();
        let mut unclaimed = self.innermost.iter().filter(|owner| owner.is_none()).count();
        let mut has_jumped = false;
        let mut walk = Walk::new(unit.gimli(), unit.gimli().header.root_offset())?;
        while let Some(entry) = walk.next_below(-1)? {
            while open.pop_if(|(depth, _)| *depth >= entry.depth).is_some() {}
            if open.is_empty() && unclaimed == 0 {
                break;
            }
            let tag = entry.abbreviation.tag();
            let parent =
                open.last().filter(|_| tag == gimli::DW_TAG_inlined_subroutine).map(|open| open.1);
            let is_real = tag == gimli::DW_TAG_subprogram
                && (entry.has(gimli::DW_AT_low_pc) || entry.has(gimli::DW_AT_ranges));
            let sibling = if is_real || parent.is_some() {
                let mut attributes = Attributes::default();
                let sibling =
                    walk.read_attributes(entry, |attribute| attributes.take(&attribute))?;
                let claimed = self.claim(unit, addresses, &attributes, parent)?;
                if claimed > 0 {
                    unclaimed -= if is_real { claimed } else { 0 };
                    open.push((entry.depth, self.instances.len()));
                    let call_site = attributes.call_site(unit);
                    self.instances.push(Instance { offset: entry.offset, parent, call_site });
                    continue;
                }
                sibling
            } else {
                walk.skip_attributes(entry)?
            };
            if parent.is_some() || (search == Search::Quick && open.is_empty() && sibling.is_some())
            {
                has_jumped |= parent.is_none();
                walk.skip_children(entry, sibling)?;
            }
        }
        Ok(has_jumped)
    }

    /// Moves the addresses that the next instance covers from `parent` to it, and counts them.
    /// So only the first of several claims holds, as for identical functions folded into one.
    fn claim<'d>(
        &mut self,
        unit: &Unit<'d>,
        addresses: &[ElfAddress],
        attributes: &Attributes<'d>,
        parent: Option<usize>,
    ) -> gimli::Result<usize> {
        let mut claimed = 0;
        attributes.for_each_range(unit.gimli(), |range| {
            let owners = self.innermost[covered(addresses, range)].iter_mut();
            for owner in owners.filter(|owner| **owner == parent) {
                *owner = Some(self.instances.len());
                claimed += 1;
            }
        })?;
        Ok(claimed)
    }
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
    #[inline]
    fn take(&mut self, attribute: &Attribute<Reader<'d>>) {
        let number = || attribute.udata_value().unwrap_or(0);
        match attribute.name() {
            gimli::DW_AT_low_pc => self.low = Some(attribute.value()),
            gimli::DW_AT_high_pc => self.high = Some(attribute.value()),
            gimli::DW_AT_ranges => self.ranges = Some(attribute.value()),
            gimli::DW_AT_call_file => self.file = attribute.udata_value(),
            gimli::DW_AT_call_line => self.line = number(),
            gimli::DW_AT_call_column => self.column = number(),
            DW_AT_GNU_DISCRIMINATOR => self.discriminator = number(),
            _ => {}
        }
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
        let file = self.file.and_then(|index| unit.file(index));
        let mut location = Location::new(file, narrow(self.line)).at_column(narrow(self.column));
        location.discriminator = narrow(self.discriminator);
        location
    }
}
