//! Numbers the frames, stacks and labels of a table by what they are, not by how they arrived.

use std::cmp::Reverse;
use std::{iter, mem};

use super::{FrameId, LabelsId, SavedFrame, StackId, StackTable, StackTree};
use crate::Overflow;

/// What the rows of a table refer to, directly or not, by id.
pub(in crate::model) struct Usage {
    stacks: Vec<bool>,
    frames: Vec<bool>,
    labels: Vec<bool>,
}

impl Usage {
    pub(in crate::model) fn of(table: &StackTable) -> Self {
        let mut usage = Self {
            stacks: vec![false; table.tree.stack_count()],
            frames: vec![false; table.frames.len()],
            labels: vec![false; table.labels.len()],
        };
        for key in table.rows.keys.iter() {
            usage.stacks[key.stack.index()] = true;
            usage.labels[key.labels.index()] = true;
        }
        for (stack, parent, frame) in table.tree.stacks().rev() {
            if usage.stacks[stack.index()] {
                usage.stacks[parent.index()] = true;
                usage.frames[frame.index()] = true;
            }
        }
        usage
    }

    /// The frames of `table` that are used.
    pub(in crate::model) fn frames<'a>(
        &self,
        table: &'a StackTable,
    ) -> impl Iterator<Item = &'a SavedFrame> {
        iter::zip(table.frames(), &self.frames).filter_map(|(frame, used)| used.then_some(frame))
    }
}

/// Drops what no row uses, applies `edit` to the other frames, and gives everything its canonical
/// id. Frames, stacks, labels and rows that are equal by then are joined.
pub(in crate::model) fn renumber(
    table: &mut StackTable,
    usage: &Usage,
    edit: impl Fn(&mut SavedFrame),
) -> Result<(), Overflow> {
    let mut frames = mem::take(&mut table.frames).into_vec();
    iter::zip(&mut frames, &usage.frames).filter(|(_, used)| **used).for_each(|(it, _)| edit(it));
    let (frames, frame_ids) = sort_used(frames, &usage.frames);
    let (labels, label_ids) = sort_used(mem::take(&mut table.labels).into_vec(), &usage.labels);
    let (tree, stack_ids) = depth_first(mem::take(&mut table.tree), &usage.stacks, &frame_ids);
    (table.frames, table.labels, table.tree) = (frames.into(), labels.into(), tree);

    for key in table.rows.keys.as_mut_slice() {
        key.stack = stack_ids[key.stack.index()];
        key.labels = LabelsId(label_ids[key.labels.index()]);
    }
    drop(stack_ids);
    // A width that no row uses must not make equal tables differ.
    table.width = table.slice_width().unwrap_or(1);
    table.rows.sort(table.tree.stack_count())
}

/// Returns the distinct used items in order, and the new index for each old one.
fn sort_used<T: Ord>(items: Vec<T>, is_used: &[bool]) -> (Vec<T>, Vec<u32>) {
    let mut used: Vec<(T, u32)> = items.into_iter().zip(0..).collect();
    used.retain(|&(_, old)| is_used[old as usize]);
    used.sort_unstable();
    let mut sorted = Vec::with_capacity(used.len());
    let mut new_ids = vec![0; is_used.len()];
    for (item, old) in used {
        if sorted.last() != Some(&item) {
            sorted.push(item);
        }
        new_ids[old as usize] = sorted.len() as u32 - 1;
    }
    (sorted, new_ids)
}

/// An old stack whose parent has been copied.
#[derive(Clone, Copy)]
struct Pending {
    old: StackId,
    /// The parent and the innermost frame, by their new ids.
    node: (StackId, FrameId),
}

/// Copies the used stacks, each before its children and those in the order of their new frames.
/// Returns the new tree, and the new id for each old one.
fn depth_first(old: StackTree, is_used: &[bool], frame_ids: &[u32]) -> (StackTree, Vec<StackId>) {
    let children = Children::of(&old, is_used);
    let mut tree = StackTree::default();
    let mut new_ids = vec![StackId::EMPTY; old.stack_count()];
    let mut pending = Vec::new();
    // The stack that was copied last, and all the old ones that it stands for.
    let (mut copy, mut originals) = (StackId::EMPTY, vec![StackId::EMPTY]);
    loop {
        let first_child = pending.len();
        for original in originals.drain(..) {
            new_ids[original.index()] = copy;
            pending.extend(children.of_stack(original).filter_map(|child| {
                let frame = FrameId(frame_ids[old.stack(child).innermost()?.index()]);
                Some(Pending { old: child, node: (copy, frame) })
            }));
        }
        pending[first_child..].sort_unstable_by_key(|child| Reverse(child.node.1));

        let Some(&Pending { node, .. }) = pending.last() else { return (tree, new_ids) };
        while let Some(equal) = pending.pop_if(|next| next.node == node) {
            originals.push(equal.old);
        }
        copy = tree.push(node.0, node.1);
    }
}

/// The used children of each stack, as linked lists. The empty stack is no child, and ends a list.
struct Children {
    last: Vec<StackId>,
    previous_sibling: Vec<StackId>,
}

impl Children {
    fn of(tree: &StackTree, is_used: &[bool]) -> Self {
        let mut last = vec![StackId::EMPTY; tree.stack_count()];
        let mut previous_sibling = last.clone();
        for (stack, parent, _) in tree.stacks().filter(|(stack, ..)| is_used[stack.index()]) {
            previous_sibling[stack.index()] = mem::replace(&mut last[parent.index()], stack);
        }
        Self { last, previous_sibling }
    }

    fn of_stack(&self, stack: StackId) -> impl Iterator<Item = StackId> {
        let previous = |child: &StackId| Some(self.previous_sibling[child.index()]);
        let children = iter::successors(Some(self.last[stack.index()]), previous);
        children.take_while(|&child| child != StackId::EMPTY)
    }
}
