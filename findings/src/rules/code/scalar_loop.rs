//! Loops over consecutive elements that do one at a time, where a vector would do several.

use machine::{Operator, Origin};

use crate::code::{Elementwise, GccFlags, HotLoop, Miss};
use crate::library::{Language, Role};
use crate::{Finding, Kind};

const NO_OBSTACLE: &str =
    "its code shows no turn that needs the result of another, yet it uses no vectors";
const IDLE_TWIN: &str = "the compiler has made a vector version too, which hardly runs: the loop is \
    too short for it, or what it stores overlaps what it loads";

/// What keeps a loop scalar, and what to do about it.
struct Obstacle {
    reason: String,
    remedy: String,
}

impl Obstacle {
    fn new(reason: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { reason: reason.into(), remedy: remedy.into() }
    }
}

pub(super) fn find(hot: &HotLoop<'_>) -> Option<Finding> {
    let elementwise = Elementwise::of(hot).filter(|_| hot.is_own())?;
    let language = hot.listing.language(elementwise.key);
    let obstacles = if elementwise.early_exits.is_empty() {
        let in_code =
            [reload(hot), accumulator(hot), branch(hot, &elementwise), errno(&elementwise)];
        in_code.into_iter().chain([flags(hot)]).flatten().collect()
    } else {
        // Compilers do not vectorise a loop that can end early, so only a library's search helps.
        vec![byte_search(hot, &elementwise, language)?]
    };
    // Go and the JITs have no vectoriser to help along.
    if language == Language::Other {
        return None;
    }
    let summary = match elementwise.element_bytes {
        1 => "this loop does one byte at a time".to_owned(),
        bytes => format!("this loop does one element of {bytes} bytes at a time"),
    };
    let join =
        |part: fn(&Obstacle) -> &str, with| Vec::from_iter(obstacles.iter().map(part)).join(with);
    if obstacles.is_empty() || elementwise.has_idle_twin {
        let reason = if elementwise.has_idle_twin { IDLE_TWIN } else { NO_OBSTACLE };
        return hot.finding(Kind::ScalarLoop, elementwise.key, summary, reason);
    }
    let finding =
        hot.finding(Kind::ScalarLoop, elementwise.key, summary, join(|it| &it.reason, "; "))?;
    Some(finding.with_remedy(join(|it| &it.remedy, ", and ")))
}

/// A bound, a pointer or a field that is loaded in each turn, since a store may have changed it.
fn reload(hot: &HotLoop<'_>) -> Option<Obstacle> {
    let turn = &hot.turn;
    let steers = |value| {
        let dependents = turn.dependents(value);
        turn.accesses().iter().any(|access| dependents.contains(&access.address))
            || turn
                .conditions()
                .iter()
                .any(|it| dependents.contains(&it.value) && hot.is_exit(it.operation))
    };
    // Any other load from a fixed address is most likely one of the compiler's constants.
    let reloads = turn.accesses().iter().any(|access| {
        !access.is_store
            && !access.is_in_frame
            && turn[access.value].origin == Origin::Load
            && turn.is_invariant(access.value)
            && (turn[access.address].sum.as_constant().is_none() || steers(access.value))
    });
    (reloads && turn.accesses().iter().any(|access| access.is_store)).then(|| {
        Obstacle::new(
            "it loads the same field or global in each turn, since a store might have changed it",
            "copy the bounds, pointers and fields that it reads to local variables before the loop",
        )
    })
}

/// A total that is stored in each turn, since a load may read it.
fn accumulator(hot: &HotLoop<'_>) -> Option<Obstacle> {
    let mut stores = hot.turn.accesses().iter().filter(|it| it.is_store && !it.is_in_frame);
    stores.any(|store| hot.turn.is_invariant(store.address)).then(|| {
        Obstacle::new(
            "it stores to the same place in each turn, since a load might read it",
            "keep that value in a local variable and store it once after the loop",
        )
    })
}

fn branch(hot: &HotLoop<'_>, elementwise: &Elementwise) -> Option<Obstacle> {
    // The test for a negative square root is a branch too.
    if elementwise.branches.is_empty() || elementwise.calls_sqrt {
        return None;
    }
    let branches = elementwise.branches.iter().copied().collect();
    let reason = match hot.listing.misses_often(Miss::Branch, &branches) {
        Some(true) => "it branches on each element, and the processor often guesses wrong",
        _ => "it branches on each element",
    };
    // Arithmetic on floats may trap, so GCC does none that the source has under a condition.
    let is_float = |&operation: &usize| {
        let operators = [Operator::FloatAdd, Operator::FloatMultiply, Operator::FloatDivide];
        operators.iter().any(|&it| hot.listing.operation(operation).does(it))
    };
    let remedy = if hot.operations.iter().any(is_float) {
        "let the condition pick only an operand, as in x * (x > 0 ? a : b), and always store the result"
    } else {
        "let the condition pick a value that is always stored or added"
    };
    Some(Obstacle::new(reason, remedy))
}

fn errno(elementwise: &Elementwise) -> Option<Obstacle> {
    elementwise.calls_sqrt.then(|| {
        Obstacle::new(
            "it tests each square root, to set errno for a negative number",
            "build with -fno-math-errno if nothing reads errno after a math function",
        )
    })
}

fn flags(hot: &HotLoop<'_>) -> Option<Obstacle> {
    let flags = GccFlags::of(hot.listing).filter(|flags| !flags.vectorizes())?;
    Some(match flags.against_vectors() {
        Some(flag) => Obstacle::new(
            format!("it was built with {flag}"),
            format!("build this file with -O3 and without {flag}"),
        ),
        None => Obstacle::new(
            format!("GCC vectorises few loops or none at {}", flags.level()),
            "build this file with -O3",
        ),
    })
}

/// A loop that does nothing but look for one byte.
fn byte_search(
    hot: &HotLoop<'_>,
    elementwise: &Elementwise,
    language: Language,
) -> Option<Obstacle> {
    let turn = &hot.turn;
    let is_for_fixed_byte = |value| {
        let sought = turn[value].inputs.iter().filter(|&&input| !turn.is_invariant(input));
        let is_comparison = turn[value].origin == Origin::Computed(Operator::Compare);
        let mut compared = if is_comparison { sought.copied().collect() } else { vec![value] };
        compared.dedup();
        matches!(compared[..], [byte] if matches!(turn[byte].origin, Origin::Load | Origin::Initial))
    };
    // An unrolled search tests each of its bytes once.
    let [stream] = &turn.streams()[..] else { return None };
    let is_search = elementwise.element_bytes == 1
        && !hot.listing.has_role(elementwise.key, Role::SearchBytes)
        && elementwise.early_exits.len() as u64 == stream.bytes
        && elementwise.early_exits.iter().all(|it| it.is_equality && is_for_fixed_byte(it.value))
        && elementwise.branches.is_empty()
        && turn.recurrences().is_empty()
        && turn.accesses().iter().all(|access| !access.is_store);
    let remedy = match language {
        Language::Rust => "search with the memchr crate, or with str::find and a char",
        _ => "search with memchr, or with strlen or strchr in a string",
    };
    is_search.then(|| {
        Obstacle::new("it looks for one byte, and compilers do not vectorise a search", remedy)
    })
}
