//! Tells the loops that do the same to consecutive elements, one at a time.
//!
//! Such a loop could use vectors, since no turn needs the result of another. What still keeps a
//! compiler from that is noted, for the rules to name.

use std::collections::BTreeSet;

use machine::loops::Loop;
use machine::{Access, Condition, Operator, Origin, Recurrence, Stream, Stride, Turn};

use super::{HotLoop, Listing};

/// A loop with more ways through it than this is control code, and no work on elements.
const MAX_PATHS: usize = 8;
/// The bytes in the narrowest vector.
const VECTOR_BYTES: u32 = 16;
/// A vector loop with no more than this share of its scalar twin's cost hardly runs.
const IDLE_SHARE: f64 = 0.005;

/// A scalar loop over consecutive elements.
pub(crate) struct Elementwise {
    /// The size of its smallest element.
    pub(crate) element_bytes: u32,
    /// The operation that does the loop's work: a store, or else the first load.
    pub(crate) key: usize,
    /// The branches that are bounds checks.
    pub(crate) checks: Vec<usize>,
    /// The other ways out, if they depend on the elements.
    pub(crate) early_exits: Vec<Condition>,
    /// The branches that depend on the elements and stay in the loop.
    pub(crate) branches: Vec<usize>,
    /// Whether it can call `sqrt`, which compilers do for a negative number to set `errno`.
    pub(crate) calls_sqrt: bool,
    /// Whether the compiler has also made a vector loop of the same source, which hardly runs.
    pub(crate) has_idle_twin: bool,
}

impl Elementwise {
    pub(crate) fn of(hot: &HotLoop<'_>) -> Option<Self> {
        let (listing, turn) = (hot.listing, &hot.turn);
        let function = &listing.function;
        let has_inner_loop =
            hot.shape.blocks.iter().any(|&it| function.loop_around(it) != Some(hot.shape));
        let calls = Vec::from_iter(hot.operations.iter().filter(|&&it| hot.is_call(it)));
        let is_sqrt =
            |&&call: &&usize| listing.callee_name(call).is_some_and(|it| it.starts_with("sqrt"));
        if has_inner_loop
            || hot.paths.len() > MAX_PATHS
            || hot.makes_calls()
            || !calls.iter().all(is_sqrt)
        {
            return None;
        }
        let usual = hot.paths.iter().filter(|path| {
            !path.iter().flat_map(|&block| function.operations_of(block)).any(|it| hot.is_call(it))
        });
        let turns = Vec::from_iter(usual.map(|path| Turn::new(function, hot.shape, path)));
        let fits = turns.iter().all(|turn| has_vector_form(hot, turn));
        if !fits || moves_unevenly(&turns) || !hot.is_long() {
            return None;
        }
        // Beside a vector loop that runs, this one only does the elements that are left over.
        let twin_cost = cost_of_vector_twins(hot);
        if twin_cost.is_some_and(|cost| cost as f64 > hot.cost as f64 * IDLE_SHARE) {
            return None;
        }

        let accesses =
            Vec::from_iter(turn.streams().into_iter().flat_map(|stream| stream.accesses));
        let key = accesses.iter().min_by_key(|access| (!access.is_store, access.operation))?;
        let (checks, others): (Vec<Condition>, Vec<Condition>) =
            turn.conditions().iter().partition(|it| listing.is_bounds_check(it.operation));
        let (early_exits, branches): (Vec<_>, Vec<_>) = others
            .into_iter()
            .filter(|condition| depends_on_elements(turn, condition))
            .partition(|condition| hot.is_exit(condition.operation));
        Some(Self {
            element_bytes: accesses.iter().map(|access| access.bytes).min()?,
            key: key.operation,
            checks: checks.iter().map(|check| check.operation).collect(),
            early_exits,
            branches: branches.iter().map(|branch| branch.operation).collect(),
            calls_sqrt: !calls.is_empty(),
            has_idle_twin: twin_cost.is_some(),
        })
    }
}

/// Whether every vector unit could do the work of several such turns at once.
fn has_vector_form(hot: &HotLoop<'_>, turn: &Turn<'_>) -> bool {
    let streams = turn.streams();
    let is_plain = |&operation: &usize| {
        let operation = hot.listing.operation(operation);
        let is_wide_product = operation.does(Operator::Multiply) && operation.integer_bytes == 8;
        let is_unusual = operation.does(Operator::Divide) || operation.does(Operator::Other);
        !(operation.is_packed || operation.is_atomic || is_wide_product || is_unusual)
    };
    turn.operations.iter().all(is_plain)
        && turn.accesses().iter().all(|access| turn.stride(access.address) != Stride::Irregular)
        && streams.iter().all(|stream| is_scalar(stream) && !feeds_later_turn(turn, stream))
        && turn.recurrences().iter().all(|recurrence| is_integer_reduction(turn, recurrence))
        && !turn.has_crossed_recurrence()
}

pub(super) fn uses_vectors(listing: &Listing<'_>, turn: &Turn<'_>) -> bool {
    let mut accesses = turn.streams().into_iter().flat_map(|stream| stream.accesses);
    turn.operations.iter().any(|&it| listing.operation(it).is_packed)
        || accesses.any(|access| access.bytes >= VECTOR_BYTES)
}

fn is_scalar(stream: &Stream) -> bool {
    stream.is_consecutive() && stream.accesses.iter().all(|access| access.bytes < VECTOR_BYTES)
}

/// Whether a stream stores what a later turn loads.
fn feeds_later_turn(turn: &Turn<'_>, stream: &Stream) -> bool {
    let Stride::Constant(stride) = stream.stride else { return true };
    let offset = |access: &Access| i128::from(turn[access.address].sum.constant);
    let (stores, loads): (Vec<&Access>, Vec<&Access>) =
        stream.accesses.iter().partition(|it| it.is_store);
    stores.iter().any(|store| {
        loads.iter().any(|load| (offset(store) - offset(load)) / i128::from(stride) > 0)
    })
}

/// Whether a variable gathers integers in a way that any order gives the same result for.
fn is_integer_reduction(turn: &Turn<'_>, recurrence: &Recurrence) -> bool {
    let only = |allowed: &[Operator]| turn.operators(recurrence).all(|it| allowed.contains(&it));
    // Adding the carry flag, as a count of matches does, is a selection to the model.
    let is_sum = only(&[Operator::Sum, Operator::Select])
        && turn[recurrence.end].sum.coefficient(recurrence.start) >> 1 == 0;
    let is_extreme = only(&[Operator::Compare, Operator::Select]);
    !recurrence.is_used
        && (is_sum || is_extreme || only(&[Operator::Logic]) || only(&[Operator::And]))
}

/// Whether an address moves on some paths and not on others, as that of a filter's output does.
fn moves_unevenly(turns: &[Turn<'_>]) -> bool {
    let mut variables = BTreeSet::new();
    for turn in turns {
        let terms = turn.accesses().iter().flat_map(|it| turn[it.address].sum.variables());
        variables.extend(terms.filter(|&term| turn.is_carried_in_register(term)));
    }
    variables.iter().any(|&it| turns.iter().any(|turn| turn.stride(it) != turns[0].stride(it)))
}

fn depends_on_elements(turn: &Turn<'_>, condition: &Condition) -> bool {
    let is_irregular = |&value: &_| turn.stride(value) == Stride::Irregular;
    match turn[condition.value].origin {
        Origin::Computed(Operator::Compare) => {
            turn[condition.value].inputs.iter().any(is_irregular)
        }
        _ => is_irregular(&condition.value),
    }
}

/// The cost of the function's vector loops for the same source, if it has any.
fn cost_of_vector_twins(hot: &HotLoop<'_>) -> Option<i64> {
    let (listing, function) = (hot.listing, &hot.listing.function);
    let lines =
        |operation| Some(listing.source_lines(operation)).filter(|it| it.last() != Some(&0));
    let accesses = hot.turn.streams().into_iter().flat_map(|stream| stream.accesses);
    let own_lines = BTreeSet::from_iter(accesses.filter_map(|access| lines(access.operation)));
    let is_twin = |other: &Loop| {
        let Some(path) = function.paths(other, |_| 0).pop() else { return false };
        let turn = Turn::new(function, other, &path);
        uses_vectors(listing, &turn)
            && turn.operations.iter().filter_map(|&it| lines(it)).any(|it| own_lines.contains(&it))
    };
    let siblings = function
        .loops
        .iter()
        .filter(|other| other.blocks.len() <= MAX_PATHS && *other != hot.shape);
    let blocks = siblings.filter(|other| is_twin(other)).flat_map(|twin| &twin.blocks);
    blocks.map(|&block| listing.cost_of_block(block)).reduce(i64::saturating_add)
}
