//! Puts back the caller that a walk of frame pointers skips.
//!
//! A function that has set up no frame still has its caller's frame pointer, so the first return
//! address of the walk is in its caller's caller. The call before that address names the skipped
//! function, and that function's own call of the leaf gives the line. Where either call goes
//! through a pointer, the other stacks of the recording may show where it leads.

mod code;
mod seen;
mod sites;

use std::collections::{BTreeMap, BTreeSet};
use std::iter;

use perf_ingest::{CallGraph, FramePointers, Place, Recording, StackId};
use rustc_hash::FxHashMap;
use stacks::{FrameId, Stacks};
use symbols::ElfAddress;
use symbols::binary::CallTarget;

use self::code::Code;
use self::seen::SeenCalls;
use self::sites::{Skip, Skipped};
use super::resolve::{InstructionFrames, Instructions};
use super::sources::Sources;

type RawFrameId = perf_ingest::FrameId;

/// The interrupted frame of user code, and the one that follows it in the recorded stack.
type TopOfStack = (RawFrameId, RawFrameId);

/// The callers that are missing, as far as machine code tells. Their lines are looked up together with
/// the recording's own frames, so that debug info is read once.
#[derive(Default)]
pub(super) struct Skips {
    skips: Vec<FoundSkip>,
    are_unknown_walked: bool,
}

struct FoundSkip {
    skipped: Skipped,
    /// The calls of the leaf in the skipped function.
    sites: BTreeSet<ElfAddress>,
    tops: Vec<TopOfStack>,
}

impl Skips {
    /// Finds what any of `raw_stacks` lacks. They hold the `raw_frames`.
    pub(super) fn find(
        recording: &Recording,
        raw_stacks: &[StackId],
        raw_frames: &[RawFrameId],
        sources: &Sources,
    ) -> Self {
        let may_be_walked = |graph| matches!(graph, CallGraph::FramePointers | CallGraph::Unknown);
        let is_needed = recording.events.iter().any(|event| may_be_walked(event.call_graph));
        let Some(mut pointers) = FramePointers::new(recording, sources).filter(|_| is_needed)
        else {
            return Self::default();
        };
        let code = Code::new(recording, raw_frames, sources);
        let raw_stacks = || raw_stacks.iter().map(|&id| recording.stack(id));
        let mut tops =
            BTreeSet::from_iter(raw_stacks().filter_map(|it| Some(top(recording, it)?.1)));
        tops.retain(|&(leaf, _)| code.is_stub(leaf) || pointers.is_frameless(leaf));
        let seen = SeenCalls::new(&code, raw_stacks(), &tops);

        let calls = code.addresses(tops.iter().map(|&(_, next)| next));
        let mut skips = BTreeMap::<Skip, Vec<TopOfStack>>::new();
        let (mut whole, mut broken) = (0, 0);
        for &top @ (leaf, next) in &tops {
            let (Some(leaf), Some(outer)) = (code.function(leaf), code.function(next)) else {
                continue;
            };
            let skipped = match code.call_at(outer.object, calls[&next]) {
                None => continue,
                Some(call) if code.enters(outer.object, call, leaf) => {
                    whole += 1;
                    continue;
                }
                Some(CallTarget::Local(start)) => {
                    broken += 1;
                    Skipped::Named(code::Function { start, ..outer })
                }
                Some(_) => {
                    let likely = seen.only_callee(next).or_else(|| code.main_below(next, leaf));
                    likely.map_or(Skipped::Unknown, Skipped::Likely)
                }
            };
            skips.entry(Skip { leaf, skipped }).or_default().push(top);
        }

        let sites = sites::calls_of_leaves(skips.keys().copied(), &code, &seen);
        let skips = iter::zip(skips, sites).map(|((skip, tops), sites)| FoundSkip {
            skipped: skip.skipped,
            sites,
            tops,
        });
        // An unwinder nearly always finds the call of a frameless leaf, and a walk never does.
        Self { skips: skips.collect(), are_unknown_walked: broken > whole }
    }

    /// The instructions whose frames [`Skips::into_callers`] needs.
    pub(super) fn instructions(&self) -> Instructions {
        let mut wanted = Instructions::new();
        for FoundSkip { skipped, sites, .. } in &self.skips {
            if let Some(caller) = skipped.function() {
                wanted
                    .entry(caller.object)
                    .or_default()
                    .extend(sites.iter().chain([&caller.start]));
            }
        }
        wanted
    }

    /// Adds the missing frames to `stacks`.
    pub(super) fn into_callers(
        self,
        found: &InstructionFrames,
        stacks: &mut Stacks,
    ) -> SkippedCallers {
        let mut ids = FxHashMap::default();
        let mut frames = FxHashMap::default();
        for FoundSkip { skipped, sites, tops } in self.skips {
            let add = |frame: stacks::Frame| {
                *ids.entry(frame.clone()).or_insert_with(|| stacks.add_frame(frame))
            };
            let added =
                Vec::from_iter(sites::frames_for(skipped, &sites, found).into_iter().map(add));
            frames.extend(tops.into_iter().map(|top| (top, added.clone())));
        }
        SkippedCallers { frames, are_unknown_walked: self.are_unknown_walked }
    }
}

/// The frames that belong between a frameless leaf and the next recorded frame, innermost first.
pub(super) struct SkippedCallers {
    frames: FxHashMap<TopOfStack, Vec<FrameId>>,
    /// Whether stacks that do not say how they were made look like walks of frame pointers.
    are_unknown_walked: bool,
}

impl SkippedCallers {
    /// Whether stacks that were made in this way can lack a caller.
    pub(super) fn applies_to(&self, graph: CallGraph) -> bool {
        graph == CallGraph::FramePointers
            || (graph == CallGraph::Unknown && self.are_unknown_walked)
    }

    /// Inserts what the `raw` stack lacks into its `frames`. Both have the innermost first.
    pub(super) fn insert(
        &self,
        recording: &Recording,
        raw: &[RawFrameId],
        frames: &mut Vec<FrameId>,
    ) {
        if let Some((depth, top)) = top(recording, raw)
            && let Some(skipped) = self.frames.get(&top)
        {
            frames.splice(depth + 1..depth + 1, skipped.iter().copied());
        }
    }
}

/// The top of the user's part of a stack, with its depth below the kernel's frames.
fn top(recording: &Recording, stack: &[RawFrameId]) -> Option<(usize, TopOfStack)> {
    let is_user = |&id: &RawFrameId| !matches!(recording.frame(id).place, Place::Kernel(_));
    let depth = stack.iter().position(is_user)?;
    let (leaf, next) = (stack[depth], *stack.get(depth + 1)?);
    let is_return = |id| recording.frame(id).is_return_address;
    (!is_return(leaf) && is_return(next)).then_some((depth, (leaf, next)))
}
