//! Keeps, drops and folds stacks by the names of their functions.

use callgrind_fmt::{Overflow, Pattern};

use crate::{Frame, FrameId, Stacks};

impl Stacks {
    /// Keeps only the stacks that hold a matching function.
    pub fn focus(&mut self, pattern: &Pattern) {
        self.retain_matching(pattern, true);
    }

    /// Drops the stacks that hold a matching function.
    pub fn ignore(&mut self, pattern: &Pattern) {
        self.retain_matching(pattern, false);
    }

    /// Charges matching functions to their callers, which then make their calls too. A stack that
    /// matches all the way keeps its outermost frame, since its cost has nowhere else to go.
    pub fn fold(&mut self, pattern: &Pattern) -> Result<(), Overflow> {
        let mut vanishes = Vec::with_capacity(self.frames.len());
        for (id, frame) in self.frames.iter_mut().enumerate() {
            let is_task = self.tasks.contains_key(&FrameId::new(id));
            let all_match = frame.scopes.iter().all(|scope| pattern.matches(&scope.function.name));
            if all_match {
                frame.scopes.truncate(1);
            } else {
                frame.scopes.retain(|scope| !pattern.matches(&scope.function.name));
            }
            vanishes.push(all_match && !is_task);
        }
        self.rewrite_stacks(|stack| {
            let mut kept: Vec<_> =
                stack.iter().copied().filter(|id| !vanishes[id.index()]).collect();
            if kept.is_empty() {
                kept.extend(stack.first());
            }
            kept
        })
    }

    fn retain_matching(&mut self, pattern: &Pattern, wanted: bool) {
        let matches =
            |frame: &Frame| frame.scopes.iter().any(|scope| pattern.matches(&scope.function.name));
        let matching: Vec<bool> = self.frames.iter().map(matches).collect();
        let is_kept = |stack: &[FrameId]| stack.iter().any(|id| matching[id.index()]) == wanted;
        let kept: Vec<bool> = self.iter().map(|(stack, _)| is_kept(stack)).collect();
        let _ = self.rewrite_rows(|row| kept[row.stack.index()].then_some(row));
    }
}
