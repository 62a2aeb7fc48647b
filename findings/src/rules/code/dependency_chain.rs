//! Loops in which each turn waits for the result of the one before.

use machine::{Operator, Origin, Recurrence, Turn};

use crate::code::{HotLoop, Operations};
use crate::{Finding, Kind};

/// A chain holds a loop up if it takes this many times as long as the turn's other work.
const MIN_SLOWDOWN: f64 = 2.5;
/// Less will do for floats, where breaking the chain also lets the compiler use vectors.
const MIN_FLOAT_SLOWDOWN: f64 = 1.75;
/// A shorter chain, in cycles, leaves too little to gain.
const MIN_LATENCY: u32 = 3;
/// This many chains side by side keep a processor's units busy.
const ENOUGH_CHAINS: usize = 4;
/// The share of the loop's time that has to be on the chain, where time was sampled.
const MIN_SHARE: f64 = 0.4;

const LOCAL: &str = "keep it in a local variable, and store it once after the loop";
const PARTIAL: &str = "keep four or more partial results that take the elements in turn, and join them after the loop";
const ROUNDING: &str = "floats that are combined in another order round differently";
const INTERLEAVE: &str =
    "if there are several independent inputs, work on four of them in one loop";

pub(super) fn find(hot: &HotLoop<'_>) -> Option<Finding> {
    let (listing, turn) = (hot.listing, &hot.turn);
    let recurrences = turn.recurrences();
    let slowest = recurrences.first()?;
    let chain = Operations::from_iter(slowest.chain.iter().skip(1).map(|&it| turn[it].operation));
    let as_slow = recurrences.iter().filter(|it| it.latency == slowest.latency).count();
    let is_float =
        |it| matches!(it, Operator::FloatAdd | Operator::FloatMultiply | Operator::FloatExtreme);
    let least_slowdown =
        if turn.operators(slowest).any(is_float) { MIN_FLOAT_SLOWDOWN } else { MIN_SLOWDOWN };
    let holds_up = slowest.latency >= MIN_LATENCY
        && f64::from(slowest.latency) >= least_slowdown * hot.cycles_without_waits()
        && as_slow < ENOUGH_CHAINS
        && hot.waiting_for(&chain).is_none_or(|share| share >= MIN_SHARE);
    // A root beside the chain takes longer than the chain does.
    let has_other_limit = turn.operations.iter().any(|index| {
        let operation = listing.operation(*index);
        let is_slow = operation.does(Operator::SquareRoot) || operation.does(Operator::FloatDivide);
        is_slow && !chain.contains(index)
    });
    let is_vector = chain.iter().any(|&it| listing.operation(it).is_packed);
    if !holds_up
        || has_other_limit
        || is_vector
        || hot.makes_calls()
        || !hot.is_long()
        || !hot.is_own()
    {
        return None;
    }

    let mut reason = format!(
        "each turn needs about {} cycles for that, and has other work for {:.0}",
        slowest.latency,
        hot.cycles_without_waits().max(1.0),
    );
    let mut remedies = Vec::new();
    if slowest.is_in_memory && is_plain_variable(turn, slowest) {
        reason += "; the result goes through memory";
        remedies.push(LOCAL.to_owned());
    }
    match reduction(turn, slowest) {
        Some(Operator::FloatAdd | Operator::FloatMultiply) => {
            reason += "; a compiler may not reorder arithmetic on floats";
            remedies.push(format!("{PARTIAL}; {ROUNDING}"));
        }
        Some(_) => remedies.push(PARTIAL.to_owned()),
        None if remedies.is_empty() => remedies.push(INTERLEAVE.to_owned()),
        None => {}
    }
    let computed =
        slowest.chain.iter().filter(|&&it| matches!(turn[it].origin, Origin::Computed(_)));
    let at = turn[*computed.max_by_key(|&&it| turn[it].latency())?].operation;
    let finding =
        hot.finding(Kind::DependencyChain, at, "this loop waits for its own last result", reason)?;
    Some(finding.with_remedy(remedies.join("; then ")))
}

/// Whether a recurrence lives at one address, and is no element of an array.
fn is_plain_variable(turn: &Turn<'_>, recurrence: &Recurrence) -> bool {
    turn.accesses().iter().any(|it| it.value == recurrence.start && turn.is_invariant(it.address))
}

/// The one operator with which a recurrence gathers elements, if their order does not matter.
fn reduction(turn: &Turn<'_>, recurrence: &Recurrence) -> Option<Operator> {
    let mut operators = turn.operators(recurrence);
    let first = operators.next()?;
    let gathers =
        matches!(first, Operator::FloatAdd | Operator::FloatMultiply | Operator::FloatExtreme);
    (gathers && !recurrence.is_used && operators.all(|other| other == first)).then_some(first)
}
