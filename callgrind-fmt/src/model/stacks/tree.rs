//! Stacks as a prefix tree, in which each stack is its parent and one more frame.

use std::{fmt, iter};

use rustc_hash::FxHashMap;

use crate::model::table::Table;

/// The number of a frame in a [`StackTable`](super::StackTable).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FrameId(pub(super) u32);

impl FrameId {
    /// The number, counted from 0 without gaps, for use with side tables.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The number of a stack in a [`StackTree`]. It is above the number of the stack's parent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StackId(pub(super) u32);

impl StackId {
    /// The stack without frames, which is the root of the tree.
    pub const EMPTY: Self = Self(0);

    /// The number, counted from 0 without gaps, for use with side tables.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Stacks that share their outer frames.
#[derive(Clone, Debug, Default)]
pub struct StackTree {
    /// The parent and the innermost frame of each stack after the empty one.
    nodes: Table<(StackId, FrameId)>,
    /// The way to the stack that [`StackTree::add_path`] added last. The next often starts alike.
    last_path: Vec<(FrameId, StackId)>,
}

impl StackTree {
    /// The number of stacks, including the empty one and those that only lead to others.
    pub fn stack_count(&self) -> usize {
        self.nodes.len() + 1
    }

    /// Each stack but the empty one, in the order of their ids, with its parent and its innermost
    /// frame.
    pub fn stacks(&self) -> impl DoubleEndedIterator<Item = (StackId, StackId, FrameId)> {
        let nodes = self.nodes.iter().enumerate();
        nodes.map(|(index, &(parent, frame))| (StackId(index as u32 + 1), parent, frame))
    }

    /// The stack that `id` names.
    pub fn stack(&self, id: StackId) -> Stack<'_> {
        Stack { tree: self, id }
    }

    /// Works out a value for each stack from its parent's value and its innermost frame, and
    /// returns them by id. That takes one step for each stack, however deep it is.
    pub fn scan<T: Copy>(&self, of_empty: T, mut step: impl FnMut(T, FrameId) -> T) -> Vec<T> {
        let mut values = Vec::with_capacity(self.stack_count());
        values.push(of_empty);
        for &(parent, frame) in self.nodes.iter() {
            values.push(step(values[parent.index()], frame));
        }
        values
    }

    /// The id of the stack in which `parent` calls `frame`.
    #[inline]
    pub fn add(&mut self, parent: StackId, frame: FrameId) -> StackId {
        StackId(self.nodes.intern((parent, frame)) + 1)
    }

    /// The id of the stack that has these frames, outermost first.
    pub fn add_path(&mut self, frames: &[FrameId]) -> StackId {
        let pairs = iter::zip(&self.last_path, frames);
        let shared = pairs.take_while(|((last, _), frame)| last == *frame).count();
        self.last_path.truncate(shared);
        let mut stack = self.last_path.last().map_or(StackId::EMPTY, |&(_, stack)| stack);
        for &frame in &frames[shared..] {
            stack = self.add(stack, frame);
            self.last_path.push((frame, stack));
        }
        stack
    }

    /// As [`StackTree::add`], but without looking for an equal stack. That saves hashing where
    /// stacks hardly ever repeat. Those that do are joined when the profile is finished.
    #[inline]
    pub(crate) fn push(&mut self, parent: StackId, frame: FrameId) -> StackId {
        StackId(self.nodes.push((parent, frame)) + 1)
    }
}

impl PartialEq for StackTree {
    fn eq(&self, other: &Self) -> bool {
        self.nodes == other.nodes
    }
}

impl Eq for StackTree {}

/// One stack of a [`StackTree`].
#[derive(Clone, Copy)]
pub struct Stack<'a> {
    tree: &'a StackTree,
    id: StackId,
}

impl<'a> Stack<'a> {
    /// Its number in the tree.
    pub fn id(self) -> StackId {
        self.id
    }

    /// The innermost frame and the stack of its callers, unless the stack is empty.
    #[inline]
    pub fn split_innermost(self) -> Option<(FrameId, Self)> {
        let (id, frame) = self.tree.nodes[self.id.index().checked_sub(1)?];
        Some((frame, Self { id, ..self }))
    }

    /// The frame that was running, unless the stack is empty.
    pub fn innermost(self) -> Option<FrameId> {
        self.split_innermost().map(|(frame, _)| frame)
    }

    /// The frames, innermost first.
    pub fn outwards(self) -> impl Iterator<Item = FrameId> + use<'a> {
        let steps = iter::successors(self.split_innermost(), |(_, rest)| rest.split_innermost());
        steps.map(|(frame, _)| frame)
    }

    /// The frames, outermost first.
    pub fn to_vec(self) -> Vec<FrameId> {
        let mut frames = Vec::from_iter(self.outwards());
        frames.reverse();
        frames
    }
}

impl fmt::Debug for Stack<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_vec().fmt(f)
    }
}

/// Copies some stacks of one tree to another, and each of their shared callers only once.
#[derive(Debug)]
pub struct StackCopier {
    /// By the old id, the new one.
    copies: FxHashMap<StackId, StackId>,
}

impl StackCopier {
    /// The copies will hang from `root`.
    pub fn new(root: StackId) -> Self {
        Self { copies: FxHashMap::from_iter([(StackId::EMPTY, root)]) }
    }

    /// Returns the copy of `stack`. `add` gets the copy of a parent and an old frame, and returns the
    /// stack that they make.
    pub fn copy(
        &mut self,
        mut stack: Stack<'_>,
        mut add: impl FnMut(StackId, FrameId) -> StackId,
    ) -> StackId {
        let mut missing = Vec::new();
        while !self.copies.contains_key(&stack.id)
            && let Some((frame, callers)) = stack.split_innermost()
        {
            missing.push((stack.id, frame));
            stack = callers;
        }
        let mut copy = self.copies[&stack.id];
        for (old, frame) in missing.into_iter().rev() {
            copy = add(copy, frame);
            self.copies.insert(old, copy);
        }
        copy
    }
}
