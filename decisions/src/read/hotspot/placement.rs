//! Settles the parent of each site of a text log, or leaves it without one.
//!
//! A method's calls are at the same indexes in every compilation, and hot methods are compiled
//! several times. So a doubtful site gets a parent only if another compilation saw the same call
//! in the same method.

use rustc_hash::{FxHashMap, FxHashSet};

use super::line::{self, Jit, MAX_TARGETS, Method, Target};
use crate::error::Warning;
use crate::model::{CompilationId, Compiler, Decisions, Parent, Position, SiteId, Task, Text};
use crate::tree::Outcome;

/// How many headings back a tree's own may be.
const HEADING_WINDOW: usize = 24;

/// What a line stands beneath.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Under {
    Heading(usize),
    /// The last of the targets of a call.
    Site(usize),
}

/// A site as it was read.
pub(super) struct Draft {
    pub(super) jit: Jit,
    pub(super) under: Option<Under>,
    /// The previous target of the same call.
    pub(super) sibling: Option<usize>,
    pub(super) index: u32,
    pub(super) target: Target,
    pub(super) is_sure: bool,
    /// Whether the line names no thread.
    pub(super) is_shared: bool,
}

struct Heading {
    method: Method,
    task: Task,
    /// C2's previous heading, if this is one of C2's and threads are not named.
    previous: Option<usize>,
    has_sites: bool,
}

/// "This method calls that one at this index."
type Fact = (Method, u32, Text);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Witness {
    One(Option<usize>),
    Several,
}

#[derive(Default)]
pub(super) struct Drafts {
    headings: Vec<Heading>,
    latest_c2_heading: Option<usize>,
    /// Each with the heading that it followed.
    drafts: Vec<(Draft, Option<usize>)>,
    /// The compilers that turned out to run on several threads.
    crowded: FxHashSet<Jit>,
    facts: FxHashMap<Fact, Witness>,
}

impl Drafts {
    pub(super) fn add_heading(&mut self, method: Method, task: Task, names_thread: bool) -> usize {
        let index = self.headings.len();
        let may_overtake = Jit::of(task) == Jit::C2 && !names_thread;
        let previous = if may_overtake { self.latest_c2_heading.replace(index) } else { None };
        self.headings.push(Heading { method, task, previous, has_sites: false });
        index
    }

    pub(super) fn add(&mut self, mut draft: Draft, heading: Option<usize>) -> usize {
        let sole_parent = {
            let mut parents = self.possible_parents(&draft);
            (parents.next(), parents.next())
        };
        match sole_parent {
            (Some(parent), None) => {
                let fact = (self.method_of(parent), draft.index, draft.target.method.name);
                let witness = self.facts.entry(fact).or_insert(Witness::One(heading));
                if *witness != Witness::One(heading) {
                    *witness = Witness::Several;
                }
            }
            (None, _) if draft.is_sure && draft.is_shared && draft.under.is_some() => {
                self.note_several_threads(draft.jit);
                draft.is_sure = false;
            }
            _ => draft.is_sure = false,
        }
        if let Some(heading) = heading {
            self.headings[heading].has_sites = true;
        }
        self.drafts.push((draft, heading));
        self.drafts.len() - 1
    }

    /// Adds a line to the draft before it, if that is the same call waiting for its target.
    pub(super) fn resolve(
        &mut self,
        draft: usize,
        target: &Target,
        decisions: &mut Decisions,
    ) -> bool {
        let waiting = &mut self.drafts[draft].0.target;
        let is_resolved = waiting.resolve(target.method, decisions);
        if is_resolved {
            waiting.messages.extend(&target.messages);
            waiting.outcome = target.outcome;
        }
        is_resolved
    }

    /// Adds a line about a receiver to the target that it selects, among those of one call.
    pub(super) fn add_type_profile(
        &mut self,
        latest: usize,
        line: &str,
        decisions: &mut Decisions,
    ) {
        let methods = self.targets(latest).map(|target| self.method(target));
        let receiver = line::receiver_of(line, methods, decisions);
        let target = receiver.and_then(|nth| self.targets(latest).nth(nth)).unwrap_or(latest);
        self.drafts[target].0.target.messages.push(line::intern_type_profile(line, decisions));
    }

    pub(super) fn note_several_threads(&mut self, jit: Jit) {
        self.crowded.insert(jit);
    }

    pub(super) fn jit_of(&self, heading: usize) -> Jit {
        Jit::of(self.headings[heading].task)
    }

    pub(super) fn method(&self, draft: usize) -> Method {
        self.drafts[draft].0.target.method
    }

    pub(super) fn index(&self, draft: usize) -> u32 {
        self.drafts[draft].0.index
    }

    /// Moves every draft into the model.
    pub(super) fn place(mut self, decisions: &mut Decisions) -> Option<Warning> {
        if self.drafts.iter().any(|(draft, heading)| self.is_overtaken(draft, *heading)) {
            self.note_several_threads(Jit::C2);
        }
        let parents: Vec<_> =
            self.drafts.iter().map(|(draft, heading)| self.parent(draft, *heading)).collect();
        let count = parents.iter().filter(|parent| parent.is_none()).count() as u64;

        let mut compilations: FxHashMap<Result<usize, Jit>, CompilationId> = FxHashMap::default();
        let mut sites: Vec<SiteId> = Vec::with_capacity(parents.len());
        for ((draft, _), parent) in self.drafts.into_iter().zip(parents) {
            let mut compilation = |key| {
                *compilations
                    .entry(key)
                    .or_insert_with(|| add_compilation(key, &self.headings, decisions))
            };
            let (compilation, parent) = match parent {
                Some(Under::Heading(heading)) => (compilation(Ok(heading)), Parent::Root),
                None => (compilation(Err(draft.jit)), Parent::Unknown),
                Some(Under::Site(above)) => {
                    (decisions.site(sites[above]).compilation, Parent::Site(sites[above]))
                }
            };
            let Target { method, outcome, messages } = draft.target;
            let id = decisions.add_site(
                compilation,
                parent,
                Position::Bytecode(draft.index),
                method.name,
            );
            let site = decisions.site_mut(id);
            (site.outcome, site.messages) = (outcome, messages);
            sites.push(id);
        }
        (count > 0).then_some(Warning::Unplaced { count })
    }

    fn parent(&self, draft: &Draft, heading: Option<usize>) -> Option<Under> {
        // C2's trees come in one piece, so only their roots can have another thread's parent.
        let is_exposed = draft.jit == Jit::C1 || matches!(draft.under, Some(Under::Heading(_)));
        let is_crowded = draft.is_shared && is_exposed && self.crowded.contains(&draft.jit);
        if draft.is_sure && !is_crowded {
            return self.possible_parents(draft).next();
        }
        let is_confirmed = |&parent: &Under| self.is_confirmed(parent, draft, heading);
        let nearest = self.possible_parents(draft).filter(is_confirmed);
        sole(nearest).or_else(|| sole(self.earlier_headings(draft).filter(is_confirmed)))
    }

    /// Whether a root of C2's tree fits an earlier heading that never got one, and not its own.
    fn is_overtaken(&self, draft: &Draft, heading: Option<usize>) -> bool {
        let is_confirmed = |parent| self.is_confirmed(parent, draft, heading);
        let is_bare = |parent| matches!(parent, Under::Heading(it) if !self.headings[it].has_sites);
        draft.is_sure
            && self.earlier_headings(draft).any(|earlier| is_bare(earlier) && is_confirmed(earlier))
            && !draft.under.is_some_and(is_confirmed)
    }

    /// Whether a compilation with no part in the doubt has the same call in `parent`'s method.
    fn is_confirmed(&self, parent: Under, draft: &Draft, heading: Option<usize>) -> bool {
        let fact = (self.method_of(parent), draft.index, draft.target.method.name);
        self.facts.get(&fact).is_some_and(|&witness| match witness {
            Witness::One(seen_under) => {
                seen_under != heading && seen_under.map(Under::Heading) != Some(parent)
            }
            Witness::Several => true,
        })
    }

    /// What a line stands beneath, as far as that has inlined code with room for the call.
    fn possible_parents(&self, draft: &Draft) -> impl Iterator<Item = Under> {
        let (heading, site) = match draft.under {
            Some(Under::Site(site)) => (None, Some(site)),
            heading => (heading, None),
        };
        let targets = site.into_iter().flat_map(|site| self.targets(site));
        let inlined = targets.filter(|&it| self.drafts[it].0.target.outcome != Outcome::Called);
        let index = draft.index;
        let parents = heading.into_iter().chain(inlined.map(Under::Site));
        parents.filter(move |&parent| self.method_of(parent).has_room_for_call_at(index))
    }

    fn earlier_headings(&self, draft: &Draft) -> impl Iterator<Item = Under> {
        let previous = |heading: &usize| self.headings[*heading].previous;
        let first = match draft.under {
            Some(Under::Heading(heading)) => previous(&heading),
            _ => None,
        };
        std::iter::successors(first, previous).take(HEADING_WINDOW).map(Under::Heading)
    }

    /// The targets of one call, from the last.
    fn targets(&self, last: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(last), |&draft| self.drafts[draft].0.sibling).take(MAX_TARGETS)
    }

    fn method_of(&self, parent: Under) -> Method {
        match parent {
            Under::Heading(heading) => self.headings[heading].method,
            Under::Site(draft) => self.method(draft),
        }
    }
}

/// Adds the compilation of a heading, or the one that gathers a compiler's orphans.
fn add_compilation(
    key: Result<usize, Jit>,
    headings: &[Heading],
    decisions: &mut Decisions,
) -> CompilationId {
    let (task, function) = match key {
        Ok(heading) => (headings[heading].task, Some(headings[heading].method.name)),
        Err(jit) => {
            let tier = if jit == Jit::C2 { Task::C2 } else { 1 };
            (Task { id: 0, tier, on_stack_replacement: false }, None)
        }
    };
    decisions.add_compilation(Compiler::HotSpot(task), function)
}

fn sole<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    let first = items.next()?;
    items.next().is_none().then_some(first)
}
