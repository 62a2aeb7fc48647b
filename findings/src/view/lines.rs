//! The lines of the user's own code, each with the library code that ran below it.

use std::cmp::Reverse;

use callgrind_fmt::{FileId, RoutineId};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::{Scope, View, estimate, sum};
use crate::library::{Role, join_frees, kind_of};
use crate::{Kind, Place};

/// A line of the user's own code, over all the inlined copies of its function.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct HotLine {
    /// Where it is.
    pub place: Place,
    /// Its own cost and that of the library code below it.
    pub cost: i64,
    /// The parts of that cost, the largest first.
    pub below: Vec<Descent>,
}

/// The cost of one way down from a line into library code.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Descent {
    /// Where on the line it starts.
    pub from: Scope,
    /// The functions, real or inlined, from the one that the line calls to the one that has the
    /// cost. It is empty for the line's own instructions.
    pub path: Vec<RoutineId>,
    /// The kind of work that the path is, if it leads through a well-known function.
    pub kind: Option<Kind>,
    /// The cost at the end of the path.
    pub cost: i64,
    /// Whether the cost is a share that a call graph without stacks does not give exactly.
    pub is_estimate: bool,
}

/// Gathers the cost of stacks by the innermost line of the user's own.
pub(super) struct Charger<'v> {
    view: &'v View<'v>,
    /// The cost, and whether it is an estimate, by the line's scope and the path below it.
    descents: IndexMap<(Scope, Vec<RoutineId>), (i64, bool), FxBuildHasher>,
}

impl Charger<'_> {
    /// Whether cost stops at this scope on its way out through a stack.
    ///
    /// It passes the user's allocator, and the functions that compilers write or derive for a type,
    /// since the line to change is the one that asks for the memory, the copy or the hash.
    pub(super) fn stops_at(&self, scope: Scope) -> bool {
        let is_passed =
            |role: &Role| role.is_allocator() || matches!(role, Role::CopyValue | Role::HashValue);
        let view = self.view;
        view.is_own_line(scope)
            && !view.roles(scope.routine).iter().any(is_passed)
            && !view.is_generated(scope)
    }

    /// Charges `cost` to a stack, which is given as the innermost scope of each frame, from the
    /// innermost frame outwards. A stack without a line of the user's own is left out.
    pub(super) fn charge(
        &mut self,
        frames: impl Iterator<Item = Scope>,
        cost: i64,
        is_estimate: bool,
    ) {
        let view = self.view;
        let mut path = Vec::new();
        for scope in frames.flat_map(|frame| view.inline_chain(frame)) {
            if self.stops_at(scope) {
                path.reverse();
                let total = self.descents.entry((scope, path)).or_default();
                *total = (total.0.saturating_add(cost), total.1 || is_estimate);
                return;
            }
            path.push(scope.routine);
        }
    }
}

pub(super) fn lines(view: &View<'_>) -> Vec<HotLine> {
    let profile = view.inputs.profile;
    let mut charger = Charger { view, descents: IndexMap::default() };
    if profile.has_stacks() {
        for table in profile.parts().iter().filter_map(|part| part.stacks()) {
            for (row, values) in table.rows() {
                let frames = table.frames_of(row.stack);
                let frames = frames.map(|frame| Scope { routine: frame.routine, at: frame.at });
                charger.charge(frames, values.get(view.inputs.event).unwrap_or(0), false);
            }
        }
    } else {
        estimate::charge_graph(view, &mut charger);
    }

    // Code without a line is kept apart by the line that declares its function.
    let mut by_line: IndexMap<(FileId, u32, Option<u32>), Vec<Descent>, FxBuildHasher> =
        IndexMap::default();
    for ((from, path), (cost, is_estimate)) in charger.descents {
        let function = &view.symbols[from.routine];
        let key = match from.at.line {
            0 => (function.file, 0, function.line),
            line => (from.at.file, line, None),
        };
        let kind =
            if view.counts_page_faults() { Some(Kind::PageFault) } else { kind_of(view, &path) };
        by_line.entry(key).or_default().push(Descent { from, path, kind, cost, is_estimate });
    }
    let line = |mut below: Vec<Descent>| {
        join_frees(view, &mut below);
        below.sort_by_key(|descent| Reverse(descent.cost));
        let cost = sum(below.iter().map(|descent| descent.cost));
        HotLine { place: view.place(below[0].from), cost, below }
    };
    let mut lines: Vec<_> = by_line.into_values().map(line).filter(|it| it.cost > 0).collect();
    lines.sort_by_key(|line| Reverse(line.cost));
    lines
}
