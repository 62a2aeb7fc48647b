//! Numbers the frames, stacks and labels of a table by what they are, not by how they arrived.

use std::mem;

use super::stack_table::{FrameId, LabelsId, SavedFrame, StackId, StackTable};
use super::table::Table;

/// Applies `edit` to each frame, drops what no row uses, and gives the rest canonical ids.
///
/// Frames and stacks that become equal are joined, but their rows are not yet added up.
pub(super) fn renumber(table: &mut StackTable, edit: impl Fn(&mut SavedFrame)) {
    let is_used = used_stacks(table);
    let used_nodes: Vec<_> = table.stacks().filter(|(id, ..)| is_used[id.index()]).collect();

    let mut frames = mem::take(&mut table.frames).into_vec();
    let mut is_frame_used = vec![false; frames.len()];
    for (.., frame) in &used_nodes {
        if !mem::replace(&mut is_frame_used[frame.index()], true) {
            edit(&mut frames[frame.index()]);
        }
    }
    let (frames, frame_ids) = sort_used(frames, &is_frame_used);

    let mut nodes = Table::default();
    let mut joined = vec![StackId::EMPTY; is_used.len()];
    for (stack, parent, frame) in used_nodes {
        let node = (joined[parent.index()], FrameId(frame_ids[frame.index()]));
        joined[stack.index()] = StackId(nodes.intern(node) + 1);
    }
    let (nodes, stack_ids) = depth_first(nodes.into_vec());

    let mut are_labels_used = vec![false; table.labels.len()];
    for (row, _) in &table.rows {
        are_labels_used[row.labels.index()] = true;
    }
    let (labels, label_ids) = sort_used(mem::take(&mut table.labels).into_vec(), &are_labels_used);

    for (row, _) in &mut table.rows {
        row.stack = stack_ids[joined[row.stack.index()].index()];
        row.labels = LabelsId(label_ids[row.labels.index()]);
    }
    table.frames = Table::Listed(frames);
    table.nodes = Table::Listed(nodes);
    table.labels = Table::Listed(labels);
}

/// Returns, by stack id, whether the stack has a row or leads to one.
fn used_stacks(table: &StackTable) -> Vec<bool> {
    let mut is_used = vec![false; table.stack_count()];
    for (row, _) in &table.rows {
        is_used[row.stack.index()] = true;
    }
    for (stack, parent, _) in table.stacks().rev() {
        is_used[parent.index()] |= is_used[stack.index()];
    }
    is_used
}

/// Returns the distinct used items in order, and the new index for each old one.
fn sort_used<T: Ord>(items: Vec<T>, is_used: &[bool]) -> (Vec<T>, Vec<u32>) {
    let mut used: Vec<(T, usize)> = items.into_iter().zip(0..).collect();
    used.retain(|&(_, old)| is_used[old]);
    used.sort_unstable();
    let mut sorted = Vec::with_capacity(used.len());
    let mut new_ids = vec![0; is_used.len()];
    for (item, old) in used {
        if sorted.last() != Some(&item) {
            sorted.push(item);
        }
        new_ids[old] = sorted.len() as u32 - 1;
    }
    (sorted, new_ids)
}

/// Puts each stack before its children, and those in the order of their frames. Returns the nodes,
/// and the new id for each old one.
fn depth_first(nodes: Vec<(StackId, FrameId)>) -> (Vec<(StackId, FrameId)>, Vec<StackId>) {
    let mut by_parent: Vec<_> = nodes.into_iter().zip((1..).map(StackId)).collect();
    by_parent.sort_unstable();
    let mut children = vec![&by_parent[..0]; by_parent.len() + 1];
    for siblings in by_parent.chunk_by(|((a, _), _), ((b, _), _)| a == b) {
        let ((parent, _), _) = siblings[0];
        children[parent.index()] = siblings;
    }

    let mut ordered = Vec::with_capacity(by_parent.len());
    let mut new_ids = vec![StackId::EMPTY; by_parent.len() + 1];
    let mut pending: Vec<_> = children[StackId::EMPTY.index()].iter().rev().collect();
    while let Some(&((parent, frame), old)) = pending.pop() {
        ordered.push((new_ids[parent.index()], frame));
        new_ids[old.index()] = StackId(ordered.len() as u32);
        pending.extend(children[old.index()].iter().rev());
    }
    (ordered, new_ids)
}
