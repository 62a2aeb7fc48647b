//! Finds and reads the source files that a profile names.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::ByteSlice;
use callgrind_fmt::{Name, PathMap};
use rustc_hash::FxHashMap;
use symbols::{Warning, WarningKind};

use crate::archives::{self, Archive};
use crate::rust_src::{self, RustSrc};

/// The largest source file that is shown, in bytes.
const MAX_SOURCE_SIZE: u64 = 256 << 20;
/// Archives are looked for this deep beside the profile, which takes in a folder such as `lib`.
const DEPTH_BESIDE_PROFILE: usize = 2;

/// Where to look for source files that are no longer where they were compiled.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SourcePaths {
    /// Applied to each path first.
    pub maps: Vec<PathMap>,
    /// Folders that hold the files under some end of their paths, of which the longest wins. For
    /// Java, they may also hold a `src.zip` or `-sources.jar` files, or be such an archive.
    pub folders: Vec<PathBuf>,
    /// The folder of the profile, which is tried last in the same way.
    pub beside: Option<PathBuf>,
}

/// The lines of a source file. Cloning is cheap.
pub type SourceText = Arc<[String]>;

/// The line of `text` with this number, counted from 1.
pub fn line_text(text: &[String], line: u32) -> Option<&str> {
    text.get((line as usize).checked_sub(1)?).map(String::as_str)
}

/// Where a source file is on this machine.
#[derive(Clone, Debug)]
pub(crate) enum Location {
    File(PathBuf),
    /// The index of an archive in `Sources::archives`, and of the entry in it.
    Archived {
        archive: usize,
        entry: usize,
    },
}

#[derive(Debug)]
pub(crate) struct Sources {
    paths: SourcePaths,
    locations: FxHashMap<Name, Option<Location>>,
    texts: FxHashMap<Name, SourceText>,
    /// By commit of the compiler.
    rust_sources: FxHashMap<String, Option<RustSrc>>,
    /// Searched for when the first Java source is not in any folder.
    archives: Option<Vec<Archive>>,
    /// What the caller has yet to hear about.
    pub(crate) warnings: Vec<Warning>,
}

impl Sources {
    pub(crate) fn new(paths: SourcePaths) -> Self {
        let (locations, texts, rust_sources, archives, warnings) = Default::default();
        Self { paths, locations, texts, rust_sources, archives, warnings }
    }

    /// Where the file that the profile calls `recorded` is.
    pub(crate) fn locate(&mut self, recorded: &Name) -> Option<Location> {
        if let Some(known) = self.locations.get(recorded) {
            return known.clone();
        }
        let path = PathMap::apply(&self.paths.maps, recorded).to_path().into_owned();
        let file = self.paths.folders.iter().find_map(|folder| find_end(folder, &path));
        let file = file
            .or_else(|| path.is_file().then(|| path.clone()))
            .or_else(|| self.in_rust_src(&path));
        let location = file
            .map(Location::File)
            .or_else(|| self.in_archives(&path))
            .or_else(|| find_end(self.paths.beside.as_ref()?, &path).map(Location::File));
        self.locations.insert(recorded.clone(), location.clone());
        location
    }

    /// The lines of the file `recorded`, which is at `location`.
    pub(crate) fn read(&mut self, recorded: &Name, location: &Location) -> io::Result<SourceText> {
        if let Some(text) = self.texts.get(recorded) {
            return Ok(Arc::clone(text));
        }
        let bytes = match location {
            Location::File(path) => read_file(path)?,
            Location::Archived { archive, entry } => {
                self.archive(*archive).read(*entry, MAX_SOURCE_SIZE + 1)?
            }
        };
        check_size(bytes.len() as u64)?;
        let mut decoded = Vec::new();
        inlinegrind_text::decode(&bytes[..]).read_to_end(&mut decoded)?;
        let text: SourceText =
            decoded.lines().map(|line| line.to_str_lossy().into_owned()).collect();
        self.texts.insert(recorded.clone(), Arc::clone(&text));
        self.warn_of_other_version(recorded, location);
        Ok(text)
    }

    /// The file at `location`, as a message names it.
    pub(crate) fn describe(&self, recorded: &Name, location: &Location) -> String {
        match location {
            Location::File(path) => path.display().to_string(),
            Location::Archived { archive, .. } => {
                format!("{recorded} in {}", self.archive(*archive).path.display())
            }
        }
    }

    fn archive(&self, index: usize) -> &Archive {
        &self.archives.as_deref().unwrap_or_default()[index]
    }

    /// Says so if the text comes from an installed toolchain that may not be the program's.
    fn warn_of_other_version(&mut self, recorded: &Name, location: &Location) {
        let text = match location {
            Location::Archived { archive, .. } if self.archive(*archive).is_installed_jdk => {
                format!(
                    "{} is of the installed JDK, so its lines have moved if the program ran on another",
                    self.archive(*archive).path.display()
                )
            }
            Location::Archived { .. } => return,
            Location::File(path) => {
                let recorded = recorded.to_path();
                let sources =
                    rust_src::split(&recorded).and_then(|(it, _)| self.rust_sources.get(it));
                let Some(Some(RustSrc { root, is_exact: false })) = sources else { return };
                if !path.starts_with(root) {
                    return;
                }
                let root = root.display();
                format!(
                    "{root} is not of the Rust that built the program, so its lines may have moved"
                )
            }
        };
        self.warnings.push(Warning::new(WarningKind::StaleSource, text));
    }

    fn in_rust_src(&mut self, path: &Path) -> Option<PathBuf> {
        let (commit, rest) = rust_src::split(path)?;
        let known = self.rust_sources.entry(commit.to_owned());
        let sources = known.or_insert_with(|| rust_src::find(commit)).as_ref()?;
        Some(sources.root.join(rest)).filter(|found| found.is_file())
    }

    fn in_archives(&mut self, path: &Path) -> Option<Location> {
        if !archives::is_jvm_source(path) {
            return None;
        }
        let archives = self.archives.get_or_insert_with(|| find_archives(&self.paths));
        for (index, archive) in archives.iter_mut().enumerate() {
            match archive.find(&path.to_string_lossy()) {
                Ok(Some(entry)) => return Some(Location::Archived { archive: index, entry }),
                Ok(None) => {}
                Err(error) => self.warnings.push(Warning::about(&archive.path, error)),
            }
        }
        None
    }
}

fn find_archives(paths: &SourcePaths) -> Vec<Archive> {
    let mut found = Vec::new();
    for folder in &paths.folders {
        if folder.is_file() {
            found.push(Archive::new(folder.clone()));
        } else {
            found.extend(Archive::all_in(folder, archives::REPOSITORY_DEPTH));
        }
    }
    if let Some(beside) = &paths.beside {
        // The folder of a profile that is named without one is the empty path.
        found.extend(Archive::all_in(&Path::new(".").join(beside), DEPTH_BESIDE_PROFILE));
    }
    found.extend(Archive::of_installed_jdk());
    found
}

/// The regular file in `folder` that has the longest end of `path`.
fn find_end(folder: &Path, path: &Path) -> Option<PathBuf> {
    let mut components = path.strip_prefix("/").unwrap_or(path).components();
    while components.clone().next().is_some() {
        let candidate = folder.join(components.as_path());
        if candidate.is_file() {
            return Some(candidate);
        }
        components.next();
    }
    None
}

fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let file = inlinegrind_text::files::open(path)?;
    let size = file.metadata()?.len();
    check_size(size)?;
    // Files under /proc call themselves regular and empty, and some never end.
    let mut bytes = Vec::new();
    file.take(size).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn check_size(size: u64) -> io::Result<()> {
    if size > MAX_SOURCE_SIZE {
        return Err(io::Error::other(format!("it is larger than {MAX_SOURCE_SIZE} bytes")));
    }
    Ok(())
}
