//! Merges headers, in a way that does not depend on their order or grouping.

use std::collections::BTreeSet;

use crate::Header;

/// Keeps what both headers say, and the kinds of position that either has.
pub(super) fn merge(into: &mut Header, other: &Header) {
    keep_if_equal(&mut into.creator, &other.creator);
    keep_if_equal(&mut into.command, &other.command);
    keep_if_equal(&mut into.pid, &other.pid);
    keep_if_equal(&mut into.thread, &other.thread);
    keep_if_equal(&mut into.part, &other.part);
    into.positions = into.positions.union(other.positions);
    if into.descriptions != other.descriptions {
        let [ours, theirs] = [&into.descriptions, &other.descriptions].map(BTreeSet::from_iter);
        into.descriptions = ours.intersection(&theirs).map(|&line| line.clone()).collect();
    }
}

fn keep_if_equal<T: PartialEq>(into: &mut Option<T>, other: &Option<T>) {
    if into != other {
        *into = None;
    }
}
