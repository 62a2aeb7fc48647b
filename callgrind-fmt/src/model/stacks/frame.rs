//! A frame as a file keeps it.

use std::iter;

use crate::{CallSite, Position, RoutineId, Symbols};

/// One frame of the machine's stack, in terms of a profile's symbols.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct SavedFrame {
    /// The innermost routine. Its parents and their call sites are the rest of the inline chain.
    pub routine: RoutineId,
    /// The address of the instruction, or 0 if it is not known.
    pub address: u64,
    /// Where in the routine's source execution stands.
    pub at: CallSite,
    /// The address at which the real function starts, or 0 if it is not known.
    pub entry: u64,
}

impl SavedFrame {
    /// A frame without addresses.
    pub fn new(routine: RoutineId, at: CallSite) -> Self {
        Self { routine, address: 0, at, entry: 0 }
    }

    /// The routines of the inline chain from the inside out, each with the place where it stands.
    pub fn scopes<'a>(
        &self,
        symbols: &'a Symbols,
    ) -> impl Iterator<Item = (RoutineId, CallSite)> + use<'a> {
        iter::successors(Some((self.routine, self.at)), |&(routine, _)| {
            symbols[routine].inlined.map(|inlined| (inlined.parent, inlined.site))
        })
    }

    /// The position in the graph of one of the frame's scopes. A bytecode index stands in for the
    /// address of a frame that has none.
    #[inline]
    pub(crate) fn position(&self, symbols: &Symbols, routine: RoutineId, at: CallSite) -> Position {
        let bytecode = at.index.filter(|_| self.address == 0 && symbols[routine].probe.is_none());
        Position::new(bytecode.map_or(self.address, u64::from), at.line)
    }
}
