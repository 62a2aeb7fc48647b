//! Which namespace, class or function an entry is declared in.
//!
//! DWARF has no links to parents, so this descends from the root, and remembers the children of
//! each entry that it passes through.

use std::collections::hash_map;

use gimli::{UnitOffset, UnitRef};
use rustc_hash::FxHashMap;

use super::Reader;
use super::walk::Walk;

/// Entries are not looked for below this depth. Real ones stay above 30.
const MAX_DEPTH: usize = 256;

/// An entry with others inside it.
#[derive(Clone, Copy)]
pub(super) struct Enclosure {
    pub(super) offset: UnitOffset,
    pub(super) tag: gimli::DwTag,
    /// For a class without a name, such as a lambda's: which of those in its parent, from 1.
    pub(super) ordinal: u32,
    end: UnitOffset,
}

/// For some entries of one unit, the children that have children.
#[derive(Default)]
pub(super) struct Enclosures(FxHashMap<UnitOffset, Vec<Enclosure>>);

impl Enclosures {
    /// The innermost namespace, class or function around the entry at `offset`.
    pub(super) fn around(
        &mut self,
        unit: UnitRef<'_, Reader<'_>>,
        offset: UnitOffset,
    ) -> gimli::Result<Option<Enclosure>> {
        let (mut parent, mut innermost) = (unit.header.root_offset(), None);
        for _ in 0..MAX_DEPTH {
            let children = match self.0.entry(parent) {
                hash_map::Entry::Occupied(known) => known.into_mut(),
                hash_map::Entry::Vacant(slot) => slot.insert(children_of(unit, parent)?),
            };
            let before = &children[..children.partition_point(|child| child.offset < offset)];
            let Some(&child) = before.last().filter(|child| offset < child.end) else { break };
            if is_class(child.tag)
                || matches!(child.tag, gimli::DW_TAG_namespace | gimli::DW_TAG_subprogram)
            {
                innermost = Some(child);
            }
            parent = child.offset;
        }
        Ok(innermost)
    }
}

fn children_of(unit: UnitRef<'_, Reader<'_>>, parent: UnitOffset) -> gimli::Result<Vec<Enclosure>> {
    const OPEN: UnitOffset = UnitOffset(usize::MAX);
    let mut walk = Walk::new(unit, parent)?;
    if let Some(parent) = walk.next_below(-1)? {
        walk.skip_attributes(parent)?;
    }
    // At the top level, the count would depend on which headers the unit includes.
    let is_counted = parent != unit.header.root_offset();
    let (mut children, mut ordinal) = (Vec::<Enclosure>::new(), u32::from(!is_counted));
    while let Some(child) = walk.next_below(0)? {
        if let Some(last) = children.last_mut().filter(|last| last.end == OPEN) {
            last.end = child.offset;
        }
        let sibling = walk.skip_attributes(child)?;
        if child.abbreviation.has_children() {
            let tag = child.abbreviation.tag();
            ordinal += u32::from(is_counted && is_class(tag) && !child.has(gimli::DW_AT_name));
            children.push(Enclosure { offset: child.offset, tag, ordinal, end: OPEN });
            walk.skip_children(child, sibling)?;
        }
    }
    Ok(children)
}

fn is_class(tag: gimli::DwTag) -> bool {
    matches!(
        tag,
        gimli::DW_TAG_class_type | gimli::DW_TAG_structure_type | gimli::DW_TAG_union_type
    )
}
