//! Finds the place in a skipped function from which it called the leaf.

use std::collections::BTreeSet;
use std::iter;

use rustc_hash::FxHashMap;
use stacks::{Frame, Location, Scope};
use symbols::ElfAddress;
use symbols::binary::CallTarget;

use super::code::{Code, Function};
use super::seen::SeenCalls;
use crate::perf::resolve::InstructionFrames;

/// A frameless function, and what was skipped above it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Skip {
    pub(super) leaf: Function,
    pub(super) skipped: Skipped,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Skipped {
    /// The call instruction names it.
    Named(Function),
    /// Something else suggests it, so it counts only if it calls the leaf.
    Likely(Function),
    Unknown,
}

impl Skipped {
    pub(super) fn function(self) -> Option<Function> {
        match self {
            Self::Named(function) | Self::Likely(function) => Some(function),
            Self::Unknown => None,
        }
    }
}

/// The calls of each skip's leaf in the function that was skipped.
pub(super) fn calls_of_leaves(
    skips: impl Iterator<Item = Skip>,
    code: &Code<'_>,
    seen: &SeenCalls,
) -> Vec<BTreeSet<ElfAddress>> {
    let mut decoded = FxHashMap::default();
    let calls_of_leaf = |Skip { leaf, skipped }: Skip| {
        let Some(caller) = skipped.function() else { return BTreeSet::new() };
        let calls = decoded.entry(caller).or_insert_with(|| code.calls_in(caller));
        let direct = calls.iter().filter(|&&(_, target)| code.enters(caller.object, target, leaf));
        let mut sites = BTreeSet::from_iter(direct.map(|&(address, _)| address));
        sites.extend(seen.sites(caller, leaf));
        // Within a binary that keeps frame pointers, nothing can stand between the two. A leaf that
        // is not called by name is then called through a pointer.
        if sites.is_empty() && skipped == Skipped::Named(caller) && caller.object == leaf.object {
            let computed = calls.iter().filter(|(_, target)| *target == CallTarget::Computed);
            sites.extend(computed.map(|&(address, _)| address));
        }
        sites
    };
    skips.map(calls_of_leaf).collect()
}

/// The frames to put above a leaf, innermost first, if `skipped` calls it at these `sites`.
pub(super) fn frames_for(
    skipped: Skipped,
    sites: &BTreeSet<ElfAddress>,
    frames: &InstructionFrames,
) -> Vec<Frame> {
    let missing = || Frame::new(None, None, vec![Scope::of(stacks::Function::missing_caller())]);
    let frame_at = |address| frames.get(&(skipped.function()?.object, address)).cloned();
    match (sites.iter().copied().filter_map(frame_at).reduce(in_common), skipped) {
        (Some(call), _) => vec![call],
        (None, Skipped::Named(function)) => {
            let caller = frame_at(function.start).map(|start| somewhere_in(&start, 0));
            iter::once(missing()).chain(caller).collect()
        }
        (None, _) => vec![missing()],
    }
}

/// What two calls in one function agree on.
fn in_common(first: Frame, second: Frame) -> Frame {
    let scopes = || iter::zip(first.scopes(), second.scopes());
    let is_same_line = |a: &Location, b: &Location| (&a.file, a.line) == (&b.file, b.line);
    let is_same = |(a, b): &(&Scope, &Scope)| {
        a.function == b.function && is_same_line(&a.location, &b.location)
    };
    let same = scopes().take_while(is_same).count();
    if same == 0 || scopes().nth(same).is_some_and(|(a, b)| a.function == b.function) {
        return somewhere_in(&first, same);
    }
    without_address(&first, first.scopes()[..same].to_vec())
}

/// `frame` down to the function at `depth`, and at no known place in that one.
fn somewhere_in(frame: &Frame, depth: usize) -> Frame {
    let mut scopes = frame.scopes()[..=depth].to_vec();
    scopes[depth].location = Location::default();
    without_address(frame, scopes)
}

fn without_address(frame: &Frame, scopes: Vec<Scope>) -> Frame {
    let mut vague = Frame::new(frame.object.clone(), None, scopes);
    vague.entry = frame.entry;
    vague
}
