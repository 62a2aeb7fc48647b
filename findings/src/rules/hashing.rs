//! Lines that hash keys or search hash tables.

use crate::library::{Language, Role, Work, work_by_line};
use crate::view::View;
use crate::{Finding, Kind};

const FAST_HASHER: &str = "if no attacker can choose the keys, use FxHashMap or FxHashSet from \
                           the rustc-hash crate; the order of iteration changes";
const RESERVE_CPP: &str = "call reserve() with the final number of entries before you fill it";
const RESERVE_RUST: &str = "make it with_capacity() for the final number of entries";
const INTERN: &str = "give each string a number once, and use that number from then on";
const INDEX: &str = "if the keys are small integers, index a vector with them";

/// Growing is the thing to mend once it has this share of a table's cost.
const MIN_REHASH_SHARE: f64 = 0.2;

pub(super) fn find(view: &View<'_>) -> Vec<Finding> {
    work_by_line(view, Kind::Hashing).map(|work| describe(&work)).collect()
}

fn describe(work: &Work<'_>) -> Finding {
    let is_rust = work.language() == Language::Rust;
    if work.reserves() {
        return work.finding("this makes room in a hash table", "", None);
    }
    if work.share(Role::SipHash) > work.share(Role::Rehash) {
        let cause = "the standard HashMap's hasher resists attacks, and is slow on short keys";
        return work.finding("this hashes with SipHash", cause, Some(FAST_HASHER));
    }
    if work.share(Role::Rehash) >= MIN_REHASH_SHARE {
        let cause = "each time that it is full, all its entries move to a larger table";
        let remedy = if is_rust { RESERVE_RUST } else { RESERVE_CPP };
        return work.finding("a hash table grows here", cause, Some(remedy));
    }
    if work.share(Role::HashBytes) > 0.0 {
        let cause = "each lookup reads the whole key to hash it, and again to compare it";
        return work.finding("this hashes a string", cause, Some(INTERN));
    }
    let cause = "the standard table divides to find a bucket, and then follows pointers";
    work.finding("this searches a hash table", cause, Some(INDEX))
}
