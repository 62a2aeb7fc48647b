//! Finds where functions start and end in `.eh_frame`, which stripping leaves in place.

use std::ops::Range;

use gimli::{BaseAddresses, CieOrFde, EhFrame, RunTimeEndian, UnwindSection};
use object::{Object, ObjectSection};

use crate::ElfAddress;

/// The code that each entry of an unwind table covers, in order of address. Compilers write one
/// entry for each function, and one for each cold part that they split off.
#[derive(Debug, Default)]
pub(super) struct UnwindTable(Vec<Range<ElfAddress>>);

impl UnwindTable {
    /// Reads the entries up to the first damage, if there is any.
    pub(super) fn read(file: &object::File<'_>) -> Self {
        let Some(section) = file.section_by_name(".eh_frame") else { return Self::default() };
        let endian =
            if file.is_little_endian() { RunTimeEndian::Little } else { RunTimeEndian::Big };
        let mut table = EhFrame::new(section.data().unwrap_or_default(), endian);
        table.set_address_size(if file.is_64() { 8 } else { 4 });
        let bases = BaseAddresses::default().set_eh_frame(section.address());

        let mut functions = Vec::new();
        let mut entries = table.entries(&bases);
        while let Ok(Some(entry)) = entries.next() {
            if let CieOrFde::Fde(partial) = entry
                && let Ok(entry) = partial.parse(EhFrame::cie_from_offset)
                && entry.len() > 0
            {
                let start = ElfAddress(entry.initial_address());
                functions.push(start..start.plus(entry.len()));
            }
        }
        functions.sort_unstable_by_key(|function| (function.start, function.end));
        Self(functions)
    }

    /// The code of the function that holds `address`.
    pub(super) fn function_at(&self, address: ElfAddress) -> Option<Range<ElfAddress>> {
        let after = self.0.partition_point(|function| function.start <= address);
        self.0[..after].last().filter(|function| function.contains(&address)).cloned()
    }
}
