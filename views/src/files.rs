//! The sources and binaries that a profile names, and what is wrong with them.

use std::cell::OnceCell;
use std::io;
use std::path::Path;

use callgrind_fmt::{Name, ObjectId, Profile};
use rustc_hash::{FxHashMap, FxHashSet};
use symbols::{Finder, NotFound, Symbolizer, Warning, WarningKind};

use crate::layout::{Layout, Marks};
use crate::source_check::{Mismatch, SourceCheck};
use crate::sources::{Candidate, Lead, Location, SourcePaths, SourceText, Sources, lines_of};
use crate::{FileLines, rust_src};

/// The files of one profile on this machine. It gives no text and no instruction that is known not
/// to be the one that was profiled.
#[derive(Debug)]
pub struct Files<'a> {
    profile: &'a Profile,
    finder: Finder,
    sources: Sources,
    check: OnceCell<SourceCheck<'a>>,
    searched: FxHashMap<Name, Search>,
    /// By source, why its text is left out, or may not be the one that was profiled.
    doubts: FxHashMap<Name, String>,
    warnings: Vec<Warning>,
    warning_texts: FxHashSet<String>,
}

/// What came of looking for one source.
#[derive(Clone, Debug)]
enum Search {
    Found(Location, SourceText),
    /// There is a file, but it cannot be read or is not the right one. A warning has said so.
    Unusable,
    Missing,
}

impl<'a> Files<'a> {
    /// Nothing is read until a view needs it.
    pub fn new(profile: &'a Profile, finder: Finder, paths: SourcePaths) -> Self {
        let (check, searched, doubts, warnings, warning_texts) = Default::default();
        let sources = Sources::new(paths);
        Self { profile, finder, sources, check, searched, doubts, warnings, warning_texts }
    }

    /// What was missing or out of date, each thing once.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// Why a source that was asked for is left out although a file was found, or why the text that
    /// was given may not be the one that was profiled.
    pub fn doubt_about(&self, path: &Name) -> Option<&str> {
        self.doubts.get(path).map(String::as_str)
    }

    /// A copy of [`Files::listing_text`].
    pub fn source(&mut self, listing: &FileLines<'_>) -> Vec<String> {
        self.listing_text(listing).to_vec()
    }

    /// The text of a listing's file. It is empty, with a warning, if that is not at hand.
    pub fn listing_text(&mut self, listing: &FileLines<'_>) -> SourceText {
        if let Search::Missing = self.search(listing.path) {
            self.warn_of_missing(listing.path);
        }
        self.text_if_present(listing.path)
    }

    /// Where a source file was found and its text, if `is_allowed` accepts its real path, or for a
    /// file in an archive the path that the profile gives. A file that is missing gets no warning.
    pub fn text_if_allowed(
        &mut self,
        path: &Name,
        is_allowed: impl FnOnce(&Path) -> bool,
    ) -> Option<(String, SourceText)> {
        let Search::Found(location, text) = self.search(path) else { return None };
        let real_path = match &location {
            Location::File(found) => found.canonicalize().ok()?,
            Location::Archived { .. } => path.to_path().into_owned(),
        };
        is_allowed(&real_path).then(|| (self.sources.describe(path, &location), text))
    }

    /// The text of a file. It is empty if that is not at hand, and without a warning if it is missing.
    pub fn text_if_present(&mut self, path: &Name) -> SourceText {
        match self.search(path) {
            Search::Found(_, text) => text,
            Search::Unusable | Search::Missing => SourceText::default(),
        }
    }

    /// Where some version of the source file `path` is on this machine.
    pub(crate) fn locate(&mut self, path: &Name) -> Option<Location> {
        Some(self.candidates(path).into_iter().next()?.location)
    }

    fn candidates(&mut self, path: &Name) -> Vec<Candidate> {
        let found = if path.is_unknown() { Vec::new() } else { self.sources.candidates(path) };
        self.take_source_warnings();
        found
    }

    fn search(&mut self, path: &Name) -> Search {
        if let Some(known) = self.searched.get(path) {
            return known.clone();
        }
        let outcome = self.first_that_fits(path);
        self.searched.insert(path.clone(), outcome.clone());
        outcome
    }

    /// Tries each file that may be the source `path`. If none will do, it says why of the first.
    fn first_that_fits(&mut self, path: &Name) -> Search {
        let mut first_problem = None;
        for candidate in self.candidates(path) {
            let file = self.sources.describe(path, &candidate.location);
            let (kind, cause) = match self.read_checked(path, &candidate) {
                Err(error) => {
                    (WarningKind::UnreadableFile, format!("the source cannot be read: {error}"))
                }
                Ok((_, Some(mismatch))) if !self.sources.paths.shows_stale => {
                    (WarningKind::StaleSource, format!("its text is left out, since {mismatch}"))
                }
                Ok((text, mismatch)) => {
                    if let Some(mismatch) = mismatch {
                        let doubt = format!("{file}: its lines may have moved, since {mismatch}");
                        self.doubts.insert(path.clone(), doubt);
                    }
                    if candidate.lead == Lead::InstalledJdk {
                        let doubt = "its lines have moved if the program ran on another";
                        let doubt = format!("{file} is of the installed JDK: {doubt}");
                        self.doubts.insert(path.clone(), doubt.clone());
                        self.warn(WarningKind::Other, doubt);
                    }
                    return Search::Found(candidate.location, text);
                }
            };
            first_problem = first_problem.or(Some((kind, format!("{file}: {cause}"))));
        }
        let Some((kind, problem)) = first_problem else { return Search::Missing };
        self.doubts.insert(path.clone(), problem.clone());
        self.warn(kind, problem);
        Search::Unusable
    }

    /// The text of `candidate`, and why that is not the source `path`, if it is not.
    fn read_checked(
        &self,
        path: &Name,
        candidate: &Candidate,
    ) -> io::Result<(SourceText, Option<Mismatch>)> {
        let bytes = self.sources.read(&candidate.location)?;
        let lines = lines_of(&bytes)?;
        let check = self.check.get_or_init(|| SourceCheck::new(self.profile));
        let mismatch = check.check(path, candidate, (&bytes, &lines), &self.finder).err();
        Ok((lines, mismatch))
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
}
