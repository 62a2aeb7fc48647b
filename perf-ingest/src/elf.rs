//! The little that is needed of an ELF file's layout.

use std::ops::Range;

use object::{Object as _, ObjectSection, ObjectSegment};

use crate::Bytes;

/// A loaded segment that holds code.
struct Segment {
    offset: u64,
    address: u64,
    size: u64,
}

pub(crate) struct Elf {
    bytes: Bytes,
    code: Vec<Segment>,
    /// The address of the first instruction that a process runs.
    pub(crate) entry_point: u64,
}

/// Where a section is in the file, and its ELF address.
#[derive(Clone)]
pub(crate) struct Section {
    pub(crate) range: Range<usize>,
    pub(crate) address: u64,
}

impl Elf {
    pub(crate) fn new(bytes: Bytes) -> Option<Self> {
        let file = object::File::parse((*bytes).as_ref()).ok()?;
        let code =
            file.segments().filter(|segment| segment.permissions().executable()).map(|segment| {
                let (offset, size) = segment.file_range();
                Segment { offset, address: segment.address(), size }
            });
        let code = code.collect();
        let entry_point = file.entry();
        Some(Self { bytes, code, entry_point })
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        (*self.bytes).as_ref()
    }

    pub(crate) fn parse(&self) -> Option<object::File<'_>> {
        object::File::parse(self.bytes()).ok()
    }

    pub(crate) fn section(&self, name: &str) -> Option<Section> {
        let file = self.parse()?;
        let section = file.section_by_name(name)?;
        let (offset, size) = section.file_range()?;
        let range =
            usize::try_from(offset).ok()?..usize::try_from(offset.checked_add(size)?).ok()?;
        self.bytes().get(range.clone())?;
        Some(Section { range, address: section.address() })
    }

    /// The ELF address of the code at a file offset.
    pub(crate) fn address_of(&self, offset: u64) -> Option<u64> {
        self.code.iter().find_map(|segment| {
            let within =
                offset.checked_sub(segment.offset).filter(|&within| within < segment.size)?;
            segment.address.checked_add(within)
        })
    }

    /// The file offset of the code at an ELF address.
    pub(crate) fn offset_of(&self, address: u64) -> Option<u64> {
        self.code.iter().find_map(|segment| {
            let within =
                address.checked_sub(segment.address).filter(|&within| within < segment.size)?;
            segment.offset.checked_add(within)
        })
    }
}
