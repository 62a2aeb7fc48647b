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

/// The decompressed DWARF of one file.
pub(super) struct Sections<'elf> {
    contents: Vec<&'elf [u8]>,
    endian: RunTimeEndian,
}

impl<'elf> Sections<'elf> {
    pub(super) fn load(elf: &'elf Elf) -> Result<Self, Problem> {
        Self::load_named(elf, |id| Some(id.name()))
    }

    /// Loads a `.dwo` or `.dwp` file, whose sections have other names.
    pub(super) fn load_split(elf: &'elf Elf) -> Result<Self, Problem> {
        Self::load_named(elf, SectionId::dwo_name)
    }

    fn load_named(
        elf: &'elf Elf,
        name_of: fn(SectionId) -> Option<&'static str>,
    ) -> Result<Self, Problem> {
        let load = |id| name_of(id).map_or(Ok(&[][..]), |name| elf.section(name));
        let contents =
            NEEDED.into_par_iter().with_max_len(1).map(load).collect::<Result<_, _>>()?;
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
        let index = NEEDED.iter().position(|&needed| needed == id);
        EndianSlice::new(index.map_or(&[], |index| self.contents[index]), self.endian)
    }
}
