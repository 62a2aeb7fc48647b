//! Finds and reads the source files that a profile names.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::ByteSlice;
use callgrind_fmt::{Name, PathMap};
use rustc_hash::FxHashMap;
use symbols::Warning;
use symbols::identity::{MAX_SOURCE_SIZE, check_source_size, read_source};

use crate::archives::{self, Archive};
use crate::rust_src::{self, RustSrc};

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
    /// Whether to show the first file that is found, even if it is not the one that was profiled.
    pub shows_stale: bool,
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
    pub(crate) paths: SourcePaths,
    /// By commit of the compiler.
    rust_sources: FxHashMap<String, Option<RustSrc>>,
    /// Searched for when the first Java source is not in any folder.
    archives: Option<Vec<Archive>>,
    /// What the caller has yet to hear about.
    pub(crate) warnings: Vec<Warning>,
}

/// A file that may be the source that a profile names.
#[derive(Clone, Debug)]
pub(crate) struct Candidate {
    pub(crate) location: Location,
    pub(crate) lead: Lead,
}

/// What led to a [`Candidate`], and so how far its name can be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lead {
    /// It has the recorded path, as the user's maps give it.
    WholePath,
    /// Its path ends as the recorded one does.
    EndOfPath,
    /// It is in the sources of the toolchain that built the program.
    Toolchain,
    /// It is in the sources of an installed Rust that did not build the program.
    OtherRust,
    /// It is in the sources of the installed JDK, on which the program may not have run.
    InstalledJdk,
}

impl Sources {
    pub(crate) fn new(paths: SourcePaths) -> Self {
        let (rust_sources, archives, warnings) = Default::default();
        Self { paths, rust_sources, archives, warnings }
    }

    /// The files that may be the one that the profile calls `recorded`, the likeliest first.
    pub(crate) fn candidates(&mut self, recorded: &Name) -> Vec<Candidate> {
        let path = PathMap::apply(&self.paths.maps, recorded).to_path().into_owned();
        let file = |lead| move |path| Candidate { location: Location::File(path), lead };
        let named = self.paths.folders.iter().flat_map(|folder| find_ends(folder, &path));
        let mut found = Vec::from_iter(named.map(file(Lead::EndOfPath)));
        found.extend(path.is_file().then(|| path.clone()).map(file(Lead::WholePath)));
        found.extend(self.in_rust_src(&path));
        found.extend(self.in_package_roots(&path).into_iter().map(file(Lead::EndOfPath)));
        // The search for archives is slow.
        if found.is_empty() {
            found.extend(self.in_archives(&path));
        }
        let beside = self.paths.beside.iter().flat_map(|folder| find_ends(folder, &path));
        found.extend(beside.map(file(Lead::EndOfPath)));
        found
    }

    /// The bytes of the file at `location`.
    pub(crate) fn read(&self, location: &Location) -> io::Result<Vec<u8>> {
        match location {
            Location::File(path) => read_source(path),
            Location::Archived { archive, entry } => {
                let bytes = self.archive(*archive).read(*entry, MAX_SOURCE_SIZE + 1)?;
                check_source_size(bytes.len() as u64)?;
                Ok(bytes)
            }
        }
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

    /// The JVM names a source by its package, which a project keeps below one of a few folders.
    fn in_package_roots(&self, path: &Path) -> Vec<PathBuf> {
        if !crate::archives::is_jvm_source(path) {
            return Vec::new();
        }
        let projects = self.paths.folders.iter().chain(&self.paths.beside).map(PathBuf::as_path);
        let roots = projects
            .chain([Path::new("")])
            .flat_map(|project| symbols::PACKAGE_ROOTS.map(|root| project.join(root)));
        roots.map(|root| root.join(path)).filter(|source| source.is_file()).collect()
    }

    fn in_rust_src(&mut self, path: &Path) -> Option<Candidate> {
        let (commit, rest) = rust_src::split(path)?;
        let known = self.rust_sources.entry(commit.to_owned());
        let sources = known.or_insert_with(|| rust_src::find(commit)).as_ref()?;
        let found = Some(sources.root.join(rest)).filter(|found| found.is_file())?;
        let lead = if sources.is_exact { Lead::Toolchain } else { Lead::OtherRust };
        Some(Candidate { location: Location::File(found), lead })
    }

    fn in_archives(&mut self, path: &Path) -> Option<Candidate> {
        if !archives::is_jvm_source(path) {
            return None;
        }
        let archives = self.archives.get_or_insert_with(|| find_archives(&self.paths));
        for (index, archive) in archives.iter_mut().enumerate() {
            match archive.find(&path.to_string_lossy()) {
                Ok(Some(entry)) => {
                    let location = Location::Archived { archive: index, entry };
                    let lead =
                        if archive.is_installed_jdk { Lead::InstalledJdk } else { Lead::WholePath };
                    return Some(Candidate { location, lead });
                }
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

/// The regular files in `folder` that have some end of `path`, the longest first.
fn find_ends(folder: &Path, path: &Path) -> Vec<PathBuf> {
    let mut components = path.strip_prefix("/").unwrap_or(path).components();
    let mut found = Vec::new();
    while components.clone().next().is_some() {
        found.extend(Some(folder.join(components.as_path())).filter(|file| file.is_file()));
        components.next();
    }
    found
}

/// Splits the bytes of a source file into lines.
pub(crate) fn lines_of(bytes: &[u8]) -> io::Result<SourceText> {
    let mut decoded = Vec::new();
    inlinegrind_text::decode(bytes).read_to_end(&mut decoded)?;
    Ok(decoded.lines().map(|line| line.to_str_lossy().into_owned()).collect())
}
