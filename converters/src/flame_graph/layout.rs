//! Merges stacks into the boxes of a flame graph, and places them.
//!
//! The whole call tree is never built. The stacks under a box are divided among its children only
//! once the box is known to be wide enough to see, so memory follows the size of the picture.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::iter::Sum;
use std::ops::Range;

use super::functions::{FunctionId, Functions, ShownCall};

/// A box is drawn if it has at least one part in this many of the whole width.
pub(super) const RESOLUTION: u64 = 10_000;

/// A browser takes seconds to open a picture with more boxes than this.
pub(super) const MAX_BOXES: usize = 30_000;

/// The cost in the profile, and in its baseline. Without a baseline, `old` is 0.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Cost {
    pub(super) old: u64,
    pub(super) new: u64,
}

impl Cost {
    pub(super) fn only_old(old: u64) -> Self {
        Self { old, new: 0 }
    }

    pub(super) fn only_new(new: u64) -> Self {
        Self { old: 0, new }
    }
}

impl Sum for Cost {
    fn sum<I: Iterator<Item = Self>>(costs: I) -> Self {
        costs.fold(Self::default(), |a, b| Self { old: a.old + b.old, new: a.new + b.new })
    }
}

/// A stack on its way down the picture.
pub(super) struct Path<'a> {
    /// The function that the stack has in the row that is being laid out, unless it has ended.
    step: Option<ShownCall>,
    rest: Box<dyn Iterator<Item = ShownCall> + 'a>,
    cost: Cost,
}

impl<'a> Path<'a> {
    pub(super) fn new(steps: impl Iterator<Item = ShownCall> + 'a, cost: Cost) -> Self {
        Self { step: None, rest: Box::new(steps), cost }
    }

    fn function(&self) -> Option<FunctionId> {
        self.step.map(|step| step.function)
    }
}

/// One box. Its place and width are in the unit of the event.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tile {
    /// The root, which stands for the whole profile, has no function.
    pub(super) function: Option<FunctionId>,
    pub(super) row: usize,
    pub(super) left: u64,
    pub(super) cost: Cost,
    /// The part of `cost` in which the function was inlined.
    pub(super) inlined: Cost,
}

impl Tile {
    /// In a comparison, a box holds its old and its new cost side by side. So children still fit
    /// in their parent, and code that has gone is as plain to see as code that is new.
    pub(super) fn width(&self) -> u64 {
        self.cost.old + self.cost.new
    }

    fn of(paths: &[Path<'_>], row: usize) -> Self {
        let inlined = paths.iter().filter(|path| path.step.is_some_and(|step| step.is_inlined));
        Self {
            function: paths[0].function(),
            row,
            left: 0,
            cost: paths.iter().map(|path| path.cost).sum(),
            inlined: inlined.map(|path| path.cost).sum(),
        }
    }
}

/// The boxes that are drawn.
pub(super) struct Layout {
    /// From the top row down, and from left to right in each row.
    pub(super) tiles: Vec<Tile>,
    /// Whether boxes were left out for being narrower than [`RESOLUTION`] allows.
    pub(super) has_narrow_boxes: bool,
    /// Whether boxes were left out to stay within [`MAX_BOXES`].
    pub(super) is_full: bool,
}

impl Layout {
    /// Lays out `paths`, of which there is at least one. Siblings are in alphabetical order, unless
    /// the `widest_first` is asked for.
    pub(super) fn new(
        mut paths: Vec<Path<'_>>,
        functions: &Functions<'_>,
        widest_first: bool,
    ) -> Self {
        let root = Tile::of(&paths, 0);
        let narrowest = root.width().div_ceil(RESOLUTION);
        let mut layout = Self { tiles: Vec::new(), has_narrow_boxes: false, is_full: false };

        // The widest box is always taken next, so that it is the narrowest that a full picture
        // lacks. The queue holds indexes in `found`.
        let mut found = vec![(root, 0..paths.len())];
        let mut queue = BinaryHeap::from([(root.width(), Reverse(0))]);
        while let Some((_, Reverse(index))) = queue.pop() {
            if layout.tiles.len() == MAX_BOXES {
                layout.is_full = true;
                break;
            }
            let (parent, range) = found[index].clone();
            layout.tiles.push(parent);

            let mut children = divide(&mut paths, range, parent.row + 1);
            children.sort_by_key(|(child, _)| {
                let rank = widest_first.then(|| Reverse(child.width()));
                (rank, child.function.map(|function| functions.sort_key(function)))
            });
            let mut left = parent.left;
            for (child, range) in children {
                if child.width() < narrowest {
                    layout.has_narrow_boxes = true;
                } else {
                    queue.push((child.width(), Reverse(found.len())));
                    found.push((Tile { left, ..child }, range));
                }
                left += child.width();
            }
        }
        layout.tiles.sort_by_key(|tile| (tile.row, tile.left));
        layout
    }

    pub(super) fn root(&self) -> &Tile {
        &self.tiles[0]
    }

    pub(super) fn rows(&self) -> usize {
        self.tiles.last().map_or(0, |tile| tile.row + 1)
    }
}

/// Moves the paths in `range` down to `row`, and groups them by the function that they have there.
/// Returns a box for each group, with the range of its paths.
fn divide(paths: &mut [Path<'_>], range: Range<usize>, row: usize) -> Vec<(Tile, Range<usize>)> {
    let mut start = range.start;
    let paths = &mut paths[range];
    for path in paths.iter_mut() {
        path.step = path.rest.next();
    }
    paths.sort_unstable_by_key(Path::function);

    let mut children = Vec::new();
    for group in paths.chunk_by(|a, b| a.function() == b.function()) {
        // The paths that have ended are the parent's own cost, and leave a gap below it.
        if group[0].step.is_some() {
            children.push((Tile::of(group, row), start..start + group.len()));
        }
        start += group.len();
    }
    children
}
