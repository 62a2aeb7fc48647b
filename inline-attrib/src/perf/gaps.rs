//! Works out how much of the cost was left unresolved in each object.

use std::iter;

use callgrind_fmt::{Aggregate, Overflow};

use indexmap::IndexMap;
use stacks::{FrameId, Stacks};
use symbols::warning::percent;
use symbols::{Cause, Warning, WarningKind};

/// A loss of less than this share of the cost is not worth a warning of its own.
pub const MINOR_SHARE: f64 = 0.001;

/// At most this many objects get a warning of their own for one kind of loss.
const MOST_NAMED: usize = 8;

/// The frames of one object that lack names or lines.
pub(super) struct Gap {
    pub(super) object: String,
    pub(super) cause: Cause,
    pub(super) frames: Vec<FrameId>,
}

/// How much of the cost a gap concerns, as fractions of one event's total.
#[derive(Clone)]
struct Loss {
    object: String,
    cause: Cause,
    event: usize,
    own: f64,
    /// With the cost of what the code calls, unless that is not known.
    inclusive: Option<f64>,
}

impl Loss {
    /// The share by which the loss is judged. Every stack starts in stripped code of the C library,
    /// which hurts nobody. But a missing binary or perf map hides callers that the user wrote.
    fn share(&self) -> f64 {
        match self.cause {
            Cause::Stripped | Cause::NoDebugInfo | Cause::Unmapped => self.own,
            _ => self.inclusive.unwrap_or(self.own),
        }
    }

    fn warning(&self, stacks: &Stacks) -> Option<Warning> {
        let mut text = format!("{} of {}", percent(self.own), stacks.events()[self.event].name);
        if let Some(inclusive) = self.inclusive.filter(|it| it - self.own >= MINOR_SHARE) {
            text += &format!(" ({} with callees)", percent(inclusive));
        }
        self.cause.warning(&self.object, self.share(), &text)
    }
}

/// Warns of the gaps that some stack meets, the costliest first. For each kind of gap, the objects
/// with minor losses share one warning.
pub(super) fn warnings(gaps: Vec<Gap>, stacks: &Stacks) -> Result<Vec<Warning>, Overflow> {
    let mut losses = measure(gaps, stacks)?;
    losses.sort_by(|a, b| b.own.total_cmp(&a.own));
    let mut by_kind = IndexMap::<WarningKind, Vec<Loss>>::new();
    for loss in losses {
        if let Some(warning) = loss.warning(stacks) {
            by_kind.entry(warning.kind()).or_default().push(loss);
        }
    }

    let mut shown = Vec::new();
    for losses in by_kind.into_values() {
        let (mut major, minor): (Vec<_>, Vec<_>) =
            losses.into_iter().partition(|loss| loss.share() >= MINOR_SHARE);
        let mut rest = major.split_off(major.len().min(MOST_NAMED));
        rest.extend(minor);
        shown.extend(major.into_iter().chain(sum_up(&rest)));
    }
    shown.sort_by(|a, b| b.own.total_cmp(&a.own));
    Ok(shown.iter().filter_map(|loss| loss.warning(stacks)).collect())
}

/// One loss that stands for all of `losses`, under the name of the first.
fn sum_up(losses: &[Loss]) -> Option<Loss> {
    let (first, others) = losses.split_first()?;
    if others.is_empty() {
        return Some(first.clone());
    }
    Some(Loss {
        object: format!("{} (and {} more like it)", first.object, others.len()),
        own: losses.iter().filter(|loss| loss.event == first.event).map(|loss| loss.own).sum(),
        inclusive: None,
        ..first.clone()
    })
}

/// The first frame of a stack that is in a gap. The entries of one stack form a linked list.
struct GapEntry {
    gap: usize,
    previous: Option<usize>,
}

/// The gaps that a stack passes through, each once, given the index of its `last` entry.
fn gaps_passed(entries: &[GapEntry], last: Option<usize>) -> impl Iterator<Item = usize> {
    iter::successors(last, |&entry| entries[entry].previous).map(|entry| entries[entry].gap)
}

fn measure(gaps: Vec<Gap>, stacks: &Stacks) -> Result<Vec<Loss>, Overflow> {
    let events = stacks.events();
    let mut gap_of = vec![None; stacks.frames().len()];
    for (index, gap) in gaps.iter().enumerate() {
        gap.frames.iter().for_each(|frame| gap_of[frame.index()] = Some(index));
    }
    let mut own = vec![vec![None; events.len()]; gaps.len()];
    let mut inclusive = own.clone();
    let mut entries: Vec<GapEntry> = Vec::new();
    let last_entries = stacks.tree().scan(None, |last, frame| {
        let Some(gap) = gap_of[frame.index()] else { return last };
        if gaps_passed(&entries, last).any(|passed| passed == gap) {
            return last;
        }
        entries.push(GapEntry { gap, previous: last });
        Some(entries.len() - 1)
    });
    for row in stacks.rows() {
        for gap in gaps_passed(&entries, last_entries[row.stack.id().index()]) {
            events.combine(&mut inclusive[gap], row.values.iter())?;
        }
        if let Some(gap) = row.stack.innermost().and_then(|leaf| gap_of[leaf.index()]) {
            events.combine(&mut own[gap], row.values.iter())?;
        }
    }

    // The first event that counted anything stands for the cost.
    let totals = stacks.totals()?;
    let is_cost = |&at: &usize| events[at].aggregate == Aggregate::Sum && totals[at] > Some(0);
    let mut losses = Vec::new();
    for (Gap { object, cause, .. }, (own, inclusive)) in iter::zip(gaps, iter::zip(own, inclusive))
    {
        let Some(event) = (0..events.len()).filter(is_cost).find(|&at| inclusive[at] > Some(0))
        else {
            continue;
        };
        let share = |row: &[Option<i64>]| {
            row[event].unwrap_or(0) as f64 / totals[event].unwrap_or(1) as f64
        };
        losses.push(Loss {
            object,
            cause,
            event,
            own: share(&own),
            inclusive: Some(share(&inclusive)),
        });
    }
    Ok(losses)
}
