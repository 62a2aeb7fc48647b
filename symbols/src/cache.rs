//! Keeps what is slow to get again between runs: decompressed debug info and the kernel's symbols.
//!
//! An entry is one file that holds the contents and then a checksum. It is written under another
//! name and renamed, so a concurrent run sees all of it or none. The cache never causes an error:
//! an entry that is missing or damaged is made again, and one that cannot be written is skipped.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use md5::{Digest, Md5};
use tempfile::NamedTempFile;

use crate::bytes::Bytes;

/// The most that all entries may take together, in bytes.
const MAX_SIZE: u64 = 2 << 30;
/// Files with any other extension are not ours, and are never removed.
const EXTENSION: &str = "cached";

/// A folder of entries, which is made when the first one is written.
#[derive(Clone, Debug)]
pub(crate) struct Cache {
    folder: PathBuf,
    max_size: u64,
}

impl Cache {
    pub(crate) fn new(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), max_size: MAX_SIZE }
    }

    /// Returns the entry for `key`, which `make` makes if it is not there. The key must name
    /// everything that the contents depend on.
    pub(crate) fn get_or_make<E>(
        &self,
        key: &str,
        make: impl FnOnce() -> Result<Vec<u8>, E>,
    ) -> Result<Bytes, E> {
        let path = self.folder.join(hex::encode(Md5::digest(key))).with_extension(EXTENSION);
        if let Some(contents) = read(&path, key) {
            return Ok(contents);
        }
        let contents = make()?;
        // A full or read-only disk only makes the next run as slow as this one.
        let _ = self.write(&path, key, &contents);
        Ok(Bytes::Owned(contents))
    }

    fn write(&self, path: &Path, key: &str, contents: &[u8]) -> io::Result<()> {
        let checksum = checksum(key, contents);
        let size = (contents.len() + checksum.len()) as u64;
        let Some(room_for_others) = self.max_size.checked_sub(size) else { return Ok(()) };
        // Kernel addresses are a secret, so only the user may read the cache.
        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        self.shrink_to(room_for_others)?;

        // With our extension, a draft that a killed run leaves is removed like any old entry.
        let mut draft = NamedTempFile::with_suffix_in(format!(".{EXTENSION}"), &self.folder)?;
        draft.write_all(contents)?;
        draft.write_all(&checksum)?;
        draft.persist(path)?;
        Ok(())
    }

    /// Removes the entries that were used longest ago, until the rest take at most `size` bytes.
    fn shrink_to(&self, size: u64) -> io::Result<()> {
        let mut entries = Vec::new();
        for file in fs::read_dir(&self.folder)?.flatten() {
            if file.path().extension().is_some_and(|extension| extension == EXTENSION)
                && let Ok(metadata) = file.metadata()
            {
                entries.push((metadata.modified()?, metadata.len(), file.path()));
            }
        }
        entries.sort_unstable();
        let mut kept = 0;
        for (_, length, path) in entries.into_iter().rev() {
            kept += length;
            if kept > size {
                // Another run may have removed it first.
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

/// The contents of the entry at `path`, if it is there and intact.
fn read(path: &Path, key: &str) -> Option<Bytes> {
    let file = File::open(Some(path).filter(|path| path.is_file())?).ok()?;
    let mut bytes = Bytes::map(&file).ok()?;
    let (contents, stored) = bytes.split_last_chunk()?;
    if *stored != checksum(key, contents) {
        return None;
    }
    bytes.truncate(contents.len());
    // The time of modification records the last use.
    let _ = file.set_modified(SystemTime::now());
    Some(bytes)
}

fn checksum(key: &str, contents: &[u8]) -> [u8; 4] {
    let mut crc = flate2::Crc::new();
    crc.update(key.as_bytes());
    crc.update(contents);
    crc.sum().to_le_bytes()
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use tempfile::TempDir;

    use super::*;

    /// The entry for `key`, if it does not have to be made.
    fn stored(cache: &Cache, key: &str) -> Option<Vec<u8>> {
        cache.get_or_make(key, || Err(())).ok().map(|bytes| bytes.to_vec())
    }

    fn store(cache: &Cache, key: &str, contents: &[u8]) {
        assert_eq!(&*cache.get_or_make::<()>(key, || Ok(contents.to_vec())).unwrap(), contents);
    }

    fn files(folder: &TempDir) -> Vec<PathBuf> {
        fs::read_dir(folder).unwrap().map(|file| file.unwrap().path()).collect()
    }

    #[test]
    fn a_damaged_entry_is_made_again() {
        let folder = TempDir::new().unwrap();
        let cache = Cache::new(folder.path());
        store(&cache, "key", b"contents");
        let path = files(&folder).remove(0);
        let whole = fs::read(&path).unwrap();
        for damaged in [&[][..], &whole[..whole.len() - 1], &[b"C", &whole[1..]].concat()] {
            fs::write(&path, damaged).unwrap();
            assert_eq!(stored(&cache, "key"), None);
            store(&cache, "key", b"contents");
            assert_eq!(stored(&cache, "key").unwrap(), b"contents");
        }
    }

    #[test]
    fn the_entry_used_longest_ago_makes_room() {
        let folder = TempDir::new().unwrap();
        let cache = Cache { max_size: 250, ..Cache::new(folder.path()) };
        fs::write(folder.path().join("notes.txt"), [0; 300]).unwrap();
        store(&cache, "first", &[1; 100]);
        store(&cache, "second", &[2; 100]);
        for path in files(&folder) {
            File::open(path)
                .unwrap()
                .set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(9))
                .unwrap();
        }
        assert!(stored(&cache, "first").is_some());
        store(&cache, "third", &[3; 100]);
        store(&cache, "too large", &[4; 300]);
        let kept =
            ["first", "second", "third", "too large"].map(|key| stored(&cache, key).is_some());
        assert_eq!(kept, [true, false, true, false]);
        assert!(folder.path().join("notes.txt").exists());
    }

    #[test]
    fn a_folder_that_cannot_be_made_is_no_error() {
        let folder = TempDir::new().unwrap();
        fs::write(folder.path().join("file"), "").unwrap();
        let cache = Cache::new(&folder.path().join("file/cache"));
        store(&cache, "key", b"contents");
        assert_eq!(stored(&cache, "key"), None);
    }
}
