//! Reads a runtime's logs while it writes them, so that a long run does not fill the disk.
//!
//! A pipe will not do, since the runtime chooses the names of its logs and opens them as files.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use rustix::fs::{FallocateFlags, fallocate};

use super::{files_ending, watch};

/// A smaller log is left until the run is over, so that reading it does not disturb the program.
const LARGE_LOG: u64 = 32 << 20;

/// The disk space of what has been read is given back in steps of this size.
const RELEASE_STEP: u64 = 1 << 20;

const POLL_INTERVAL: Duration = Duration::from_millis(200);

/// Calls `run`, and gives to `read` each log in `folder` whose name ends with `end`. The results
/// are in the order of the names.
pub(super) fn read_during<R, T: Send>(
    run: impl FnOnce() -> anyhow::Result<R>,
    folder: &Path,
    end: &str,
    read: impl Fn(GrowingFile) -> anyhow::Result<T> + Sync,
) -> anyhow::Result<(R, Vec<T>)> {
    let is_over = Arc::new(AtomicBool::new(false));
    let open = |path: &Path| GrowingFile::open(path, Arc::clone(&is_over));
    thread::scope(|scope| {
        let mut readers = BTreeMap::new();
        let ending = watch::during(run, POLL_INTERVAL, || {
            for path in files_ending(end, folder)? {
                if !readers.contains_key(&path) && fs::metadata(&path)?.len() >= LARGE_LOG {
                    let (log, read) = (open(&path)?, &read);
                    readers.insert(path, scope.spawn(move || read(log)));
                }
            }
            Ok(())
        });
        is_over.store(true, Ordering::Release);

        let ending = ending?;
        let results =
            files_ending(end, folder)?.into_iter().map(|path| match readers.remove(&path) {
                Some(reader) => watch::join(reader),
                None => read(open(&path)?),
            });
        Ok((ending, results.collect::<anyhow::Result<_>>()?))
    })
}

/// A file that does not end before the run is over, and that can be read only once.
pub(super) struct GrowingFile {
    file: File,
    is_over: Arc<AtomicBool>,
    bytes_read: u64,
    bytes_released: u64,
}

impl GrowingFile {
    fn open(path: &Path, is_over: Arc<AtomicBool>) -> io::Result<Self> {
        let file = File::options().read(true).write(true).open(path)?;
        Ok(Self { file, is_over, bytes_read: 0, bytes_released: 0 })
    }

    /// Turns what has been read into a hole, which leaves the writer's position as it is.
    fn release(&mut self) {
        let length = (self.bytes_read - self.bytes_released) / RELEASE_STEP * RELEASE_STEP;
        if length > 0 {
            let hole = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
            // On a file system without holes the log stays, which is no reason to lose the profile.
            _ = fallocate(&self.file, hole, self.bytes_released, length);
            self.bytes_released += length;
        }
    }
}

impl Read for GrowingFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            // This comes first, or else the program could write its last lines and end in between.
            let was_over = self.is_over.load(Ordering::Acquire);
            let length = self.file.read(buffer)?;
            if length > 0 || was_over || buffer.is_empty() {
                self.bytes_read += length as u64;
                self.release();
                return Ok(length);
            }
            thread::sleep(POLL_INTERVAL);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::os::unix::fs::MetadataExt;
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn a_large_log_is_read_whole_and_leaves_the_disk_during_the_run() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name| folder.path().join(name);
        let (has_read, wait) = mpsc::channel();
        let run = || {
            fs::write(path("a.log"), "small")?;
            let mut large = File::create(path("b.log"))?;
            large.write_all(&vec![b'x'; LARGE_LOG as usize])?;
            wait.recv()?;
            let bytes_on_disk = large.metadata()?.blocks() * 512;
            large.write_all(b"end")?;
            Ok(bytes_on_disk)
        };
        let read = |mut log: GrowingFile| {
            let skipped = io::copy(&mut log.by_ref().take(LARGE_LOG), &mut io::sink())?;
            has_read.send(())?;
            Ok((skipped, io::read_to_string(log)?))
        };

        let (bytes_on_disk, logs) = read_during(run, folder.path(), ".log", read).unwrap();
        assert_eq!(logs, [(5, String::new()), (LARGE_LOG, "end".to_owned())]);
        assert!(bytes_on_disk < RELEASE_STEP, "{bytes_on_disk}");
    }
}
