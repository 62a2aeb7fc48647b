//! Which namespace, class or function an entry is declared in.
//!
//! DWARF has no links to parents, so this descends from the root, and remembers the children of
//! each entry that it passes through.

use std::collections::hash_map;

use gimli::{UnitOffset, UnitRef};
use rustc_hash::{FxHashMap, FxHashSet};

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

impl Enclosure {
    pub(super) fn is_class(&self) -> bool {
        is_class(self.tag)
    }
}

/// What has been learned about the scopes of one unit.
#[derive(Default)]
pub(super) struct Enclosures {
    /// For some entries, the children that have children.
    children: FxHashMap<UnitOffset, Vec<Enclosure>>,
    /// For some entries, the names that several functions in them share.
    overloads: FxHashMap<UnitOffset, Names>,
}

type Names = FxHashSet<Vec<u8>>;

impl Enclosures {
    /// The names that several functions directly in `scope` share.
    pub(super) fn overloads_in(
        &mut self,
        unit: UnitRef<'_, Reader<'_>>,
        scope: UnitOffset,
    ) -> gimli::Result<&Names> {
        Ok(match self.overloads.entry(scope) {
            hash_map::Entry::Occupied(known) => known.into_mut(),
            hash_map::Entry::Vacant(slot) => slot.insert(find_overloads(unit, scope)?),
        })
    }

    /// The innermost namespace, class or function around the entry at `offset`.
    pub(super) fn around(
        &mut self,
        unit: UnitRef<'_, Reader<'_>>,
        offset: UnitOffset,
    ) -> gimli::Result<Option<Enclosure>> {
        let (mut parent, mut innermost) = (unit.header.root_offset(), None);
        for _ in 0..MAX_DEPTH {
            let children = match self.children.entry(parent) {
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
    let mut walk = Walk::inside(unit, parent)?;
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

fn find_overloads(unit: UnitRef<'_, Reader<'_>>, scope: UnitOffset) -> gimli::Result<Names> {
    let mut walk = Walk::inside(unit, scope)?;
    let (mut seen, mut repeated) = (FxHashSet::default(), Names::default());
    while let Some(child) = walk.next_below(0)? {
        let sibling = if child.abbreviation.tag() == gimli::DW_TAG_subprogram {
            walk.read_attributes(child, |attribute| {
                if attribute.name() == gimli::DW_AT_name
                    && let Ok(name) = unit.attr_string(attribute.value())
                    && !seen.insert(name.slice())
                {
                    repeated.insert(name.to_vec());
                }
            })?
        } else {
            walk.skip_attributes(child)?
        };
        walk.skip_children(child, sibling)?;
    }
    Ok(repeated)
}

fn is_class(tag: gimli::DwTag) -> bool {
    matches!(
        tag,
        gimli::DW_TAG_class_type | gimli::DW_TAG_structure_type | gimli::DW_TAG_union_type
    )
}
