//! Loops that skip through memory, and so use little of each cache line that they fetch.

use machine::{Operator, Origin, Stream, Stride, Turn, ValueId};

use super::pointer_chase::{behind_pointers, shown_misses};
use crate::code::{HotLoop, Operations};
use crate::{Finding, Kind};

/// A stream skips if it passes over this many bytes in a row...
const MIN_GAP: u64 = 40;
/// ...and uses no more than one byte in this many.
const MIN_SPARSENESS: u64 = 4;
/// A stride of this many bytes is more often a row than a record.
const MIN_ROW: u64 = 256;
/// The share of its time that a loop has to wait at accesses that are known to skip.
const MIN_SHARE: f64 = 0.45;
/// The share at accesses that may just as well stay close together.
const MIN_UNSURE_SHARE: f64 = 0.8;
/// A table whose index is no larger than this fits in a cache.
const MAX_SMALL_INDEX: i64 = 0xffff;

const SKIPS: &str = "this loop skips through memory";
const SWAP: &str = "if it walks down a column, swap the loops so that the inner one walks along a \
    row; floats that are then added in another order round differently";
const SPLIT: &str =
    "if the items are records, keep the fields that it uses in an array of their own";

/// A loop whose accesses move by the same large step in each turn.
pub(super) fn regular(hot: &HotLoop<'_>) -> Option<Finding> {
    let streams = Vec::from_iter(hot.turn.streams().into_iter().filter(skips));
    let operations =
        |stream: &Stream| Operations::from_iter(stream.accesses.iter().map(|it| it.operation));
    let cost = |operations: Operations| hot.listing.cost(hot.listing.with_skid(operations));
    let worst = streams
        .iter()
        .max_by_key(|stream| cost(operations(stream)))
        .filter(|_| hot.is_own() && hot.is_long())?;
    let accesses: Operations = streams.iter().flat_map(operations).collect();

    let at = operations(worst).into_iter().max_by_key(|&it| cost([it].into()))?;
    let evidence = match worst.stride {
        // A step that is set at run time may be one element, unless an outer loop picks the column.
        Stride::Variable if !hot.is_nested() => shown_misses(hot, &[at].into(), MIN_UNSURE_SHARE)?,
        _ => hot.evidence_of_misses(&accesses, MIN_SHARE)?,
    };
    if evidence.is_empty() && hot.makes_calls() {
        return None;
    }
    let (Stride::Constant(stride), Some(gap)) = (worst.stride, worst.widest_gap) else {
        let summary = "this loop steps through memory by a distance that is set at run time";
        let reason = format!("a step of many elements uses little of each cache line{evidence}");
        return Some(hot.finding(Kind::Stride, at, summary, reason)?.with_remedy(SWAP));
    };
    // An unrolled turn passes several elements, and leaves one gap after each.
    let elements = ((stride.unsigned_abs() - worst.bytes) / gap).max(1);
    let (step, used) = (stride.unsigned_abs() / elements, worst.bytes / elements);
    let reason = format!("it moves {step} bytes at a time, and uses {used} of them{evidence}");
    let may_be_row = step >= MIN_ROW && hot.is_nested();
    let remedy = if may_be_row { format!("{SWAP}; {SPLIT}") } else { SPLIT.to_owned() };
    Some(hot.finding(Kind::Stride, at, SKIPS, reason)?.with_remedy(remedy))
}

/// An inner loop that takes one element from each of many rows, which it has pointers to.
pub(super) fn across_rows(hot: &HotLoop<'_>) -> Option<Finding> {
    let turn = &hot.turn;
    let in_rows = behind_pointers(turn).filter(|it| turn[it.address].sum.terms().len() > 1);
    let accesses = Operations::from_iter(in_rows.map(|access| access.operation));
    let &at = accesses.first().filter(|_| hot.is_nested() && hot.is_own() && !hot.makes_calls())?;
    let evidence = hot.evidence_of_misses(&accesses, MIN_SHARE)?;
    let reason = format!("each turn takes one element from another row{evidence}");
    Some(hot.finding(Kind::Stride, at, SKIPS, reason)?.with_remedy(SWAP))
}

fn skips(stream: &Stream) -> bool {
    match stream.stride {
        Stride::Constant(stride) => {
            stream.widest_gap >= Some(MIN_GAP)
                && stream.bytes * MIN_SPARSENESS <= stride.unsigned_abs()
        }
        _ => true,
    }
}

/// A loop that waits for a large table, which it indexes with numbers that it loads or computes.
pub(super) fn scattered(hot: &HotLoop<'_>) -> Option<Finding> {
    let turn = &hot.turn;
    let recurrences = turn.recurrences();
    let is_far = |term: ValueId| turn.stride(term) == Stride::Irregular && !is_small(turn, term);
    let loads = turn.accesses().iter().filter(|access| {
        let sum = &turn[access.address].sum;
        !access.is_store
            && turn[access.value].origin == Origin::Load
            && sum
                .terms()
                .iter()
                .any(|&(term, scale)| is_far(term) && scale >= access.bytes.into() && scale > 1)
            && !recurrences.iter().any(|it| {
                it.members.contains(&access.value) && it.members.contains(&access.address)
            })
    });
    let cost = |operation| hot.listing.cost(hot.listing.with_skid([operation]));
    let worst =
        loads.map(|load| load.operation).max_by_key(|&it| cost(it)).filter(|_| hot.is_own())?;
    let evidence = shown_misses(hot, &[worst].into(), MIN_UNSURE_SHARE)?;
    let reason =
        format!("the index follows no order that the processor can fetch ahead by{evidence}");
    hot.finding(Kind::Stride, worst, "this loop jumps about in memory", reason)
}

/// Whether an index is a byte, a short, or masked down to one.
fn is_small(turn: &Turn<'_>, index: ValueId) -> bool {
    let is_mask = |&input: &ValueId| {
        turn[input].sum.as_constant().is_some_and(|it| (0..=MAX_SMALL_INDEX).contains(&it))
    };
    match turn[index].origin {
        Origin::Computed(Operator::And) => turn[index].inputs.iter().any(is_mask),
        _ => turn.accesses().iter().any(|it| it.value == index && !it.is_store && it.bytes <= 2),
    }
}
