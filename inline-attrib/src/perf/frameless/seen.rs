//! Where calls led in the stacks that lack nothing.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};
use symbols::ElfAddress;

use super::code::{Code, Function};
use super::{RawFrameId, TopOfStack};

#[derive(Default)]
pub(super) struct SeenCalls {
    /// For each call, the function below it, or `None` if there are several.
    callees: FxHashMap<RawFrameId, Option<Function>>,
    /// For a caller and a callee, the addresses of the calls.
    sites: FxHashMap<(Function, Function), BTreeSet<ElfAddress>>,
}

impl SeenCalls {
    /// Looks at the calls in `stacks` that could say something about the `frameless` tops.
    pub(super) fn new<'s>(
        code: &Code<'_>,
        stacks: impl Iterator<Item = &'s [RawFrameId]>,
        frameless: &BTreeSet<TopOfStack>,
    ) -> Self {
        let leaves =
            FxHashSet::from_iter(frameless.iter().filter_map(|&(leaf, _)| code.function(leaf)));
        let is_leaf = |raw| code.function(raw).is_some_and(|function| leaves.contains(&function));
        let is_leaf = Vec::from_iter(code.raw_frames().map(is_leaf));
        let mut is_next = vec![false; is_leaf.len()];
        frameless.iter().for_each(|(_, next)| is_next[next.index()] = true);

        let pairs = stacks.flat_map(|stack| stack.windows(2)).map(|pair| (pair[0], pair[1]));
        let pairs = pairs.filter(|(callee, call)| is_leaf[callee.index()] || is_next[call.index()]);
        let mut seen = Self::default();
        let mut pairs = FxHashSet::from_iter(pairs);
        pairs.retain(|pair| !frameless.contains(pair));
        let addresses = code.addresses(pairs.iter().map(|&(_, call)| call));
        for (callee, call) in pairs {
            let callee = code.function(callee);
            seen.callees.entry(call).or_insert(callee).take_if(|known| Some(*known) != callee);
            if let Some(functions) = code.function(call).zip(callee) {
                seen.sites.entry(functions).or_default().extend(addresses.get(&call));
            }
        }
        seen
    }

    /// The function that `call` led to, if it always led to the same one.
    pub(super) fn only_callee(&self, call: RawFrameId) -> Option<Function> {
        *self.callees.get(&call)?
    }

    /// The calls in `caller` that led to `callee`.
    pub(super) fn sites(
        &self,
        caller: Function,
        callee: Function,
    ) -> impl Iterator<Item = ElfAddress> {
        self.sites.get(&(caller, callee)).into_iter().flatten().copied()
    }
}
