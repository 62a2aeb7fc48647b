//! One ELF file, mapped into memory.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use md5::{Digest, Md5};
use object::{CompressionFormat, Object, ObjectSection};

use crate::bytes::Bytes;
use crate::cache::Cache;

/// A compressed section may grow to this many times its size. Real ones stay below 20.
const MAX_EXPANSION: u64 = 1000;
/// A smaller section is decompressed about as quickly as it is read from the cache.
const MIN_CACHED_SIZE: u64 = 64 << 10;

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
    /// It came through a pipe or was compressed, and has more than this many MiB.
    #[error("a binary that is piped or compressed has a limit of {0} MiB: name the plain file")]
    TooLargeToPipe(u64),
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

/// How a build id starts that is a checksum of our own.
const CODE_CHECKSUM: &[u8] = b"text-md5";

/// Whether other tools would find `build_id` in the binary, unlike a checksum of our own.
pub fn is_gnu_build_id(build_id: &[u8]) -> bool {
    !build_id.starts_with(CODE_CHECKSUM)
}

/// A file whose ELF headers are known to parse.
#[derive(Debug)]
pub(crate) struct Elf {
    path: PathBuf,
    bytes: Bytes,
    build_id: Option<Vec<u8>>,
    /// The contents of the compressed sections, by section index.
    inflated: Vec<OnceLock<Result<Bytes, DamagedSection>>>,
    /// Changes whenever the file is replaced or written to. An image in memory has none.
    identity: Option<String>,
    cache: Option<Cache>,
}

impl Elf {
    pub(crate) fn open(path: &Path) -> Result<Self, OpenError> {
        // Checked before opening, which on a FIFO would block.
        if !fs::metadata(path)?.is_file() {
            return Err(OpenError::Irregular);
        }
        let file = File::open(path)?;
        let stat = file.metadata()?;
        let changed = (stat.mtime(), stat.mtime_nsec(), stat.ctime(), stat.ctime_nsec());
        let identity = format!("{}:{} {} {changed:?}", stat.dev(), stat.ino(), stat.size());
        Ok(Self { identity: Some(identity), ..Self::new(path, Bytes::map(&file)?)? })
    }

    /// Makes this file keep its decompressed sections in `cache`.
    pub(crate) fn with_cache(self, cache: Option<Cache>) -> Self {
        Self { cache, ..self }
    }

    /// An image that is no file of its own, such as the vDSO.
    pub(crate) fn from_bytes(name: &Path, bytes: Vec<u8>) -> Result<Self, OpenError> {
        Self::new(name, Bytes::Owned(bytes))
    }

    fn new(path: &Path, bytes: Bytes) -> Result<Self, OpenError> {
        let file = object::File::parse(&*bytes).map_err(|e| OpenError::NotElf(e.to_string()))?;
        let build_id = file.build_id().ok().flatten().map(<[u8]>::to_vec);
        let inflated = (0..=file.sections().count()).map(|_| OnceLock::new()).collect();
        Ok(Self { path: path.to_owned(), bytes, build_id, inflated, identity: None, cache: None })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(crate) fn build_id(&self) -> Option<&[u8]> {
        self.build_id.as_deref()
    }

    /// Whether this is the build `wanted`. Older perf pads ids to 20 bytes with zeros, and every
    /// perf cuts longer ones to 20.
    pub(crate) fn is_build(&self, wanted: &[u8]) -> bool {
        if !is_gnu_build_id(wanted) {
            return self.identifier().is_some_and(|own| own == wanted);
        }
        self.build_id().is_some_and(|own| match wanted.strip_prefix(own) {
            Some(padding) => padding.iter().all(|&byte| byte == 0),
            None => wanted.len() == 20 && own.starts_with(wanted),
        })
    }

    /// The build id or, for a file that was linked without one, a checksum of its code.
    pub(crate) fn identifier(&self) -> Option<Vec<u8>> {
        self.build_id.clone().or_else(|| {
            let code = self.section(".text").ok().filter(|code| !code.is_empty())?;
            Some([CODE_CHECKSUM, &Md5::digest(code)].concat())
        })
    }

    pub(crate) fn parse(&self) -> object::File<'_> {
        object::File::parse(self.bytes()).expect("these bytes parsed when the file was opened")
    }

    /// Whether the section is there with its contents, which a debug file omits for code.
    pub(crate) fn has_section(&self, name: &str) -> bool {
        let file = self.parse();
        let range = file.section_by_name(name).and_then(|section| section.file_range());
        range.is_some_and(|(_, size)| size > 0)
    }

    /// Whether this is a debug file, which has the right build id but none of the code.
    pub(crate) fn is_debug_only(&self) -> bool {
        self.parse().section_by_name(".text").is_some() && !self.has_section(".text")
    }

    /// A section's contents, decompressed. Empty if there is no such section.
    pub(crate) fn section(&self, name: &str) -> Result<&[u8], DamagedSection> {
        let damaged = |cause: String| DamagedSection { name: name.to_owned(), cause };
        let file = self.parse();
        let Some(section) = file.section_by_name(name) else { return Ok(&[]) };
        let stored = section.compressed_data().map_err(|error| damaged(error.to_string()))?;
        if stored.format == CompressionFormat::None {
            return Ok(stored.data);
        }
        if stored.uncompressed_size.div_ceil(MAX_EXPANSION) > stored.data.len() as u64 {
            return Err(damaged(format!(
                "it expands past the limit of {MAX_EXPANSION} times its stored size"
            )));
        }
        let inflate = || stored.decompress().map(Vec::from).map_err(|e| damaged(e.to_string()));
        let load = || match (&self.cache, &self.identity) {
            (Some(cache), Some(identity)) if stored.uncompressed_size >= MIN_CACHED_SIZE => {
                let build_id = hex::encode(self.build_id().unwrap_or_default());
                cache.get_or_make(&format!("{name} of {build_id} in {identity}"), inflate)
            }
            _ => inflate().map(Bytes::Owned),
        };
        self.inflated[section.index().0].get_or_init(load).as_deref().map_err(Clone::clone)
    }
}
