//! Sorts the lines of HotSpot's text logs into trees.
//!
//! Compiler threads share the output. C1 prints each site as it goes; C2 prints a heading when it
//! starts and its whole tree when it is done. Lines are told apart by their thread if `-Xlog` gives
//! it, else by the compiler whose words they use. Where that leaves a doubt, the site is marked,
//! and [`Drafts`] settles it once the whole log is known.

use rustc_hash::FxHashMap;

use super::line::{self, Heading, Jit, SiteLine, Target};
use super::placement::{Draft, DraftId, Drafts, HeadingId, ParentLine};
use crate::error::Warning;
use crate::limits::MAX_DEPTH;
use crate::model::Decisions;
use crate::tree::Outcome;

/// Where a line came from, as far as can be told.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Source {
    Thread(u64),
    Any(Jit),
}

/// The tree that one source is in the middle of.
#[derive(Default)]
struct Progress {
    heading: Option<HeadingId>,
    /// The latest draft at each depth.
    path: Vec<DraftId>,
    has_sites: bool,
    /// A torn line may have held the next heading.
    may_have_moved_on: bool,
    /// At each depth, the two largest drafts that may be inlined late. `-Xlog` prints what is in
    /// such a method at the end of the tree.
    deferred: FxHashMap<usize, Vec<DraftId>>,
}

impl Progress {
    fn apparent_parent(&self, depth: usize) -> Option<ParentLine> {
        match depth.checked_sub(1) {
            None => self.heading.map(ParentLine::Heading),
            Some(above) => self.path.get(above).copied().map(ParentLine::Site),
        }
    }

    /// Whether a site might belong to something other than what it stands under.
    fn doubts(&self, depth: usize, index: u32, drafts: &Drafts) -> bool {
        let Some(above) = depth.checked_sub(1) else { return self.may_have_moved_on };
        self.deferred.get(&above).into_iter().flatten().any(|draft| {
            Some(draft) != self.path.get(above) && drafts.method(*draft).has_room_for_call_at(index)
        })
    }

    fn defer(&mut self, depth: usize, draft: DraftId, drafts: &Drafts) {
        let largest = self.deferred.entry(depth).or_default();
        largest.push(draft);
        largest.sort_by_key(|&it| std::cmp::Reverse(drafts.method(it).size));
        largest.truncate(2);
    }

    fn descend(&mut self, depth: usize, draft: Option<DraftId>) {
        self.has_sites = true;
        if depth <= self.path.len() {
            self.path.truncate(depth);
            self.path.extend(draft);
        } else {
            // A line has gone missing or gained spaces, so the path is not to be trusted.
            self.path.clear();
        }
    }
}

pub(crate) struct Reader {
    drafts: Drafts,
    sources: FxHashMap<Source, Progress>,
    /// Lines in words that both compilers use, until the next line shows whose they are.
    held: Vec<SiteLine>,
    /// The compiler of the last line, and whether that was a site.
    last: (Jit, bool),
    is_blocking: bool,
    margin: usize,
    pads_times: Option<bool>,
    too_deep: bool,
}

impl Default for Reader {
    fn default() -> Self {
        Self {
            drafts: Drafts::default(),
            sources: FxHashMap::default(),
            held: Vec::new(),
            last: (Jit::C1, false),
            is_blocking: false,
            margin: Heading::TIERED_MARGIN,
            pads_times: None,
            too_deep: false,
        }
    }
}

impl Reader {
    /// Reads a line if it is a whole line of the log.
    pub(crate) fn read_line(&mut self, line: &str, decisions: &mut Decisions) -> bool {
        let (thread, line) = line::undecorate(line);
        if !line.starts_with(|c: char| c == ' ' || c.is_ascii_digit()) {
            return false;
        }
        if let Some(site) = SiteLine::parse(line, decisions) {
            return self.read_site(thread, site, decisions);
        }
        if line::is_type_profile(line) {
            self.read_type_profile(thread, line, decisions);
            return true;
        }
        let Some(heading) = Heading::parse(line, decisions) else { return false };
        // Spaces that no other heading has are the start of another thread's line.
        let is_whole = heading.is_whole
            && heading.is_padded <= *self.pads_times.get_or_insert(heading.is_padded);
        if is_whole {
            self.read_heading(thread, &heading, decisions);
        }
        is_whole
    }

    /// Takes note of a line that no reader understood, in case it swallowed a site or a heading.
    pub(crate) fn read_stray_line(&mut self, line: &str, decisions: &mut Decisions) {
        let is_fragment = || line.starts_with("  ") || line.contains("::") || line.contains("@ ");
        if self.sources.is_empty() || !is_fragment() {
            return;
        }
        self.release_held(None, decisions);
        if let Some(heading) = Heading::parse(line, decisions) {
            self.read_heading(None, &heading, decisions);
        }
        let jits = [Source::Any(Jit::C1), Source::Any(Jit::C2)];
        for source in line::undecorate(line).0.map(Source::Thread).into_iter().chain(jits) {
            let progress = self.sources.entry(source).or_default();
            progress.path.clear();
            progress.may_have_moved_on = true;
        }
    }

    /// The number of entries that are held back until [`Reader::finish`].
    pub(crate) fn pending(&self) -> usize {
        self.drafts.len() + self.held.len()
    }

    pub(crate) fn is_too_deep(&self) -> bool {
        self.too_deep
    }

    pub(crate) fn finish(mut self, decisions: &mut Decisions) -> Option<Warning> {
        self.release_held(None, decisions);
        self.drafts.place(decisions)
    }

    fn read_heading(&mut self, thread: Option<u64>, heading: &Heading, decisions: &mut Decisions) {
        if !heading.starts_compilation {
            return;
        }
        self.release_held(None, decisions);
        let jit = Jit::of(heading.task);
        let index = self.drafts.add_heading(heading.method, heading.task, thread.is_some());
        let progress = Progress { heading: Some(index), ..Progress::default() };
        self.sources.insert(thread.map_or(Source::Any(jit), Source::Thread), progress);
        (self.last, self.is_blocking, self.margin) =
            ((jit, false), heading.is_blocking, heading.margin);
    }

    fn read_site(
        &mut self,
        thread: Option<u64>,
        site: SiteLine,
        decisions: &mut Decisions,
    ) -> bool {
        let Some(depth) = self.depth(&site) else { return false };
        self.too_deep |= depth >= MAX_DEPTH;
        match (thread, site.author) {
            (Some(thread), _) => self.add(Source::Thread(thread), site, true, decisions),
            (None, None) => self.held.push(site),
            (None, Some(jit)) => {
                self.release_held(Some(jit), decisions);
                self.add(Source::Any(jit), site, true, decisions);
            }
        }
        true
    }

    fn read_type_profile(&mut self, thread: Option<u64>, line: &str, decisions: &mut Decisions) {
        self.release_held(Some(Jit::C2), decisions);
        let progress = self.sources.get(&thread.map_or(Source::Any(Jit::C2), Source::Thread));
        if let Some(&latest) = progress.and_then(|progress| progress.path.last()) {
            self.drafts.add_type_profile(latest, line, decisions);
        }
    }

    fn depth(&self, site: &SiteLine) -> Option<usize> {
        let indent = site.column.checked_sub(self.margin)?;
        indent.is_multiple_of(2).then_some(indent / 2)
    }

    /// Adds the held lines, given the compiler of the site that follows them, if one does.
    fn release_held(&mut self, next: Option<Jit>, decisions: &mut Decisions) {
        if self.held.is_empty() {
            return;
        }
        let c2 = self.sources.get(&Source::Any(Jit::C2));
        let c2_is_at_work = c2.is_some_and(|c2| c2.heading.is_some() && !c2.has_sites);
        let c1_has_started = self.sources.contains_key(&Source::Any(Jit::C1));
        let (jit, is_certain) = match (self.last, next) {
            // The lines stand between those of both compilers, and could be from either.
            ((last, _), Some(next)) if last != next => (Jit::C2, false),
            // Only one compilation runs at a time.
            ((last, _), _) if self.is_blocking => (last, true),
            // They continue the line before them, unless the other compiler could have cut in.
            ((Jit::C1, _), next) => (Jit::C1, next.is_some() || !c2_is_at_work),
            ((Jit::C2, was_site), next) => (Jit::C2, was_site || next.is_some() || !c1_has_started),
        };
        if !is_certain && jit == Jit::C2 {
            self.sources.entry(Source::Any(Jit::C1)).or_default().path.clear();
        }
        for site in std::mem::take(&mut self.held) {
            self.add(Source::Any(jit), site, is_certain, decisions);
        }
    }

    fn add(&mut self, source: Source, site: SiteLine, is_certain: bool, decisions: &mut Decisions) {
        let (depth, index) = (self.depth(&site).unwrap_or_default(), site.index);
        let progress = self.sources.entry(source).or_default();
        let names_thread = matches!(source, Source::Thread(_));
        let jit = match source {
            Source::Any(jit) => jit,
            Source::Thread(_) => progress.heading.map_or(Jit::C2, |it| self.drafts.jit_of(it)),
        };
        let apparent_parent = progress.apparent_parent(depth);
        let is_certain = is_certain && !progress.doubts(depth, index, &self.drafts);
        // C2 prints each tree in one piece, so a second piece is another thread's.
        let resumes = progress.has_sites && self.last != (jit, true);
        if source == Source::Any(Jit::C2) && resumes && is_certain && depth == 0 {
            self.drafts.note_several_threads(Jit::C2);
        }

        let mut previous_target =
            progress.path.get(depth).copied().filter(|&it| self.drafts.bytecode_index(it) == index);
        for target in site.targets {
            if previous_target
                .is_some_and(|earlier| self.drafts.resolve(earlier, &target, decisions))
            {
                continue;
            }
            let may_be_late = names_thread && jit == Jit::C2 && is_deferrable(&target, decisions);
            let draft = Draft {
                jit,
                heading: progress.heading,
                apparent_parent,
                previous_target,
                bytecode_index: index,
                target,
                is_certain,
                names_thread,
            };
            let draft = self.drafts.add(draft);
            if may_be_late {
                progress.defer(depth, draft, &self.drafts);
            }
            previous_target = Some(draft);
        }
        progress.descend(depth, previous_target);
        self.last = (jit, true);
    }
}

/// Whether C2 may wait with a method, in the hope of optimising the call away.
fn is_deferrable(target: &Target, decisions: &Decisions) -> bool {
    let name = decisions.text(target.method.name).strip_prefix("java.lang.");
    target.outcome != Outcome::Called
        && name.is_some_and(|name| name.ends_with("::valueOf") || name.starts_with("StringBu"))
}
