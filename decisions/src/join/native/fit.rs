//! Measures how well a site in a log fits a call that ran.
//!
//! The *host* is the real function whose code holds the call. The *caller* is the function that the
//! call is written in, which may have been inlined into the host.

use super::index::{Function, Index, Likeness};
use crate::join::binaries::CallInstruction;
use crate::join::observed::ObservedCall;
use crate::join::verdict::agrees;
use crate::model::{Compiler, Decisions, Parent, Position, SiteId, Text};
use crate::names::without_clone_suffix;
use crate::tree::is_provisional;

/// Which function was being compiled when a site was logged, from the worst fit to the best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Context {
    /// One that has nothing to do with this call, but has a copy of the same line.
    Elsewhere,
    /// One that was inlined into the host afterwards, with the call in it.
    Enclosing,
    /// The host.
    Host,
}

/// How well a site on the line of a call fits it. Each field counts more than all those after it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Fit {
    pub(super) is_at_column: bool,
    /// Whether the context is better than [`Context::Elsewhere`].
    is_related: bool,
    /// Whether the site has the outcome that the call had.
    pub(super) agrees: bool,
    has_callee_name: bool,
    /// Whether no later pass could overturn the site. This counts more than the finer degrees of
    /// `callee`, since GCC's last word is often about a clone with a poorer name.
    pub(super) is_final: bool,
    callee: Likeness,
    pub(super) context: Context,
    /// Rust's instances of a generic function differ in nothing but their symbols.
    has_host_symbol: bool,
    /// Whether the caller was inlined on the same line, which tells its copies in one host apart.
    is_in_same_copy: bool,
}

/// One call that ran, ready to be compared with sites.
pub(super) struct Comparison<'a> {
    decisions: &'a Decisions,
    call: &'a ObservedCall,
    instruction: &'a CallInstruction,
    callee: &'a Function,
    pub(super) host: &'a Function,
    /// The caller, and each function that it is inlined into.
    enclosing: Vec<&'a Function>,
    /// The line that the caller was inlined on.
    caller_inlined_on: Option<u32>,
}

impl<'a> Comparison<'a> {
    pub(super) fn new(
        index: &'a Index<'a>,
        call: &'a ObservedCall,
        instruction: &'a CallInstruction,
    ) -> Self {
        let symbols = index.symbols;
        Self {
            decisions: index.decisions,
            call,
            instruction,
            callee: index.function(call.callee),
            host: index.function(symbols.host(call.caller)),
            enclosing: symbols.inline_chain(call.caller).map(|it| index.function(it)).collect(),
            caller_inlined_on: symbols[call.caller].inlined.map(|inlined| inlined.site.line),
        }
    }

    /// How well a site on the call's line fits, unless it is plainly about another call.
    pub(super) fn fit(&self, site: SiteId, is_at_column: bool) -> Option<Fit> {
        let callee = self.callee_likeness(site);
        if callee == Likeness::Different && !self.is_about_recursion(site) {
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
            is_in_same_copy: self.line_of_parent(site) == self.caller_inlined_on,
        };
        // An unrelated function's copy of the line counts only if all else fits.
        let all_else_fits = fit.agrees && fit.has_callee_name && is_at_column;
        (fit.is_related || all_else_fits).then_some(fit)
    }

    pub(super) fn callee_likeness(&self, site: SiteId) -> Likeness {
        let name = self.decisions.site(site).callee;
        if self.is_symbol(name, self.instruction.callee.as_deref()) {
            return Likeness::LinkageName;
        }
        self.callee.likeness(name)
    }

    pub(super) fn context(&self, site: SiteId) -> Context {
        let compilation = self.decisions.compilation(self.decisions.site(site).compilation);
        let Some(compiled) = compilation.function else { return Context::Enclosing };
        // DWARF may give an inlined function no more than its identifier, which LLVM's names
        // cannot match. GCC's are compared in a way that allows for that.
        let least = match compilation.compiler {
            Compiler::Gcc => Likeness::Name,
            _ => Likeness::Identifier,
        };
        if self.host.likeness(compiled) >= Likeness::Name || self.has_host_symbol(site) {
            Context::Host
        } else if self.enclosing.iter().any(|function| function.likeness(compiled) >= least) {
            Context::Enclosing
        } else {
            Context::Elsewhere
        }
    }

    /// GCC's messages about recursion name no function.
    fn is_about_recursion(&self, site: SiteId) -> bool {
        self.decisions.callee(site).is_empty()
            && self.enclosing.iter().any(|function| function.stem == self.callee.stem)
    }

    fn has_host_symbol(&self, site: SiteId) -> bool {
        let compiled = self.decisions.compilation(self.decisions.site(site).compilation).function;
        compiled.is_some_and(|name| self.is_symbol(name, self.instruction.host.as_deref()))
    }

    fn is_symbol(&self, name: Text, symbol: Option<&str>) -> bool {
        symbol.is_some_and(|symbol| symbol == without_clone_suffix(self.decisions.text(name)))
    }

    fn line_of_parent(&self, site: SiteId) -> Option<u32> {
        let Parent::Site(parent) = self.decisions.site(site).parent else { return None };
        let Position::Source(point) = self.decisions.site(parent).position else { return None };
        Some(point.line)
    }
}

/// Whether a site has a message that no later pass could overturn.
pub(super) fn is_final(site: SiteId, decisions: &Decisions) -> bool {
    !decisions.messages(site).all(is_provisional)
}
