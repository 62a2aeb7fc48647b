//! The compilation units of one file, each parsed when first needed.

use std::ops::Range;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use gimli::{AttributeValue, DebugInfoOffset, UnitHeader, UnitOffset, UnitRef};
use rayon::prelude::*;

use super::Reader;
use super::enclosing::{Enclosure, Enclosures};

pub(super) struct Units<'d> {
    dwarf: &'d gimli::Dwarf<Reader<'d>>,
    headers: Vec<UnitHeader<Reader<'d>>>,
    parsed: Vec<OnceLock<gimli::Result<Box<Unit<'d>>>>>,
    /// The units of the file that dwz made.
    supplement: Option<Box<Units<'d>>>,
    /// For the units of a `.dwo` file, the stub that stands for them in the binary.
    skeleton: Option<&'d Unit<'d>>,
}

pub(super) struct Unit<'d> {
    dwarf: &'d gimli::Dwarf<Reader<'d>>,
    // The default for the offset is a projection, which would make `'d` invariant.
    unit: gimli::Unit<Reader<'d>, usize>,
    skeleton: Option<&'d Unit<'d>>,
    files: Vec<OnceLock<Option<Arc<str>>>>,
    enclosures: Mutex<Enclosures>,
}

/// A debugging information entry, in any unit of any file.
#[derive(Clone, Copy)]
pub(super) struct Die<'u, 'd> {
    pub(super) units: &'u Units<'d>,
    pub(super) unit: &'u Unit<'d>,
    pub(super) offset: UnitOffset,
}

impl<'d> Units<'d> {
    pub(super) fn new(
        dwarf: &'d gimli::Dwarf<Reader<'d>>,
        skeleton: Option<&'d Unit<'d>>,
    ) -> gimli::Result<Self> {
        let headers: Vec<_> = dwarf.units().collect::<gimli::Result<_>>()?;
        let parsed = headers.iter().map(|_| OnceLock::new()).collect();
        let supplement = dwarf.sup().map(|sup| Self::new(sup, None).map(Box::new)).transpose()?;
        Ok(Self { dwarf, headers, parsed, supplement, skeleton })
    }

    pub(super) fn len(&self) -> usize {
        self.headers.len()
    }

    /// The size of a unit in bytes, which is a fair guess at the work that it takes.
    pub(super) fn size_of(&self, index: usize) -> usize {
        self.headers[index].unit_length()
    }

    pub(super) fn get(&self, index: usize) -> gimli::Result<&Unit<'d>> {
        let parse = || Unit::parse(self.dwarf, self.headers[index], self.skeleton).map(Box::new);
        self.parsed[index].get_or_init(parse).as_deref().map_err(|error| *error)
    }

    /// The code ranges of the units in `.debug_aranges`, which names them without parsing them.
    pub(super) fn indexed_ranges(&self) -> Vec<(usize, Range<u64>)> {
        let mut ranges = Vec::new();
        // A damaged index only means that more units are asked directly.
        for set in self.dwarf.debug_aranges.headers().map_while(Result::ok) {
            let Some(index) = self.index_of(set.debug_info_offset()) else { continue };
            let entries = set.entries().map_while(Result::ok).map(|entry| entry.range());
            ranges.extend(entries.map(|range| (index, range.begin..range.end)));
        }
        ranges
    }

    /// The code ranges that these units state themselves.
    pub(super) fn stated_ranges(
        &self,
        indexes: Vec<usize>,
    ) -> Vec<gimli::Result<(usize, Vec<Range<u64>>)>> {
        let ranges_of = |index: usize| {
            // Not kept, since few of them will hold a sample.
            let unit = self.dwarf.unit(self.headers[index])?;
            let (mut stated, mut ranges) = (self.dwarf.unit_ranges(&unit)?, Vec::new());
            while let Some(range) = stated.next()? {
                ranges.push(range.begin..range.end);
            }
            Ok((index, ranges))
        };
        indexes.into_par_iter().map(ranges_of).collect()
    }

    fn index_of(&self, offset: DebugInfoOffset) -> Option<usize> {
        self.headers.partition_point(|header| header.offset().0 <= offset.0).checked_sub(1)
    }

    fn die_at(&self, offset: DebugInfoOffset) -> Option<Die<'_, 'd>> {
        let unit = self.get(self.index_of(offset)?).ok()?;
        Some(Die { units: self, unit, offset: offset.to_unit_offset(&unit.unit.header)? })
    }
}

impl<'u, 'd> Die<'u, 'd> {
    /// The entry that one of this entry's attributes refers to.
    pub(super) fn follow(self, reference: AttributeValue<Reader<'d>>) -> Option<Self> {
        match reference {
            AttributeValue::UnitRef(offset) => Some(Self { offset, ..self }),
            AttributeValue::DebugInfoRef(offset) => self.units.die_at(offset),
            AttributeValue::DebugInfoRefSup(at) => self.units.supplement.as_ref()?.die_at(at),
            _ => None,
        }
    }

    pub(super) fn read(self) -> gimli::Result<gimli::DebuggingInformationEntry<Reader<'d>>> {
        self.unit.unit.entry(self.offset)
    }

    /// The namespace, class or function that this entry is declared in.
    pub(super) fn enclosure(self) -> gimli::Result<Option<Enclosure>> {
        let mut enclosures = self.unit.enclosures.lock().unwrap_or_else(PoisonError::into_inner);
        enclosures.around(self.unit.gimli(), self.offset)
    }

    /// Whether another function called `name` is declared in the same scope as this one.
    pub(super) fn has_sibling_named(self, name: &str) -> gimli::Result<bool> {
        let unit = self.unit.gimli();
        let scope = self.enclosure()?.map_or(unit.header.root_offset(), |scope| scope.offset);
        let mut enclosures = self.unit.enclosures.lock().unwrap_or_else(PoisonError::into_inner);
        Ok(enclosures.overloads_in(unit, scope)?.contains(name.as_bytes()))
    }

    /// Tells this entry from all others for as long as its unit lives.
    pub(super) fn key(self) -> (usize, UnitOffset) {
        (std::ptr::from_ref(self.unit).addr(), self.offset)
    }
}

impl<'d> Unit<'d> {
    fn parse(
        dwarf: &'d gimli::Dwarf<Reader<'d>>,
        header: UnitHeader<Reader<'d>>,
        skeleton: Option<&'d Unit<'d>>,
    ) -> gimli::Result<Self> {
        let mut unit = dwarf.unit(header)?;
        if let Some(skeleton) = skeleton {
            unit.copy_relocated_attributes(&skeleton.unit);
        }
        // Files count from 1 before DWARF 5.
        let count = unit.line_program.as_ref().map_or(0, |p| p.header().file_names().len() + 1);
        let files = vec![OnceLock::new(); count];
        Ok(Self { dwarf, unit, skeleton, files, enclosures: Mutex::default() })
    }

    pub(super) fn gimli(&self) -> UnitRef<'_, Reader<'d>> {
        self.unit.unit_ref(self.dwarf)
    }

    pub(super) fn text(&self, value: AttributeValue<Reader<'d>>) -> Option<String> {
        Some(self.gimli().attr_string(value).ok()?.to_string_lossy().into_owned())
    }

    /// The path of an entry of the file table.
    pub(super) fn file(&self, index: u64) -> Option<Arc<str>> {
        // A split unit's file table stays in the binary.
        let owner = self.skeleton.unwrap_or(self);
        let slot = owner.files.get(usize::try_from(index).ok()?)?;
        slot.get_or_init(|| owner.render_file(index)).clone()
    }

    pub(super) fn has_checksums(&self) -> bool {
        self.unit.line_program.as_ref().is_some_and(|program| program.header().file_has_md5())
    }

    /// The path and the MD5 of each entry of the file table, if it has checksums.
    pub(super) fn checksums(&self) -> Vec<(Arc<str>, [u8; 16])> {
        let header = self.unit.line_program.as_ref().map(|program| program.header());
        let Some(header) = header.filter(|_| self.has_checksums()) else { return Vec::new() };
        // Only DWARF 5 has checksums, and it counts files from 0. Zeros stand for no checksum.
        let files = (0..).zip(header.file_names()).filter(|(_, file)| *file.md5() != [0; 16]);
        files.filter_map(|(index, file)| Some((self.file(index)?, *file.md5()))).collect()
    }

    fn render_file(&self, index: u64) -> Option<Arc<str>> {
        let header = self.unit.line_program.as_ref()?.header();
        let file = header.file(index)?;
        // Folder 0 is the folder of the compilation, which a partial unit states only here.
        let mut path =
            PathBuf::from(header.directory(0).and_then(|d| self.text(d)).unwrap_or_default());
        if file.directory_index() != 0 {
            path.push(self.text(file.directory(header)?)?);
        }
        path.push(self.text(file.path_name())?);
        Some(normalise(&path).to_string_lossy().into())
    }
}

/// Resolves `.` and `..`, so that a header has one name however it was included.
fn normalise(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if normal.file_name().is_some() => drop(normal.pop()),
            _ => normal.push(component),
        }
    }
    normal
}
