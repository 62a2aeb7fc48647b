//! Loops with more live values than the processor has registers.

use std::collections::BTreeSet;

use crate::code::HotLoop;
use crate::{Finding, Kind};

/// A loop spills if it keeps this many changing values in the frame...
const MIN_SLOTS: usize = 4;
/// ...and at least this share of its instructions go there.
const MIN_SHARE: f64 = 0.25;

const SPLIT: &str =
    "if it does several independent things, split it into loops that each keep fewer values";

pub(super) fn find(hot: &HotLoop<'_>) -> Option<Finding> {
    let turn = &hot.turn;
    let in_frame = Vec::from_iter(turn.accesses().iter().filter(|access| access.is_in_frame));
    let slots = |is_store: bool| {
        let accesses = in_frame.iter().filter(|access| access.is_store == is_store);
        BTreeSet::from_iter(accesses.map(|access| &turn[access.address].sum))
    };
    let spilled = slots(true).intersection(&slots(false)).count();
    let operations = BTreeSet::from_iter(in_frame.iter().map(|access| access.operation));
    let share = operations.len() as f64 / turn.operations.len() as f64;
    // What is saved around a call goes with the call, and is no lack of registers.
    if spilled < MIN_SLOTS || share < MIN_SHARE || hot.makes_calls() || !hot.is_own() {
        return None;
    }
    let reason = format!(
        "{spilled} values that change in each turn have no register, and {} of its {} instructions load or store on the stack",
        operations.len(),
        turn.operations.len(),
    );
    let at =
        operations.into_iter().max_by_key(|&it| hot.listing.cost(hot.listing.with_skid([it])))?;
    Some(
        hot.finding(Kind::Spill, at, "this loop keeps its values on the stack", reason)?
            .with_remedy(SPLIT),
    )
}
