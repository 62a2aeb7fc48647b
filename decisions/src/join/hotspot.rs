//! Finds HotSpot's messages about a call, by the compiled method and the path of bytecode indexes.

use std::borrow::Cow;
use std::collections::BTreeMap;

use callgrind_fmt::{RoutineId, Symbols};
use rustc_hash::FxHashMap;

use super::observed::ObservedCall;
use super::verdict::{Verdict, agrees};
use crate::model::{CompilationId, Compiler, Decisions, Parent, Position, SiteId, Task, Text};
use crate::names::{has_java_parameters, java_method};
use crate::tree::{Cause, Join, Outcome};

pub(super) struct Index<'a> {
    decisions: &'a Decisions,
    symbols: &'a Symbols,
    by_method: FxHashMap<&'a str, Vec<CompilationId>>,
    by_position: FxHashMap<(CompilationId, Parent, u32), Vec<SiteId>>,
    by_callee: FxHashMap<&'a str, Vec<SiteId>>,
    /// By the method that the call is written in, and its bytecode index there.
    by_caller: BTreeMap<(&'a str, u32), Vec<SiteId>>,
}

/// A method in a profile. Its full name may have the types of its parameters.
struct Method<'a>(Cow<'a, str>);

impl Method<'_> {
    fn name(&self) -> &str {
        java_method(&self.0)
    }

    /// Whether a method of this name in a log is this one, and not an overload.
    fn takes(&self, parameters: Option<Text>, decisions: &Decisions) -> bool {
        parameters.is_none_or(|list| has_java_parameters(&self.0, decisions.text(list)))
    }

    fn is_callee_of(&self, site: SiteId, decisions: &Decisions) -> bool {
        decisions.callee(site) == self.name()
            && self.takes(decisions.site(site).parameters, decisions)
    }

    fn is_compiled_in(&self, id: CompilationId, decisions: &Decisions) -> bool {
        decisions.function(id) == Some(self.name())
            && self.takes(decisions.compilation(id).parameters, decisions)
    }

    fn is_caller_of(&self, site: SiteId, decisions: &Decisions) -> bool {
        match decisions.site(site).parent {
            Parent::Root => self.is_compiled_in(decisions.site(site).compilation, decisions),
            Parent::Site(parent) => self.is_callee_of(parent, decisions),
            Parent::CopyOf(_) | Parent::Unknown => false,
        }
    }

    /// Whether the call at `site` may have reached this method without naming it. A virtual call is
    /// logged under the class that declares the method, and a call through a method handle under
    /// the stub that makes it.
    fn may_be_target_of(&self, site: SiteId, decisions: &Decisions) -> bool {
        let logged = decisions.callee(site);
        decisions.site(site).outcome == Outcome::Called
            && (logged.rsplit('.').next() == self.name().rsplit('.').next()
                || logged.starts_with("java.lang.invoke.MethodHandle."))
    }
}

impl<'a> Index<'a> {
    pub(super) fn new(decisions: &'a Decisions, symbols: &'a Symbols) -> Self {
        let (by_method, by_position, by_callee, by_caller) = Default::default();
        let mut index = Self { decisions, symbols, by_method, by_position, by_callee, by_caller };
        for (id, compilation) in decisions.compilations() {
            if !matches!(compilation.compiler, Compiler::HotSpot(_)) {
                continue;
            }
            if let Some(method) = decisions.function(id) {
                index.by_method.entry(method).or_default().push(id);
            }
            compilation.sites.iter().for_each(|&site| index.add_site(site));
        }
        index
    }

    fn add_site(&mut self, id: SiteId) {
        let site = self.decisions.site(id);
        self.by_callee.entry(self.decisions.callee(id)).or_default().push(id);
        let Position::Bytecode(at) = site.position else { return };
        self.by_position.entry((site.compilation, site.parent, at)).or_default().push(id);
        if let Some(caller) = self.decisions.caller(id) {
            self.by_caller.entry((caller, at)).or_default().push(id);
        }
    }

    pub(super) fn judge(&self, call: &ObservedCall) -> Verdict {
        let host = self.method(self.symbols.host(call.caller));
        let namesakes = self.by_method.get(host.name()).into_iter().flatten().copied();
        let compilations: Vec<_> =
            namesakes.filter(|&id| host.is_compiled_in(id, self.decisions)).collect();
        let in_host = self.sites_along_path(call, &compilations);

        let found = if call.is_inlined {
            self.best_fit(in_host.into_iter(), call, Join::Position)
        } else {
            self.last_word_of_c2(in_host.iter().copied(), Join::Position)
                .or_else(|| self.last_word_of_c2(self.same_call_anywhere(call), Join::Name))
                .or_else(|| self.best_fit(in_host.into_iter(), call, Join::Position))
        };
        let Some(mut verdict) = found.or_else(|| self.by_name(call, &host)) else {
            let cause = compilations.is_empty().then_some(Cause::CallerNotCompiled);
            return Verdict { cause, ..Verdict::default() };
        };

        let compilation = self.decisions.site(verdict.sites[0]).compilation;
        verdict.source = self.decisions.jit_compilation(compilation);
        if let Some(other) = self.decisions.function(compilation)
            && !host.is_compiled_in(compilation, self.decisions)
        {
            verdict.source = verdict.source.map(|source| format!("{source} of {other}"));
            verdict.is_from_host = false;
        }
        verdict
    }

    /// The call's site in each compilation that inlined the same methods on the way to it.
    fn sites_along_path(&self, call: &ObservedCall, compilations: &[CompilationId]) -> Vec<SiteId> {
        let symbols = self.symbols;
        let step = |copy: RoutineId| Some((symbols[copy].inlined?.site.index?, self.method(copy)));
        let mut path: Vec<_> = symbols.inline_chain(call.caller).map_while(step).collect();
        path.reverse();
        let callee = self.method(call.callee);
        let site_in = |&compilation: &CompilationId| {
            let parent = path.iter().try_fold(Parent::Root, |parent, (index, method)| {
                self.child(compilation, parent, *index, method).map(Parent::Site)
            })?;
            self.child(compilation, parent, call.site.index?, &callee)
        };
        compilations.iter().filter_map(site_in).collect()
    }

    /// The site at an index that calls `callee`, or whose call can lead to it.
    fn child(
        &self,
        compilation: CompilationId,
        parent: Parent,
        index: u32,
        callee: &Method,
    ) -> Option<SiteId> {
        let sites = self.by_position.get(&(compilation, parent, index))?.iter().copied();
        let exact = sites.clone().find(|&site| callee.is_callee_of(site, self.decisions));
        exact.or_else(|| sites.rev().find(|&site| callee.may_be_target_of(site, self.decisions)))
    }

    /// The sites of the call in any compilation that its caller became a part of.
    fn same_call_anywhere(&self, call: &ObservedCall) -> impl Iterator<Item = SiteId> {
        let decisions = self.decisions;
        let (caller, callee) = (self.method(call.caller), self.method(call.callee));
        let sites = call.site.index.and_then(|index| self.by_caller.get(&(caller.name(), index)));
        let mut sites = sites.cloned().unwrap_or_default();
        sites.retain(|&site| {
            caller.is_caller_of(site, decisions)
                && (callee.is_callee_of(site, decisions)
                    || callee.may_be_target_of(site, decisions))
        });
        sites.into_iter()
    }

    /// For a call that ran as one, what C2 decided last. The program's steady state follows that,
    /// whatever C1 or an earlier compilation said.
    fn last_word_of_c2(&self, sites: impl Iterator<Item = SiteId>, join: Join) -> Option<Verdict> {
        let of_c2 = sites.filter(|&site| self.task(site).tier == Task::C2);
        let site = of_c2.max_by_key(|&site| (self.task(site).id, site))?;
        let is_inlined = self.decisions.site(site).outcome != Outcome::Called;
        let cause = is_inlined.then_some(Cause::LaterInlinedByC2);
        Some(Verdict { cause, ..Verdict::found(vec![site], join) })
    }

    /// Samples name no compilation, so this takes the last of the best tier that fits what ran.
    fn best_fit(
        &self,
        sites: impl Iterator<Item = SiteId>,
        call: &ObservedCall,
        join: Join,
    ) -> Option<Verdict> {
        let agrees = |site| agrees(self.decisions, site, call);
        let site =
            sites.max_by_key(|&it| (agrees(it), self.task(it).tier, self.task(it).id, it))?;
        let cause = match (call.is_inlined, agrees(site)) {
            (true, true) => None,
            (true, false) => Some(Cause::Contradicted),
            (false, true) => (!self.is_final(site)).then_some(Cause::OnlyProvisional),
            (false, false) => Some(Cause::BeforeInlining),
        };
        Some(Verdict { cause, ..Verdict::found(vec![site], join) })
    }

    /// Looks for the same call in other methods' compilations and among the sites whose caller is
    /// in doubt, and then for the host's calls to the callee at any index.
    fn by_name(&self, call: &ObservedCall, host: &Method) -> Option<Verdict> {
        let decisions = self.decisions;
        let (caller, callee) = (self.method(call.caller), self.method(call.callee));
        let namesakes = self.by_callee.get(callee.name())?.iter().copied();
        let sites = namesakes
            .filter(|&site| agrees(decisions, site, call) && callee.is_callee_of(site, decisions));

        let is_same_call = |&id: &SiteId| {
            let site = decisions.site(id);
            call.site.index.is_none_or(|index| site.position == Position::Bytecode(index))
                && (site.parent == Parent::Unknown || caller.is_caller_of(id, decisions))
        };
        if let Some(verdict) = self.best_fit(sites.clone().filter(is_same_call), call, Join::Name) {
            return Some(verdict);
        }
        let in_host =
            sites.filter(|&it| host.is_compiled_in(decisions.site(it).compilation, decisions));
        let mut verdict = self.best_fit(in_host, call, Join::Name)?;
        verdict.has_moved = caller.is_caller_of(verdict.sites[0], decisions);
        Some(verdict)
    }

    /// The calls written in `routine` that C2 left as calls, whether or not they had samples.
    ///
    /// They are from the last compilation of the real function that holds `routine` or, without
    /// one, from the last that the method became a part of.
    pub(super) fn calls_left_in(&self, routine: RoutineId) -> Vec<SiteId> {
        let decisions = self.decisions;
        let (caller, host) = (self.method(routine), self.method(self.symbols.host(routine)));
        let in_caller = self.by_caller.range((caller.name(), 0)..=(caller.name(), u32::MAX));
        let mut sites = Vec::from_iter(in_caller.flat_map(|(_, sites)| sites).copied());
        sites.retain(|&it| self.task(it).tier == Task::C2 && caller.is_caller_of(it, decisions));

        let compilation = |site| decisions.site(site).compilation;
        let rank =
            |&&it: &&SiteId| (host.is_compiled_in(compilation(it), decisions), self.task(it).id);
        let Some(&last) = sites.iter().max_by_key(rank) else { return sites };
        sites.retain(|&site| compilation(site) == compilation(last));
        // Where C2 inlines the usual receiver, the call that stays is only for the rare ones.
        let is_called = |site: &SiteId| decisions.site(*site).outcome == Outcome::Called;
        sites.retain(|&id| {
            let site = decisions.site(id);
            let Position::Bytecode(at) = site.position else { return false };
            self.by_position[&(site.compilation, site.parent, at)].iter().all(is_called)
        });
        sites
    }

    /// Whether no better compiler comes after the one that judged `site`.
    fn is_final(&self, site: SiteId) -> bool {
        self.task(site).tier == Task::C2 || self.decisions.stops_before_c2()
    }

    fn method(&self, routine: RoutineId) -> Method<'a> {
        Method(self.symbols[routine].name.to_str())
    }

    fn task(&self, site: SiteId) -> Task {
        match self.decisions.compiler(site) {
            Compiler::HotSpot(task) => task,
            _ => unreachable!("the index holds only HotSpot's sites"),
        }
    }
}
