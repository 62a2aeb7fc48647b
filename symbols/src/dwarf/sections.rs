//! Loads the DWARF sections that attribution reads.

use gimli::{EndianSlice, RunTimeEndian, SectionId};
use object::Object;
use rayon::prelude::*;

use super::{Problem, Reader};
use crate::binary::Elf;

/// Location lists and macros are left out: they are large, and often compressed.
const NEEDED: [SectionId; 12] = [
    SectionId::DebugInfo,
    SectionId::DebugAbbrev,
    SectionId::DebugAddr,
    SectionId::DebugAranges,
    SectionId::DebugCuIndex,
    SectionId::DebugLineStr,
    SectionId::DebugLine,
    SectionId::DebugRanges,
    SectionId::DebugRngLists,
    SectionId::DebugStrOffsets,
    SectionId::DebugStr,
    SectionId::DebugTuIndex,
];

/// A package's index has an offset into each of these, which gimli checks.
const INDEXED: [SectionId; 5] = [
    SectionId::DebugLoc,
    SectionId::DebugLocLists,
    SectionId::DebugMacinfo,
    SectionId::DebugMacro,
    SectionId::DebugTypes,
];

/// The decompressed DWARF of one file.
pub(super) struct Sections<'elf> {
    contents: Vec<(SectionId, &'elf [u8])>,
    endian: RunTimeEndian,
}

impl<'elf> Sections<'elf> {
    pub(super) fn load(elf: &'elf Elf) -> Result<Self, Problem> {
        Self::load_named(elf, NEEDED.iter().map(|&id| (id, id.name())).collect())
    }

    /// Loads a `.dwo` or `.dwp` file, whose sections have other names.
    pub(super) fn load_split(elf: &'elf Elf) -> Result<Self, Problem> {
        let all = NEEDED.iter().chain(&INDEXED);
        Self::load_named(elf, all.filter_map(|&id| Some((id, id.dwo_name()?))).collect())
    }

    fn load_named(elf: &'elf Elf, names: Vec<(SectionId, &str)>) -> Result<Self, Problem> {
        let load = |(id, name)| elf.section(name).map(|bytes| (id, bytes));
        let contents = names.into_par_iter().with_max_len(1).map(load).collect::<Result<_, _>>()?;
        let is_little = elf.parse().is_little_endian();
        let endian = if is_little { RunTimeEndian::Little } else { RunTimeEndian::Big };
        Ok(Self { contents, endian })
    }

    pub(super) fn dwarf(&self) -> gimli::Result<gimli::Dwarf<Reader<'_>>> {
        gimli::Dwarf::load(|id| Ok(self.reader(id)))
    }

    pub(super) fn package(&self) -> gimli::Result<gimli::DwarfPackage<Reader<'_>>> {
        gimli::DwarfPackage::load(|id| Ok(self.reader(id)), EndianSlice::new(&[], self.endian))
    }

    fn reader(&self, id: SectionId) -> Reader<'_> {
        let found = self.contents.iter().find(|(loaded, _)| *loaded == id);
        EndianSlice::new(found.map_or(&[], |(_, bytes)| bytes), self.endian)
    }
}
