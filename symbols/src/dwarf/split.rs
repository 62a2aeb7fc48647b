//! Split DWARF: the entries of a unit are in a `.dwo` file or a `.dwp` package.

use std::path::{Path, PathBuf};

use super::sections::Sections;
use super::units::{Unit, Units};
use super::{Calls, Problem, Reader};
use crate::binary::{Binary, Elf, ElfAddress, SearchPaths};

/// The `.dwp` file beside a binary.
pub(super) fn find_package(binary: &Binary, search: &SearchPaths) -> Option<Elf> {
    let mut path = binary.path().as_os_str().to_owned();
    path.push(".dwp");
    let path = PathBuf::from(path);
    let places = search.places_of(&path);
    [path].iter().chain(&places).find_map(|path| Elf::open(path).ok())
}

/// Where the split halves of a binary's units may be.
pub(super) struct SplitFiles<'a> {
    pub(super) package: Option<gimli::DwarfPackage<Reader<'a>>>,
    pub(super) binary: &'a Binary,
    pub(super) search: &'a SearchPaths,
}

impl SplitFiles<'_> {
    /// Reads the calls around `batch` from the unit that `skeleton` stands for.
    pub(super) fn read_calls(
        &self,
        skeleton: &Unit<'_>,
        id: gimli::DwoId,
        batch: &[ElfAddress],
    ) -> Result<Calls, Problem> {
        let parent = skeleton.gimli().dwarf;
        if let Some(package) = &self.package
            && let Some(dwarf) = package.find_cu(id, parent)?
            && let Some(calls) = read_from(&dwarf, skeleton, batch)?
        {
            return Ok(calls);
        }
        for elf in self.places_of_object(skeleton)?.iter().filter_map(|path| Elf::open(path).ok()) {
            let sections = Sections::load_split(&elf)?;
            let mut dwarf = sections.dwarf()?;
            dwarf.make_dwo(parent);
            if let Some(calls) = read_from(&dwarf, skeleton, batch)? {
                return Ok(calls);
            }
        }
        Err(Problem::MissingSplitFile)
    }

    fn places_of_object(&self, skeleton: &Unit<'_>) -> gimli::Result<Vec<PathBuf>> {
        let unit = skeleton.gimli();
        let name = unit.dwo_name()?.and_then(|name| skeleton.text(name)).unwrap_or_default();
        let folder = unit.comp_dir.map(|folder| folder.to_string_lossy()).unwrap_or_default();
        let path = Path::new(&*folder).join(name);
        let mut places = self.search.places_of(&path);
        places.push(self.binary.path().with_file_name(path.file_name().unwrap_or_default()));
        Ok(places)
    }
}

/// Nothing if `dwarf` lacks the unit, as a file from another build does.
fn read_from<'d>(
    dwarf: &'d gimli::Dwarf<Reader<'d>>,
    skeleton: &'d Unit<'d>,
    batch: &[ElfAddress],
) -> gimli::Result<Option<Calls>> {
    let units = Units::new(dwarf, Some(skeleton))?;
    for index in 0..units.len() {
        let unit = units.get(index)?;
        if unit.gimli().dwo_id == skeleton.gimli().dwo_id {
            return Calls::read(&units, unit, batch).map(Some);
        }
    }
    Ok(None)
}
