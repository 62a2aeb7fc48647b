//! Large values that a function returns, and that its caller then has to move.

use machine::ResultCopy;

use crate::code::{Listing, Measure};
use crate::library::Language;
use crate::{Finding, Kind};

/// A smaller value takes so few instructions to move that only a wait makes it a finding.
const MIN_BYTES: u32 = 32;

const SHRINK: &str = "make its type smaller, best 8 bytes or less, by boxing its large and rare \
    parts or by keeping its data elsewhere";
const IN_PLACE: &str = "let the function write its result in place, through a pointer";

pub(super) fn find(listing: &Listing<'_>) -> Vec<Finding> {
    let blocks = (0..listing.function.blocks.len()).filter(|&it| listing.cost_of_block(it) > 0);
    let copies = blocks.flat_map(|block| listing.function.result_copies(block));
    let slow = copies.filter(|copy| copy.bytes >= MIN_BYTES || waits(listing, copy));
    slow.filter_map(|copy| describe(listing, &copy)).collect()
}

/// Whether the samples are just after the loads. Those on a load may be the return's.
fn waits(listing: &Listing<'_>, copy: &ResultCopy) -> bool {
    let after = copy.loads.iter().flat_map(|&load| listing.function.successors(load));
    listing.measure == Measure::Time
        && listing.cost(after) > listing.cost(copy.loads.iter().copied()).saturating_mul(2)
}

fn describe(listing: &Listing<'_>, copy: &ResultCopy) -> Option<Finding> {
    let at = *copy.loads.first()?;
    let remedy = match listing.language(at) {
        Language::Other => return None,
        _ if listing.is_well_known(at) => return None,
        Language::Rust => SHRINK,
        _ => IN_PLACE,
    };
    let charged = listing.with_skid(copy.loads.iter().chain(&copy.stores).copied());
    let mut reason = format!("at least {} bytes are moved from the stack after a call", copy.bytes);
    if listing.measure == Measure::Time {
        reason += ", and wide loads have to wait for narrower stores that have just written them";
    }
    let finding = listing.finding(Kind::Copy, at, &charged, "this moves a large value", reason)?;
    Some(finding.with_remedy(remedy))
}
