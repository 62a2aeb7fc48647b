//! The sources and binaries that a profile names, and what is wrong with them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use callgrind_fmt::{Name, ObjectId, Profile};
use rustc_hash::FxHashSet;
use symbols::{Finder, NotFound, Symbolizer, Warning, WarningKind};

use crate::layout::{Layout, Marks};
use crate::sources::{Location, SourcePaths, SourceText, Sources};
use crate::{FileLines, rust_src};

/// A checkout or an unpacked archive gives a source and its binary times that are this close.
const SAME_TIME: Duration = Duration::from_millis(50);

/// The files of one profile on this machine.
#[derive(Debug)]
pub struct Files<'a> {
    profile: &'a Profile,
    finder: Finder,
    sources: Sources,
    /// Each source that has been compared with a binary.
    compared: FxHashSet<(PathBuf, ObjectId)>,
    warnings: Vec<Warning>,
    warning_texts: FxHashSet<String>,
}

impl<'a> Files<'a> {
    /// Nothing is read until a view needs it.
    pub fn new(profile: &'a Profile, finder: Finder, paths: SourcePaths) -> Self {
        let (compared, warnings, warning_texts) = Default::default();
        Self { profile, finder, sources: Sources::new(paths), compared, warnings, warning_texts }
    }

    /// What was missing or out of date, each thing once.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// A copy of [`Files::listing_text`].
    pub fn source(&mut self, listing: &FileLines<'_>) -> Vec<String> {
        self.listing_text(listing).to_vec()
    }

    /// A copy of [`Files::text_if_present`].
    pub fn source_if_present(&mut self, path: &Name) -> Vec<String> {
        self.text_if_present(path).to_vec()
    }

    /// The text of a listing's file, with a warning if it may not be the one that was compiled.
    /// It is empty, with a warning, if the file cannot be read.
    pub fn listing_text(&mut self, listing: &FileLines<'_>) -> SourceText {
        let Some(location) = self.locate(listing.path) else {
            self.warn_of_missing(listing.path);
            return SourceText::default();
        };
        let last_line = listing.lines.last_key_value().map_or(0, |(&line, _)| line);
        let Some(text) = self.read_checked(listing.path, &location, last_line) else {
            return SourceText::default();
        };
        if let Location::File(path) = location {
            self.compare_with_binaries(&path, self.marks_by_object(listing));
        }
        text
    }

    /// Where a source file was found and its text, if `is_allowed` accepts its real path, or for a
    /// file in an archive the path that the profile gives.
    ///
    /// It warns if the file is shorter than `last_line`, or newer than the binary of one of
    /// `objects`. A file that is missing gets no warning.
    pub fn text_if_allowed(
        &mut self,
        path: &Name,
        last_line: u32,
        objects: &[ObjectId],
        is_allowed: impl FnOnce(&Path) -> bool,
    ) -> Option<(String, SourceText)> {
        let location = self.locate(path)?;
        let real_path = match &location {
            Location::File(found) => found.canonicalize().ok()?,
            Location::Archived { .. } => path.to_path().into_owned(),
        };
        if !is_allowed(&real_path) {
            return None;
        }
        let text = self.read_checked(path, &location, last_line)?;
        if let Location::File(found) = &location {
            let without_marks = objects.iter().map(|&object| (object, Marks::default()));
            self.compare_with_binaries(found, without_marks.collect());
        }
        Some((self.sources.describe(path, &location), text))
    }

    /// Reads a source, and warns if that fails or if it does not reach `last_line`.
    fn read_checked(
        &mut self,
        path: &Name,
        location: &Location,
        last_line: u32,
    ) -> Option<SourceText> {
        let file = self.sources.describe(path, location);
        match self.read(path, location) {
            Ok(text) => {
                if last_line as usize > text.len() {
                    let text = format!("{file}: it is shorter than the source that was profiled");
                    self.warn(WarningKind::StaleSource, text);
                }
                Some(text)
            }
            Err(error) => {
                let text = format!("{file}: the source cannot be read: {error}");
                self.warn(WarningKind::UnreadableFile, text);
                None
            }
        }
    }

    /// The text of a file. It is empty, without a warning, if the file is not at hand.
    pub fn text_if_present(&mut self, path: &Name) -> SourceText {
        self.locate(path).and_then(|location| self.read(path, &location).ok()).unwrap_or_default()
    }

    /// Where the source file `path` is on this machine.
    pub(crate) fn locate(&mut self, path: &Name) -> Option<Location> {
        let location = if path.is_unknown() { None } else { self.sources.locate(path) };
        self.take_source_warnings();
        location
    }

    fn read(&mut self, path: &Name, location: &Location) -> std::io::Result<SourceText> {
        let text = self.sources.read(path, location);
        self.take_source_warnings();
        text
    }

    fn take_source_warnings(&mut self) {
        for warning in std::mem::take(&mut self.sources.warnings) {
            self.warn(warning.kind(), warning.to_string());
        }
    }

    fn warn_of_missing(&mut self, path: &Name) {
        let not_found = format!("{path}: the source was not found");
        if path.is_unknown() {
            self.warn(WarningKind::NoDebugInfo, "some cost has no source file".into());
        } else if rust_src::split(&path.to_path()).is_some() {
            let text = format!("{not_found}; install it with `rustup component add rust-src`");
            self.warn(WarningKind::Other, text);
        } else {
            self.warn(WarningKind::SourceNotFound, not_found);
        }
    }

    /// The code around `marks`, if the right binary is at hand. `feature` names what is omitted,
    /// such as "disassembly", in the warning about a missing binary.
    pub(crate) fn layout(
        &mut self,
        object: ObjectId,
        marks: &Marks,
        feature: &str,
    ) -> Option<Layout> {
        let path = &self.profile.symbols()[object].path;
        match self.try_layout(object, marks)? {
            Ok(layout) => Some(layout),
            Err(why) => {
                self.warn(WarningKind::BinaryNotFound, format!("{path}: no {feature}: {why}"));
                None
            }
        }
    }

    pub(crate) fn warn(&mut self, kind: WarningKind, text: String) {
        if self.warning_texts.insert(text.clone()) {
            self.warnings.push(Warning::new(kind, text));
        }
    }

    /// Returns `None` for an object such as `[kernel.kallsyms]`, which stands for no file.
    fn try_layout(&self, object: ObjectId, marks: &Marks) -> Option<Result<Layout, NotFound>> {
        let object = &self.profile.symbols()[object];
        Some(Symbolizer::for_object(&self.finder, object)?.and_then(|symbolizer| {
            let layout = Layout::read(symbolizer, marks);
            if object.build_id.is_empty() && !marks.is_empty() && !layout.fits(marks) {
                return Err(NotFound::Rebuilt(layout.symbolizer.binary().path().to_owned()));
            }
            Ok(layout)
        }))
    }

    /// The objects that hold a listing's code, each with what shows whether a binary is its build.
    fn marks_by_object(&self, listing: &FileLines<'_>) -> BTreeMap<ObjectId, Marks> {
        let symbols = self.profile.symbols();
        let mut objects = BTreeMap::<ObjectId, Marks>::new();
        for &function in &listing.functions {
            let object = symbols.routine_of(function).object;
            let marks = objects.entry(object).or_default();
            // Without a build id, only the addresses and lines show that it is the same build.
            if symbols[object].build_id.is_empty() {
                marks.add_function(self.profile, function);
            }
        }
        objects
    }

    /// Warns if the source, or a binary that was built from it, has changed since it was profiled.
    fn compare_with_binaries(&mut self, source: &Path, objects: BTreeMap<ObjectId, Marks>) {
        for (object, marks) in objects {
            if !self.compared.insert((source.to_owned(), object)) {
                continue;
            }
            let text = match self.try_layout(object, &marks) {
                Some(Err(why @ NotFound::Rebuilt(_))) => {
                    format!("{why}, so the sources may have changed too")
                }
                Some(Ok(layout)) if is_newer(source, layout.symbolizer.binary().path()) => {
                    let (source, binary) =
                        (source.display(), layout.symbolizer.binary().path().display());
                    format!("{source} is newer than {binary}, so its lines may have moved")
                }
                _ => continue,
            };
            self.warn(WarningKind::StaleSource, text);
        }
    }
}

fn is_newer(source: &Path, binary: &Path) -> bool {
    let modified = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok();
    let lead = modified(source).zip(modified(binary)).and_then(|(a, b)| a.duration_since(b).ok());
    lead.is_some_and(|lead| lead > SAME_TIME)
}
