//! Lines whose cost is in the allocator.

use crate::view::{Descent, HotLine, View, sum};
use crate::{Evidence, Finding, Kind};

pub(super) fn find(view: &View<'_>) -> Vec<Finding> {
    let is_allocator = |&routine: &_| matches!(&*view.name(routine), "malloc" | "free" | "realloc");
    let allocates = |descent: &&Descent| descent.path.iter().any(is_allocator);
    let finding = |line: &HotLine| {
        let cost = sum(line.below.iter().filter(allocates).map(|descent| descent.cost));
        let (summary, reason) = ("this allocates or frees memory", "the cost is in the allocator");
        Finding::new(Kind::Allocation, line.place.clone(), cost, Evidence::Stacks, summary, reason)
    };
    view.lines.iter().map(finding).filter(|finding| finding.cost > 0).collect()
}
