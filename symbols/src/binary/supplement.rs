//! How a file names its supplement: the file to which dwz moved DWARF that several binaries share.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use object::Object;

use super::elf::Elf;

/// The contents of GNU's `.gnu_debugaltlink`, or of DWARF 5's `.debug_sup`.
pub(super) struct SupplementLink<'a> {
    pub(super) path: &'a Path,
    /// The supplement's build id, or the checksum that its own `.debug_sup` repeats.
    pub(super) id: &'a [u8],
}

impl<'a> SupplementLink<'a> {
    pub(super) fn of(elf: &'a Elf) -> Option<Self> {
        match elf.parse().gnu_debugaltlink() {
            Ok(Some((path, id))) => Some(Self { path: Path::new(OsStr::from_bytes(path)), id }),
            _ => Self::from_debug_sup(elf, false),
        }
    }

    /// Whether `file` is the supplement that is meant.
    pub(super) fn leads_to(&self, file: &Elf) -> bool {
        let own = SupplementLink::from_debug_sup(file, true);
        file.is_build(self.id) || own.is_some_and(|own| own.id == self.id)
    }

    /// `.debug_sup` holds a version of two bytes, a byte that says whether this file is the
    /// supplement, a path, the length of the checksum as a LEB128 number, and the checksum.
    fn from_debug_sup(elf: &'a Elf, is_supplement: bool) -> Option<Self> {
        let [_, _, flag, rest @ ..] = elf.section(".debug_sup").ok()? else { return None };
        let path = CStr::from_bytes_until_nul(rest).ok()?.to_bytes();
        let mut rest = gimli::EndianSlice::new(&rest[path.len() + 1..], gimli::LittleEndian);
        let length = gimli::leb128::read::unsigned(&mut rest).ok()?;
        let id = rest.slice().get(..usize::try_from(length).ok()?)?;
        let path = Path::new(OsStr::from_bytes(path));
        (*flag == u8::from(is_supplement)).then_some(Self { path, id })
    }
}
