//! Works out what `-o PATH` stands for, and writes to it in the way that suits it.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use anyhow::{bail, ensure};
use atomic_write_file::AtomicWriteFile;

use super::overwrite;

const BUFFER_SIZE: usize = 256 * 1024;

/// File systems take 255 bytes, and a draft passes through a name that is 8 longer than the final one.
const LONGEST_NAME: usize = 247;

/// What a path leads to once its links have been followed.
pub(super) enum Destination {
    StandardOutput,
    StandardError,
    /// A named pipe.
    Pipe(PathBuf),
    /// A device, or a file that the shell has opened, such as `/dev/fd/3`. What it holds is kept.
    Open(PathBuf),
    /// A regular file, which need not exist yet. It is replaced in one step.
    File(PathBuf),
}

impl Destination {
    pub(super) fn of(path: &Path) -> anyhow::Result<Self> {
        // The kernel follows the links here, so it reports a loop of them, or a name that is too
        // long, before the loop below can meet one.
        let kind = match fs::metadata(path) {
            Ok(existing) => Some(existing.file_type()),
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            Err(error) => bail!(error),
        };
        ensure!(!kind.is_some_and(|kind| kind.is_dir()), "it is a folder; name a file in it");

        // `canonicalize` would fail on a dangling link, and would follow `/dev/stdout` to the log
        // that the shell is appending to.
        let mut path = path.to_owned();
        while path.is_symlink() {
            let folder = fs::canonicalize(folder_of(&path))?;
            if folder.starts_with("/proc") && folder.ends_with("fd") {
                return Self::descriptor(path, &folder);
            }
            path = folder.join(fs::read_link(&path)?);
        }

        let spelling = path.as_os_str().as_bytes();
        ensure!(
            !spelling.ends_with(b"/") && !spelling.ends_with(b"/."),
            "it names a folder, and one that does not exist; name a file"
        );
        Ok(match kind {
            Some(kind) if kind.is_fifo() => Self::Pipe(path),
            Some(kind) if !kind.is_file() => Self::Open(path),
            _ => Self::File(path),
        })
    }

    /// The destination for `link`, which is in the `folder` of some process's file descriptors.
    fn descriptor(link: PathBuf, folder: &Path) -> anyhow::Result<Self> {
        // Our own streams are not opened again. That would fail for a socket, and in a file it
        // would not move the position that we share with the shell.
        let is_ours = folder.starts_with(fs::canonicalize("/proc/self")?);
        Ok(if is_ours && link.ends_with("1") {
            Self::StandardOutput
        } else if is_ours && link.ends_with("2") {
            Self::StandardError
        } else {
            Self::Open(link)
        })
    }

    /// Fails if the destination cannot be opened. Nothing is changed.
    pub(super) fn try_open(&self) -> anyhow::Result<()> {
        match self {
            // To open a named pipe would wait for its reader, and to close it would end that reader.
            Self::StandardOutput | Self::StandardError | Self::Pipe(_) => {}
            Self::Open(path) => drop(open_to_append(path)?),
            Self::File(path) => draft_of(path)?.discard()?,
        }
        Ok(())
    }

    /// Runs `fill` on the destination. A regular file is left as it was unless `fill` succeeds.
    pub(super) fn write(
        &self,
        fill: impl FnOnce(&mut dyn Write) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        match self {
            Self::StandardOutput => buffered(io::stdout().lock(), fill),
            Self::StandardError => buffered(io::stderr(), fill),
            Self::Pipe(path) | Self::Open(path) => buffered(open_to_append(path)?, fill),
            Self::File(path) => {
                let mut draft = draft_of(path)?;
                buffered(&mut draft, fill)?;
                overwrite::check_found_files(path)?;
                Ok(draft.commit()?)
            }
        }
    }
}

/// The new content of `path`. It has no name until it is committed, so not even a kill leaves
/// anything behind.
fn draft_of(path: &Path) -> anyhow::Result<AtomicWriteFile> {
    let folder = folder_of(path);
    ensure!(folder.is_dir(), "there is no folder {}", folder.display());
    let length = path.file_name().unwrap_or_default().len();
    ensure!(length <= LONGEST_NAME, "the name is too long: the limit is {LONGEST_NAME} bytes");
    Ok(AtomicWriteFile::open(path)?)
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."))
}

fn open_to_append(path: &Path) -> io::Result<File> {
    File::options().append(true).open(path)
}

fn buffered(
    sink: impl Write,
    fill: impl FnOnce(&mut dyn Write) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let mut out = BufWriter::with_capacity(BUFFER_SIZE, sink);
    fill(&mut out)?;
    Ok(out.flush()?)
}
