//! Keeps, drops and folds stacks by the functions that they hold.

use std::fmt;
use std::str::FromStr;

use callgrind_fmt::{Overflow, Pattern, PatternError};
use rustc_hash::FxHashMap;

use crate::frame::{Frame, Scope};
use crate::stacks::{FrameId, Stacks};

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
    /// The real function, with some or all of what is inlined into it.
    Frame,
    /// Only these inlined functions, which need a new host. There may be none.
    Orphans(Vec<Scope>),
}

impl Stacks {
    /// Keeps the stacks that hold a matching function if that is `wanted`, and else the others.
    pub(super) fn retain_matching(&mut self, pattern: &FunctionPattern, wanted: bool) {
        let matches = |(index, frame): (usize, &Frame)| {
            !self.is_task(FrameId::new(index))
                && frame.scopes.iter().any(|scope| pattern.matches(frame, scope))
        };
        let matching: Vec<bool> = self.frames.iter().enumerate().map(matches).collect();
        self.retain_stacks(|stack| stack.iter().any(|frame| matching[frame.index()]) == wanted);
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
        let mut remainders = Vec::with_capacity(self.frames.len());
        for index in 0..self.frames.len() {
            let frame = &self.frames[index];
            let stays =
                |scope: &Scope| self.is_task(FrameId::new(index)) || !is_folded(frame, scope);
            let inlined: Vec<Scope> =
                frame.scopes[1..].iter().filter(|it| stays(it)).cloned().collect();
            let host_stays = stays(&frame.scopes[0]);
            self.is_folded |= !host_stays;
            self.frames[index].scopes.splice(1.., inlined.iter().cloned());
            remainders.push(if host_stays {
                Remainder::Frame
            } else {
                Remainder::Orphans(inlined)
            });
        }

        self.drop_calls_of(|frame| matches!(remainders[frame.index()], Remainder::Orphans(_)))?;

        let mut folder = Folder {
            frames: std::mem::take(&mut self.frames),
            remainders,
            adoptions: FxHashMap::default(),
        };
        let tasks = self.tasks.clone();
        let folded = self.rewrite_stacks(|stack| {
            let is_split = stack.first().is_some_and(|first| tasks.contains(first));
            let (task, code) = stack.split_at(usize::from(is_split));
            [task, &folder.fold(code)].concat()
        });
        self.frames = folder.frames;
        folded
    }

    /// Drops the rows that count calls of a folded frame, which would pass for calls of its caller.
    fn drop_calls_of(&mut self, is_folded: impl Fn(FrameId) -> bool) -> Result<(), Overflow> {
        let counts_calls = Vec::from_iter(self.labels.iter().map(|labels| labels.counts_calls()));
        if !counts_calls.contains(&true) {
            return Ok(());
        }
        let innermost = self.iter().map(|(stack, _)| stack.last().copied());
        let ends_folded = Vec::from_iter(innermost.map(|frame| frame.is_some_and(&is_folded)));
        self.rewrite_rows(|row| {
            Some(row)
                .filter(|_| !(counts_calls[row.labels.index()] && ends_folded[row.stack.index()]))
        })
    }
}

struct Folder {
    frames: Vec<Frame>,
    /// For each frame from before the folding.
    remainders: Vec<Remainder>,
    /// The frame that a caller becomes when it takes in the orphans of a folded frame.
    adoptions: FxHashMap<(FrameId, FrameId), FrameId>,
}

impl Folder {
    fn fold(&mut self, stack: &[FrameId]) -> Vec<FrameId> {
        let mut kept = Vec::new();
        for &id in stack {
            match (&self.remainders[id.index()], kept.last_mut()) {
                (Remainder::Orphans(orphans), _) if orphans.is_empty() => {}
                (Remainder::Orphans(orphans), Some(caller)) => {
                    *caller = *self.adoptions.entry((*caller, id)).or_insert_with(|| {
                        let mut frame = self.frames[FrameId::index(*caller)].clone();
                        frame.scopes.extend_from_slice(orphans);
                        self.frames.push(frame);
                        FrameId::new(self.frames.len() - 1)
                    });
                }
                // Inlined code without a caller keeps its host, or it would look like a real call.
                (Remainder::Frame, _) | (Remainder::Orphans(_), None) => kept.push(id),
            }
        }
        if kept.is_empty() {
            kept.extend(stack.first());
        }
        kept
    }
}
