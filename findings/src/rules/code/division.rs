//! Instructions that divide.

use machine::{Operator, Origin, Turn, ValueId};

use crate::code::{HotLoop, Listing, Measure, Miss, Operations};
use crate::{Finding, Kind};

const CONSTANT: &str = "if the divisor is known beforehand, make it a constant that the compiler \
    sees; if it can be a power of two, mask or shift";
const RECIPROCAL: &str = "compute 1 / divisor before the loop, and multiply by that; \
    results can change in the last bit";

/// How the divisor changes while a loop runs.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Divisor {
    Invariant,
    Varying,
    /// The division is in no loop of its function.
    Unknown,
}

pub(super) fn find(listing: &Listing<'_>, loops: &[HotLoop<'_>]) -> Vec<Finding> {
    let divides = |&index: &usize| {
        let operation = listing.operation(index);
        operation.does(Operator::Divide) || operation.does(Operator::FloatDivide)
    };
    let own = |&index: &usize| !listing.is_well_known(index) && listing.own_place(index).is_some();
    let divisions = listing.all().filter(divides).filter(own);
    listing
        .share_out(divisions)
        .filter_map(|(at, mut charged)| {
            let operation = listing.operation(at);
            let is_integer = operation.does(Operator::Divide);
            let divisor =
                loops.iter().find_map(|hot| divisor_in(hot, at)).unwrap_or(Divisor::Unknown);
            // Vectors are the best way to do divisions that are needed.
            if operation.is_packed && divisor != Divisor::Invariant {
                return None;
            }
            let summary = if is_integer { "this divides integers" } else { "this divides floats" };
            let mut reason =
                "a division takes several times as long as a multiplication".to_owned();
            reason += match divisor {
                Divisor::Invariant => ", and the divisor is the same in each turn of the loop",
                Divisor::Varying => ", and each turn of the loop has another divisor",
                Divisor::Unknown => "",
            };
            let own = listing.cost(charged.iter().copied());
            charged.extend(loops.iter().flat_map(|hot| lookups_by(hot, at)));
            if listing.cost(charged.iter().copied()) / 2 > own {
                reason += "; most samples are on the lookup that waits for the result, so if its \
                    table is larger than the caches, that is the cause instead";
            }
            let finding = listing.finding(Kind::Division, at, &charged, summary, reason)?;
            Some(match (is_integer, divisor) {
                (true, Divisor::Invariant | Divisor::Unknown) => finding.with_remedy(CONSTANT),
                (false, Divisor::Invariant) => finding.with_remedy(RECIPROCAL),
                _ => finding,
            })
        })
        .collect()
}

fn divisor_in(hot: &HotLoop<'_>, division: usize) -> Option<Divisor> {
    let turn = &hot.turn;
    let is_invariant = turn.is_invariant(*turn[results(turn, division).next()?].inputs.last()?);
    Some(if is_invariant { Divisor::Invariant } else { Divisor::Varying })
}

/// The quotient and the remainder.
fn results(turn: &Turn<'_>, division: usize) -> impl Iterator<Item = ValueId> {
    turn.values().filter(move |&value| {
        turn[value].operation == division
            && matches!(
                turn[value].origin,
                Origin::Computed(Operator::Divide | Operator::FloatDivide)
            )
    })
}

/// The operations with the samples of the accesses that a division's result is the index of. The
/// last instruction of such a chain gets the samples of all of it.
fn lookups_by(hot: &HotLoop<'_>, division: usize) -> Operations {
    let (listing, turn) = (hot.listing, &hot.turn);
    let indexes = Vec::from_iter(results(turn, division).flat_map(|it| turn.dependents(it)));
    let accesses = turn.accesses().iter().filter(|access| indexes.contains(&access.address));
    let lookups = Operations::from_iter(accesses.map(|access| access.operation));
    let misses = listing.misses_often(Miss::Cache, &lookups) == Some(true);
    listing.with_skid(lookups.into_iter().filter(|_| listing.measure == Measure::Time && !misses))
}
