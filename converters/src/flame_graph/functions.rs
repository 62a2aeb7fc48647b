//! Reduces frames to the functions that a flame graph tells apart.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use stacks::{FrameId, Scope, Stacks};

/// Names a function in [`Functions`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct FunctionId(usize);

/// One function in a stack.
#[derive(Clone, Copy, Debug)]
pub(super) struct Step {
    pub(super) function: FunctionId,
    pub(super) is_inlined: bool,
}

/// The functions of a profile, and of its baseline if it has one. Calls that share a function and
/// a caller share a box.
pub(super) struct Functions<'a> {
    /// Each function's declaring line, unless several functions on different lines have its name.
    lines: IndexMap<Key<'a>, Option<u32>, FxBuildHasher>,
    is_comparison: bool,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Key<'a> {
    name: &'a str,
    /// An inlined call has a box of its own beside a real one. In a comparison this is always
    /// false, so that a call which is no longer inlined is still compared with what it was.
    is_inlined: bool,
}

impl<'a> Functions<'a> {
    pub(super) fn new(is_comparison: bool) -> Self {
        Self { lines: IndexMap::default(), is_comparison }
    }

    pub(super) fn add_frames(&mut self, stacks: &'a Stacks) -> FrameFunctions {
        let frames = stacks.frames().iter().map(|frame| {
            let scopes = frame.scopes().iter().enumerate();
            scopes.map(|(depth, scope)| self.add(scope, depth > 0)).collect()
        });
        FrameFunctions(frames.collect())
    }

    fn add(&mut self, scope: &'a Scope, is_inlined: bool) -> Step {
        let key = Key { name: &scope.function.name, is_inlined: is_inlined && !self.is_comparison };
        let line = Some(scope.function.line);
        let entry = self.lines.entry(key);
        let function = FunctionId(entry.index());
        let known_line = entry.or_insert(line);
        if *known_line != line {
            *known_line = None;
        }
        Step { function, is_inlined }
    }

    pub(super) fn name(&self, function: FunctionId) -> &str {
        self.lines.keys()[function.0].name
    }

    pub(super) fn line(&self, function: FunctionId) -> Option<u32> {
        self.lines[function.0]
    }

    /// Puts functions in alphabetical order, whatever the order of the frames was.
    pub(super) fn sort_key(&self, function: FunctionId) -> impl Ord + use<'_, 'a> {
        self.lines.get_index(function.0).map(|(key, _)| key)
    }
}

/// For each frame of one profile, its real function and then the inlined ones.
pub(super) struct FrameFunctions(Vec<Box<[Step]>>);

impl FrameFunctions {
    pub(super) fn of(&self, frame: FrameId) -> &[Step] {
        &self.0[frame.index()]
    }
}
