//! Finds the remarks about a call in native code, by file, line, column and callee.

use std::path::{Component, Path};

use callgrind_fmt::{Name, Symbols};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::ran::Ran;
use super::{Verdict, agrees, best};
use crate::decisions::model::{
    CompilationId, Compiler, Decisions, Parent, Position, SiteId, SourcePoint, Text,
};
use crate::decisions::names::stem;
use crate::decisions::tree::{Cause, Join, Outcome};

/// How the function that a remark was made in relates to a call that ran.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Context {
    Elsewhere,
    /// It was inlined into the host afterwards, with the call in it.
    Enclosing,
    /// It has the host's bare name.
    Namesake,
    Host,
}

/// A call that ran, in the terms that remarks are compared with.
struct Wanted<'a> {
    ran: &'a Ran,
    file: &'a Name,
    callee: String,
    callee_stem: String,
    host: String,
    host_stem: String,
    enclosing_stems: Vec<String>,
    /// The line that the caller was inlined at.
    parent_line: Option<u32>,
}

impl<'a> Wanted<'a> {
    fn new(ran: &'a Ran, symbols: &'a Symbols) -> Self {
        let name = |routine: callgrind_fmt::RoutineId| symbols[routine].name.to_str();
        let (callee, host) = (name(ran.callee), name(symbols.host(ran.caller)));
        Self {
            ran,
            file: &symbols[ran.site.file],
            callee_stem: stem(&callee),
            callee: callee.into_owned(),
            host_stem: stem(&host),
            host: host.into_owned(),
            enclosing_stems: symbols.inline_chain(ran.caller).map(|it| stem(&name(it))).collect(),
            parent_line: symbols[ran.caller].inlined.map(|inlined| inlined.site.line),
        }
    }
}

/// A file's name without its folder, and a line number.
type Line<'a> = (&'a [u8], u32);

pub(super) struct Index<'a> {
    decisions: &'a Decisions,
    by_line: FxHashMap<Line<'a>, Vec<(SiteId, SourcePoint)>>,
    by_stem: FxHashMap<String, Vec<CompilationId>>,
    /// The sites that are still calls, by callee.
    refusals: IndexMap<Text, Vec<SiteId>, FxBuildHasher>,
    stems: FxHashMap<Text, String>,
}

impl<'a> Index<'a> {
    pub(super) fn new(decisions: &'a Decisions) -> Self {
        let (by_line, by_stem, refusals, stems) = Default::default();
        let mut index = Self { decisions, by_line, by_stem, refusals, stems };
        let is_native = |compiler| matches!(compiler, Compiler::Llvm | Compiler::Gcc);
        for (id, compilation) in decisions.compilations().filter(|(_, it)| is_native(it.compiler)) {
            if let Some(function) = compilation.function {
                let stem = index.learn_stem(function, compilation.compiler).to_owned();
                index.by_stem.entry(stem).or_default().push(id);
            }
            for &site in
                compilation.sites.iter().filter(|&&it| !decisions.site(it).messages.is_empty())
            {
                index.learn_stem(decisions.site(site).callee, compilation.compiler);
                if decisions.site(site).outcome == Outcome::Called {
                    index.refusals.entry(decisions.site(site).callee).or_default().push(site);
                }
                if let Position::Source(point) = decisions.site(site).position {
                    let name = decisions.text(point.file).rsplit('/').next().unwrap_or_default();
                    index
                        .by_line
                        .entry((name.as_bytes(), point.line))
                        .or_default()
                        .push((site, point));
                }
            }
        }
        index
    }

    fn learn_stem(&mut self, name: Text, compiler: Compiler) -> &str {
        self.stems.entry(name).or_insert_with(|| stem(self.decisions.name(name, compiler)))
    }

    pub(super) fn judge(&self, ran: &Ran, symbols: &Symbols) -> Verdict {
        let wanted = Wanted::new(ran, symbols);
        if let Some(verdict) = self.by_position(&wanted) {
            return verdict;
        }
        if ran.is_inlined
            && wanted.file.as_bytes().ends_with(b".rs")
            && self.hosts(&wanted).next().is_some()
        {
            return Verdict::none(Cause::InlinedByRustc);
        }
        let other_callee = self.other_callee(&wanted);
        if let Some(mut verdict) = self.by_name(&wanted) {
            verdict.has_moved = other_callee.is_none() && self.has_moved(&verdict.sites, &wanted);
            return verdict;
        }
        let cause = if symbols[ran.callee].object != symbols[ran.caller].object
            || wanted.callee.ends_with("@plt")
        {
            Some(Cause::OtherObject)
        } else if let Some(site) =
            other_callee.filter(|&site| !ran.is_inlined && agrees(self.decisions, site, ran))
        {
            Some(Cause::Through(self.decisions.callee(site).to_owned()))
        } else if self.hosts(&wanted).next().is_none() {
            Some(Cause::CallerNotLogged)
        } else {
            (ran.site.line == 0).then_some(Cause::NoPosition)
        };
        Verdict { cause, ..Verdict::default() }
    }

    fn by_position(&self, wanted: &Wanted) -> Option<Verdict> {
        let decisions = self.decisions;
        let candidates = self.on_line(wanted).filter(|&(site, _)| self.calls_callee(site, wanted));
        let ranked = candidates.filter_map(|(site, is_at_column)| {
            let (context, agrees) =
                (self.context(site, wanted), agrees(decisions, site, wanted.ran));
            let is_related = context != Context::Elsewhere;
            let is_exact = decisions.callee(site) == wanted.callee;
            let is_same_copy = self.parent_line(site) == wanted.parent_line;
            let rank = (is_at_column, is_related, agrees, is_exact, context, is_same_copy);
            // What happened to the same line in an unrelated function contradicts nothing.
            (is_related || agrees).then_some((site, rank))
        });
        let (mut sites, (is_at_column, _, agrees, _, context, _)) = best(ranked)?;
        let lacked_body =
            sites.iter().flat_map(|&site| decisions.messages(site)).any(is_about_missing_body);
        if !agrees
            && (!is_at_column
                || context == Context::Enclosing && wanted.ran.is_inlined && !lacked_body)
        {
            return None;
        }
        let compilation = decisions.site(sites[0]).compilation;
        let source = decisions.function(compilation).filter(|_| context < Context::Namesake);
        if source.is_some() {
            sites.retain(|&site| decisions.function(decisions.site(site).compilation) == source);
        }
        let conflict = if lacked_body { Cause::InlinedAtLinkTime } else { Cause::Contradicted };
        Some(Verdict {
            source: source.map(|function| format!("decided in {function}")),
            cause: (!agrees).then_some(conflict),
            is_from_host: context >= Context::Namesake,
            ..Verdict::found(sites, Join::Position)
        })
    }

    fn by_name(&self, wanted: &Wanted) -> Option<Verdict> {
        let decisions = self.decisions;
        let sites = self.hosts(wanted).flat_map(|host| &decisions.compilation(host).sites).copied();
        let fitting = sites.filter(|&site| {
            !decisions.site(site).messages.is_empty()
                && self.calls_callee(site, wanted)
                && agrees(decisions, site, wanted.ran)
                && is_same_function(
                    decisions.callee(site),
                    &wanted.callee,
                    decisions.compiler(site),
                )
        });
        let (sites, _) = best(fitting.map(|site| (site, self.context(site, wanted))))?;
        Some(Verdict::found(sites, Join::Name))
    }

    /// For a call whose real caller is missing from the stacks, what one of the callee's callers
    /// was told: `caller`, if the logs have it.
    pub(super) fn of_lost_caller(&self, callee: &str, caller: Option<&str>) -> Option<Verdict> {
        let decisions = self.decisions;
        let (callee_stem, caller_stem) = (stem(callee), caller.map(stem));
        let namesakes = self.refusals.iter().filter(|(name, _)| self.stems[name] == callee_stem);
        let ranked = namesakes.flat_map(|(_, sites)| sites).filter_map(|&site| {
            let compilation = decisions.site(site).compilation;
            let function = decisions.compilation(compilation).function?;
            let fits = is_same_function(decisions.callee(site), callee, decisions.compiler(site))
                && caller_stem.as_ref().is_none_or(|stem| *stem == self.stems[&function]);
            fits.then_some((site, compilation))
        });
        let (sites, compilation) = best(ranked)?;
        let source =
            decisions.function(compilation).map(|function| format!("decided in {function}"));
        Some(Verdict { source, is_from_host: false, ..Verdict::found(sites, Join::Name) })
    }

    /// A remark at the very place of the call, about another function.
    fn other_callee(&self, wanted: &Wanted) -> Option<SiteId> {
        let at_column = self.on_line(wanted).filter(|&(_, is_at_column)| is_at_column);
        let ranked = at_column.map(|(site, _)| (site, self.context(site, wanted)));
        let (sites, _) = best(ranked.filter(|&(_, context)| context != Context::Elsewhere))?;
        sites.last().copied()
    }

    /// Whether the log has the call in the same file, but on another line.
    fn has_moved(&self, sites: &[SiteId], wanted: &Wanted) -> bool {
        let is_in_file = |&site: &SiteId| match self.decisions.site(site).position {
            Position::Source(point) => self.is_in_file(point, wanted),
            _ => false,
        };
        wanted.ran.site.line != 0 && sites.iter().any(is_in_file)
    }

    /// The sites on the line of the call, and whether each may be at its column.
    fn on_line<'s>(&'s self, wanted: &'s Wanted<'s>) -> impl Iterator<Item = (SiteId, bool)> {
        let call = wanted.ran.site;
        let sites = self.by_line.get(&(wanted.file.basename(), call.line)).into_iter().flatten();
        let mut known_files: FxHashMap<Text, bool> = FxHashMap::default();
        let in_file = sites.filter(move |(_, point)| {
            *known_files.entry(point.file).or_insert_with(|| self.is_in_file(*point, wanted))
        });
        in_file.map(move |&(site, point)| {
            (site, point.column == call.column || point.column == 0 || call.column == 0)
        })
    }

    fn is_in_file(&self, point: SourcePoint, wanted: &Wanted) -> bool {
        is_same_file(Path::new(self.decisions.text(point.file)), &wanted.file.to_path())
    }

    /// The compilations that may be the host's.
    fn hosts(&self, wanted: &Wanted) -> impl Iterator<Item = CompilationId> {
        let namesakes = self.by_stem.get(&wanted.host_stem).into_iter().flatten().copied();
        namesakes.filter(|&id| {
            let compiler = self.decisions.compilation(id).compiler;
            self.decisions
                .function(id)
                .is_some_and(|it| is_same_function(it, &wanted.host, compiler))
        })
    }

    fn calls_callee(&self, site: SiteId, wanted: &Wanted) -> bool {
        match self.stems[&self.decisions.site(site).callee].as_str() {
            // GCC's messages about recursion name no function.
            "" => wanted.enclosing_stems.contains(&wanted.callee_stem),
            stem => stem == wanted.callee_stem,
        }
    }

    fn context(&self, site: SiteId, wanted: &Wanted) -> Context {
        let compilation = self.decisions.site(site).compilation;
        let Some(function) = self.decisions.compilation(compilation).function else {
            return Context::Enclosing;
        };
        let stem = &self.stems[&function];
        if *stem == wanted.host_stem {
            let is_exact = self.decisions.function(compilation) == Some(&wanted.host);
            if is_exact { Context::Host } else { Context::Namesake }
        } else if wanted.enclosing_stems.contains(stem) {
            Context::Enclosing
        } else {
            Context::Elsewhere
        }
    }

    fn parent_line(&self, site: SiteId) -> Option<u32> {
        let Parent::Site(parent) = self.decisions.site(site).parent else { return None };
        let Position::Source(point) = self.decisions.site(parent).position else { return None };
        Some(point.line)
    }
}

fn is_about_missing_body(message: &str) -> bool {
    message.ends_with("definition is unavailable") || message.ends_with("body not available")
}

/// Compares two names that have the same stem. Only LLVM's names are those of profiles.
fn is_same_function(logged: &str, profiled: &str, compiler: Compiler) -> bool {
    let letters = |name: &str| name.chars().filter(char::is_ascii_alphanumeric).collect::<String>();
    // Valgrind's demangler spaces names otherwise, and keeps the return type.
    compiler == Compiler::Gcc || logged == profiled || letters(profiled).ends_with(&letters(logged))
}

/// Whether one path ends with the other. A log's are often relative to a folder that it omits.
fn is_same_file(a: &Path, b: &Path) -> bool {
    fn from_the_end(path: &Path) -> impl Iterator<Item = Component<'_>> {
        path.components().rev().take_while(|component| matches!(component, Component::Normal(_)))
    }
    from_the_end(a).zip(from_the_end(b)).all(|(a, b)| a == b)
}
