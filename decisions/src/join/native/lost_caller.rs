//! Finds a reason for a call whose real caller is missing from the stacks.
//!
//! A function that sets up no frame hides its caller from a walk of frame pointers, so the stack
//! shows it below its caller's caller. The call that the profile has was then never written, and
//! the best that the logs can give is the refusal that one of the callee's real callers got.

use super::fit::is_final;
use super::index::{Function, Index, Likeness};
use crate::join::observed::ObservedCall;
use crate::join::verdict::{Verdict, best};
use crate::tree::{Cause, Join, is_missing_body};

impl Index<'_> {
    /// Improves the `verdict` of a call that leads through another function, or that `is_foreign`
    /// because it seems to come from outside the program.
    pub(in crate::join) fn look_for_lost_caller(
        &self,
        call: &ObservedCall,
        verdict: &mut Verdict,
        is_foreign: bool,
    ) {
        let (lost, cause) = match &verdict.cause {
            Some(cause @ Cause::Through(function)) => (self.resolve(function), cause.clone()),
            _ if is_foreign => (Function::default(), Cause::CallerLost),
            _ => return,
        };
        let is_lost_known = matches!(cause, Cause::Through(_));
        let decisions = self.decisions;
        let refusals = self.refusals_of(self.function(call.callee)).into_iter();
        let ranked = refusals.filter_map(|site| {
            let compilation = decisions.site(site).compilation;
            let compiled = decisions.compilation(compilation).function;
            let is_in_lost = compiled.is_some_and(|it| lost.likeness(it) >= Likeness::Name);
            // That another caller's unit lacked the body says nothing about this one's.
            if is_lost_known && !is_in_lost && decisions.messages(site).any(is_missing_body) {
                return None;
            }
            Some((site, (is_final(site, decisions), is_in_lost, compilation)))
        });
        if let Some((sites, _)) = best(ranked) {
            *verdict = Verdict::from_elsewhere(sites, Join::Name, decisions);
            verdict.cause = Some(cause);
        }
    }
}
