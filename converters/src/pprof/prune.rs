//! Honours `drop_frames` and `keep_frames`, with which a profile hides its profiler's own frames.

use callgrind_fmt::{Overflow, Pattern};
use stacks::{Frame, FrameId, Stacks};

use crate::Warning;

/// Which functions to drop, together with all that they call.
pub(super) struct Pruner {
    drop: Pattern,
    keep: Option<Pattern>,
}

/// What becomes of a frame.
#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Kept,
    /// Its real function is dropped.
    Dropped,
    /// A function that is inlined in it is dropped, which leaves this frame.
    Shortened(FrameId),
}

impl Pruner {
    /// Returns `None` if nothing is to be dropped.
    pub(super) fn new(drop: &str, keep: &str) -> Result<Option<Self>, Warning> {
        let whole_name = |field, pattern: &str| {
            let parsed =
                (!pattern.is_empty()).then(|| format!("^(?:{pattern})$").parse::<Pattern>());
            parsed
                .transpose()
                .map_err(|error| Warning::BadFramePattern { field, cause: error.to_string() })
        };
        let Some(drop) = whole_name("drop_frames", drop)? else { return Ok(None) };
        Ok(Some(Self { drop, keep: whole_name("keep_frames", keep)? }))
    }

    /// Ends each stack before its first dropped function. As in pprof, functions at the very root
    /// are spared, since a stack would otherwise be left empty.
    pub(super) fn prune(&self, stacks: &mut Stacks) -> Result<(), Overflow> {
        let fates: Vec<Fate> =
            (0..stacks.frames().len()).map(|index| self.fate(index, stacks)).collect();
        stacks.rewrite_stacks(|stack| {
            let spared = stack.iter().take_while(|id| fates[id.index()] != Fate::Kept).count();
            let is_cut = |&at: &usize| fates[stack[at].index()] != Fate::Kept;
            let Some(cut) = (spared..stack.len()).find(is_cut) else { return };
            let fate = fates[stack[cut].index()];
            stack.truncate(cut);
            if let Fate::Shortened(shorter) = fate {
                stack.push(shorter);
            }
        })
    }

    fn fate(&self, index: usize, stacks: &mut Stacks) -> Fate {
        let frame = &stacks.frames()[index];
        match frame.scopes().iter().position(|scope| self.drops(&scope.function.name)) {
            None => Fate::Kept,
            Some(0) => Fate::Dropped,
            Some(depth) => {
                let scopes = frame.scopes()[..depth].to_vec();
                let mut shorter = Frame::new(frame.object.clone(), frame.address, scopes);
                shorter.entry = frame.entry;
                Fate::Shortened(stacks.add_frame(shorter))
            }
        }
    }

    fn drops(&self, name: &str) -> bool {
        let name = without_parameters(name);
        self.drop.matches(name) && !self.keep.as_ref().is_some_and(|keep| keep.matches(name))
    }
}

/// The part of a name that pprof matches its patterns against.
fn without_parameters(name: &str) -> &str {
    // PowerPC's symbols for code start with a dot.
    let name = name.strip_prefix('.').unwrap_or(name);
    let opens_parameters = |&at: &usize| {
        let (before, rest) = name.split_at(at);
        let is_call_operator = before.ends_with("operator") && rest.starts_with("()");
        !is_call_operator && !rest.starts_with("(anonymous namespace)")
    };
    let end = name.match_indices('(').map(|(at, _)| at).find(opens_parameters);
    &name[..end.unwrap_or(name.len())]
}
