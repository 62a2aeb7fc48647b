//! Lines that count the references to a shared value.

use super::argument::taken_by_value;
use crate::library::{Language, Role, Work, type_of, with_article, work_by_line};
use crate::view::View;
use crate::{Finding, Kind};

const REFERENCE: &str = "where it keeps no share of the value, use a const reference to it";
const BORROW: &str = "where it keeps no share of the value, borrow it";

pub(super) fn find(view: &View<'_>) -> Vec<Finding> {
    work_by_line(view, Kind::Refcount).map(|work| describe(&work)).collect()
}

pub(super) fn remedy(language: Language) -> &'static str {
    if language == Language::Rust { BORROW } else { REFERENCE }
}

fn describe(work: &Work<'_>) -> Finding {
    let cause = "each copy raises a count, and its end lowers it again";
    if work.language() == Language::Rust {
        let function = work.function_with(Role::CountReference);
        let class = function.and_then(|function| type_of(&work.view.name(function)));
        let summary = format!(
            "this counts the references of {}",
            with_article(class.as_deref().unwrap_or("Rc"))
        );
        return work.finding(summary, cause, Some(BORROW));
    }
    match taken_by_value(work, "shared_ptr") {
        Some(callee) => {
            let cause = format!("{callee} takes it by value, so {cause}");
            let remedy = format!("let {callee} take the shared_ptr by const reference");
            work.finding("this copies a shared_ptr as an argument", &cause, Some(&remedy))
        }
        None => work.finding("this counts the references of a shared_ptr", cause, Some(REFERENCE)),
    }
}
