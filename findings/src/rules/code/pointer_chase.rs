//! Loops that wait for an address that they have just loaded.

use machine::{Access, Operator, Origin, Recurrence, Stride, Turn, ValueId};

use crate::code::{HotLoop, Measure, Miss, Operations};
use crate::library::Role;
use crate::{Finding, Kind};

/// The loads along a chain of links hold the loop up if they take this share of its time.
const MIN_LINK_SHARE: f64 = 0.4;
/// Loads through an array of pointers overlap, so they have to take more.
const MIN_ARRAY_SHARE: f64 = 0.7;
/// In a loop of fewer instructions, any load has most of the samples.
const MIN_OPERATIONS: usize = 5;
const POINTER_BYTES: u32 = 8;

const ARRAY: &str =
    "keep the items in an array, in the order in which they are visited, and step through that";

/// A loop in which each turn loads the address, or the index, that the next one needs.
pub(super) fn along_links(hot: &HotLoop<'_>) -> Option<Finding> {
    let turn = &hot.turn;
    // Such a loop is one step of an interpreter or of a recursion, and walks no list.
    if hot.makes_calls() && !hot.is_long() {
        return None;
    }
    let (recurrence, link) =
        turn.recurrences().into_iter().find_map(|it| Some((it.clone(), link_of(turn, &it)?)))?;
    // A destructor visits what others have allocated, and its loop is seldom the user's.
    let place = hot.listing.own_place(turn[link].operation);
    if place.is_some_and(|place| hot.listing.view.roles_at(&place).contains(&Role::Destructor)) {
        return None;
    }
    let node = turn.dependents(recurrence.start);
    let loads = turn.accesses().iter().filter(|it| !it.is_store && node.contains(&it.address));
    let loads = Operations::from_iter(loads.map(|load| load.operation));
    // The chain is slow even when every load hits the cache.
    let holds_up = match hot.waiting_for(&loads) {
        Some(share) => share >= MIN_LINK_SHARE,
        None => !hot.makes_calls() && f64::from(recurrence.latency) >= hot.cycles_without_waits(),
    };
    let misses = hot.listing.misses_often(Miss::Cache, &loads) == Some(true);
    let mut reason = "no turn can start until the one before has loaded its address".to_owned();
    if misses {
        reason += "; those loads often miss the cache";
    }
    let summary = "this loop follows links from one item to the next";
    let finding = hot.finding(Kind::PointerChase, turn[link].operation, summary, reason)?;
    // A search picks one of several links, and has no order of visits to lay the items out in.
    let is_search = hot.paths.len() > 1 && has_other_link(hot, turn[link].operation)
        || turn.operators(&recurrence).any(|operator| operator == Operator::Select);
    (holds_up || misses).then(|| if is_search { finding } else { finding.with_remedy(ARRAY) })
}

/// A loop that takes pointers from an array, and waits for what they point at.
pub(super) fn through_array(hot: &HotLoop<'_>) -> Option<Finding> {
    let is_field = |access: &&Access| hot.turn[access.address].sum.terms().len() == 1;
    let loads = Operations::from_iter(
        behind_pointers(&hot.turn).filter(is_field).map(|access| access.operation),
    );
    let evidence = shown_misses(hot, &loads, MIN_ARRAY_SHARE)?;
    let reason = format!("each item lies wherever it was allocated{evidence}");
    let summary = "this loop reaches each item through a pointer";
    Some(hot.finding(Kind::PointerChase, *loads.first()?, summary, reason)?.with_remedy(ARRAY))
}

/// The accesses at a fixed distance from a pointer that the turn takes from an array.
pub(super) fn behind_pointers<'t>(turn: &'t Turn<'_>) -> impl Iterator<Item = &'t Access> {
    let is_element = |value: ValueId| {
        let mut loads = turn.accesses().iter().filter(|it| !it.is_store && it.value == value);
        loads.any(|it| it.bytes == POINTER_BYTES && turn.stride(it.address).is_induction())
    };
    turn.accesses().iter().filter(move |access| {
        let terms = turn[access.address].sum.terms().iter();
        let moving = Vec::from_iter(terms.filter(|term| !turn.is_invariant(term.0)));
        matches!(moving[..], [&(base, 1)] if is_element(base))
    })
}

/// As [`HotLoop::evidence_of_misses`], for loads that are no fault unless the profile shows one.
pub(super) fn shown_misses(
    hot: &HotLoop<'_>,
    loads: &Operations,
    least_share: f64,
) -> Option<String> {
    let is_telling =
        hot.listing.measure != Measure::Time || hot.turn.operations.len() >= MIN_OPERATIONS;
    hot.evidence_of_misses(loads, least_share)
        .filter(|it| !it.is_empty() && is_telling && !hot.makes_calls())
}

/// The load that gives a recurrence its next value, from an address that it gives itself.
///
/// A checksum or a state machine also loads from a table by its last result, but mixes in each
/// element of its input. That is a chain of arithmetic, and has no links.
fn link_of(turn: &Turn<'_>, recurrence: &Recurrence) -> Option<ValueId> {
    let link = turn.accesses().iter().rfind(|access| {
        !access.is_store
            && recurrence.members.contains(&access.value)
            && recurrence.members.contains(&access.address)
    })?;
    let mixes_in_input = recurrence.members.iter().flat_map(|&it| &turn[it].inputs).any(|input| {
        !recurrence.members.contains(input) && turn.stride(*input) == Stride::Irregular
    });
    let is_loaded_whole = link.bytes == POINTER_BYTES && gives(turn, link.value, recurrence.end);
    (is_loaded_whole
        || (!mixes_in_input && link.bytes > 1 && gives(turn, link.value, recurrence.end)))
    .then_some(link.value)
}

/// Whether `result` is the loaded value, but for scaling, masking or a choice among several.
fn gives(turn: &Turn<'_>, loaded: ValueId, result: ValueId) -> bool {
    let mut moving = turn[result].sum.variables().filter(|&term| !turn.is_invariant(term));
    let (Some(term), None) = (moving.next(), moving.next()) else { return false };
    let is_passed_on =
        matches!(turn[term].origin, Origin::Computed(Operator::And | Operator::Select));
    let passes = |&input: &ValueId| turn[input].sum.variables().any(|it| it == loaded);
    term == loaded || (is_passed_on && turn[term].inputs.iter().any(passes))
}

/// Whether another path through the loop follows another link.
fn has_other_link(hot: &HotLoop<'_>, link: usize) -> bool {
    hot.paths.iter().any(|path| !path.contains(&hot.listing.function.block_of(link)))
}
