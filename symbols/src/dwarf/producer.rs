//! Reads which compiler made a unit.

use super::sections::Sections;
use super::units::{Die, Units};
use super::{DwarfSource, Problem};
use crate::ElfAddress;

impl DwarfSource<'_> {
    /// The `DW_AT_producer` of the unit that holds `address`.
    pub(crate) fn producer(&self, address: ElfAddress) -> Option<String> {
        self.try_producer(address).ok()?
    }

    fn try_producer(&self, address: ElfAddress) -> Result<Option<String>, Problem> {
        let sections = Sections::load(self.binary.holder_of(".debug_info"))?;
        let supplement = self.binary.supplement().map(Sections::load).transpose()?;
        let mut dwarf = sections.dwarf()?;
        if let Some(supplement) = &supplement {
            dwarf.set_sup(supplement.dwarf()?);
        }
        let units = Units::new(&dwarf, None)?;
        let Some((index, _)) = self.assign(&units, &[address], &mut Vec::new()).pop_first() else {
            return Ok(None);
        };
        let unit = units.get(index)?;
        let root = Die { units: &units, unit, offset: unit.gimli().header.root_offset() }.read()?;
        Ok(root.attr_value(gimli::DW_AT_producer).and_then(|value| unit.text(value)))
    }
}
