//! Valgrind's calling contexts.
//!
//! With `--separate-callers=N`, Valgrind makes a node for each function and chain of up to N
//! callers, and names it `f'caller'caller's caller`. `names` takes those names apart. The nodes can
//! then be joined into the graph of a plain run, or `unfold` can turn them into stacks.

mod flow;
mod graph;
mod names;
mod share;
mod trace;
mod unfold;

use self::names::PlainFunctions;
use crate::rewrite::{Edit, edited};
use crate::{Aggregate, Error, FunctionId, Header, Profile, Routine, RoutineId, Symbols};

/// What a [`Reader`](crate::Reader) does with the contexts of Valgrind's `--separate-callers`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Contexts {
    /// Each context is a function, under the name that the file gives it.
    #[default]
    Keep,
    /// See [`Profile::join_contexts`].
    Join,
    /// See [`Profile::unfold_contexts`].
    Unfold,
}

impl Profile {
    /// Adds up the contexts of each function, which gives the profile of a run without
    /// `--separate-callers`. A profile that has no contexts stays as it is.
    pub fn join_contexts(self) -> Result<Self, Error> {
        match PlainFunctions::find(&self) {
            Some(plain) => edited(&self, &plain),
            None => Ok(self),
        }
    }

    /// Turns contexts into stacks of real functions, with Valgrind's counts of calls. Jumps are
    /// lost, since they belong to no stack. A profile that has no contexts stays as it is.
    ///
    /// A context names its callers but not their call sites. Where several sites lead to one, its
    /// cost is shared out by their totals: see [`Labels::is_shared`](crate::stack_table::Labels).
    /// If only some functions have contexts, there are no stacks to be had, and they are joined.
    pub fn unfold_contexts(self) -> Result<Self, Error> {
        let Some(plain) = PlainFunctions::find(&self) else { return Ok(self) };
        if !can_unfold(&self, &plain) {
            return edited(&self, &plain);
        }
        let builder = unfold::unfold(&self, &plain)?;
        // The contexts take about as much memory as their stacks.
        drop(plain);
        drop(self);
        builder.finish()
    }

    pub(crate) fn with_contexts(self, contexts: Contexts) -> Result<Self, Error> {
        match contexts {
            Contexts::Keep => Ok(self),
            Contexts::Join => self.join_contexts(),
            Contexts::Unfold => self.unfold_contexts(),
        }
    }
}

/// Whether the names under this header are Valgrind's own. Once inlined code has been attributed, a
/// name such as `mix'digest` is that of an inlined copy.
pub(crate) fn may_have_contexts(header: &Header) -> bool {
    header.is_by_valgrind() && !header.describes_inlining()
}

/// Whether every callee has a context, and all costs are amounts that can be divided.
fn can_unfold(profile: &Profile, plain: &PlainFunctions) -> bool {
    let events = profile.events();
    let is_divisible = |index: usize| match events[index].aggregate {
        Aggregate::Sum => events[index].is_recorded() || events.is_linear(index),
        aggregate => aggregate == Aggregate::Ratio,
    };
    let recorded = events.iter().filter(|event| event.is_recorded()).count();
    let parts = || profile.parts().iter();
    let calls = || parts().flat_map(|part| part.calls());
    let costs = parts().flat_map(|part| part.costs());
    let mut values = costs.map(|(_, values)| values).chain(calls().map(|(_, values)| values));
    (0..events.len()).all(is_divisible)
        && calls().all(|(call, _)| plain.has_context(call.callee) || plain.is_recursion(call))
        && values.all(|values| values.stored.iter().take(recorded).all(|&value| value >= 0))
}

impl Edit for PlainFunctions<'_> {
    fn routine(&self, id: RoutineId, routine: &mut Routine, _: &mut Symbols) {
        routine.name = self.name(id).clone();
    }

    fn level(&self, id: FunctionId, _: u32) -> u32 {
        self.level_of(id)
    }
}
