//! Opens what a command reads.

use std::fs::File;
use std::io::{self, BufRead, Cursor, IsTerminal, Read};
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::path::Path;

use anyhow::{Context, ensure};
use flate2::read::MultiGzDecoder;

use super::format::{Expected, Format, HEAD_SIZE, MAGIC_SIZE};
use super::pipe::Batched;
use super::read_ahead::ReadAhead;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// What `inlinegrind run` writes, and what the other commands read if they are given nothing.
pub(crate) const DEFAULT_PROFILE: &str = "callgrind.out";
/// Where `inlinegrind run` keeps the profile that it replaces. KCachegrind would add up the two
/// if this name started with the other.
pub(crate) const PREVIOUS_PROFILE: &str = "callgrind.old.out";

/// A file or standard input, with gzip undone.
pub(crate) struct Input {
    /// What messages call this input.
    pub(crate) name: String,
    pub(crate) reader: Box<dyn BufRead + Send>,
    /// What the content is, if that could be told.
    pub(crate) format: Option<Format>,
}

impl Input {
    /// Opens `path`, or standard input for `-` and for no path.
    pub(crate) fn open(path: Option<&Path>) -> anyhow::Result<Self> {
        if let Some(folder) = path.filter(|path| is_recording_folder(path)) {
            let (name, format) = (folder.display().to_string(), Some(Format::PerfData));
            return Ok(Self { name, reader: Box::new(io::empty()), format });
        }
        let (name, mut reader) = open(path)?;
        let format = Format::recognise(head(&mut reader));
        Ok(Self { name, reader: Box::new(reader), format })
    }

    /// As [`Input::open`], but a file that is for another command gets an error that names it.
    pub(crate) fn open_as(expected: Expected, path: Option<&Path>) -> anyhow::Result<Self> {
        let input = Self::open(path)?;
        expected.check(input.format).with_context(|| input.name.clone())?;
        Ok(input)
    }

    /// `path`, or else the default profile if it is there and nothing is piped in.
    pub(crate) fn or_default(path: Option<&Path>) -> Option<&Path> {
        let default = Path::new(DEFAULT_PROFILE);
        path.or_else(|| (!Self::is_redirected() && default.exists()).then_some(default))
    }

    /// Whether standard input is something other than a terminal or `/dev/null`.
    pub(crate) fn is_redirected() -> bool {
        let file = io::stdin().as_fd().try_clone_to_owned().map(File::from);
        file.and_then(|file| file.metadata()).is_ok_and(|it| !it.file_type().is_char_device())
    }

    /// Whether `path` is a regular file that holds a callgrind profile.
    pub(crate) fn is_callgrind(path: &Path) -> anyhow::Result<bool> {
        Ok(path.is_file() && Self::open(Some(path))?.format == Some(Format::Callgrind))
    }

    /// Whether `path` is a regular file that is plainly some profiler's. A program is not, and
    /// neither is the sort of text that a runtime's log can be.
    pub(crate) fn is_profile(path: &Path) -> bool {
        format_of(path).is_some_and(|format| {
            format != Format::Import(converters::Format::Elf)
                && Expected::Profile.allows(format)
                && !Expected::Decisions.allows(format)
        })
    }

    /// Whether `path` is a regular file that can be read as it is, with no gzip to undo.
    pub(crate) fn is_plain_file(path: &Path) -> bool {
        path != Path::new("-")
            && path.is_file()
            && File::open(path).and_then(read_magic).is_ok_and(|magic| magic != GZIP_MAGIC)
    }
}

/// `perf record --threads` and `--kcore` make a folder, whose header is in the file `data`.
fn is_recording_folder(path: &Path) -> bool {
    format_of(&path.join("data")) == Some(Format::PerfData)
}

/// The format of a regular file, if it can be read and recognised.
pub(super) fn format_of(path: &Path) -> Option<Format> {
    let file = path.is_file().then(|| File::open(path))?.ok()?;
    Format::recognise(head(&mut decompressed(file).ok()?))
}

/// Returns what messages call the input, and its content.
fn open(path: Option<&Path>) -> anyhow::Result<(String, ReadAhead)> {
    let (name, reader) = match path {
        Some(path) if path != Path::new("-") => {
            let name = path.display().to_string();
            let file = File::open(path).with_context(|| format!("cannot open {name}"))?;
            (name, decompressed(file))
        }
        _ => {
            ensure!(
                path.is_some() || !io::stdin().is_terminal(),
                "no input: name a file, pipe one in, or make {DEFAULT_PROFILE} with `inlinegrind run`"
            );
            ("standard input".to_owned(), decompressed(Batched::new(io::stdin())))
        }
    };
    let reader = reader.with_context(|| format!("cannot read {name}"))?;
    Ok((name, reader))
}

fn decompressed(mut source: impl Read + Send + 'static) -> io::Result<ReadAhead> {
    let magic = read_magic(&mut source)?;
    let is_gzip = magic == GZIP_MAGIC;
    let whole = Cursor::new(magic).chain(source);
    if is_gzip { ReadAhead::new(MultiGzDecoder::new(whole)) } else { ReadAhead::new(whole) }
}

/// As much of the input's start as it takes to tell its format.
fn head(reader: &mut ReadAhead) -> &[u8] {
    // A live recording may need a long time to fill the whole head, so it is not waited for.
    let has_magic = Format::by_magic(reader.peek(MAGIC_SIZE)).is_some();
    reader.peek(if has_magic { MAGIC_SIZE } else { HEAD_SIZE })
}

fn read_magic(source: impl Read) -> io::Result<Vec<u8>> {
    let mut magic = Vec::new();
    source.take(GZIP_MAGIC.len() as u64).read_to_end(&mut magic)?;
    Ok(magic)
}
