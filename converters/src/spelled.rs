//! Spells stacks out, for the formats that cannot share the callers of two stacks.

use std::hash::Hash;

use callgrind_fmt::Aggregate;
use rustc_hash::FxHashMap;
use stacks::{FrameId, StackId, StackTree, Stacks};

use crate::Error;

/// The most frames in all stacks together. A tree of a few megabytes can hold billions.
const MAX_FRAMES: usize = 1 << 28;

/// The stacks hold more than can be spelled out.
#[derive(Debug, thiserror::Error)]
#[error("this format spells out each stack, and they hold more than the limit of 2^28 frames")]
pub struct TooManyFrames;

/// The frames of each of these stacks, outermost first.
pub(crate) fn spell_out(
    tree: &StackTree,
    stacks: impl Iterator<Item = StackId> + Clone,
) -> Result<Vec<Vec<FrameId>>, TooManyFrames> {
    let depths = tree.scan(0_u32, |depth, _| depth + 1);
    if stacks.clone().map(|stack| depths[stack.index()] as usize).sum::<usize>() > MAX_FRAMES {
        return Err(TooManyFrames);
    }
    Ok(stacks.map(|stack| tree.stack(stack).to_vec()).collect())
}

/// Adds up `event` over the stacks that look alike, and returns those whose sum is not 0. `looks`
/// has what a format shows of each frame. The first frame with a look stands for all that have it.
pub(crate) fn sums_by_look<T: Hash + Eq>(
    stacks: &Stacks,
    event: usize,
    looks: &[T],
) -> Result<Vec<(Vec<FrameId>, i64)>, Error> {
    let chosen = &stacks.events()[event];
    if chosen.aggregate != Aggregate::Sum {
        return Err(Error::NotASum(chosen.name.clone()));
    }
    let mut firsts = FxHashMap::default();
    let first_alike = |(id, look)| *firsts.entry(look).or_insert(id);
    let stand_ins = Vec::from_iter(stacks.frame_ids().zip(looks).map(first_alike));
    let mut tree = StackTree::default();
    let alike =
        stacks.tree().scan(StackId::EMPTY, |parent, it| tree.add(parent, stand_ins[it.index()]));

    let mut sums = vec![(StackId::EMPTY, None); tree.stack_count()];
    for row in stacks.rows() {
        let stack = alike[row.stack.id().index()];
        let (_, sum) = sums[stack.index()];
        sums[stack.index()] = (stack, Aggregate::Sum.combine(sum, row.values.get(event))?);
    }
    let costly = sums.into_iter().filter_map(|(stack, sum)| Some((stack, sum?)));
    let (ids, sums): (Vec<StackId>, Vec<i64>) = costly.filter(|&(_, sum)| sum != 0).unzip();
    Ok(spell_out(&tree, ids.into_iter())?.into_iter().zip(sums).collect())
}
