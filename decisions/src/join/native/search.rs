//! Finds what the logs say about one call that ran.
//!
//! A log seldom has exactly one site for a call. The line may have been compiled in several
//! functions, each pass has its say, and a name may be a clone's. So the search has three steps,
//! and stops at the first that gives an answer:
//!
//! 1. [`Search::by_position`] takes the sites on the call's line that [fit](super::fit) it best.
//! 2. [`Search::by_name`] takes the sites with the same caller and callee, wherever they are.
//! 3. [`Search::cause_of_silence`] tries to tell why the logs have nothing.

use callgrind_fmt::Name;

use super::fit::{Comparison, Context, Fit, is_final};
use super::index::{Index, Likeness};
use crate::join::binaries::CallInstruction;
use crate::join::observed::ObservedCall;
use crate::join::verdict::{Verdict, agrees, best};
use crate::model::{Decisions, Position, SiteId};
use crate::tree::{Cause, Join, is_missing_body};

/// The search for one call that ran.
struct Search<'a> {
    index: &'a Index<'a>,
    decisions: &'a Decisions,
    call: &'a ObservedCall,
    instruction: &'a CallInstruction,
    compare: Comparison<'a>,
}

impl Index<'_> {
    /// What the logs say about `call`, which `instruction` makes.
    pub(in crate::join) fn judge(
        &self,
        call: &ObservedCall,
        instruction: &CallInstruction,
    ) -> Verdict {
        let compare = Comparison::new(self, call, instruction);
        let search = Search { index: self, decisions: self.decisions, call, instruction, compare };
        let Some(mut verdict) = search.by_position().or_else(|| search.by_name()) else {
            return Verdict { cause: search.cause_of_silence(), ..Verdict::default() };
        };
        if !verdict.sites.iter().any(|&site| is_final(site, self.decisions)) {
            verdict.cause = Some(Cause::OnlyProvisional);
        }
        verdict
    }
}

impl Search<'_> {
    fn by_position(&self) -> Option<Verdict> {
        let ranked = self
            .sites_on_line()
            .filter_map(|(site, is_at_column)| Some((site, self.compare.fit(site, is_at_column)?)));
        let (sites, fit) = best(ranked)?;
        let cause = if fit.agrees { None } else { Some(self.cause_of_disagreement(&sites, fit)?) };
        let verdict = match fit.context {
            Context::Host => Verdict::found(sites, Join::Position),
            _ => Verdict::from_elsewhere(sites, Join::Position, self.decisions),
        };
        Some(Verdict { cause, has_moved: !fit.is_at_column, ..verdict })
    }

    /// Why the sites that fit best have the other outcome than what ran. There is no cause if they
    /// may just as well be about another call.
    fn cause_of_disagreement(&self, sites: &[SiteId], fit: Fit) -> Option<Cause> {
        let mut messages = sites.iter().flat_map(|&site| self.decisions.messages(site));
        // rustc runs ThinLTO by default, and does not log what that inlines.
        if self.call.is_inlined && (self.is_rust() || messages.any(is_missing_body)) {
            return Some(Cause::InlinedAtLinkTime);
        }
        let is_same_call = fit.is_at_column && fit.context == Context::Host && fit.is_final;
        is_same_call.then_some(Cause::Contradicted)
    }

    fn by_name(&self) -> Option<Verdict> {
        // rustc inlines much without a remark, so another call's remark would often be taken.
        if self.call.is_inlined && self.is_rust() {
            return None;
        }
        let decisions = self.decisions;
        let compilations = self.index.compilations_of(self.compare.host).into_iter();
        let sites = compilations.flat_map(|id| &decisions.compilation(id).sites).copied();
        let ranked = sites.filter_map(|site| {
            let callee = self.compare.callee_likeness(site);
            let is_candidate = callee >= Likeness::Name
                && agrees(decisions, site, self.call)
                && !decisions.site(site).messages.is_empty();
            // Static functions of one name can be in several files, so the call's own file wins.
            is_candidate
                .then(|| (site, (self.is_in_same_file(site), is_final(site, decisions), callee)))
        });
        let (sites, _) = best(ranked)?;
        let has_moved = sites.iter().any(|&site| self.has_moved_from(site));
        Some(Verdict { has_moved, ..Verdict::found(sites, Join::Name) })
    }

    /// Why the logs have nothing on the call, if that can be told.
    fn cause_of_silence(&self) -> Option<Cause> {
        let symbols = self.index.symbols;
        let (caller, callee) = (&symbols[self.call.caller], &symbols[self.call.callee]);
        if callee.object != caller.object || callee.name.as_bytes().ends_with(b"@plt") {
            Some(Cause::OtherObject)
        } else if let Some(function) = self.function_in_between() {
            Some(Cause::Through(function.to_owned()))
        } else if self.index.compilations_of(self.compare.host).is_empty() {
            Some(Cause::CallerNotLogged)
        } else if self.call.is_inlined && self.is_rust() {
            Some(Cause::InlinedByRustc)
        } else {
            (self.call.site.line == 0).then_some(Cause::NoPosition)
        }
    }

    /// The function that the source calls here, if the stacks show one of its callees in its place.
    fn function_in_between(&self) -> Option<&str> {
        let leads_straight_to_callee = self.call.is_inlined || self.instruction.callee.is_some();
        let site = self.site_at_same_place().filter(|_| !leads_straight_to_callee)?;
        let name = self.decisions.callee(site);
        // With a name that could not be demangled, there is no telling whether it is another's.
        (agrees(self.decisions, site, self.call) && !name.starts_with("_Z")).then_some(name)
    }

    /// Whether the source has changed since `site` was logged. A profile that folds inlined code
    /// into its caller also moves calls, but to the line of another remark or to another file.
    fn has_moved_from(&self, site: SiteId) -> bool {
        matches!(self.decisions.site(site).position, Position::Source(_))
            && self.call.site.line != 0
            && (self.is_in_same_file(site) || !self.index.has_file(self.file()))
            && self.site_at_same_place().is_none()
    }

    /// A site at the very place of the call and in the same function, whatever its callee.
    fn site_at_same_place(&self) -> Option<SiteId> {
        let at_column = self.sites_on_line().filter(|&(_, is_at_column)| is_at_column);
        let ranked = at_column.map(|(site, _)| (site, self.compare.context(site)));
        let (mut sites, _) = best(ranked.filter(|&(_, context)| context != Context::Elsewhere))?;
        sites.pop()
    }

    /// The sites on the line of the call, and whether each may be at its column.
    fn sites_on_line(&self) -> impl Iterator<Item = (SiteId, bool)> {
        let call = self.call.site;
        let may_be_same = move |column| column == call.column || column == 0 || call.column == 0;
        let sites = self.index.on_line(self.file(), call.line).into_iter();
        sites.map(move |(site, column)| (site, may_be_same(column)))
    }

    fn is_in_same_file(&self, site: SiteId) -> bool {
        match self.decisions.site(site).position {
            Position::Source(point) => self.index.is_in(point, self.file()),
            _ => false,
        }
    }

    fn is_rust(&self) -> bool {
        self.file().as_bytes().ends_with(b".rs")
    }

    fn file(&self) -> &Name {
        &self.index.symbols[self.call.site.file]
    }
}
