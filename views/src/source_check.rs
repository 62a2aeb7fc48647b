//! Decides whether a file on this machine has the text that a profile's lines count in.
//!
//! A checksum settles it. Without one, the file has to agree with all that the profile says of it.

use std::path::Path;

use callgrind_fmt::{FileId, Name, Profile, Routine, SourceVersion};
use inlinegrind_text::names::{components, words};
use rustc_hash::FxHashMap;
use symbols::Finder;
use symbols::identity::{Origins, has_checksum};

use crate::sources::{Candidate, Lead, Location, line_text};

/// Why a file is not the source that was profiled.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(crate) enum Mismatch {
    #[error("it is not the text that was compiled")]
    Checksum,
    #[error("it was changed after the program was built")]
    Edited,
    #[error("the profile adds up runs of different versions of it")]
    SeveralVersions,
    #[error("it is shorter than the source that was profiled")]
    TooShort,
    #[error("it is another source of the profile, whose path only ends alike")]
    OtherSource,
    #[error("the profile's functions are not where it has them")]
    OtherFunctions,
    #[error("it is not of the Rust that built the program")]
    OtherRust,
}

/// What a profile says about its source files.
#[derive(Debug)]
pub(crate) struct SourceCheck<'a> {
    profile: &'a Profile,
    origins: Origins<'a>,
    files: FxHashMap<&'a [u8], FileId>,
    /// By file, the functions that are declared in it.
    declared: FxHashMap<FileId, FxHashMap<&'a Name, &'a Routine>>,
}

impl<'a> SourceCheck<'a> {
    pub(crate) fn new(profile: &'a Profile) -> Self {
        let symbols = profile.symbols();
        let files = symbols.files().map(|(file, path)| (path.as_bytes(), file)).collect();
        let mut declared = FxHashMap::<_, FxHashMap<_, _>>::default();
        for (_, routine) in symbols.routines() {
            declared.entry(routine.file).or_default().insert(&routine.name, routine);
        }
        Self { profile, origins: Origins::new(profile), files, declared }
    }

    /// Checks `candidate`, which has these `bytes` and `lines`, against the source `recorded`.
    pub(crate) fn check(
        &self,
        recorded: &Name,
        candidate: &Candidate,
        (bytes, lines): (&[u8], &[String]),
        finder: &Finder,
    ) -> Result<(), Mismatch> {
        let Some(&file) = self.files.get(recorded.as_bytes()) else { return Ok(()) };
        let real_path = match &candidate.location {
            Location::File(path) => path.canonicalize().ok(),
            Location::Archived { .. } => None,
        };
        let path = recorded.to_path();
        let is_in_place =
            path.is_absolute() && real_path.is_some() && path.canonicalize().ok() == real_path;
        match self.origins.version(file, finder) {
            Some(SourceVersion::Md5(checksum)) if has_checksum(bytes, &checksum) => return Ok(()),
            Some(SourceVersion::Md5(_)) => return Err(Mismatch::Checksum),
            Some(SourceVersion::Several) => return Err(Mismatch::SeveralVersions),
            Some(SourceVersion::Edited) if is_in_place => return Err(Mismatch::Edited),
            _ => {}
        }

        if self.origins.last_line(file) as usize > lines.len() {
            return Err(Mismatch::TooShort);
        }
        if is_in_place {
            return Ok(());
        }
        let Votes { agree, disagree } = self.compare_declarations(file, lines);
        match candidate.lead {
            Lead::OtherRust if disagree > 0 || agree == 0 => Err(Mismatch::OtherRust),
            _ if disagree > agree => Err(Mismatch::OtherFunctions),
            Lead::EndOfPath if path.is_absolute() => {
                if real_path.is_some_and(|real| self.is_source(&real)) {
                    Err(Mismatch::OtherSource)
                } else if self.lacks_every_function(file, lines) {
                    Err(Mismatch::OtherFunctions)
                } else {
                    Ok(())
                }
            }
            _ => Ok(()),
        }
    }

    fn is_source(&self, path: &Path) -> bool {
        self.files.contains_key(Name::from(path).as_bytes())
    }

    /// Counts the functions of `file` by whether the line that declares them has their name.
    fn compare_declarations(&self, file: FileId, lines: &[String]) -> Votes {
        let mut votes = Votes::default();
        // The JVM gives the first line of a method's body, and not that of its name.
        if crate::archives::is_jvm_source(&self.profile.symbols()[file].to_path()) {
            return votes;
        }
        for (name, routine) in self.functions_of(file) {
            let Some(number) = routine.line.filter(|&line| line > 0) else { continue };
            let line = line_text(lines, number).unwrap_or_default();
            if mentions(line, &name) {
                votes.agree += 1;
            } else if !may_hide_name(line) {
                votes.disagree += 1;
            }
        }
        votes
    }

    /// Whether `file` has functions, and `lines` do not mention even one of them.
    fn lacks_every_function(&self, file: FileId, lines: &[String]) -> bool {
        let mut functions = self.functions_of(file).peekable();
        functions.peek().is_some()
            && !functions.any(|(name, _)| lines.iter().any(|line| mentions(line, &name)))
    }

    /// The functions of `file` that have a name in the source, each with that name.
    fn functions_of(&self, file: FileId) -> impl Iterator<Item = (String, &'a Routine)> {
        let routines = self.declared.get(&file).into_iter().flat_map(|it| it.values());
        routines.filter_map(|&routine| Some((name_in_source(&routine.name.to_str())?, routine)))
    }
}

#[derive(Default)]
struct Votes {
    agree: usize,
    disagree: usize,
}

/// The identifier that the source has for `function`, unless it is an operator or a closure.
fn name_in_source(function: &str) -> Option<String> {
    let path = components(function);
    let last = path.last().filter(|last| !last.is_closure())?;
    // C libraries put underscores before the names that their sources have.
    let name = last.identifier.trim_start_matches(['~', '_']);
    let is_plain = words(name).next() == Some(name) && !name.starts_with(char::is_numeric);
    is_plain.then(|| name.to_owned())
}

fn mentions(line: &str, name: &str) -> bool {
    line.contains(name) && words(line).any(|word| word.trim_start_matches('_') == name)
}

/// Whether `line` may declare a function without naming it, as a macro or a decorator does.
fn may_hide_name(line: &str) -> bool {
    let is_macro = |word: &str| word.len() > 2 && !word.contains(char::is_lowercase);
    let calls_macro = line.split_once('(').and_then(|(start, _)| words(start).last());
    calls_macro.is_some_and(is_macro)
        || line.trim_start().starts_with('@')
        || ["#[", "$", "!(", "! {"].iter().any(|mark| line.contains(mark))
}
