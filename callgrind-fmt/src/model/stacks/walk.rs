//! Walks the stacks of a finished table, and adds up the cost below each.
//!
//! The graph and every inclusive cost come from this walk. It holds a sum for each frame of the
//! current stack only, so its memory follows the depth of the tree and not its size.

use super::{FrameId, StackId, StackTable};
use crate::{Events, Overflow};

/// A number of samples and the aggregate of their values, in stored form.
#[derive(Clone, Default)]
pub(crate) struct Cost {
    pub(crate) samples: u64,
    pub(crate) values: Vec<i64>,
}

impl Cost {
    #[inline]
    fn add(&mut self, events: &Events, samples: u64, values: &[i64]) -> Result<(), Overflow> {
        self.samples = self.samples.checked_add(samples).ok_or(Overflow)?;
        events.combine_stored(&mut self.values, values)
    }

    fn clear(&mut self) {
        self.samples = 0;
        self.values.clear();
    }
}

/// Follows the walk, which starts and ends at the empty stack.
pub(crate) trait Visitor {
    type Error: From<Overflow>;

    /// The current stack grows by `frame`. Rows say that this call was made so many `times`.
    fn enter(&mut self, frame: FrameId, times: u64) -> Result<(), Self::Error>;

    /// The current stack has rows of its own, with this cost. This comes right after it is entered.
    fn spend(&mut self, own: &Cost) -> Result<(), Self::Error>;

    /// The current stack loses its innermost frame, in and below which this cost was spent.
    fn leave(&mut self, inclusive: &Cost) -> Result<(), Self::Error>;
}

impl StackTable {
    /// Visits the stacks depth first. The table must be in canonical order.
    pub(crate) fn walk<V: Visitor>(&self, visitor: &mut V) -> Result<(), V::Error> {
        let events = self.events();
        let counts_calls = Vec::from_iter(self.labels.iter().map(|labels| labels.counts_calls()));
        let mut rows = self.rows().peekable();
        let mut path = Path::default();

        let others =
            self.tree.stacks().map(|(stack, parent, frame)| (stack, Some((parent, frame))));
        for (stack, call) in [(StackId::EMPTY, None)].into_iter().chain(others) {
            if let Some((parent, _)) = call {
                path.return_to(parent, events, visitor)?;
            }
            let own = path.push(stack);
            let mut times = 0;
            while let Some((row, values)) = rows.next_if(|(row, _)| row.stack == stack) {
                own.add(events, row.samples, values.stored)?;
                times += if counts_calls[row.labels.index()] { row.samples } else { 0 };
            }
            if let Some((_, frame)) = call {
                visitor.enter(frame, times)?;
            }
            if own.samples > 0 {
                visitor.spend(own)?;
            }
        }
        path.return_to(StackId::EMPTY, events, visitor)
    }
}

/// The stacks from the empty one to the current one, and the cost in and below each so far.
#[derive(Default)]
struct Path {
    stacks: Vec<StackId>,
    /// Those past the end of `stacks` are kept for their memory.
    costs: Vec<Cost>,
}

impl Path {
    #[inline]
    fn push(&mut self, stack: StackId) -> &mut Cost {
        let depth = self.stacks.len();
        self.stacks.push(stack);
        if depth == self.costs.len() {
            self.costs.push(Cost::default());
        }
        self.costs[depth].clear();
        &mut self.costs[depth]
    }

    #[inline]
    fn return_to<V: Visitor>(
        &mut self,
        stack: StackId,
        events: &Events,
        visitor: &mut V,
    ) -> Result<(), V::Error> {
        while self.stacks.pop_if(|innermost| *innermost != stack).is_some() {
            let [.., caller, left] = &mut self.costs[..=self.stacks.len()] else { break };
            visitor.leave(left)?;
            caller.add(events, left.samples, &left.values)?;
        }
        Ok(())
    }
}
