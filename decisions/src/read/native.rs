//! Builds trees from the remarks of an ahead-of-time compiler, which come one at a time.

use rustc_hash::FxHashMap;

use crate::limits::MAX_DEPTH;
use crate::model::{
    CompilationId, Compiler, Decisions, Parent, Position, SiteId, SourcePoint, Text,
};
use crate::remark::split_position;
use crate::tree::Outcome;

/// Reads `file:line:column` or `file:line`.
pub(super) fn parse_position(text: &str, decisions: &mut Decisions) -> Option<Position> {
    let (file, line, column) = split_position(text)?;
    Some(position(file, line, column, decisions))
}

/// Compilers give line 0 to a call that has no place in the source.
pub(super) fn position(file: &str, line: u32, column: u32, decisions: &mut Decisions) -> Position {
    match line {
        0 => Position::Unknown,
        _ => Position::Source(SourcePoint { file: decisions.intern(file), line, column }),
    }
}

/// One message about one call.
pub(super) struct Decision<'a> {
    pub(super) position: Position,
    pub(super) callee: Text,
    pub(super) message: &'a str,
    pub(super) outcome: Outcome,
}

/// A call in the terms of LLVM's `at callsite`: its line counts from the caller's declaration.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct RelativeCall {
    pub(super) caller: Text,
    pub(super) callee: Text,
    pub(super) line: u32,
    pub(super) column: u32,
}

/// What is known so far of one log.
#[derive(Default)]
pub(super) struct NativeLog {
    compilations: FxHashMap<(Compiler, Option<Text>), CompilationId>,
    sites: FxHashMap<(CompilationId, Parent, Position, Text), SiteId>,
    relative_sites: FxHashMap<(CompilationId, Parent, RelativeCall), SiteId>,
    positions: FxHashMap<RelativeCall, Position>,
    /// The function in which a call was first seen. Inliners work upwards from the leaves, so
    /// that is the one it is written in.
    origins: FxHashMap<(Position, Text), Text>,
    /// The inlined copy of a function in a compilation, or `CopyOf` once there are several.
    copies: FxHashMap<(CompilationId, Text), Parent>,
    too_deep: bool,
}

impl NativeLog {
    pub(super) fn is_too_deep(&self) -> bool {
        self.too_deep
    }

    /// Notes how many inlined calls a remark lies within, and tells whether that is allowed.
    pub(super) fn allows_depth(&mut self, depth: usize) -> bool {
        self.too_deep |= depth > MAX_DEPTH;
        !self.too_deep
    }

    pub(super) fn compilation(
        &mut self,
        compiler: Compiler,
        function: Option<Text>,
        decisions: &mut Decisions,
    ) -> CompilationId {
        let entry = self.compilations.entry((compiler, function));
        *entry.or_insert_with(|| decisions.add_compilation(compiler, function))
    }

    /// Records a remark that does not say which inlined copy its call is in.
    pub(super) fn add(
        &mut self,
        host: CompilationId,
        decision: &Decision,
        decisions: &mut Decisions,
    ) {
        let parent = match (decisions.compilation(host).function, decision.position) {
            (Some(function), Position::Source(_)) => {
                let origin = self.origin(decision, function);
                if origin == function {
                    Parent::Root
                } else {
                    self.copies.get(&(host, origin)).copied().unwrap_or(Parent::CopyOf(origin))
                }
            }
            _ => Parent::Unknown,
        };
        self.add_under(host, parent, decision, decisions);
    }

    pub(super) fn add_under(
        &mut self,
        host: CompilationId,
        parent: Parent,
        decision: &Decision,
        decisions: &mut Decisions,
    ) -> SiteId {
        let mut site = self.site(host, parent, decision.position, decision.callee, decisions);
        // A call that is gone gets no more messages. Destructors and macros put several in one place.
        let known = decisions.site(site);
        if known.outcome != Outcome::Called && !known.messages.is_empty() {
            site = decisions.add_site(host, parent, decision.position, decision.callee);
        }
        decisions.record(site, decision.message, decision.outcome);
        if decision.outcome != Outcome::Called {
            self.note_copy(site, decisions);
        }
        site
    }

    /// Records a remark about the last of `path`, a chain of calls from the compiled function.
    pub(super) fn add_along(
        &mut self,
        host: CompilationId,
        path: &[RelativeCall],
        decision: &Decision,
        decisions: &mut Decisions,
    ) {
        let Some((&call, enclosing)) = path.split_last() else { return };
        let mut parent = Parent::Root;
        for &copy in enclosing {
            parent = Parent::Site(self.relative_copy(host, parent, copy, decisions));
        }
        let site = self.add_under(host, parent, decision, decisions);
        self.relative_sites.insert((host, parent, call), site);
        self.positions.insert(call, decision.position);
        self.origin(decision, call.caller);
    }

    /// An inlined copy that a remark lies within. If it came along with a caller that was itself
    /// inlined, it has no message in this compilation.
    pub(super) fn enclosing_copy(
        &mut self,
        host: CompilationId,
        parent: Parent,
        position: Position,
        callee: Text,
        decisions: &mut Decisions,
    ) -> SiteId {
        let site = self.site(host, parent, position, callee, decisions);
        decisions.site_mut(site).outcome = Outcome::Inlined;
        self.note_copy(site, decisions);
        site
    }

    fn relative_copy(
        &mut self,
        host: CompilationId,
        parent: Parent,
        call: RelativeCall,
        decisions: &mut Decisions,
    ) -> SiteId {
        if let Some(&site) = self.relative_sites.get(&(host, parent, call)) {
            return site;
        }
        let position = self.positions.get(&call).copied().unwrap_or(Position::Unknown);
        let site = self.enclosing_copy(host, parent, position, call.callee, decisions);
        self.relative_sites.insert((host, parent, call), site);
        site
    }

    fn site(
        &mut self,
        host: CompilationId,
        parent: Parent,
        position: Position,
        callee: Text,
        decisions: &mut Decisions,
    ) -> SiteId {
        let mut add = || decisions.add_site(host, parent, position, callee);
        match position {
            // Nothing says that two such remarks are about the same call.
            Position::Unknown => add(),
            _ => *self.sites.entry((host, parent, position, callee)).or_insert_with(add),
        }
    }

    fn origin(&mut self, decision: &Decision, seen_in: Text) -> Text {
        *self.origins.entry((decision.position, decision.callee)).or_insert(seen_in)
    }

    fn note_copy(&mut self, id: SiteId, decisions: &Decisions) {
        let site = decisions.site(id);
        let known = self.copies.entry((site.compilation, site.callee)).or_insert(Parent::Site(id));
        if *known != Parent::Site(id) {
            *known = Parent::CopyOf(site.callee);
        }
    }
}
