//! Finds HotSpot's messages about a call, by the compiled method and the path of bytecode indexes.

use callgrind_fmt::{RoutineId, Symbols};
use rustc_hash::FxHashMap;

use super::ran::Ran;
use super::{Verdict, agrees, best};
use crate::model::{CompilationId, Compiler, Decisions, Parent, Position, SiteId};
use crate::names::java_method;
use crate::tree::{Cause, Join, Outcome};

pub(super) struct Index<'a> {
    decisions: &'a Decisions,
    by_method: FxHashMap<&'a str, Vec<CompilationId>>,
    by_index: FxHashMap<(CompilationId, Parent, u32), Vec<SiteId>>,
    by_callee: FxHashMap<&'a str, Vec<SiteId>>,
}

impl<'a> Index<'a> {
    pub(super) fn new(decisions: &'a Decisions) -> Self {
        let (by_method, by_index, by_callee) = Default::default();
        let mut index = Self { decisions, by_method, by_index, by_callee };
        let is_hotspot = |compiler| matches!(compiler, Compiler::HotSpot(_));
        for (id, compilation) in decisions.compilations().filter(|(_, it)| is_hotspot(it.compiler))
        {
            if let Some(method) = decisions.function(id) {
                index.by_method.entry(method).or_default().push(id);
            }
            for &site in &compilation.sites {
                index.by_callee.entry(decisions.callee(site)).or_default().push(site);
                if let Position::Bytecode(at) = decisions.site(site).position {
                    index
                        .by_index
                        .entry((id, decisions.site(site).parent, at))
                        .or_default()
                        .push(site);
                }
            }
        }
        index
    }

    pub(super) fn judge(&self, ran: &Ran, symbols: &Symbols) -> Verdict {
        let method = |routine: RoutineId| java_method(&symbols[routine].name.to_str()).to_owned();
        let (host, callee) = (method(symbols.host(ran.caller)), method(ran.callee));
        let compilations = self.by_method.get(host.as_str()).map_or(&[][..], Vec::as_slice);

        let inlined = |copy: RoutineId| Some((symbols[copy].inlined?.site.index?, method(copy)));
        let mut path: Vec<_> = symbols.inline_chain(ran.caller).map_while(inlined).collect();
        path.reverse();
        let sites = compilations.iter().filter_map(|&compilation| {
            let parent = path.iter().try_fold(Parent::Root, |parent, (index, callee)| {
                self.child(compilation, parent, *index, callee).map(Parent::Site)
            })?;
            self.child(compilation, parent, ran.site.index?, &callee)
        });
        let by_position = self.choose(sites, ran, Join::Position);
        let by_name = || self.by_name(ran, &host, &method(ran.caller), &callee);
        let mut verdict = by_position.or_else(by_name).unwrap_or_default();
        if compilations.is_empty() && !verdict.is_from_host {
            verdict.cause = Some(Cause::CallerNotCompiled);
        }
        verdict
    }

    /// Looks for the same call in other methods' compilations and among the sites whose caller is
    /// in doubt, and then for the host's calls to the callee at any index.
    fn by_name(&self, ran: &Ran, host: &str, caller: &str, callee: &str) -> Option<Verdict> {
        let decisions = self.decisions;
        let sites = self.by_callee.get(callee)?.iter().copied();
        let sites = sites.filter(|&site| agrees(decisions, site, ran));
        let is_at_index = |site| {
            ran.site.index.is_none_or(|it| decisions.site(site).position == Position::Bytecode(it))
        };
        let function = |site| decisions.function(decisions.site(site).compilation);

        let is_same_call = |&site: &SiteId| {
            is_at_index(site) && decisions.caller(site).is_none_or(|it| it == caller)
        };
        if let Some(mut verdict) = self.choose(sites.clone().filter(is_same_call), ran, Join::Name)
        {
            let other = function(verdict.sites[0]).filter(|&function| function != host);
            if let Some((source, other)) = verdict.source.as_mut().zip(other) {
                *source += &format!(" of {other}");
                verdict.is_from_host = false;
            }
            return Some(verdict);
        }
        let mut verdict =
            self.choose(sites.filter(|&site| function(site) == Some(host)), ran, Join::Name)?;
        verdict.has_moved = decisions.caller(verdict.sites[0]) == Some(caller);
        Some(verdict)
    }

    /// Samples name no compilation, so this takes the last of the best tier that fits what ran.
    fn choose(
        &self,
        sites: impl Iterator<Item = SiteId>,
        ran: &Ran,
        join: Join,
    ) -> Option<Verdict> {
        let decisions = self.decisions;
        let rank = |site| {
            let Compiler::HotSpot(task) = decisions.compiler(site) else { return None };
            Some((site, (agrees(decisions, site, ran), task.tier, task.id, site)))
        };
        let (sites, (agrees, ..)) = best(sites.filter_map(rank))?;
        let conflict = if ran.is_inlined { Cause::Contradicted } else { Cause::BeforeInlining };
        Some(Verdict {
            source: decisions.jit_compilation(decisions.site(sites[0]).compilation),
            cause: (!agrees).then_some(conflict),
            ..Verdict::found(sites, join)
        })
    }

    /// The site at an index that calls `callee`, or whose call can lead to it.
    fn child(
        &self,
        compilation: CompilationId,
        parent: Parent,
        index: u32,
        callee: &str,
    ) -> Option<SiteId> {
        let decisions = self.decisions;
        let sites = self.by_index.get(&(compilation, parent, index))?;
        let exact = sites.iter().find(|&&site| decisions.callee(site) == callee);
        let dispatching = || {
            let mut calls =
                sites.iter().filter(|&&it| decisions.site(it).outcome == Outcome::Called);
            calls.rfind(|&&site| may_dispatch_to(decisions.callee(site), callee))
        };
        exact.or_else(dispatching).copied()
    }
}

/// A virtual call is logged under the class that declares the method, and a call through a method
/// handle under the stub that makes it.
fn may_dispatch_to(logged: &str, callee: &str) -> bool {
    logged.rsplit('.').next() == callee.rsplit('.').next()
        || logged.starts_with("java.lang.invoke.MethodHandle.")
}
