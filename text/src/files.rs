//! Opens the files that a reader finds by itself, and remembers which they were.
//!
//! A profile leads to sources, a folder to logs, a recording to perf maps. No caller knows them all
//! beforehand, so it asks here before it replaces a file.

use std::collections::BTreeSet;
use std::fs::{File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

/// The device and inode of each file, which are the same under all of its names.
static OPENED: Mutex<BTreeSet<(u64, u64)>> = Mutex::new(BTreeSet::new());

/// Opens a file for reading, as [`File::open`] does.
pub fn open(path: impl AsRef<Path>) -> io::Result<File> {
    let file = File::open(path)?;
    let metadata = file.metadata()?;
    OPENED.lock().unwrap_or_else(PoisonError::into_inner).insert((metadata.dev(), metadata.ino()));
    Ok(file)
}

/// Whether this process has given the file to [`open`].
pub fn was_opened(file: &Metadata) -> bool {
    OPENED.lock().unwrap_or_else(PoisonError::into_inner).contains(&(file.dev(), file.ino()))
}
