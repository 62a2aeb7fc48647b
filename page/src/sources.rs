//! Chooses and reads the source files that go into the page.

use std::collections::BTreeSet;
use std::path::Path;

use callgrind_fmt::{FunctionId, Name, Profile, Side, Site};
use compare::{BySide, Comparison};
use indexmap::IndexMap;
use views::{Files, SourceText, is_own_code};

use crate::Options;
use crate::catalog::Catalog;
use crate::data::{Data, Index, Omission, Source};
use crate::input::Input;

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

/// The source files of the page's profile, and of its baseline if it has one.
pub(crate) struct Readers<'a, 'p> {
    pub(crate) new: &'a mut Files<'p>,
    pub(crate) old: Option<(Files<'a>, &'a Comparison<'a>)>,
}

impl Readers<'_, '_> {
    /// The text of a file of either build. It is empty if the file is not at hand.
    pub(crate) fn text(&mut self, side: Side, path: &Name) -> SourceText {
        match (side, &mut self.old) {
            (Side::Old, Some((old, _))) => old.text_if_present(path),
            _ => self.new.text_if_present(path),
        }
    }

    /// Where a file was found and its text, or why the page cannot hold it.
    fn embed(
        &mut self,
        side: Side,
        path: &Name,
        embedding: Embedding,
    ) -> Result<(String, SourceText), Omission> {
        if let (Side::Old, &Some((_, comparison))) = (side, &self.old) {
            let mut source = |side, path: &Name| self.text(side, path);
            if comparison.old_text(BySide::from_fn(|_| path), &mut source).is_empty() {
                return Err(Omission::NotFound);
            }
        }
        let mut omission = Omission::NotFound;
        let is_allowed = |real: &Path| {
            omission = Omission::NotSourceCode;
            embedding == Embedding::AnyFile || is_source_code(real)
        };
        let found = match (side, &mut self.old) {
            (Side::Old, Some((old, _))) => old.text_if_allowed(path, is_allowed),
            _ => self.new.text_if_allowed(path, is_allowed),
        };
        found.ok_or(match omission {
            Omission::NotFound if self.new.doubt_about(path).is_some() => Omission::OtherVersion,
            omission => omission,
        })
    }
}

/// Adds to `data` the files with lines of the listed routines.
pub(crate) fn gather(
    inputs: &[Input<'_>],
    options: &Options<'_>,
    catalog: &Catalog,
    readers: &mut Readers<'_, '_>,
    data: &mut Data,
) -> SourceReport {
    let mut report = SourceReport::default();
    if options.sources == Embedding::Nothing {
        return report;
    }
    let mut uses = uses(inputs);
    // The user's own come first, since a message has room for only a few.
    uses.sort_by_cached_key(|&file, objects| {
        let path = catalog.path(file);
        (!objects.iter().any(|object| is_own_code(path, object, &options.libraries)), path)
    });
    for file in uses.into_keys() {
        let (side, path) = (catalog.side(file), catalog.path(file));
        match readers.embed(side, path, options.sources) {
            Ok((found_at, lines)) => {
                report.embedded.push(found_at.clone());
                data.sources.push(Source { file, found_at, text: lines.join("\n") });
            }
            Err(omission) => {
                match (omission, side) {
                    (Omission::NotSourceCode, _) => report.refused.push(path.to_string()),
                    (Omission::NotFound, Side::New) => report.missing.push(path.to_string()),
                    // Another version has its warning, and the baseline's are seldom at hand.
                    _ => {}
                }
                data.omitted_sources.push((file, omission));
            }
        }
        let doubt = readers.new.doubt_about(path).filter(|_| side == Side::New);
        data.doubtful_sources.extend(doubt.map(|doubt| (file, doubt.to_owned())));
    }
    report
}

/// The page's files with lines of the listed routines, each with the objects that hold its code.
fn uses<'a>(inputs: &[Input<'a>]) -> IndexMap<Index, BTreeSet<&'a Name>> {
    let mut uses = IndexMap::<Index, BTreeSet<&Name>>::new();
    for Input { build, is_listed, .. } in inputs {
        let profile = build.profile();
        let symbols = profile.symbols();
        for (node, function) in symbols.functions().filter(|(_, it)| is_listed[it.routine.index()])
        {
            let object = &symbols[symbols[function.routine].object].path;
            for site in sites_of(profile, node) {
                if site.position.line > 0 && !symbols[site.file].is_unknown() {
                    let place = build.place(function.routine, site.file, site.position.line);
                    uses.entry(place.file).or_default().insert(object);
                }
            }
        }
    }
    uses
}

/// The places at which a node of the graph has cost or makes a call.
pub(crate) fn sites_of(profile: &Profile, node: FunctionId) -> impl Iterator<Item = &Site> {
    profile.parts().iter().flat_map(move |part| {
        let costs = part.costs_of(node).map(|(site, _)| site);
        costs.chain(part.calls_of(node).map(|(call, _)| &call.site))
    })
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
