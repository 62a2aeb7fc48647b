//! Converts between offsets in a binary's file and the addresses at which they are loaded.

use std::ops::Range;

use object::{Object, ObjectSection, ObjectSegment};

use crate::ElfAddress;

/// A range of the file and the address at which it is loaded.
#[derive(Debug)]
struct Segment {
    offsets: Range<u64>,
    start: ElfAddress,
}

impl Segment {
    fn new((offset, size): (u64, u64), start: u64) -> Self {
        Self { offsets: offset..offset.saturating_add(size), start: ElfAddress(start) }
    }
}

/// The layout of the file that ran.
#[derive(Debug)]
pub(super) struct Segments {
    segments: Vec<Segment>,
    /// Whether the offsets are those of the file at hand, which is not so for a debug file.
    pub(super) has_code: bool,
}

impl Segments {
    /// The layout that the program headers of `file` state.
    pub(super) fn read(file: &object::File<'_>) -> Self {
        let loads = file.segments().map(|load| Segment::new(load.file_range(), load.address()));
        let mut segments = Vec::from_iter(loads);
        if segments.is_empty() {
            // A kernel module has sections only.
            let text = file.section_by_name(".text").and_then(|text| text.file_range());
            segments.extend(text.map(|range| Segment::new(range, 0)));
        }
        Self { segments, has_code: true }
    }

    /// The layout of the binary that the debug file `file` was split from.
    ///
    /// objcopy keeps each segment's address and size in memory, but not its offset. Linkers put a
    /// segment at the first free offset that has the same remainder by its alignment as its
    /// address, which is what the loader needs, so the offsets can be worked out again.
    pub(super) fn infer(file: &object::File<'_>) -> Self {
        let mut free = 0_u64;
        let place = |load: object::Segment<'_, '_>| {
            let (stated_offset, stated_size) = load.file_range();
            // elfutils leaves the program headers as they were.
            let offset = if stated_size == load.size() {
                stated_offset
            } else {
                free.saturating_add(load.address().wrapping_sub(free) % load.align().max(1))
            };
            free = offset.saturating_add(load.size());
            Segment::new((offset, load.size()), load.address())
        };
        Self { segments: file.segments().map(place).collect(), has_code: false }
    }

    /// The address at which the byte at `offset` is loaded.
    pub(super) fn address_of(&self, offset: u64) -> Option<ElfAddress> {
        let segment = self.segments.iter().find(|segment| segment.offsets.contains(&offset))?;
        Some(segment.start.plus(offset - segment.offsets.start))
    }

    /// Where in the file the bytes at `addresses` are, if one segment holds them all.
    pub(super) fn offsets_of(&self, addresses: Range<ElfAddress>) -> Option<Range<u64>> {
        let size = addresses.end.0.checked_sub(addresses.start.0)?;
        self.segments.iter().find_map(|Segment { offsets, start }| {
            let first = addresses.start.0.checked_sub(start.0)?.checked_add(offsets.start)?;
            let end = first.checked_add(size)?;
            (end <= offsets.end).then_some(first..end)
        })
    }
}
