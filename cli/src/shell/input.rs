//! Opens what a command reads.

use std::fs::File;
use std::io::{self, BufRead, Cursor, IsTerminal, Read};
use std::path::Path;

use anyhow::{Context, ensure};
use flate2::read::MultiGzDecoder;

use super::format::{Expected, Format, HEAD_SIZE, MAGIC_SIZE};
use super::pipe::Batched;
use super::read_ahead::ReadAhead;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// A file or standard input, with gzip undone.
pub(crate) struct Input {
    /// What messages call this input.
    pub(crate) name: String,
    pub(crate) reader: Box<dyn BufRead + Send>,
}

impl Input {
    /// Opens `path`, or standard input for `-` and for no path.
    pub(crate) fn open(path: Option<&Path>) -> anyhow::Result<Self> {
        let (name, reader) = open(path)?;
        Ok(Self { name, reader: Box::new(reader) })
    }

    /// As [`Input::open`], but a file that is for another command gets an error that names it.
    pub(crate) fn open_as(expected: Expected, path: Option<&Path>) -> anyhow::Result<Self> {
        if let Some(folder) = path.filter(|path| path.is_dir()) {
            // `perf record --threads` and `--kcore` make a folder, whose header is in this file.
            let format = format_of(&folder.join("data")).filter(|it| *it == Format::PerfData);
            expected.check(format).with_context(|| folder.display().to_string())?;
        }
        let (name, mut reader) = open(path)?;
        expected.check(Format::recognise(head(&mut reader))).with_context(|| name.clone())?;
        Ok(Self { name, reader: Box::new(reader) })
    }

    /// Whether `path` is a regular file that holds a callgrind profile.
    pub(crate) fn is_callgrind(path: &Path) -> anyhow::Result<bool> {
        if !path.is_file() {
            return Ok(false);
        }
        let (_, mut reader) = open(Some(path))?;
        Ok(Format::recognise(head(&mut reader)) == Some(Format::Callgrind))
    }

    /// Whether `path` is a regular file that can be read as it is, with no gzip to undo.
    pub(crate) fn is_plain_file(path: &Path) -> bool {
        path != Path::new("-")
            && path.is_file()
            && File::open(path).and_then(read_magic).is_ok_and(|magic| magic != GZIP_MAGIC)
    }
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
                "no input: name a file or pipe one in (see --help)"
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
