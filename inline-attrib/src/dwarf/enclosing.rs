//! Which namespace, class or function an entry is declared in. DWARF has no links to parents.

use gimli::{UnitOffset, UnitRef};

use super::Reader;

/// A namespace, class or function with entries inside it.
#[derive(Clone, Copy)]
pub(super) struct Enclosure {
    pub(super) offset: UnitOffset,
    pub(super) tag: gimli::DwTag,
    /// For a class without a name, such as a lambda's: which of those in its parent, from 1.
    pub(super) ordinal: u32,
    end: UnitOffset,
    parent: Option<usize>,
}

/// The enclosures of one unit, in order of offset.
pub(super) struct Enclosures(Vec<Enclosure>);

struct Open {
    index: usize,
    depth: isize,
    unnamed_classes: u32,
}

impl Enclosures {
    pub(super) fn scan(unit: UnitRef<'_, Reader<'_>>) -> gimli::Result<Self> {
        let mut all: Vec<Enclosure> = Vec::new();
        let mut open: Vec<Open> = Vec::new();
        let mut entries = unit.unit.entries_raw(None)?;
        while !entries.is_empty() {
            let (offset, depth) = (entries.next_offset(), entries.next_depth());
            while let Some(closed) = open.pop_if(|open| open.depth >= depth) {
                all[closed.index].end = offset;
            }
            let Some(abbreviation) = entries.read_abbreviation()? else { continue };
            entries.skip_attributes(abbreviation.attributes())?;
            let tag = abbreviation.tag();
            let encloses =
                is_class(tag) || matches!(tag, gimli::DW_TAG_namespace | gimli::DW_TAG_subprogram);
            if !encloses || !abbreviation.has_children() {
                continue;
            }
            let is_named =
                || abbreviation.attributes().iter().any(|a| a.name() == gimli::DW_AT_name);
            let ordinal = match open.last_mut() {
                Some(parent) if is_class(tag) && !is_named() => {
                    parent.unnamed_classes += 1;
                    parent.unnamed_classes
                }
                _ => 1,
            };
            let parent = open.last().map(|open| open.index);
            open.push(Open { index: all.len(), depth, unnamed_classes: 0 });
            all.push(Enclosure { offset, tag, ordinal, end: UnitOffset(usize::MAX), parent });
        }
        Ok(Self(all))
    }

    /// The innermost enclosure around the entry at `offset`.
    pub(super) fn around(&self, offset: UnitOffset) -> Option<Enclosure> {
        let last = self.0.partition_point(|enclosure| enclosure.offset < offset).checked_sub(1);
        let mut outwards = std::iter::successors(last, |&index| self.0[index].parent);
        outwards.find(|&index| offset < self.0[index].end).map(|index| self.0[index])
    }
}

fn is_class(tag: gimli::DwTag) -> bool {
    matches!(
        tag,
        gimli::DW_TAG_class_type | gimli::DW_TAG_structure_type | gimli::DW_TAG_union_type
    )
}
