//! Restores the callers that V8's sampler skips.
//!
//! The sampler follows frame pointers. Most builtins, such as the inline caches, set up no frame,
//! so a tick in one lacks the function that called it, and goes on with that function's caller.
//! Other ticks show what is really called from that place.

use std::sync::Arc;

use callgrind_fmt::Overflow;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use stacks::{Frame, FrameId, Function, Scope, Stacks};

/// A call is taken to have one callee if this share of its ticks are under that one. A few are not
/// even then, since a function has no frame while it starts or returns.
const ONLY_CALLEE: f64 = 0.95;

/// The ticks under each function that is known to be called from one place.
type Callees = IndexMap<Arc<Function>, u64, FxBuildHasher>;

pub(super) fn restore_skipped_callers(stacks: &mut Stacks) -> Result<(), Overflow> {
    let function = |id: FrameId| &stacks.frame(id).scopes()[0].function;
    let is_in_builtin = |stack: &[FrameId]| {
        stack.last().is_some_and(|&leaf| function(leaf).name.starts_with("Builtin:"))
    };
    let mut callees = FxHashMap::<FrameId, Callees>::default();
    let mut in_doubt = IndexMap::<_, _, FxBuildHasher>::default();
    for row in stacks.rows() {
        let stack = &row.stack.to_vec()[..];
        let mut certain = stack;
        if let [.., call, builtin] = *stack
            && is_in_builtin(stack)
        {
            in_doubt.insert((call, builtin), None);
            certain = &stack[..stack.len() - 1];
        }
        // V8's runtime is no target of a call. It runs while the target starts, to compile it.
        let is_target =
            |pair: &&[FrameId]| !function(pair[1]).name.starts_with("v8::internal::Runtime_");
        for pair in certain.windows(2).filter(is_target) {
            let ticks = callees.entry(pair[0]).or_default().entry(function(pair[1]).clone());
            *ticks.or_default() += row.values.get(0).unwrap_or(0).unsigned_abs();
        }
    }

    let mut added = FxHashMap::default();
    for (&(call, builtin), skipped) in &mut in_doubt {
        let builtin = stacks.frame(builtin);
        let Some(function) = skipped_function(&builtin.scopes()[0].function, callees.get(&call))
        else {
            continue;
        };
        let frame = Frame::new(builtin.object.clone(), None, vec![Scope::of(function.clone())]);
        *skipped = Some(*added.entry(function).or_insert_with(|| stacks.add_frame(frame)));
    }
    stacks.rewrite_stacks(|stack| {
        if let [.., call, builtin] = stack[..]
            && let Some(&Some(skipped)) = in_doubt.get(&(call, builtin))
        {
            stack.insert(stack.len() - 1, skipped);
        }
    })
}

/// What lies between a call with these `callees` and `builtin`, if anything may.
fn skipped_function(builtin: &Arc<Function>, callees: Option<&Callees>) -> Option<Arc<Function>> {
    let all: u64 = callees.into_iter().flatten().map(|(_, ticks)| ticks).sum();
    let is_only = |&(_, &ticks): &(_, &u64)| ticks as f64 >= ONLY_CALLEE * all as f64;
    match callees.into_iter().flatten().find(is_only) {
        Some((callee, _)) if callee == builtin => None,
        // Only a script's functions have a line.
        Some((callee, _)) if callee.line != 0 => Some(callee.clone()),
        _ => Some(Function::missing_caller().into()),
    }
}
