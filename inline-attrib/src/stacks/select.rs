//! Keeps, drops and folds stacks by the names of their functions.

use std::str::FromStr;

use regex::Regex;

use super::{Frame, FrameId, Overflow, Scope, Stacks};
use crate::PatternError;

/// A regular expression that is searched for in the names of functions, real or inlined.
#[derive(Clone, Debug)]
pub struct Pattern(Regex);

impl FromStr for Pattern {
    type Err = PatternError;

    fn from_str(text: &str) -> Result<Self, PatternError> {
        Regex::new(text).map(Self).map_err(|error| PatternError(error.to_string()))
    }
}

impl Pattern {
    fn matches(&self, scope: &Scope) -> bool {
        self.0.is_match(&scope.function.name)
    }
}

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
            let all_match = frame.scopes.iter().all(|scope| pattern.matches(scope));
            if all_match {
                frame.scopes.truncate(1);
            } else {
                frame.scopes.retain(|scope| !pattern.matches(scope));
            }
            vanishes.push(all_match && !is_task);
        }
        self.rewrite(|stack| {
            let mut kept: Vec<_> =
                stack.iter().copied().filter(|id| !vanishes[id.index()]).collect();
            if kept.is_empty() {
                kept.extend(stack.first());
            }
            kept
        })
    }

    fn retain_matching(&mut self, pattern: &Pattern, wanted: bool) {
        let matches = |frame: &Frame| frame.scopes.iter().any(|scope| pattern.matches(scope));
        let matching: Vec<bool> = self.frames.iter().map(matches).collect();
        self.retain(|stack| stack.iter().any(|frame| matching[frame.index()]) == wanted);
    }
}
