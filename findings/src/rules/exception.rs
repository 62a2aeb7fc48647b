//! Lines that throw, or through which a throw unwinds.

use crate::library::{Language, Work, work_by_line};
use crate::view::View;
use crate::{Finding, Kind};

const OPTIONAL: &str =
    "report a failure that is expected by a return value, such as a std::optional";
const RESULT: &str = "report a failure that is expected by a Result or an Option";

pub(super) fn find(view: &View<'_>) -> Vec<Finding> {
    work_by_line(view, Kind::Exception).map(|work| describe(&work)).collect()
}

fn describe(work: &Work<'_>) -> Finding {
    let cause = "unwinding looks up each frame of the stack in a table, twice";
    match work.language() {
        Language::Rust => work.finding("a panic unwinds from here", cause, Some(RESULT)),
        Language::Cpp => {
            work.finding("an exception is thrown or caught here", cause, Some(OPTIONAL))
        }
        _ => work.finding("the stack unwinds from here", cause, None),
    }
}
