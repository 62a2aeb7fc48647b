//! Lines that search a `std::map`, a `BTreeMap` or their sets, which is a chase of pointers in library code.

use crate::library::{Language, Work, work_by_line};
use crate::view::View;
use crate::{Finding, Kind};

/// A profile does not show the size of a map, and a hash table makes a small one slower.
const BY_SIZE: &str = "if it holds a handful of entries, search a vector of pairs; only if it holds \
    hundreds and you need no order, use a std::unordered_map or std::unordered_set";

const HASH_RUST: &str = "if it holds hundreds of entries and you need no order, use an FxHashMap or \
    FxHashSet, or a HashMap if an attacker can choose the keys";

pub(super) fn find(view: &View<'_>) -> Vec<Finding> {
    let cause = "each lookup follows a pointer and compares keys at every level of the tree";
    let describe = |work: Work<'_>| {
        let remedy = if work.language() == Language::Rust { HASH_RUST } else { BY_SIZE };
        work.finding("this searches a tree", cause, Some(remedy))
    };
    work_by_line(view, Kind::PointerChase).map(describe).collect()
}
