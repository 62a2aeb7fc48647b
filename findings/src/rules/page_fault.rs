//! Lines that touch pages which the kernel has yet to provide.

use crate::library::{Role, Work, work_by_line};
use crate::view::{View, sum};
use crate::{Finding, Kind};

const REUSE: &str = "if the memory is allocated anew each time, allocate it once and reuse it";

/// Giving pages back costs at least this much beside faulting them in, if most are given back.
const MIN_UNMAP_RATIO: f64 = 0.03;

pub(super) fn find(view: &View<'_>) -> Vec<Finding> {
    let descents = || view.lines.iter().flat_map(|line| &line.below);
    let unmaps = |path: &[_]| path.iter().any(|&it| view.roles(it).contains(&Role::Unmap));
    let unmapping = sum(descents().filter(|it| unmaps(&it.path)).map(|it| it.cost));
    let faulting = sum(descents().filter(|it| it.kind == Some(Kind::PageFault)).map(|it| it.cost));
    // Memory that is touched once and kept has to fault. A count of faults cannot tell.
    let may_churn =
        view.counts_page_faults() || unmapping as f64 >= faulting as f64 * MIN_UNMAP_RATIO;

    let cause = "the kernel provides each page when it is first touched";
    let remedy = may_churn.then_some(REUSE);
    let describe = |work: Work<'_>| work.finding("this touches new pages of memory", cause, remedy);
    work_by_line(view, Kind::PageFault).map(describe).collect()
}
