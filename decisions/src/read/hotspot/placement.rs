//! Finds the parent of each call site in a text log, or leaves the site without one.
//!
//! In the log, a site's parent is the nearest line above it with less indentation. That can be
//! wrong, because several compiler threads write to the log at once. Each site is therefore kept as
//! a [`Draft`] until the whole log has been read, and then one of three things happens:
//!
//! 1. If nothing suggests that another thread got in between, the site keeps its apparent parent.
//! 2. Otherwise it needs evidence. A method makes the same calls at the same bytecode indexes in
//!    every compilation, and hot methods are compiled several times. So the site goes to the one
//!    candidate parent in which another compilation saw the same call.
//! 3. Without such evidence it gets no parent, and is counted in a warning.

use rustc_hash::{FxHashMap, FxHashSet};

use super::line::{self, Jit, MAX_TARGETS, Method, Target};
use crate::error::Warning;
use crate::model::{CompilationId, Compiler, Decisions, Parent, Position, SiteId, Task, Text};
use crate::tree::Outcome;

/// C2 prints a heading when it starts and the tree when it is done. At most this many other
/// headings are expected in between.
const MAX_HEADINGS_BETWEEN: usize = 24;

/// A line that starts a compilation.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct HeadingId(usize);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct DraftId(usize);

/// The line that a site hangs from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ParentLine {
    /// The call is in the compiled method itself.
    Heading(HeadingId),
    /// The call is in an inlined method.
    Site(DraftId),
}

/// A call site as it was read, before its parent is settled.
pub(super) struct Draft {
    pub(super) jit: Jit,
    /// The latest heading of the same thread or, if threads are not named, of the same compiler.
    pub(super) heading: Option<HeadingId>,
    /// The parent by indentation. If that call has several targets, this is the last of them.
    pub(super) apparent_parent: Option<ParentLine>,
    /// A virtual call has a draft for each target. This is the one before.
    pub(super) previous_target: Option<DraftId>,
    pub(super) bytecode_index: u32,
    pub(super) target: Target,
    /// Whether the lines around this one leave no doubt about its parent.
    pub(super) is_certain: bool,
    /// Whether the line says which thread wrote it, as those of `-Xlog` can.
    pub(super) names_thread: bool,
}

struct Heading {
    method: Method,
    task: Task,
    /// C2's heading before this one. It is set only where two threads of C2 cannot be told apart.
    previous_of_c2: Option<HeadingId>,
    has_sites: bool,
}

/// A call in a method's bytecode. It is the same in every compilation.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct BytecodeCall {
    caller: Method,
    bytecode_index: u32,
    callee: Text,
}

/// The compilations in which a [`BytecodeCall`] was seen.
#[derive(Clone, Copy, PartialEq, Eq)]
enum SeenIn {
    One(Option<HeadingId>),
    Several,
}

/// The tree that a site goes into.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Destination {
    Compilation(HeadingId),
    /// The tree that gathers the sites of one compiler that have no parent.
    Orphans(Jit),
}

/// All the headings and sites of one log.
#[derive(Default)]
pub(super) struct Drafts {
    headings: Vec<Heading>,
    latest_heading_of_c2: Option<HeadingId>,
    drafts: Vec<Draft>,
    /// The compilers that have shown signs of running on several threads.
    multithreaded: FxHashSet<Jit>,
    evidence: FxHashMap<BytecodeCall, SeenIn>,
}

/// Collecting the lines.
impl Drafts {
    pub(super) fn add_heading(
        &mut self,
        method: Method,
        task: Task,
        names_thread: bool,
    ) -> HeadingId {
        let id = HeadingId(self.headings.len());
        let mut previous_of_c2 = None;
        if Jit::of(task) == Jit::C2 && !names_thread {
            previous_of_c2 = self.latest_heading_of_c2.replace(id);
        }
        self.headings.push(Heading { method, task, previous_of_c2, has_sites: false });
        id
    }

    pub(super) fn add(&mut self, mut draft: Draft) -> DraftId {
        if let Some(parent) = sole(self.candidate_parents(&draft)) {
            self.add_evidence(parent, &draft);
        } else {
            // A line that cannot belong to the line above it must be from another thread.
            let fits_nowhere = self.candidate_parents(&draft).next().is_none();
            let looked_certain = draft.is_certain && draft.apparent_parent.is_some();
            if fits_nowhere && looked_certain && !draft.names_thread {
                self.note_several_threads(draft.jit);
            }
            draft.is_certain = false;
        }
        if let Some(heading) = draft.heading {
            self.headings[heading.0].has_sites = true;
        }
        self.drafts.push(draft);
        DraftId(self.drafts.len() - 1)
    }

    fn add_evidence(&mut self, parent: ParentLine, draft: &Draft) {
        let here = SeenIn::One(draft.heading);
        let seen_in = self.evidence.entry(self.call_in(parent, draft)).or_insert(here);
        if *seen_in != here {
            *seen_in = SeenIn::Several;
        }
    }

    /// Gives `target` to an earlier draft of the same call, if that was waiting for its real
    /// target. Returns whether it was.
    pub(super) fn resolve(
        &mut self,
        earlier: DraftId,
        target: &Target,
        decisions: &mut Decisions,
    ) -> bool {
        let waiting = &mut self.drafts[earlier.0].target;
        let is_resolved = waiting.resolve(target.method, decisions);
        if is_resolved {
            waiting.messages.extend(&target.messages);
            waiting.outcome = target.outcome;
        }
        is_resolved
    }

    /// Adds a line about one receiver class to the target in that class, or else to the last target.
    pub(super) fn add_type_profile(
        &mut self,
        last_target: DraftId,
        line: &str,
        decisions: &mut Decisions,
    ) {
        let methods = self.targets(last_target).map(|target| self.method(target));
        let position = line::receiver_of(line, methods, decisions);
        let receiver = position.and_then(|position| self.targets(last_target).nth(position));
        let target = &mut self.drafts[receiver.unwrap_or(last_target).0].target;
        target.messages.push(line::intern_type_profile(line, decisions));
    }

    pub(super) fn note_several_threads(&mut self, jit: Jit) {
        self.multithreaded.insert(jit);
    }

    /// The number of headings and sites so far.
    pub(super) fn len(&self) -> usize {
        self.headings.len() + self.drafts.len()
    }

    pub(super) fn jit_of(&self, heading: HeadingId) -> Jit {
        Jit::of(self.headings[heading.0].task)
    }

    pub(super) fn method(&self, draft: DraftId) -> Method {
        self.drafts[draft.0].target.method
    }

    pub(super) fn bytecode_index(&self, draft: DraftId) -> u32 {
        self.drafts[draft.0].bytecode_index
    }
}

/// Settling the parents.
impl Drafts {
    /// Moves every draft into `decisions`. Returns a warning if some got no parent.
    pub(super) fn place(mut self, decisions: &mut Decisions) -> Option<Warning> {
        if self.drafts.iter().any(|draft| self.was_overtaken(draft)) {
            self.note_several_threads(Jit::C2);
        }
        let parents: Vec<_> = self.drafts.iter().map(|draft| self.settle_parent(draft)).collect();
        let orphans = parents.iter().filter(|parent| parent.is_none()).count() as u64;

        let mut compilations: FxHashMap<Destination, CompilationId> = FxHashMap::default();
        let mut compilation_for = |destination, decisions: &mut Decisions| {
            let add = || add_compilation(destination, &self.headings, decisions);
            *compilations.entry(destination).or_insert_with(add)
        };
        // A parent comes before its children, so its site is in here by the time they need it.
        let mut sites: Vec<SiteId> = Vec::with_capacity(parents.len());
        for (draft, parent) in self.drafts.into_iter().zip(parents) {
            let (compilation, parent) = match parent {
                Some(ParentLine::Heading(heading)) => {
                    (compilation_for(Destination::Compilation(heading), decisions), Parent::Root)
                }
                Some(ParentLine::Site(parent)) => {
                    let parent = sites[parent.0];
                    (decisions.site(parent).compilation, Parent::Site(parent))
                }
                None => {
                    (compilation_for(Destination::Orphans(draft.jit), decisions), Parent::Unknown)
                }
            };
            let Target { method, outcome, messages } = draft.target;
            let position = Position::Bytecode(draft.bytecode_index);
            let id = decisions.add_site(compilation, parent, position, method.name);
            let site = decisions.site_mut(id);
            site.outcome = outcome;
            site.messages = messages;
            site.bytecode_size = method.size;
            sites.push(id);
        }
        (orphans > 0).then_some(Warning::Unplaced { count: orphans })
    }

    fn settle_parent(&self, draft: &Draft) -> Option<ParentLine> {
        if draft.is_certain && !self.may_follow_another_thread(draft) {
            return self.candidate_parents(draft).next();
        }
        let has_evidence = |&parent: &ParentLine| self.has_evidence(parent, draft);
        sole(self.candidate_parents(draft).filter(has_evidence))
            .or_else(|| sole(self.earlier_headings(draft).filter(has_evidence)))
    }

    /// Whether the line above a site may be from another thread of the same compiler.
    fn may_follow_another_thread(&self, draft: &Draft) -> bool {
        // C1 prints each line by itself. C2 prints a tree in one piece, but its heading apart.
        let is_printed_apart = match draft.jit {
            Jit::C1 => true,
            Jit::C2 => matches!(draft.apparent_parent, Some(ParentLine::Heading(_))),
        };
        is_printed_apart && !draft.names_thread && self.multithreaded.contains(&draft.jit)
    }

    /// Whether a second thread of C2 printed its heading between this site and the site's own.
    /// The sign is that the site fits an earlier heading that has no tree, and not the nearest.
    fn was_overtaken(&self, draft: &Draft) -> bool {
        let has_evidence = |parent| self.has_evidence(parent, draft);
        let lacks_tree = |parent| match parent {
            ParentLine::Heading(heading) => !self.headings[heading.0].has_sites,
            ParentLine::Site(_) => false,
        };
        draft.is_certain
            && self.earlier_headings(draft).any(|it| lacks_tree(it) && has_evidence(it))
            && !draft.apparent_parent.is_some_and(has_evidence)
    }

    /// Whether the method of `parent` is known to make this call. The two compilations that are in
    /// question cannot vouch for themselves.
    fn has_evidence(&self, parent: ParentLine, draft: &Draft) -> bool {
        match self.evidence.get(&self.call_in(parent, draft)) {
            None => false,
            Some(SeenIn::Several) => true,
            Some(&SeenIn::One(heading)) => {
                heading != draft.heading && heading.map(ParentLine::Heading) != Some(parent)
            }
        }
    }

    /// The apparent parent or, if that is a virtual call, each of its targets. A candidate must
    /// have been inlined, and its bytecode must be long enough to hold the call.
    fn candidate_parents(&self, draft: &Draft) -> impl Iterator<Item = ParentLine> {
        let (heading, last_target) = match draft.apparent_parent {
            Some(ParentLine::Site(last_target)) => (None, Some(last_target)),
            heading => (heading, None),
        };
        let inlined_targets = last_target
            .into_iter()
            .flat_map(|last_target| self.targets(last_target))
            .filter(|target| self.drafts[target.0].target.outcome != Outcome::Called)
            .map(ParentLine::Site);
        let index = draft.bytecode_index;
        let candidates = heading.into_iter().chain(inlined_targets);
        candidates.filter(move |&parent| self.method_of(parent).has_room_for_call_at(index))
    }

    /// For an outermost site, C2's headings before its apparent one, the nearest first.
    fn earlier_headings(&self, draft: &Draft) -> impl Iterator<Item = ParentLine> {
        let previous = |heading: &HeadingId| self.headings[heading.0].previous_of_c2;
        let first = match draft.apparent_parent {
            Some(ParentLine::Heading(heading)) => previous(&heading),
            _ => None,
        };
        std::iter::successors(first, previous).take(MAX_HEADINGS_BETWEEN).map(ParentLine::Heading)
    }

    /// The targets of one call, from the last to the first.
    fn targets(&self, last: DraftId) -> impl Iterator<Item = DraftId> {
        let previous = |draft: &DraftId| self.drafts[draft.0].previous_target;
        std::iter::successors(Some(last), previous).take(MAX_TARGETS)
    }

    /// The call that `draft` stands for if `parent` is its parent.
    fn call_in(&self, parent: ParentLine, draft: &Draft) -> BytecodeCall {
        BytecodeCall {
            caller: self.method_of(parent),
            bytecode_index: draft.bytecode_index,
            callee: draft.target.method.name,
        }
    }

    fn method_of(&self, parent: ParentLine) -> Method {
        match parent {
            ParentLine::Heading(heading) => self.headings[heading.0].method,
            ParentLine::Site(draft) => self.method(draft),
        }
    }
}

fn add_compilation(
    destination: Destination,
    headings: &[Heading],
    decisions: &mut Decisions,
) -> CompilationId {
    match destination {
        Destination::Compilation(heading) => {
            let Heading { task, method, .. } = headings[heading.0];
            decisions.add_compilation(Compiler::HotSpot(task), Some(method.name))
        }
        Destination::Orphans(jit) => {
            let tier = if jit == Jit::C2 { Task::C2 } else { 1 };
            let task = Task { id: 0, tier, on_stack_replacement: false };
            decisions.add_compilation(Compiler::HotSpot(task), None)
        }
    }
}

/// Returns the only item, or `None` if there are none or several.
fn sole<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    let first = items.next()?;
    items.next().is_none().then_some(first)
}
