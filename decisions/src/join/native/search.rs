//! Picks the remarks about one call, by its file, line, column and callee.

use callgrind_fmt::Name;

use super::index::{Function, Index, Likeness};
use crate::join::binaries::CallInstruction;
use crate::join::observed::ObservedCall;
use crate::join::verdict::{Verdict, agrees, best};
use crate::model::{Compiler, Decisions, Parent, Position, SiteId, Text};
use crate::names::without_clone_suffix;
use crate::tree::{Cause, Join, is_missing_body, is_provisional};

/// How the function that a remark was made in relates to a call that ran.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Context {
    Elsewhere,
    /// It was inlined into the host afterwards, with the call in it.
    Enclosing,
    Host,
}

/// How well a remark on the line of a call fits it. The fields are compared in their order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    is_at_column: bool,
    is_related: bool,
    agrees: bool,
    has_callee_name: bool,
    /// GCC's final message is often about a clone, whose name says less than the original's.
    is_final: bool,
    callee: Likeness,
    context: Context,
    /// Rust's instances of a generic function differ in nothing but their symbols.
    has_host_symbol: bool,
    is_in_same_copy: bool,
}

/// The search for one call that ran.
struct Search<'a> {
    index: &'a Index<'a>,
    decisions: &'a Decisions,
    call: &'a ObservedCall,
    instruction: &'a CallInstruction,
    file: &'a Name,
    callee: &'a Function,
    host: &'a Function,
    /// The caller, and each function that it is inlined into.
    enclosing: Vec<&'a Function>,
    /// The line that the caller was inlined at.
    parent_line: Option<u32>,
}

impl Index<'_> {
    pub(in crate::join) fn judge(
        &self,
        call: &ObservedCall,
        instruction: &CallInstruction,
    ) -> Verdict {
        let symbols = self.symbols;
        let search = Search {
            index: self,
            decisions: self.decisions,
            call,
            instruction,
            file: &symbols[call.site.file],
            callee: self.function(call.callee),
            host: self.function(symbols.host(call.caller)),
            enclosing: symbols.inline_chain(call.caller).map(|it| self.function(it)).collect(),
            parent_line: symbols[call.caller].inlined.map(|inlined| inlined.site.line),
        };
        if let Some(verdict) = search.by_position().or_else(|| search.by_name()) {
            return mark_provisional(verdict, self.decisions);
        }
        let callee = &symbols[call.callee];
        if callee.object != symbols[call.caller].object || callee.name.as_bytes().ends_with(b"@plt")
        {
            return Verdict::none(Cause::OtherObject);
        }
        Verdict { cause: search.cause(), ..Verdict::default() }
    }

    /// A function that sets up no frame hides its caller from a walk of frame pointers. So if a
    /// call leads through another function, or `is_foreign` because it comes from outside the
    /// program, this gives it the refusal that one of the callee's logged callers got.
    pub(in crate::join) fn look_for_lost_caller(
        &self,
        call: &ObservedCall,
        verdict: &mut Verdict,
        is_foreign: bool,
    ) {
        let (through, cause) = match &verdict.cause {
            Some(cause @ Cause::Through(function)) => (self.resolve(function), cause.clone()),
            _ if is_foreign => (Function::default(), Cause::CallerLost),
            _ => return,
        };
        let decisions = self.decisions;
        let refusals = self.refusals_of(self.function(call.callee)).into_iter();
        let ranked = refusals.filter_map(|site| {
            let compilation = decisions.site(site).compilation;
            let function = decisions.compilation(compilation).function;
            let is_in_through = function.is_some_and(|it| through.likeness(it) >= Likeness::Name);
            // That another caller's unit lacked the body says nothing about this one's.
            let is_of_other_unit = !is_in_through
                && matches!(cause, Cause::Through(_))
                && decisions.messages(site).any(is_missing_body);
            let rank = (is_final(site, decisions), is_in_through, compilation);
            (!is_of_other_unit).then_some((site, rank))
        });
        if let Some((sites, _)) = best(ranked) {
            *verdict =
                Verdict { cause: Some(cause), ..from_elsewhere(sites, Join::Name, decisions) };
        }
    }
}

impl Search<'_> {
    fn by_position(&self) -> Option<Verdict> {
        let ranked = self
            .on_line()
            .filter_map(|(site, is_at_column)| Some((site, self.fit(site, is_at_column)?)));
        let (sites, fit) = best(ranked)?;
        let mut messages = sites.iter().flat_map(|&site| self.decisions.messages(site));
        let cause = if fit.agrees {
            None
        } else if self.call.is_inlined && (self.is_rust() || messages.any(is_missing_body)) {
            // rustc runs ThinLTO by default, and does not log what that inlines.
            Some(Cause::InlinedAtLinkTime)
        } else if fit.is_at_column && fit.context == Context::Host && fit.is_final {
            Some(Cause::Contradicted)
        } else {
            return None;
        };
        let verdict = match fit.context {
            Context::Host => Verdict::found(sites, Join::Position),
            _ => from_elsewhere(sites, Join::Position, self.decisions),
        };
        Some(Verdict { cause, has_moved: !fit.is_at_column, ..verdict })
    }

    fn fit(&self, site: SiteId, is_at_column: bool) -> Option<Fit> {
        let callee = self.callee_likeness(site);
        // GCC's messages about recursion name no function.
        let is_about_recursion = self.decisions.callee(site).is_empty()
            && self.enclosing.iter().any(|function| function.stem == self.callee.stem);
        if callee == Likeness::Different && !is_about_recursion {
            return None;
        }
        let context = self.context(site);
        let fit = Fit {
            is_at_column,
            is_related: context != Context::Elsewhere,
            agrees: agrees(self.decisions, site, self.call),
            has_callee_name: callee >= Likeness::Name,
            is_final: is_final(site, self.decisions),
            callee,
            context,
            has_host_symbol: self.has_host_symbol(site),
            is_in_same_copy: self.line_of_parent(site) == self.parent_line,
        };
        // An unrelated function's copy of the line counts only if all else fits.
        (fit.is_related || fit.agrees && fit.has_callee_name && is_at_column).then_some(fit)
    }

    /// Looks among all of the host's calls to the callee, wherever they are.
    fn by_name(&self) -> Option<Verdict> {
        if self.may_be_inlined_by_rustc() {
            return None;
        }
        let decisions = self.decisions;
        let hosts = self.index.compilations_of(self.host).into_iter();
        let sites = hosts.flat_map(|host| &decisions.compilation(host).sites).copied();
        let ranked = sites.filter_map(|site| {
            let callee = self.callee_likeness(site);
            let is_candidate = callee >= Likeness::Name
                && agrees(decisions, site, self.call)
                && !decisions.site(site).messages.is_empty();
            // Static functions of one name can be in several files.
            let is_in_file = matches!(
                decisions.site(site).position,
                Position::Source(point) if self.index.is_in(point, self.file)
            );
            is_candidate.then(|| (site, (is_in_file, is_final(site, decisions), callee)))
        });
        let (sites, _) = best(ranked)?;
        let has_moved = sites.iter().any(|&site| self.has_moved_from(site));
        Some(Verdict { has_moved, ..Verdict::found(sites, Join::Name) })
    }

    /// Why the logs have nothing on the call, if that can be told.
    fn cause(&self) -> Option<Cause> {
        // With a name that could not be demangled, there is no telling whether it is another's.
        let is_detour = |&site: &SiteId| {
            !self.call.is_inlined
                && self.instruction.callee.is_none()
                && agrees(self.decisions, site, self.call)
                && !self.decisions.callee(site).starts_with("_Z")
        };
        if let Some(site) = self.other_callee().filter(is_detour) {
            Some(Cause::Through(self.decisions.callee(site).to_owned()))
        } else if self.index.compilations_of(self.host).is_empty() {
            Some(Cause::CallerNotLogged)
        } else if self.may_be_inlined_by_rustc() {
            Some(Cause::InlinedByRustc)
        } else {
            (self.call.site.line == 0).then_some(Cause::NoPosition)
        }
    }

    fn callee_likeness(&self, site: SiteId) -> Likeness {
        let name = self.decisions.site(site).callee;
        if self.is_symbol(name, self.instruction.callee.as_deref()) {
            return Likeness::LinkageName;
        }
        self.callee.likeness(name)
    }

    fn has_host_symbol(&self, site: SiteId) -> bool {
        let function = self.decisions.compilation(self.decisions.site(site).compilation).function;
        function.is_some_and(|name| self.is_symbol(name, self.instruction.host.as_deref()))
    }

    fn is_symbol(&self, name: Text, symbol: Option<&str>) -> bool {
        symbol.is_some_and(|symbol| symbol == without_clone_suffix(self.decisions.text(name)))
    }

    fn may_be_inlined_by_rustc(&self) -> bool {
        self.call.is_inlined && self.is_rust()
    }

    fn is_rust(&self) -> bool {
        self.file.as_bytes().ends_with(b".rs")
    }

    /// A remark at the very place of the call, about another function.
    fn other_callee(&self) -> Option<SiteId> {
        let at_column = self.on_line().filter(|&(_, is_at_column)| is_at_column);
        let ranked = at_column.map(|(site, _)| (site, self.context(site)));
        best(ranked.filter(|&(_, context)| context != Context::Elsewhere))?.0.pop()
    }

    /// Whether the source has changed since `site` was logged. A profile that folds inlined code
    /// into its caller also moves calls, but to the line of another remark or to another file.
    fn has_moved_from(&self, site: SiteId) -> bool {
        let Position::Source(point) = self.decisions.site(site).position else { return false };
        self.call.site.line != 0
            && (self.index.is_in(point, self.file) || !self.index.has_file(self.file))
            && self.other_callee().is_none()
    }

    /// The sites on the line of the call, and whether each may be at its column.
    fn on_line(&self) -> impl Iterator<Item = (SiteId, bool)> {
        let call = self.call.site;
        let sites = self.index.on_line(self.file, call.line).into_iter();
        sites.map(move |(site, column)| {
            (site, column == call.column || column == 0 || call.column == 0)
        })
    }

    fn context(&self, site: SiteId) -> Context {
        let compilation = self.decisions.compilation(self.decisions.site(site).compilation);
        let Some(name) = compilation.function else { return Context::Enclosing };
        // DWARF may give an inlined function no more than its identifier, which LLVM's names
        // cannot match. GCC's are compared in a way that allows for that.
        let least = match compilation.compiler {
            Compiler::Gcc => Likeness::Name,
            _ => Likeness::Identifier,
        };
        if self.host.likeness(name) >= Likeness::Name || self.has_host_symbol(site) {
            Context::Host
        } else if self.enclosing.iter().any(|function| function.likeness(name) >= least) {
            Context::Enclosing
        } else {
            Context::Elsewhere
        }
    }

    fn line_of_parent(&self, site: SiteId) -> Option<u32> {
        let Parent::Site(parent) = self.decisions.site(site).parent else { return None };
        let Position::Source(point) = self.decisions.site(parent).position else { return None };
        Some(point.line)
    }
}

/// Whether a site has a message that no later pass could overturn.
fn is_final(site: SiteId, decisions: &Decisions) -> bool {
    !decisions.messages(site).all(is_provisional)
}

fn mark_provisional(mut verdict: Verdict, decisions: &Decisions) -> Verdict {
    if !verdict.sites.iter().any(|&site| is_final(site, decisions)) {
        verdict.cause = Some(Cause::OnlyProvisional);
    }
    verdict
}

/// Makes a verdict from compiling another function than the host: the first that `sites` have.
fn from_elsewhere(mut sites: Vec<SiteId>, join: Join, decisions: &Decisions) -> Verdict {
    let function = |site| decisions.function(decisions.site(site).compilation);
    let first = sites.first().and_then(|&site| function(site));
    sites.retain(|&site| function(site) == first);
    let source = first.map(|function| format!("decided in {function}"));
    Verdict { source, is_from_host: false, ..Verdict::found(sites, join) }
}
