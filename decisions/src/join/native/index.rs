//! The remarks of ahead-of-time compilers, arranged for looking up.

use std::cell::OnceCell;

use callgrind_fmt::{Name, RoutineId, Symbols};
use inlinegrind_text::names::components;
use rustc_hash::FxHashMap;

use super::spelling::Spelling;
use crate::model::{CompilationId, Compiler, Decisions, Position, SiteId, SourcePoint, Text};
use crate::names::{self, stem};
use crate::tree::Outcome;

/// How well a name in a log fits a function of the profile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Likeness {
    Different,
    /// Only the bare identifier is the same.
    Identifier,
    /// The name is the same, as far as the log spells it out.
    Name,
    /// GCC spells out the same parameters as well.
    Parameters,
    /// The log has the very symbol that the binary has.
    LinkageName,
}

/// A function of the profile, with the names in the logs that resemble it.
#[derive(Default)]
pub(super) struct Function {
    pub(super) stem: String,
    same_named: FxHashMap<Text, Likeness>,
}

impl Function {
    pub(super) fn likeness(&self, name: Text) -> Likeness {
        self.same_named.get(&name).copied().unwrap_or(Likeness::Different)
    }

    /// The names in the logs that can stand for this function.
    fn names(&self) -> impl Iterator<Item = Text> {
        let fitting = self.same_named.iter().filter(|(_, likeness)| **likeness >= Likeness::Name);
        fitting.map(|(&name, _)| name)
    }
}

/// The name of a function in a log.
struct LoggedName {
    text: Text,
    compiler: Compiler,
    /// Only GCC's names need this, and only those that the profile has a same-named function for.
    spelling: OnceCell<Spelling>,
}

type SitesByLine = FxHashMap<u32, Vec<(SiteId, SourcePoint)>>;

/// Holds the sites that have a message.
pub(crate) struct Index<'a> {
    pub(super) decisions: &'a Decisions,
    pub(super) symbols: &'a Symbols,
    /// By the name of the file, without its folder.
    files: FxHashMap<&'a [u8], SitesByLine>,
    compilations: FxHashMap<Text, Vec<CompilationId>>,
    /// The sites that are still calls, by their callee.
    refusals: FxHashMap<Text, Vec<SiteId>>,
    names_by_stem: FxHashMap<String, Vec<LoggedName>>,
    /// The profile's functions by name, each worked out when it is first needed.
    functions: FxHashMap<&'a Name, OnceCell<Function>>,
}

impl<'a> Index<'a> {
    pub(crate) fn new(decisions: &'a Decisions, symbols: &'a Symbols) -> Self {
        let (files, compilations, refusals, names_by_stem) = Default::default();
        let functions = symbols.routines().map(|(_, it)| (&it.name, OnceCell::new())).collect();
        let mut index =
            Self { decisions, symbols, files, compilations, refusals, names_by_stem, functions };
        let mut names = FxHashMap::default();
        for (id, compilation) in decisions.compilations() {
            let compiler = compilation.compiler;
            if !matches!(compiler, Compiler::Clang | Compiler::Rustc | Compiler::Gcc) {
                continue;
            }
            if let Some(function) = compilation.function {
                index.compilations.entry(function).or_default().push(id);
                names.insert(function, compiler);
            }
            for &site in &compilation.sites {
                index.add_site(site);
                names.insert(decisions.site(site).callee, compiler);
            }
        }
        for (text, compiler) in names {
            let same_named = index.names_by_stem.entry(stem(decisions.name(text, compiler)));
            same_named.or_default().push(LoggedName { text, compiler, spelling: OnceCell::new() });
        }
        index
    }

    fn add_site(&mut self, id: SiteId) {
        let site = self.decisions.site(id);
        if site.messages.is_empty() {
            return;
        }
        if site.outcome == Outcome::Called {
            self.refusals.entry(site.callee).or_default().push(id);
        }
        if let Position::Source(point) = site.position {
            let name = names::file_name(self.decisions.text(point.file));
            let lines = self.files.entry(name.as_bytes()).or_default();
            lines.entry(point.line).or_default().push((id, point));
        }
    }

    pub(super) fn function(&self, routine: RoutineId) -> &Function {
        let name = &self.symbols[routine].name;
        self.functions[name].get_or_init(|| self.resolve(&name.to_str()))
    }

    /// Compares a profile's name for a function with every same-named function in the logs.
    pub(super) fn resolve(&self, name: &str) -> Function {
        if self.names_by_stem.is_empty() {
            return Function::default();
        }
        // Valgrind leaves a symbol as it is if its own demangler fails on it.
        let name = &*stacks::demangle(name);
        let stem = stem(name);
        let mut same_named = FxHashMap::default();
        let demangled = OnceCell::new();
        // For each of GCC's templates, its instantiations with their distance from `name`.
        let mut templates: FxHashMap<&str, Vec<_>> = FxHashMap::default();
        for logged in self.names_by_stem.get(&stem).into_iter().flatten() {
            let readable = self.decisions.name(logged.text, logged.compiler);
            let mut likeness = Likeness::Identifier;
            if logged.compiler != Compiler::Gcc {
                if has_same_letters(readable, name) {
                    likeness = Likeness::Name;
                }
            } else {
                let demangled = demangled.get_or_init(|| Spelling::of_demangled(name));
                let spelling = logged.spelling.get_or_init(|| Spelling::of_gcc(readable));
                if spelling.may_share_scope(demangled) {
                    let same_parameters = spelling.has_same_parameters(demangled);
                    let if_nearest =
                        if same_parameters { Likeness::Parameters } else { Likeness::Name };
                    let instantiations =
                        templates.entry(names::without_bindings(readable)).or_default();
                    instantiations.push((spelling.distance(demangled), logged.text, if_nearest));
                }
            }
            same_named.insert(logged.text, likeness);
        }
        for instantiations in templates.into_values() {
            let least = instantiations.iter().map(|&(distance, ..)| distance).min();
            let nearest =
                instantiations.into_iter().filter(|&(distance, ..)| Some(distance) == least);
            same_named.extend(nearest.map(|(_, text, likeness)| (text, likeness)));
        }
        let clones = gcc_clone_stems(name).iter().filter_map(|&stem| self.names_by_stem.get(stem));
        same_named.extend(clones.flatten().map(|logged| (logged.text, Likeness::Name)));
        Function { stem, same_named }
    }

    /// The compilations of `function`, in the order of the logs.
    pub(super) fn compilations_of(&self, function: &Function) -> Vec<CompilationId> {
        sorted(function.names().filter_map(|name| self.compilations.get(&name)))
    }

    /// The sites at which `function` was refused, in the order of the logs.
    pub(super) fn refusals_of(&self, function: &Function) -> Vec<SiteId> {
        sorted(function.names().filter_map(|name| self.refusals.get(&name)))
    }

    pub(crate) fn has_file(&self, file: &Name) -> bool {
        self.files.contains_key(file.basename())
    }

    /// The sites on a line, each with its column.
    pub(super) fn on_line(&self, file: &Name, line: u32) -> Vec<(SiteId, u32)> {
        let sites = self.files.get(file.basename()).and_then(|lines| lines.get(&line));
        let mut is_same_file: FxHashMap<Text, bool> = FxHashMap::default();
        let in_file = sites.into_iter().flatten().filter(|(_, point)| {
            *is_same_file.entry(point.file).or_insert_with(|| self.is_in(*point, file))
        });
        in_file.map(|&(site, point)| (site, point.column)).collect()
    }

    pub(super) fn is_in(&self, point: SourcePoint, file: &Name) -> bool {
        names::is_same_file(self.decisions.text(point.file), file)
    }
}

/// Whether two demangled names end alike. Valgrind's demangler spaces names differently from
/// ours, and keeps the return type.
fn has_same_letters(a: &str, b: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = u8> {
        name.bytes().rev().filter(u8::is_ascii_alphanumeric)
    }
    letters(a).zip(letters(b)).all(|(a, b)| a == b)
}

/// What GCC calls its clones of `name`, if that is a constructor or a destructor.
fn gcc_clone_stems(name: &str) -> &'static [&'static str] {
    match &components(name)[..] {
        [.., function] if function.identifier.starts_with('~') => {
            &["__dt_base", "__dt_comp", "__dt"]
        }
        [.., class, function] if class.identifier == function.identifier => {
            &["__ct_base", "__ct_comp", "__ct"]
        }
        _ => &[],
    }
}

fn sorted<'a, T: Copy + Ord + 'a>(lists: impl Iterator<Item = &'a Vec<T>>) -> Vec<T> {
    let mut all: Vec<T> = lists.flatten().copied().collect();
    all.sort_unstable();
    all
}
