//! Opens what a command reads.

use std::fs::File;
use std::io::{self, BufRead, Cursor, IsTerminal, Read};
use std::path::Path;

use anyhow::{Context, ensure};
use flate2::read::MultiGzDecoder;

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
        match path {
            Some(path) if path != Path::new("-") => {
                let name = path.display().to_string();
                let file = File::open(path).with_context(|| format!("cannot open {name}"))?;
                Self::new(name, file)
            }
            _ => {
                ensure!(
                    path.is_some() || !io::stdin().is_terminal(),
                    "no input: name a file or pipe one in (see --help)"
                );
                Self::new("standard input".to_owned(), Batched::new(io::stdin()))
            }
        }
    }

    /// Whether `path` is a regular file that can be read as it is, with no gzip to undo.
    pub(crate) fn is_plain_file(path: &Path) -> bool {
        path != Path::new("-")
            && path.is_file()
            && File::open(path).and_then(read_magic).is_ok_and(|magic| magic != GZIP_MAGIC)
    }

    fn new(name: String, mut source: impl Read + Send + 'static) -> anyhow::Result<Self> {
        let magic = read_magic(&mut source).with_context(|| format!("cannot read {name}"))?;
        let is_gzip = magic == GZIP_MAGIC;
        let whole = Cursor::new(magic).chain(source);
        let reader = if is_gzip {
            ReadAhead::new(MultiGzDecoder::new(whole))
        } else {
            ReadAhead::new(whole)
        };
        Ok(Self { name, reader: Box::new(reader?) })
    }
}

fn read_magic(source: impl Read) -> io::Result<Vec<u8>> {
    let mut magic = Vec::new();
    source.take(GZIP_MAGIC.len() as u64).read_to_end(&mut magic)?;
    Ok(magic)
}
