//! The vDSO, which the kernel maps into every process and which is in no file.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::Path;

use inlinegrind_text::parse_hex;

use super::Elf;

pub(super) const NAME: &str = "[vdso]";

/// A copy of this process's own vDSO.
pub(super) fn running() -> Option<Elf> {
    let maps = fs::read("/proc/self/maps").ok()?;
    let maps = String::from_utf8_lossy(&maps);
    let line = maps.lines().find(|line| line.ends_with(NAME))?;
    let (start, end) = line.split_once(' ')?.0.split_once('-')?;
    let (start, end) = (parse_hex(start)?, parse_hex(end)?);
    let mut image = vec![0; usize::try_from(end.checked_sub(start)?).ok()?];
    File::open("/proc/self/mem").ok()?.read_exact_at(&mut image, start).ok()?;
    Elf::from_bytes(Path::new(NAME), image).ok()
}
