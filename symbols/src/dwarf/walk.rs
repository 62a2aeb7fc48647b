//! Walks the entries of a unit without decoding more of them than the caller asks for.

use gimli::{Abbreviation, Attribute, AttributeValue, EntriesRaw, UnitOffset, UnitRef};

use super::Reader;

/// An entry whose attributes come next.
#[derive(Clone, Copy)]
pub(super) struct Entry<'u> {
    pub(super) offset: UnitOffset,
    /// Counted from the entry at which the walk began.
    pub(super) depth: isize,
    pub(super) abbreviation: &'u Abbreviation,
}

impl Entry<'_> {
    pub(super) fn has(&self, name: gimli::DwAt) -> bool {
        self.abbreviation.attributes().iter().any(|attribute| attribute.name() == name)
    }
}

/// Where the entry after an entry's children is. GCC says so, and LLVM does not.
pub(super) type Sibling = Option<UnitOffset>;

pub(super) struct Walk<'u, 'd> {
    unit: UnitRef<'u, Reader<'d>>,
    entries: EntriesRaw<'u, Reader<'d>>,
    /// The depth at which `entries` began.
    base: isize,
}

impl<'u, 'd> Walk<'u, 'd> {
    pub(super) fn new(unit: UnitRef<'u, Reader<'d>>, first: UnitOffset) -> gimli::Result<Self> {
        Ok(Self { unit, entries: unit.unit.entries_raw(Some(first))?, base: 0 })
    }

    /// A walk that has passed the entry at `parent`, so that `next_below(0)` gives what is in it.
    pub(super) fn inside(unit: UnitRef<'u, Reader<'d>>, parent: UnitOffset) -> gimli::Result<Self> {
        let mut walk = Self::new(unit, parent)?;
        if let Some(parent) = walk.next_below(-1)? {
            walk.skip_attributes(parent)?;
        }
        Ok(walk)
    }

    /// The next entry below the one at `depth`. Its attributes must then be read or skipped.
    #[inline]
    pub(super) fn next_below(&mut self, depth: isize) -> gimli::Result<Option<Entry<'u>>> {
        while !self.entries.is_empty() && self.depth() > depth {
            let (offset, depth) = (self.entries.next_offset(), self.depth());
            if let Some(abbreviation) = self.entries.read_abbreviation()? {
                return Ok(Some(Entry { offset, depth, abbreviation }));
            }
        }
        Ok(None)
    }

    #[inline]
    pub(super) fn read_attributes(
        &mut self,
        entry: Entry<'_>,
        mut visit: impl FnMut(Attribute<Reader<'d>>),
    ) -> gimli::Result<Sibling> {
        let mut sibling = None;
        for &specification in entry.abbreviation.attributes() {
            let attribute = self.entries.read_attribute_inline(specification)?;
            match attribute.name() {
                gimli::DW_AT_sibling => sibling = as_sibling(entry, &attribute),
                _ => visit(attribute),
            }
        }
        Ok(sibling)
    }

    #[inline]
    pub(super) fn skip_attributes(&mut self, entry: Entry<'_>) -> gimli::Result<Sibling> {
        match entry.abbreviation.attributes() {
            [others @ .., last] if last.name() == gimli::DW_AT_sibling => {
                self.entries.skip_attributes(others)?;
                Ok(as_sibling(entry, &self.entries.read_attribute(*last)?))
            }
            all => self.entries.skip_attributes(all).map(|()| None),
        }
    }

    /// Moves past the children of `entry`, whose attributes are behind.
    pub(super) fn skip_children(
        &mut self,
        entry: Entry<'_>,
        sibling: Sibling,
    ) -> gimli::Result<()> {
        if let Some(sibling) = sibling {
            (self.entries, self.base) = (self.unit.unit.entries_raw(Some(sibling))?, entry.depth);
        }
        while let Some(child) = self.next_below(entry.depth)? {
            self.entries.skip_attributes(child.abbreviation.attributes())?;
        }
        Ok(())
    }

    fn depth(&self) -> isize {
        self.base + self.entries.next_depth()
    }
}

/// Only a link that leads forwards is followed, so that every walk ends.
fn as_sibling(entry: Entry<'_>, attribute: &Attribute<Reader<'_>>) -> Sibling {
    match attribute.raw_value() {
        AttributeValue::UnitRef(offset) if offset > entry.offset => Some(offset),
        _ => None,
    }
}
