//! Finds the remarks about a call in native code, by file, line, column and callee.

mod index;

use callgrind_fmt::{Name, RoutineId, Symbols};

use self::index::Function;
pub(super) use self::index::Index;
use super::ran::Ran;
use super::{Verdict, agrees, best};
use crate::model::{Decisions, Parent, Position, SiteId};
use crate::tree::{Cause, Join};

/// How the function that a remark was made in relates to a call that ran.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Context {
    Elsewhere,
    /// It was inlined into the host afterwards, with the call in it.
    Enclosing,
    Host,
}

/// How well a remark on the line of a call fits it, the weightiest point first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    is_at_column: bool,
    is_related: bool,
    agrees: bool,
    has_whole_name: bool,
    context: Context,
    is_in_same_copy: bool,
}

/// The search for one call that ran.
struct Search<'a> {
    index: &'a Index<'a>,
    decisions: &'a Decisions,
    ran: &'a Ran,
    file: &'a Name,
    callee: Function,
    host: Function,
    /// The caller, and each function that it is inlined into.
    enclosing: Vec<Function>,
    /// The line that the caller was inlined at.
    parent_line: Option<u32>,
}

impl Index<'_> {
    pub(super) fn judge(&self, ran: &Ran, symbols: &Symbols) -> Verdict {
        let function = |routine: RoutineId| Function::new(&symbols[routine].name.to_str());
        let search = Search {
            index: self,
            decisions: self.decisions,
            ran,
            file: &symbols[ran.site.file],
            callee: function(ran.callee),
            host: function(symbols.host(ran.caller)),
            enclosing: symbols.inline_chain(ran.caller).map(function).collect(),
            parent_line: symbols[ran.caller].inlined.map(|inlined| inlined.site.line),
        };
        let leaves_object = symbols[ran.callee].object != symbols[ran.caller].object
            || search.callee.name.ends_with("@plt");
        search.by_position().or_else(|| search.by_name()).unwrap_or_else(|| Verdict {
            cause: if leaves_object { Some(Cause::OtherObject) } else { search.cause() },
            ..Verdict::default()
        })
    }

    /// A function that sets up no frame hides its caller from a walk of frame pointers. If a call
    /// leads through another function, or comes from outside the program, this gives it what one
    /// of the callee's logged callers was told.
    pub(super) fn look_for_lost_caller(
        &self,
        verdict: &mut Verdict,
        callee: &str,
        is_foreign: bool,
    ) {
        let (caller, cause) = match &verdict.cause {
            Some(through @ Cause::Through(caller)) => {
                (Some(Function::new(caller)), through.clone())
            }
            _ if is_foreign => (None, Cause::CallerLost),
            _ => return,
        };
        let ranked = self.refusals_of(&Function::new(callee)).into_iter().filter_map(|site| {
            let compilation = self.decisions.site(site).compilation;
            let fits = caller.as_ref().is_none_or(|caller| self.compiles(compilation, caller));
            fits.then_some((site, compilation))
        });
        if let Some((sites, _)) = best(ranked) {
            *verdict =
                Verdict { cause: Some(cause), ..from_elsewhere(sites, Join::Name, self.decisions) };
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
        } else if self.ran.is_inlined && messages.any(is_about_missing_body) {
            Some(Cause::InlinedAtLinkTime)
        } else if fit.is_at_column && fit.context == Context::Host {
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
        match self.index.stem(self.decisions.site(site).callee) {
            // GCC's messages about recursion name no function.
            "" if self.encloses(&self.callee.stem) => {}
            stem if stem == self.callee.stem => {}
            _ => return None,
        }
        let context = self.context(site);
        let fit = Fit {
            is_at_column,
            is_related: context != Context::Elsewhere,
            agrees: agrees(self.decisions, site, self.ran),
            has_whole_name: self.index.calls(site, &self.callee),
            context,
            is_in_same_copy: self.line_of_parent(site) == self.parent_line,
        };
        // An unrelated function's copy of the line counts only if all else fits.
        (fit.is_related || fit.agrees && fit.has_whole_name && is_at_column).then_some(fit)
    }

    fn by_name(&self) -> Option<Verdict> {
        if self.may_be_inlined_by_rustc() {
            return None;
        }
        let hosts = self.index.compilations_of(&self.host).into_iter();
        let mut sites: Vec<_> =
            hosts.flat_map(|host| &self.decisions.compilation(host).sites).copied().collect();
        sites.retain(|&site| {
            self.index.calls(site, &self.callee)
                && agrees(self.decisions, site, self.ran)
                && !self.decisions.site(site).messages.is_empty()
        });
        let has_moved = sites.iter().any(|&site| self.has_moved_from(site));
        (!sites.is_empty()).then(|| Verdict { has_moved, ..Verdict::found(sites, Join::Name) })
    }

    fn cause(&self) -> Option<Cause> {
        let is_real =
            |&site: &SiteId| !self.ran.is_inlined && agrees(self.decisions, site, self.ran);
        if let Some(site) = self.other_callee().filter(is_real) {
            Some(Cause::Through(self.decisions.callee(site).to_owned()))
        } else if self.index.compilations_of(&self.host).is_empty() {
            Some(Cause::CallerNotLogged)
        } else if self.may_be_inlined_by_rustc() {
            Some(Cause::InlinedByRustc)
        } else {
            (self.ran.site.line == 0).then_some(Cause::NoPosition)
        }
    }

    fn may_be_inlined_by_rustc(&self) -> bool {
        self.ran.is_inlined && self.file.as_bytes().ends_with(b".rs")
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
        self.ran.site.line != 0
            && (self.index.is_in(point, self.file) || !self.index.has_file(self.file))
            && self.other_callee().is_none()
    }

    /// The sites on the line of the call, and whether each may be at its column.
    fn on_line(&self) -> impl Iterator<Item = (SiteId, bool)> {
        let call = self.ran.site;
        let sites = self.index.on_line(self.file, call.line).into_iter();
        sites.map(move |(site, column)| {
            (site, column == call.column || column == 0 || call.column == 0)
        })
    }

    fn context(&self, site: SiteId) -> Context {
        let compilation = self.decisions.site(site).compilation;
        match self.decisions.compilation(compilation).function {
            _ if self.index.compiles(compilation, &self.host) => Context::Host,
            Some(function) if !self.encloses(self.index.stem(function)) => Context::Elsewhere,
            _ => Context::Enclosing,
        }
    }

    fn encloses(&self, stem: &str) -> bool {
        self.enclosing.iter().any(|function| function.stem == stem)
    }

    fn line_of_parent(&self, site: SiteId) -> Option<u32> {
        let Parent::Site(parent) = self.decisions.site(site).parent else { return None };
        let Position::Source(point) = self.decisions.site(parent).position else { return None };
        Some(point.line)
    }
}

/// A verdict from compiling another function than the host: the first that `sites` have.
fn from_elsewhere(mut sites: Vec<SiteId>, join: Join, decisions: &Decisions) -> Verdict {
    let function = |site| decisions.function(decisions.site(site).compilation);
    let first = sites.first().and_then(|&site| function(site));
    sites.retain(|&site| function(site) == first);
    let source = first.map(|function| format!("decided in {function}"));
    Verdict { source, is_from_host: false, ..Verdict::found(sites, join) }
}

fn is_about_missing_body(message: &str) -> bool {
    message.ends_with("definition is unavailable") || message.ends_with("body not available")
}
