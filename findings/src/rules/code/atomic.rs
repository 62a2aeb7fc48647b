//! Atomic instructions. Those of locks and reference counts add to the findings about those.

use crate::code::{HotLoop, Listing, Operations, Program};
use crate::library::Role;
use crate::rules::{lock, refcount};
use crate::{Finding, Kind};

const BATCH: &str = "if it only counts or sums, add to a local variable and update the atomic once \
    after the loop; other threads then see the total later";
const PER_THREAD: &str = "if it only counts or sums, give each thread plain variables of its own, and add them up at the end";
const UNLOCKED: &str =
    "if only one thread uses the FILE, call the function's _unlocked twin, such as fwrite_unlocked";

pub(super) fn find(
    program: &Program<'_>,
    listing: &Listing<'_>,
    loops: &[HotLoop<'_>],
) -> Vec<Finding> {
    let atomics = listing.all().filter(|&it| listing.operation(it).is_atomic);
    let describe = |(at, charged)| {
        if let Some(kind) = listing.known_kind(at) {
            return skid_out_of_library(listing, kind, at, charged);
        }
        if listing.view.roles(listing.routine).contains(&Role::LockFile) {
            let (summary, cause) =
                ("this locks a FILE in each call", "that is an atomic operation");
            return Some(
                listing.finding(Kind::Lock, at, &charged, summary, cause)?.with_remedy(UNLOCKED),
            );
        }
        let cause = "it must own its cache line, and waits for the stores before it";
        let mut finding =
            listing.finding(Kind::Atomic, at, &charged, "this is an atomic operation", cause)?;
        let threads = program.threads.at(&finding.instructions).len();
        if threads > 1 {
            finding.reason += &format!("; {threads} threads run it");
        }
        // A library's own atomics are not the user's to remove. The compiler's helpers for AArch64
        // stand for the user's, though.
        let is_helper = listing.view.name(listing.routine).starts_with("__aarch64_");
        Some(if loops.iter().any(|hot| has_fixed_address(hot, at)) {
            finding.with_remedy(BATCH)
        } else if is_helper || listing.own_place(at).is_some() {
            finding.with_remedy(PER_THREAD)
        } else {
            finding
        })
    };
    listing.share_out(atomics).filter_map(describe).collect()
}

/// The samples of a count's or a lock's atomic instruction that land on the code after it, where the
/// stacks cannot tell them for what they are.
fn skid_out_of_library(
    listing: &Listing<'_>,
    kind: Kind,
    at: usize,
    mut charged: Operations,
) -> Option<Finding> {
    charged.retain(|&operation| !listing.is_well_known(operation));
    listing.own_place(at)?;
    let (summary, remedy) = match kind {
        Kind::Refcount => ("this counts references", refcount::remedy(listing.language(at))),
        Kind::Lock => (lock::UNCONTENDED, lock::BATCH),
        _ => return None,
    };
    let finding = listing.finding(kind, at, &charged, summary, "that is an atomic operation")?;
    Some(finding.with_remedy(remedy))
}

/// Whether each turn of a loop of the user's does the operation on one and the same variable.
fn has_fixed_address(hot: &HotLoop<'_>, operation: usize) -> bool {
    let mut accesses = hot.turn.accesses().iter().filter(|access| access.operation == operation);
    hot.is_own()
        && hot.is_long()
        && accesses.any(|it| hot.turn.is_invariant(it.address) && !it.is_in_frame)
}
