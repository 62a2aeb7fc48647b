//! The way from a host, through its inlined copies, to one instruction.
//!
//! Neighbouring instructions share most of that way, so each path is made by changing the last.

use std::iter;

use callgrind_fmt::{Call, ObjectId, Position, RoutineId, Site, Symbols};
use rustc_hash::FxHashSet;
use stacks::graph::interner::{Identity, InternedScope, Interner};
use stacks::{Index, Scope};

/// A real function of the new profile, at a recursion level.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Host {
    pub(super) object: ObjectId,
    pub(super) routine: RoutineId,
    pub(super) level: u32,
}

#[derive(Default)]
pub(super) struct Path<'a> {
    interner: Interner<'a>,
    /// The inlined functions through which a recursion runs.
    recursing: FxHashSet<Identity>,
    host: Option<Host>,
    /// The inline chain, outermost first. The two lists below have an item for each scope.
    scopes: &'a [Scope],
    interned: Vec<InternedScope>,
    sites: Vec<Site>,
}

impl<'a> Path<'a> {
    /// Makes this the way to the instruction at `position`, whose chain is `scopes`. Returns the
    /// site in the innermost copy.
    pub(super) fn move_to(
        &mut self,
        host: Host,
        scopes: &'a [Scope],
        position: Position,
        symbols: &mut Symbols,
    ) -> Site {
        // Bytecode is numbered within each function, so each scope has a position of its own.
        let address = (!scopes.iter().any(is_bytecode)).then_some(position.instr);
        let shared = if address.is_some() { self.shared_with(host, scopes) } else { 0 };
        let parent = shared.checked_sub(1).map_or(host.routine, |last| self.interned[last].routine);
        // The last shared copy is done again, since the place within it may differ.
        let kept = shared.saturating_sub(1);
        self.truncate(kept);
        (self.host, self.scopes) = (Some(host), scopes);

        let place = (host.object, address);
        self.interner.add_scopes(symbols, place, &scopes[kept..], Some(parent), &mut self.interned);
        for depth in kept..self.interned.len() {
            let InternedScope { routine, at, .. } = self.interned[depth];
            let function = symbols.add_function(routine, self.level_at(depth, host.level));
            self.sites.push(Site { function, file: at.file, position });
        }

        // The kept scopes are at the new instruction too.
        for ((interned, site), scope) in iter::zip(&mut self.interned, &mut self.sites).zip(scopes)
        {
            interned.instr = address.unwrap_or(interned.instr);
            site.position = position;
            site.position.line = interned.at.line;
            if is_bytecode(scope) {
                site.position.instr = interned.instr;
            }
        }
        self.sites[self.sites.len() - 1]
    }

    /// Makes this the way to an instruction that has no chain.
    pub(super) fn clear(&mut self) {
        self.truncate(0);
    }

    /// Notes that a recursion runs through each function on this path.
    pub(super) fn mark_as_recursing(&mut self) {
        self.recursing.extend(self.interned.iter().map(|scope| scope.identity));
    }

    /// The call of each copy by the one around it, with this `count`.
    pub(super) fn inlined_calls(&self, count: u64) -> impl Iterator<Item = Call> {
        (1..self.sites.len()).map(move |inner| {
            let mut call = Call::new(self.sites[inner - 1], self.sites[inner].function, count);
            call.column = self.interned[inner - 1].at.column;
            call.target =
                Position::new(self.interned[inner].instr, self.interned[inner].first_line);
            call
        })
    }

    /// The column of the instruction, if it is known.
    pub(super) fn column(&self) -> Option<u32> {
        self.interned.last().map(|scope| scope.at.column).filter(|&column| column != 0)
    }

    /// The recursion level of the copy at `depth`, which is 2 if its function is on the stack already.
    fn level_at(&self, depth: usize, host_level: u32) -> u32 {
        let identity = self.interned[depth].identity;
        match depth {
            0 => host_level,
            _ if self.interned[..depth].iter().any(|outer| outer.identity == identity) => 2,
            _ if self.recursing.contains(&identity) => host_level.min(2),
            _ => 1,
        }
    }

    /// How many of `scopes`, from the outside in, are the same copies as on this path.
    fn shared_with(&self, host: Host, scopes: &[Scope]) -> usize {
        if self.host != Some(host) {
            return 0;
        }
        let mut shared = 0;
        for (mine, other) in iter::zip(self.scopes, scopes) {
            if mine.function != other.function {
                break;
            }
            shared += 1;
            if mine.location != other.location {
                break;
            }
        }
        shared
    }

    fn truncate(&mut self, depth: usize) {
        self.scopes = &self.scopes[..depth];
        self.interned.truncate(depth);
        self.sites.truncate(depth);
    }
}

fn is_bytecode(scope: &Scope) -> bool {
    matches!(scope.location.index, Some(Index::Bytecode(_)))
}
