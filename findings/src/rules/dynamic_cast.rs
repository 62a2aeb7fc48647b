//! Lines that ask for the class of a C++ object, which takes a virtual call for each of its bases.

use crate::library::{Work, work_by_line};
use crate::view::View;
use crate::{Finding, Kind};

const TAG: &str =
    "keep the kind of object in a field of the base class, test that, and static_cast";

pub(super) fn find(view: &View<'_>) -> Vec<Finding> {
    let cause = "it walks the bases of the object's class by virtual calls";
    let describe = |work: Work<'_>| work.finding("this makes a dynamic_cast", cause, Some(TAG));
    work_by_line(view, Kind::IndirectCall).map(describe).collect()
}
