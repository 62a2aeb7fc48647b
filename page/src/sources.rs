//! Chooses and reads the source files that go into the page.

use std::collections::BTreeSet;
use std::path::Path;

use callgrind_fmt::{FileId, ObjectId, RoutineId};
use indexmap::IndexMap;
use stacks::Inlining;
use views::{Files, is_own_code};

use crate::catalog::Build;
use crate::data::{Data, Omission, Source};

/// The extensions of source code, in lower case.
const EXTENSIONS: &str = "\
    adb ads asm c c++ cc cjs clj cljc cob cp cpp cppm cs cts cu cuh cxx d dart def erl ex exs f f03 \
    f08 f77 f90 f95 for go groovy h h++ hh hpp hs hxx icc inc inl ipp ixx java jl js jsx kt kts l ll \
    lua m mjs ml mli mm mts nim pas php pl pm pxd py pyx r rb rs s scala swift tcc tpp ts tsx txx v \
    y yy zig";

/// Which source files a page may hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Embedding {
    /// None.
    Nothing,
    /// Those whose real path, after symbolic links, is that of a source language. A profile can name
    /// any file on the machine, and a page is made to be passed on.
    #[default]
    SourceLanguages,
    /// Whatever the profile names.
    AnyFile,
}

/// What became of the source files of the listed functions.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SourceReport {
    /// Where each file that is in the page was found.
    pub embedded: Vec<String>,
    /// The files that are at hand, but not of a source language.
    pub refused: Vec<String>,
    /// The files that were not found.
    pub missing: Vec<String>,
}

/// Adds to `data` the files with lines of the routines for which `is_listed` holds.
pub(crate) fn gather(
    build: &Build<'_>,
    is_listed: &[bool],
    embedding: Embedding,
    libraries: &Inlining,
    files: &mut Files<'_>,
    data: &mut Data,
) -> SourceReport {
    let mut report = SourceReport::default();
    if embedding == Embedding::Nothing {
        return report;
    }
    let symbols = build.profile().symbols();
    let mut uses = uses(build, is_listed);
    // The user's own come first, since a message has room for only a few.
    uses.sort_by_cached_key(|&file, objects| {
        let is_own =
            |&object: &ObjectId| is_own_code(&symbols[file], &symbols[object].path, libraries);
        (!objects.iter().any(is_own), &symbols[file])
    });
    for file in uses.into_keys() {
        let (path, file) = (&symbols[file], build.file(file));
        let mut is_refused = false;
        let is_allowed = |real: &Path| {
            is_refused = embedding != Embedding::AnyFile && !is_source_code(real);
            !is_refused
        };
        match files.text_if_allowed(path, is_allowed) {
            Some((found_at, lines)) => {
                report.embedded.push(found_at.clone());
                data.sources.push(Source { file, found_at, text: lines.join("\n") });
            }
            None if is_refused => {
                report.refused.push(path.to_string());
                data.omitted_sources.push((file, Omission::NotSourceCode));
            }
            None => {
                report.missing.push(path.to_string());
                data.omitted_sources.push((file, Omission::NotFound));
            }
        }
    }
    report
}

/// The files with lines of the listed routines, each with the objects that hold its code.
fn uses(build: &Build<'_>, is_listed: &[bool]) -> IndexMap<FileId, BTreeSet<ObjectId>> {
    let profile = build.profile();
    let symbols = profile.symbols();
    let mut uses = IndexMap::<FileId, BTreeSet<ObjectId>>::new();
    let mut note = |routine: RoutineId, file: FileId, line: u32| {
        if line > 0 && !symbols[file].is_unknown() {
            uses.entry(file).or_default().insert(symbols[routine].object);
        }
    };
    for (node, function) in symbols.functions().filter(|(_, it)| is_listed[it.routine.index()]) {
        for part in profile.parts() {
            let costs = part.costs_of(node).map(|(site, _)| site);
            let calls = part.calls_of(node).map(|(call, _)| &call.site);
            costs.chain(calls).for_each(|at| note(function.routine, at.file, at.position.line));
        }
    }
    uses
}

fn is_source_code(path: &Path) -> bool {
    let Some(extension) = path.extension() else {
        // The headers of the C++ library, such as `vector`, have no extension.
        return path.ancestors().any(|folder| folder.ends_with("include/c++"));
    };
    EXTENSIONS.split(' ').any(|known| extension.eq_ignore_ascii_case(known))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_source_languages_are_source_code() {
        let code = ["src/main.rs", "start.S", "/usr/include/c++/12/vector", "Orders.java"];
        let other =
            ["/etc/passwd", ".env", "id_rsa", "keys.pem", "config.json", "main.c.bak", "a."];
        assert_eq!(code.map(|path| is_source_code(Path::new(path))), [true; 4]);
        assert_eq!(other.map(|path| is_source_code(Path::new(path))), [false; 7]);
    }
}
