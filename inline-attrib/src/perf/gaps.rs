//! Works out how much of the cost was left unresolved in each object.

use std::iter;

use callgrind_fmt::{Aggregate, Overflow};

use stacks::{FrameId, Stacks, combine};
use symbols::warning::{Cause, Warning, percent};

/// The frames of one object that lack names or lines.
pub(super) struct Gap {
    pub(super) object: String,
    pub(super) cause: Cause,
    pub(super) frames: Vec<FrameId>,
}

/// One warning for each gap that some stack meets, the costliest first.
pub(super) fn warnings(gaps: Vec<Gap>, stacks: &Stacks) -> Result<Vec<Warning>, Overflow> {
    let events = stacks.events();
    let mut gap_of = vec![None; stacks.frames().len()];
    for (index, gap) in gaps.iter().enumerate() {
        gap.frames.iter().for_each(|frame| gap_of[frame.index()] = Some(index));
    }
    let mut own = vec![vec![None; events.len()]; gaps.len()];
    let mut inclusive = own.clone();
    let mut met = Vec::new();
    for (stack, values) in stacks.iter() {
        met.clear();
        met.extend(stack.iter().filter_map(|frame| gap_of[frame.index()]));
        met.sort_unstable();
        met.dedup();
        met.iter().try_for_each(|&gap| combine(events, &mut inclusive[gap], values))?;
        if let Some(gap) = stack.last().and_then(|leaf| gap_of[leaf.index()]) {
            combine(events, &mut own[gap], values)?;
        }
    }

    // The first event that counted anything stands for the cost.
    let totals = stacks.totals()?;
    let is_cost = |&at: &usize| events[at].aggregate == Aggregate::Sum && totals[at] > Some(0);
    let mut warnings = Vec::new();
    for (gap, (own, inclusive)) in iter::zip(gaps, iter::zip(own, inclusive)) {
        let Some(event) = (0..events.len()).filter(is_cost).find(|&at| inclusive[at] > Some(0))
        else {
            continue;
        };
        let share = |row: &[Option<i64>]| {
            row[event].unwrap_or(0) as f64 / totals[event].unwrap_or(1) as f64
        };
        let (own, inclusive) = (share(&own), share(&inclusive));
        let mut text = format!("{} of {}", percent(own), events[event].name);
        if inclusive - own >= 0.001 {
            text += &format!(" ({} with callees)", percent(inclusive));
        }
        warnings.extend(gap.cause.warning(&gap.object, own, &text).map(|warning| (own, warning)));
    }
    warnings.sort_by(|a, b| b.0.total_cmp(&a.0));
    Ok(warnings.into_iter().map(|(_, warning)| warning).collect())
}
