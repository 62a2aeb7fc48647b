//! Tells the calls that a person can do something about from those that no compiler could inline.

use callgrind_fmt::{ObjectId, RoutineId, Symbols};
use rustc_hash::FxHashSet;
use stacks::Libraries;

use super::observed::{JIT, JVM, ObservedCall, V8};
use super::verdict::Verdict;
use crate::model::Decisions;
use crate::tree::{Cause, Inlinability, Inliner};

/// The functions that a runtime calls to start a program.
const ENTRY_POINTS: [&str; 2] = ["main", "main.main"];
/// How the JITs' refusals end when the callee is part of the runtime.
const RUNTIME_REFUSALS: [&str; 3] = ["native method", "is builtin", "it is a builtin (reason: 2)"];
/// How LLVM's refusal ends when the callee calls itself, which rules out every call to it.
const RECURSION_REFUSALS: [&str; 1] = ["(cost=never): recursive"];

pub(super) struct Classifier<'a> {
    pub(super) symbols: &'a Symbols,
    pub(super) decisions: &'a Decisions,
    pub(super) recursive: &'a FxHashSet<RoutineId>,
    pub(super) logged_objects: &'a FxHashSet<ObjectId>,
    pub(super) libraries: &'a Libraries,
}

impl Classifier<'_> {
    /// Classifies a call that was not inlined.
    pub(super) fn inlinability(&self, call: &ObservedCall, verdict: &Verdict) -> Inlinability {
        let is_from_c1 = |&site| self.decisions.compiler(site).inliner() == Inliner::C1;
        match verdict.cause {
            _ if self.crosses_objects(call, verdict) => Inlinability::OtherObject,
            Some(Cause::Indirect) => Inlinability::Indirect,
            _ if self.has_refusal(verdict, &RECURSION_REFUSALS) => Inlinability::Recursive,
            Some(Cause::Through(_) | Cause::CallerLost) if verdict.join.is_some() => {
                Inlinability::Changeable
            }
            // No logged function calls the callee by name.
            Some(Cause::Through(_)) => Inlinability::NotLogged,
            _ if self.symbols.host(call.caller) == call.callee => Inlinability::Recursive,
            // A JIT inlines the first levels of a recursion, so only native code is ruled out.
            _ if self.recursive.contains(&call.callee) && !self.is_in_jit(call) => {
                Inlinability::Recursive
            }
            Some(Cause::BeforeInlining | Cause::LaterInlinedByC2 | Cause::CallerNotCompiled) => {
                Inlinability::WarmUp
            }
            Some(Cause::OnlyProvisional) if verdict.sites.iter().any(is_from_c1) => {
                Inlinability::WarmUp
            }
            Some(Cause::CallerNotLogged) if !self.may_be_own_code(call) => Inlinability::NotLogged,
            Some(Cause::CalleeNotLogged) => Inlinability::NotLogged,
            _ => Inlinability::Changeable,
        }
    }

    fn crosses_objects(&self, call: &ObservedCall, verdict: &Verdict) -> bool {
        let (caller, callee) = (&self.symbols[call.caller], &self.symbols[call.callee]);
        let name = callee.name.to_str();
        // The real caller is then one of the callee's neighbours, and not the one in the stack.
        let has_lost_caller = verdict.cause == Some(Cause::CallerLost)
            && (self.logged_objects.is_empty() || self.logged_objects.contains(&callee.object));
        verdict.cause == Some(Cause::OtherObject)
            || (caller.object != callee.object && !has_lost_caller)
            || name.ends_with("@plt")
            || (ENTRY_POINTS.contains(&&*name) && !verdict.is_from_host)
            || self.has_refusal(verdict, &RUNTIME_REFUSALS)
    }

    fn is_in_jit(&self, call: &ObservedCall) -> bool {
        let object = &self.symbols[self.symbols[call.callee].object];
        [JIT, JVM, V8].contains(&object.path.as_bytes())
    }

    fn has_refusal(&self, verdict: &Verdict, endings: &[&str]) -> bool {
        let mut messages = verdict.sites.iter().flat_map(|&site| self.decisions.messages(site));
        messages.any(|message| endings.iter().any(|ending| message.ends_with(ending)))
    }

    /// clang's text is silent about a function whose calls all lead to other units, so a caller can
    /// be missing from the logs although it was compiled with them. Go logs every function.
    fn may_be_own_code(&self, call: &ObservedCall) -> bool {
        let file = self.symbols[call.site.file].to_str();
        call.site.line != 0 && !file.ends_with(".go") && !self.libraries.is_library(&file)
    }
}
