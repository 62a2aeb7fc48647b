//! Checks of an index against a length.

use machine::Operator;

use crate::code::{Elementwise, HotLoop, Listing};
use crate::library::Language;
use crate::{Finding, Kind};

const ITERATE: &str = "cut the slices to one length before the loop, or walk them with zip";
const NARROW: &str = "let the compiler see that the index fits: walk a slice with an iterator, or \
    index an array of fixed size with a masked value";
const UNCHECKED: &str = "check the range once before the loop, and index with [] or a pointer in \
    place of at(); a wrong index then goes unnoticed";

/// A loop that could use vectors if it did not check each index. All its cost is the checks' doing.
pub(super) fn against_vectors(hot: &HotLoop<'_>) -> Option<Finding> {
    let elementwise = Elementwise::of(hot)
        .filter(|it| it.early_exits.is_empty() && !it.has_idle_twin && hot.is_own())?;
    let &check = elementwise.checks.first()?;
    // Go's compiler would not use vectors without the checks either.
    if hot.listing.own_place(check)?.file.ends_with(".go") {
        return None;
    }
    let reason = "any turn may fail the check, so the loop does one element at a time";
    let finding =
        hot.finding(Kind::BoundsCheck, check, "this loop checks an index in each turn", reason)?;
    Some(with_remedy(finding, hot.listing.language(check), ITERATE))
}

/// The checks themselves, wherever they are.
pub(super) fn find(listing: &Listing<'_>) -> Vec<Finding> {
    let ran = |&branch: &usize| listing.cost(listing.with_skid([branch])) > 0;
    let branches = listing.all().filter(|&it| ran(&it) && listing.is_bounds_check(it));
    let own = branches.filter(|&it| !listing.is_well_known(it) && listing.own_place(it).is_some());
    let mut taken = crate::code::Operations::new();
    let describe = |branch: usize| {
        let comparison =
            branch.checked_sub(1).filter(|&it| listing.operation(it).does(Operator::Compare));
        let mut charged = listing.with_skid(comparison.into_iter().chain([branch]));
        charged.retain(|&operation| taken.insert(operation));
        let reason = "the compiler cannot prove that the index is within the length";
        let finding =
            listing.finding(Kind::BoundsCheck, branch, &charged, "this checks an index", reason)?;
        Some(with_remedy(finding, listing.language(branch), NARROW))
    };
    own.filter_map(describe).collect()
}

fn with_remedy(finding: Finding, language: Language, for_rust: &str) -> Finding {
    match language {
        Language::Rust => finding.with_remedy(for_rust),
        Language::Cpp => finding.with_remedy(UNCHECKED),
        _ => finding,
    }
}
