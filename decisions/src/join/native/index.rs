//! The remarks of ahead-of-time compilers, arranged for looking up.

use std::path::{Component, Path};

use callgrind_fmt::Name;
use rustc_hash::FxHashMap;

use crate::model::{CompilationId, Compiler, Decisions, Position, SiteId, SourcePoint, Text};
use crate::names::stem;
use crate::tree::Outcome;

/// A function in a profile.
pub(super) struct Function {
    pub(super) name: String,
    pub(super) stem: String,
}

impl Function {
    pub(super) fn new(name: &str) -> Self {
        Self { name: name.to_owned(), stem: stem(name) }
    }
}

type Lines = FxHashMap<u32, Vec<(SiteId, SourcePoint)>>;

/// Holds the sites that have a message.
pub(crate) struct Index<'a> {
    pub(super) decisions: &'a Decisions,
    /// By the name of the file, without its folder.
    files: FxHashMap<&'a [u8], Lines>,
    /// By the stem of the function.
    compilations: FxHashMap<String, Vec<CompilationId>>,
    /// The sites that are still calls, by the stem of the callee.
    refusals: FxHashMap<String, Vec<SiteId>>,
    stems: FxHashMap<Text, String>,
}

impl<'a> Index<'a> {
    pub(crate) fn new(decisions: &'a Decisions) -> Self {
        let (files, compilations, refusals, stems) = Default::default();
        let mut index = Self { decisions, files, compilations, refusals, stems };
        for (id, compilation) in decisions.compilations() {
            if !matches!(compilation.compiler, Compiler::Llvm | Compiler::Gcc) {
                continue;
            }
            if let Some(function) = compilation.function {
                let stem = index.learn_stem(function, compilation.compiler);
                index.compilations.entry(stem).or_default().push(id);
            }
            compilation.sites.iter().for_each(|&site| index.add_site(site));
        }
        index
    }

    fn add_site(&mut self, id: SiteId) {
        let site = self.decisions.site(id);
        let stem = self.learn_stem(site.callee, self.decisions.compiler(id));
        if site.messages.is_empty() {
            return;
        }
        if site.outcome == Outcome::Called {
            self.refusals.entry(stem).or_default().push(id);
        }
        if let Position::Source(point) = site.position {
            let name = self.decisions.text(point.file).rsplit('/').next().unwrap_or_default();
            let lines = self.files.entry(name.as_bytes()).or_default();
            lines.entry(point.line).or_default().push((id, point));
        }
    }

    fn learn_stem(&mut self, name: Text, compiler: Compiler) -> String {
        let entry = self.stems.entry(name);
        entry.or_insert_with(|| stem(self.decisions.name(name, compiler))).clone()
    }

    pub(super) fn stem(&self, name: Text) -> &str {
        &self.stems[&name]
    }

    /// Whether a name in a log is a profile's function. Of GCC's names, only the stem can be used.
    pub(super) fn is(&self, name: Text, compiler: Compiler, function: &Function) -> bool {
        // Valgrind's demangler spaces names otherwise, and keeps the return type.
        fn letters(name: &str) -> impl Iterator<Item = u8> {
            name.bytes().rev().filter(u8::is_ascii_alphanumeric)
        }
        let mut pairs = letters(self.decisions.name(name, compiler)).zip(letters(&function.name));
        self.stem(name) == function.stem
            && (compiler == Compiler::Gcc || pairs.all(|(a, b)| a == b))
    }

    pub(super) fn calls(&self, site: SiteId, function: &Function) -> bool {
        self.is(self.decisions.site(site).callee, self.decisions.compiler(site), function)
    }

    pub(super) fn compiles(&self, id: CompilationId, function: &Function) -> bool {
        let compilation = self.decisions.compilation(id);
        compilation.function.is_some_and(|name| self.is(name, compilation.compiler, function))
    }

    pub(super) fn compilations_of(&self, function: &Function) -> Vec<CompilationId> {
        let namesakes = self.compilations.get(&function.stem).into_iter().flatten().copied();
        namesakes.filter(|&id| self.compiles(id, function)).collect()
    }

    pub(super) fn refusals_of(&self, function: &Function) -> Vec<SiteId> {
        let namesakes = self.refusals.get(&function.stem).into_iter().flatten().copied();
        namesakes.filter(|&site| self.calls(site, function)).collect()
    }

    pub(super) fn has_file(&self, file: &Name) -> bool {
        self.files.contains_key(file.basename())
    }

    /// The sites on a line, each with its column.
    pub(super) fn on_line(&self, file: &Name, line: u32) -> Vec<(SiteId, u32)> {
        let sites = self.files.get(file.basename()).and_then(|lines| lines.get(&line));
        let mut verdicts: FxHashMap<Text, bool> = FxHashMap::default();
        let in_file = sites.into_iter().flatten().filter(|(_, point)| {
            *verdicts.entry(point.file).or_insert_with(|| self.is_in(*point, file))
        });
        in_file.map(|&(site, point)| (site, point.column)).collect()
    }

    /// Whether one path ends with the other. A log's are often relative to a folder that it omits.
    pub(super) fn is_in(&self, point: SourcePoint, file: &Name) -> bool {
        fn from_the_end(path: &Path) -> impl Iterator<Item = Component<'_>> {
            path.components().rev().take_while(|part| matches!(part, Component::Normal(_)))
        }
        let logged = Path::new(self.decisions.text(point.file));
        from_the_end(logged).zip(from_the_end(&file.to_path())).all(|(a, b)| a == b)
    }
}
