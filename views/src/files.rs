//! Finds the sources and binaries that a profile names, and says what is wrong with them.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use bstr::ByteSlice;
use callgrind_fmt::{Name, ObjectId, PathMap, Profile};

use super::FileLines;
use super::layout::{Layout, Marks};
use super::rust_src::{self, RustSrc};
use symbols::{Finder, NotFound, Symbolizer, Warning, WarningKind};

/// The largest source file that is shown, in bytes.
const MAX_SOURCE_SIZE: u64 = 256 << 20;
/// A checkout or an unpacked archive gives a source and its binary times that are this close.
const SAME_TIME: Duration = Duration::from_millis(50);

/// Where to look for source files that are no longer where they were compiled.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SourcePaths {
    /// Applied to each path first.
    pub maps: Vec<PathMap>,
    /// Folders that hold the files under some end of their paths. The longest end wins.
    pub folders: Vec<PathBuf>,
    /// The folder of the profile, which is tried last in the same way.
    pub beside: Option<PathBuf>,
}

/// The files of one profile on this machine.
#[derive(Debug)]
pub struct Files<'a> {
    profile: &'a Profile,
    finder: Finder,
    paths: SourcePaths,
    rust_sources: HashMap<String, Option<RustSrc>>,
    warnings: Vec<Warning>,
}

impl<'a> Files<'a> {
    /// Nothing is read until a view needs it.
    pub fn new(profile: &'a Profile, finder: Finder, paths: SourcePaths) -> Self {
        Self { profile, finder, paths, rust_sources: HashMap::new(), warnings: Vec::new() }
    }

    /// What was missing or out of date, each thing once.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// The text of a listing's file, by line. It is empty if the file cannot be read.
    pub fn source(&mut self, listing: &FileLines<'_>) -> Vec<String> {
        if listing.path.is_unknown() {
            self.warn(WarningKind::NoDebugInfo, "some cost has no source file".into());
            return Vec::new();
        }
        let Some(path) = self.locate(listing.path) else {
            let (kind, remedy) = match rust_src::split(&listing.path.to_path()) {
                Some(_) => {
                    (WarningKind::Other, "; install it with `rustup component add rust-src`")
                }
                None => (WarningKind::SourceNotFound, ""),
            };
            self.warn(kind, format!("{}: the source was not found{remedy}", listing.path));
            return Vec::new();
        };
        let lines = match read_lines(&path) {
            Ok(lines) => lines,
            Err(error) => {
                self.warn(
                    WarningKind::UnreadableFile,
                    format!("{}: the source cannot be read: {error}", path.display()),
                );
                return Vec::new();
            }
        };
        if listing.lines.keys().any(|&line| line as usize > lines.len()) {
            self.warn(
                WarningKind::StaleSource,
                format!("{}: it is shorter than the source that was profiled", path.display()),
            );
        }
        self.check_binaries(listing, &path);
        lines
    }

    /// The text of a file by line, if it is at hand. This gives no warnings.
    pub fn source_if_present(&mut self, path: &Name) -> Vec<String> {
        self.locate(path).and_then(|path| read_lines(&path).ok()).unwrap_or_default()
    }

    /// The code around `marks`, if the right binary is at hand. `loss` is what its lack costs the user.
    pub(super) fn layout(&mut self, object: ObjectId, marks: &Marks, loss: &str) -> Option<Layout> {
        let path = &self.profile.symbols()[object].path;
        let why = match self.try_layout(object, marks)? {
            Ok(layout) => return Some(layout),
            Err(why) => why,
        };
        self.warn(WarningKind::BinaryNotFound, format!("{path}: no {loss}: {why}"));
        None
    }

    pub(super) fn warn(&mut self, kind: WarningKind, text: String) {
        if self.warnings.iter().all(|warning| warning.to_string() != text) {
            self.warnings.push(Warning::new(kind, text));
        }
    }

    fn try_layout(&self, object: ObjectId, marks: &Marks) -> Option<Result<Layout, NotFound>> {
        let object = &self.profile.symbols()[object];
        Some(Symbolizer::for_object(&self.finder, object)?.and_then(|symbolizer| {
            let layout = Layout::read(symbolizer, marks);
            if object.build_id.is_empty() && !layout.fits(marks) {
                return Err(NotFound::Rebuilt(layout.symbolizer.binary().path().to_owned()));
            }
            Ok(layout)
        }))
    }

    /// Warns if the source, or a binary that was built from it, has changed since it was profiled.
    fn check_binaries(&mut self, listing: &FileLines<'_>, source: &Path) {
        let symbols = self.profile.symbols();
        let mut objects = BTreeMap::<ObjectId, Marks>::new();
        for &function in &listing.functions {
            let object = symbols.routine_of(function).object;
            let marks = objects.entry(object).or_default();
            if symbols[object].build_id.is_empty() {
                marks.add_function(self.profile, function);
            }
        }
        let modified = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok();
        for (object, marks) in objects {
            match self.try_layout(object, &marks) {
                Some(Err(why @ NotFound::Rebuilt(_))) => {
                    self.warn(
                        WarningKind::StaleSource,
                        format!("{why}, so the sources may have changed too"),
                    );
                }
                Some(Ok(layout)) => {
                    let binary = layout.symbolizer.binary().path();
                    let times = modified(source).zip(modified(binary));
                    if times.is_some_and(|(source, binary)| {
                        source.duration_since(binary).is_ok_and(|lead| lead > SAME_TIME)
                    }) {
                        let (source, binary) = (source.display(), binary.display());
                        self.warn(
                            WarningKind::StaleSource,
                            format!("{source} is newer than {binary}, so its lines may have moved"),
                        );
                    }
                }
                _ => {}
            }
        }
    }

    fn locate(&mut self, recorded: &Name) -> Option<PathBuf> {
        let path = PathMap::apply(&self.paths.maps, recorded).to_path().into_owned();
        let in_folders = self.paths.folders.iter().find_map(|folder| find_end(folder, &path));
        in_folders
            .or_else(|| path.is_file().then(|| path.clone()))
            .or_else(|| self.in_rust_src(&path))
            .or_else(|| find_end(self.paths.beside.as_ref()?, &path))
    }

    fn in_rust_src(&mut self, path: &Path) -> Option<PathBuf> {
        let (commit, rest) = rust_src::split(path)?;
        let known = self.rust_sources.entry(commit.to_owned());
        let sources = known.or_insert_with(|| rust_src::find(commit)).clone()?;
        let found = Some(sources.root.join(rest)).filter(|found| found.is_file())?;
        if !sources.is_exact {
            let root = sources.root.display();
            self.warn(
                WarningKind::StaleSource,
                format!(
                    "{root} is not of the Rust that built the program, so its lines may have moved"
                ),
            );
        }
        Some(found)
    }
}

/// The regular file in `folder` that has the longest end of `path`.
fn find_end(folder: &Path, path: &Path) -> Option<PathBuf> {
    let mut components = path.strip_prefix("/").unwrap_or(path).components();
    loop {
        let candidate = folder.join(components.as_path());
        if candidate.is_file() {
            return Some(candidate);
        }
        components.next()?;
    }
}

fn read_lines(path: &Path) -> io::Result<Vec<String>> {
    let file = File::open(path)?;
    let size = file.metadata()?.len();
    if size > MAX_SOURCE_SIZE {
        return Err(io::Error::other(format!("it is larger than {MAX_SOURCE_SIZE} bytes")));
    }
    // Files under /proc call themselves regular and empty, and some never end.
    let mut bytes = Vec::new();
    file.take(size).read_to_end(&mut bytes)?;
    let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    Ok(text.lines().map(|line| line.to_str_lossy().into_owned()).collect())
}
