//! Reduces frames to the functions that a flame graph tells apart.

use std::borrow::Cow;

use callgrind_fmt::{Name, stable_name};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use stacks::{FrameId, Scope, Stacks};

/// Names a function in [`Functions`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct FunctionId(usize);

/// One function in a stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct ShownCall {
    pub(super) function: FunctionId,
    pub(super) is_inlined: bool,
}

/// The functions of a profile, and of its baseline if it has one. Calls that share a function and
/// a caller share a box.
pub(super) struct Functions<'a> {
    functions: IndexMap<Key<'a>, Shown<'a>, FxBuildHasher>,
    is_comparison: bool,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Key<'a> {
    /// In a comparison, this lacks the suffixes that differ from build to build.
    name: Cow<'a, str>,
    /// An inlined call has a box of its own beside a real one. In a comparison this is always
    /// false, so that a call which is no longer inlined is still compared with what it was.
    is_inlined: bool,
}

/// How a function is shown.
struct Shown<'a> {
    name: &'a str,
    /// The declaring line, unless functions on different lines share the name.
    line: Option<u32>,
}

impl<'a> Functions<'a> {
    pub(super) fn new(is_comparison: bool) -> Self {
        Self { functions: IndexMap::default(), is_comparison }
    }

    pub(super) fn add_frames(&mut self, stacks: &'a Stacks) -> FrameFunctions {
        let frames = stacks.frames().iter().map(|frame| {
            let scopes = frame.scopes().iter().enumerate();
            scopes.map(|(depth, scope)| self.add(scope, depth > 0)).collect()
        });
        FrameFunctions(frames.collect())
    }

    fn add(&mut self, scope: &'a Scope, is_inlined: bool) -> ShownCall {
        let name = scope.function.name.as_str();
        let key = if self.is_comparison {
            let stable = stable_name(&Name::from(name)).to_str().into_owned();
            Key { name: stable.into(), is_inlined: false }
        } else {
            Key { name: name.into(), is_inlined }
        };

        let line = Some(scope.function.line);
        let entry = self.functions.entry(key);
        let function = FunctionId(entry.index());
        let shown = entry.or_insert(Shown { name, line });
        if shown.line != line {
            shown.line = None;
        }
        ShownCall { function, is_inlined }
    }

    pub(super) fn name(&self, function: FunctionId) -> &str {
        self.functions[function.0].name
    }

    pub(super) fn line(&self, function: FunctionId) -> Option<u32> {
        self.functions[function.0].line
    }

    /// Puts functions in alphabetical order, whatever the order of the frames was.
    pub(super) fn sort_key(&self, function: FunctionId) -> impl Ord + use<'_, 'a> {
        self.functions.get_index(function.0).map(|(key, _)| key)
    }
}

/// For each frame of one profile, its real function and then the inlined ones.
pub(super) struct FrameFunctions(pub(super) Vec<Box<[ShownCall]>>);

impl FrameFunctions {
    pub(super) fn of(&self, frame: FrameId) -> &[ShownCall] {
        &self.0[frame.index()]
    }
}
