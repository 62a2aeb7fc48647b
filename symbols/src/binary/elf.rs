//! One ELF file, mapped into memory.

use std::fs::{self, File};
use std::io;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use memmap2::Mmap;
use object::{CompressionFormat, Object, ObjectSection};

/// A compressed section may grow to this many times its size. Real ones stay below 20.
const MAX_EXPANSION: u64 = 1000;

/// Why a file cannot serve as a binary.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum OpenError {
    /// It cannot be read.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// It is a folder, a device or a FIFO.
    #[error("not a regular file")]
    Irregular,
    /// It holds something else.
    #[error("not an ELF file ({0})")]
    NotElf(String),
}

/// A section that is there but cannot be read.
#[derive(Clone, Debug, thiserror::Error)]
#[error("section {name} is damaged: {cause}")]
pub struct DamagedSection {
    name: String,
    cause: String,
}

#[derive(Debug)]
enum Bytes {
    Mapped(Mmap),
    Owned(Vec<u8>),
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Mapped(map) => map,
            Self::Owned(bytes) => bytes,
        }
    }
}

/// A file whose ELF headers are known to parse.
#[derive(Debug)]
pub struct Elf {
    path: PathBuf,
    bytes: Bytes,
    build_id: Option<Vec<u8>>,
    /// The contents of the compressed sections, by section index.
    inflated: Vec<OnceLock<Result<Vec<u8>, DamagedSection>>>,
}

impl Elf {
    pub fn open(path: &Path) -> Result<Self, OpenError> {
        // Checked before opening, which on a FIFO would block.
        if !fs::metadata(path)?.is_file() {
            return Err(OpenError::Irregular);
        }
        let file = File::open(path)?;
        #[allow(unsafe_code, reason = "debug files are large and mostly not read")]
        // SAFETY: the map is only read. Linkers replace a binary rather than rewrite it, so the
        // bytes of an open one stay as they are.
        let map = unsafe { Mmap::map(&file) }?;
        Self::new(path, Bytes::Mapped(map))
    }

    /// An image that is no file of its own, such as the vDSO.
    pub fn from_bytes(name: &Path, bytes: Vec<u8>) -> Result<Self, OpenError> {
        Self::new(name, Bytes::Owned(bytes))
    }

    fn new(path: &Path, bytes: Bytes) -> Result<Self, OpenError> {
        let file = object::File::parse(&*bytes).map_err(|e| OpenError::NotElf(e.to_string()))?;
        let build_id = file.build_id().ok().flatten().map(<[u8]>::to_vec);
        let inflated = vec![OnceLock::new(); file.sections().count() + 1];
        Ok(Self { path: path.to_owned(), bytes, build_id, inflated })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn build_id(&self) -> Option<&[u8]> {
        self.build_id.as_deref()
    }

    /// Whether this is the build `wanted`. Older perf pads ids to 20 bytes with zeros, and every
    /// perf cuts longer ones to 20.
    pub fn is_build(&self, wanted: &[u8]) -> bool {
        self.build_id().is_some_and(|own| match wanted.strip_prefix(own) {
            Some(padding) => padding.iter().all(|&byte| byte == 0),
            None => wanted.len() == 20 && own.starts_with(wanted),
        })
    }

    pub fn parse(&self) -> object::File<'_> {
        object::File::parse(self.bytes()).expect("these bytes parsed when the file was opened")
    }

    /// Whether the section is there with its contents, which a debug file omits for code.
    pub fn has_section(&self, name: &str) -> bool {
        let file = self.parse();
        let range = file.section_by_name(name).and_then(|section| section.file_range());
        range.is_some_and(|(_, size)| size > 0)
    }

    /// A section's contents, decompressed. Empty if there is no such section.
    pub fn section(&self, name: &str) -> Result<&[u8], DamagedSection> {
        let damaged = |cause: String| DamagedSection { name: name.to_owned(), cause };
        let file = self.parse();
        let Some(section) = file.section_by_name(name) else { return Ok(&[]) };
        let stored = section.compressed_data().map_err(|error| damaged(error.to_string()))?;
        if stored.format == CompressionFormat::None {
            return Ok(stored.data);
        }
        if stored.uncompressed_size / MAX_EXPANSION > stored.data.len() as u64 {
            return Err(damaged(format!("it claims over {MAX_EXPANSION} times its stored size")));
        }
        let inflate = || stored.decompress().map(Vec::from).map_err(|e| damaged(e.to_string()));
        self.inflated[section.index().0].get_or_init(inflate).as_deref().map_err(Clone::clone)
    }
}
