//! Opens what a command reads.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, IsTerminal, Read};
use std::path::Path;

use anyhow::{Context, ensure};
use flate2::read::MultiGzDecoder;

const BUFFER_SIZE: usize = 256 * 1024;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// A file or standard input, with gzip undone.
pub(crate) struct Input {
    /// What messages call this input.
    pub(crate) name: String,
    pub(crate) is_gzip: bool,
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
                Self::new("standard input".to_owned(), io::stdin())
            }
        }
    }

    fn new(name: String, mut source: impl Read + Send + 'static) -> anyhow::Result<Self> {
        let mut magic = Vec::new();
        let sniffed = source.by_ref().take(GZIP_MAGIC.len() as u64).read_to_end(&mut magic);
        sniffed.with_context(|| format!("cannot read {name}"))?;
        let is_gzip = magic == GZIP_MAGIC;
        let whole = Cursor::new(magic).chain(source);
        let reader: Box<dyn BufRead + Send> = if is_gzip {
            Box::new(BufReader::with_capacity(BUFFER_SIZE, MultiGzDecoder::new(whole)))
        } else {
            Box::new(BufReader::with_capacity(BUFFER_SIZE, whole))
        };
        Ok(Self { name, is_gzip, reader })
    }
}
