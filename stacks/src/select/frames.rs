//! Keeps, drops and folds stacks by the functions that they hold.

use std::str::FromStr;
use std::{fmt, mem};

use callgrind_fmt::stack_table::{FrameId, Labels, StackId, StackTable};
use callgrind_fmt::{Overflow, Pattern, PatternError};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::frame::{Frame, Scope};
use crate::stacks::Stacks;

/// A test of a function, be it real or inlined.
///
/// It is written as a regular expression over the function's name or, after `file=` or `object=`,
/// over the path of its source file or of its binary.
#[derive(Clone, Debug)]
pub struct FunctionPattern {
    field: Field,
    pattern: Pattern,
}

#[derive(Clone, Copy, Debug)]
enum Field {
    Name,
    File,
    Object,
}

impl FunctionPattern {
    fn matches(&self, frame: &Frame, scope: &Scope) -> bool {
        let text = match self.field {
            Field::Name => Some(scope.function.name.as_str()),
            Field::File => scope.function.file.as_deref().or(scope.location.file.as_deref()),
            Field::Object => frame.object.as_ref().map(|object| object.path.as_str()),
        };
        text.is_some_and(|text| self.pattern.matches(text))
    }
}

impl fmt::Display for FunctionPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let field = match self.field {
            Field::Name => "",
            Field::File => "file=",
            Field::Object => "object=",
        };
        write!(f, "{field}{}", self.pattern.as_str())
    }
}

impl FromStr for FunctionPattern {
    type Err = PatternError;

    fn from_str(text: &str) -> Result<Self, PatternError> {
        let (field, pattern) = match text.split_once('=') {
            Some(("file", pattern)) => (Field::File, pattern),
            Some(("object", pattern)) => (Field::Object, pattern),
            _ => (Field::Name, text),
        };
        Ok(Self { field, pattern: pattern.parse()? })
    }
}

/// What folding leaves of a frame.
enum Remainder {
    /// The frame only names a task, and stays as it is.
    Task,
    /// The real function, with some or all of what is inlined into it.
    Frame,
    /// Only these inlined functions, which need a new host. There may be none.
    Orphans(Vec<Scope>),
}

impl Stacks {
    /// The number of functions that `pattern` matches, with all copies of one counted once.
    pub(super) fn count_matching(&self, pattern: &FunctionPattern) -> usize {
        let scopes = self.frames().iter().flat_map(|frame| {
            frame.scopes.iter().filter(move |scope| pattern.matches(frame, scope))
        });
        FxHashSet::from_iter(scopes.map(|it| (&it.function.name, &it.function.file))).len()
    }

    /// Keeps the stacks that hold a matching function if that is `wanted`, and else the others.
    pub(super) fn retain_matching(&mut self, pattern: &FunctionPattern, wanted: bool) {
        let matches = |id: FrameId| {
            let frame = self.frame(id);
            !self.is_task(id) && frame.scopes.iter().any(|scope| pattern.matches(frame, scope))
        };
        let matching = Vec::from_iter(self.frame_ids().map(matches));
        let holds = self.tree().scan(false, |holds, frame| holds || matching[frame.index()]);
        self.table.retain_rows(|row| holds[row.stack.index()] == wanted);
    }

    /// Folds the functions that match any of `patterns` if `folds_matches`, and else the others.
    pub(super) fn fold_matching(
        &mut self,
        patterns: &[FunctionPattern],
        folds_matches: bool,
    ) -> Result<(), Overflow> {
        self.fold_where(|frame, scope| {
            patterns.iter().any(|pattern| pattern.matches(frame, scope)) == folds_matches
        })
    }

    /// Charges each real or inlined function that `is_folded` accepts to its caller, which then
    /// makes its calls too. What was inlined into a folded function stays inlined, in that caller. A
    /// stack that is folded all the way keeps its outermost frame, since its cost must go somewhere.
    pub fn fold_where(
        &mut self,
        is_folded: impl Fn(&Frame, &Scope) -> bool,
    ) -> Result<(), Overflow> {
        let mut remainders = Vec::with_capacity(self.frames().len());
        for id in self.frame_ids() {
            if self.is_task(id) {
                remainders.push(Remainder::Task);
                continue;
            }
            let frame = self.frame(id);
            let inlined = frame.scopes[1..].iter().filter(|scope| !is_folded(frame, scope));
            let inlined = Vec::from_iter(inlined.cloned());
            let host_stays = !is_folded(frame, &frame.scopes[0]);
            self.is_folded |= !host_stays;
            self.frames_mut()[id.index()].scopes.splice(1.., inlined.iter().cloned());
            remainders.push(if host_stays {
                Remainder::Frame
            } else {
                Remainder::Orphans(inlined)
            });
        }
        self.drop_calls_of(|frame| matches!(remainders[frame.index()], Remainder::Orphans(_)));

        let old = mem::take(self.table.tree_mut());
        let mut folder =
            Folder { table: &mut self.table, remainders, adoptions: FxHashMap::default() };
        let folded = old.scan(Folded::Outside(StackId::EMPTY), |it, frame| folder.add(it, frame));
        self.table.rewrite_rows(|row| row.stack = folded[row.stack.index()].stack())
    }

    /// Drops the rows that count calls of a folded frame, which would pass for calls of its caller.
    fn drop_calls_of(&mut self, is_folded: impl Fn(FrameId) -> bool) {
        let counts_calls = Vec::from_iter(self.table.label_sets().iter().map(Labels::counts_calls));
        if counts_calls.contains(&true) {
            let ends_folded = self.tree().scan(false, |_, frame| is_folded(frame));
            self.table.retain_rows(|row| {
                !(counts_calls[row.labels.index()] && ends_folded[row.stack.index()])
            });
        }
    }
}

/// What folding makes of a stack.
#[derive(Clone, Copy)]
enum Folded {
    /// The stack has no code: it is empty, or only names a task.
    Outside(StackId),
    /// All its code is folded. It falls back on its outermost frame, which `outside` calls.
    Nothing { outside: StackId, outermost: StackId },
    /// Some of its code stays.
    Kept(StackId),
}

impl Folded {
    fn stack(self) -> StackId {
        match self {
            Self::Outside(stack) | Self::Nothing { outermost: stack, .. } | Self::Kept(stack) => {
                stack
            }
        }
    }
}

/// Makes the new stacks and frames in `table`.
struct Folder<'a> {
    table: &'a mut StackTable<Frame>,
    /// For each frame from before the folding.
    remainders: Vec<Remainder>,
    /// The frame that a caller becomes when it takes in the orphans of a folded frame.
    adoptions: FxHashMap<(FrameId, FrameId), FrameId>,
}

impl Folder<'_> {
    /// What becomes of the stack in which `callers` call `frame`.
    fn add(&mut self, callers: Folded, frame: FrameId) -> Folded {
        let tree = self.table.tree_mut();
        match (&self.remainders[frame.index()], callers) {
            (Remainder::Task, _) => Folded::Outside(tree.add(callers.stack(), frame)),
            (Remainder::Orphans(orphans), Folded::Outside(outside)) if orphans.is_empty() => {
                Folded::Nothing { outside, outermost: tree.add(outside, frame) }
            }
            (Remainder::Orphans(orphans), _) if orphans.is_empty() => callers,
            (Remainder::Orphans(_), Folded::Kept(stack)) => Folded::Kept(self.adopt(stack, frame)),
            // Inlined code without a caller keeps its host, or it would look like a real call.
            (
                _,
                Folded::Outside(stack)
                | Folded::Nothing { outside: stack, .. }
                | Folded::Kept(stack),
            ) => Folded::Kept(tree.add(stack, frame)),
        }
    }

    /// Inlines the orphans of the frame `folded` into the innermost frame of `stack`.
    fn adopt(&mut self, stack: StackId, folded: FrameId) -> StackId {
        let (Some((caller, rest)), Remainder::Orphans(orphans)) =
            (self.table.tree().stack(stack).split_innermost(), &self.remainders[folded.index()])
        else {
            return stack;
        };
        let rest = rest.id();
        let adopter = *self.adoptions.entry((caller, folded)).or_insert_with(|| {
            let mut frame = self.table.frame(caller).clone();
            frame.scopes.extend_from_slice(orphans);
            self.table.push_frame(frame)
        });
        self.table.tree_mut().add(rest, adopter)
    }
}
