//! Lines that take locks or wait for other threads.

use crate::library::{Role, Work, work_by_line};
use crate::view::View;
use crate::{Finding, Kind};

pub(super) const UNCONTENDED: &str = "this takes or releases a lock each time";
pub(super) const BATCH: &str =
    "let each thread gather its results by itself, and lock once to add them";

/// A lock is called contended once its slow path has this share of the cost.
const MIN_CONTENDED_SHARE: f64 = 0.1;

pub(super) fn find(view: &View<'_>) -> Vec<Finding> {
    work_by_line(view, Kind::Lock).map(|work| describe(&work)).collect()
}

fn describe(work: &Work<'_>) -> Finding {
    if work.costliest(&[Role::Wait, Role::Lock]) == Some(Role::Wait) {
        work.finding("this waits for another thread, or wakes one", "", None)
    } else if work.share(Role::Contended) >= MIN_CONTENDED_SHARE {
        let cause = "a thread that finds it taken must spin or sleep, and be woken";
        work.finding("threads contend for a lock here", cause, Some(BATCH))
    } else {
        work.finding(UNCONTENDED, "", Some(BATCH))
    }
}
